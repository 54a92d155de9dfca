"""Why the selected probability, or the sentence's total, is what it is."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from lmstudio.analysis.counts.sources import Sources, sources_of
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.notation import Notation, odds, visible
from lmstudio.analysis.tasks.word_working import work_out_word
from lmstudio.analysis.working.chain_rule import work_out_sentence
from lmstudio.analysis.working.expression import Atom
from lmstudio.analysis.working.formula import Working, equation_text, work_out
from lmstudio.analysis.working.markup import plain
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import button, holder, scrolling
from lmstudio.gui.widgets.flow import FlowLayout
from lmstudio.gui.widgets.working_view import Page, Unfolded, WorkingView
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasForwardPass
from lmstudio.models.terms import Counted
from lmstudio.models.transformer_pass import HasTransformerPass
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.normalising import is_blank
from lmstudio.workspace.jobs import JobProgress

#: A longer chain rule starts folded: its symbols would fill the panel.
MOST_FACTORS_UNFOLDED = 8


class WhyPanel(Panel):
    delay = 70
    view_state = ("_subject", "view.unfolded")

    def build(self) -> None:
        self.view = WorkingView()
        self.view.clicked.connect(self._click)
        self.view.cover.changed.connect(self._describe)
        self._scroller = scrolling(self.view)
        self.copy_text = button("Copy as text", lambda: self._copy(latex=False), "link")
        self.copy_latex = button("Copy as LaTeX", lambda: self._copy(latex=True), "link")
        self.body.addWidget(self._scroller, 1)
        self.inside = button("See inside the network", self._go_inside, "link")
        links = FlowLayout()
        links.addWidget(self.copy_text)
        links.addWidget(self.copy_latex)
        self.body.addWidget(self.inside, 0, Qt.AlignmentFlag.AlignLeft)
        self._links = holder(links)
        self.body.addWidget(self._links)
        self._subject: object = None
        self._dataset: Dataset | None = None

    def refresh(self) -> None:
        if self.needs_models("The working behind the selected probability"):
            return
        entry, focus = self.workspace.selected, self.selection.focus
        assert entry is not None
        self.depicted = (entry,)
        if not focus.sentence.strip() and not focus.probe:
            self.hint("Type a sentence, and click any probability to see how it comes about.")
            return
        before = self.view.stale
        self.view.stale = entry.stale and entry.status != "working"
        has_inside = isinstance(entry.model, HasForwardPass | HasTransformerPass)
        self.inside.setVisible(has_inside and not self.selection.total)
        in_hall = theme.current().presenting
        self._links.setVisible(not in_hall)
        self.set_subtitle(entry.name if in_hall else "")
        if before != self.view.stale:
            self.view.update()
        parts = tuple(self.workspace.entry(base).name for base in entry.bases)
        about = (entry.model, entry.name, entry.color, parts, focus, self.selection.total)
        slow = entry.is_costly
        self.ask(
            _explain, *about, self.notation, then=self._show, lane="quick", partial_results=slow
        )

    def _show(self, answer: tuple[Page, Model, object]) -> None:
        page, model, about = answer
        view = self.view
        names = [section.name for section in page.working.sections]
        subject = (about, page.color, model.dataset, names)
        if subject != self._subject:
            self._subject, view.unfolded, view.sources = subject, _at_first(page.working), None
            self._scroller.verticalScrollBar().setValue(0)
            view.cover.hide_again()
        if not self.quotes_training_text:
            view.unfolded = Unfolded(view.unfolded.steps)
        view.page, self._dataset = page, model.dataset
        self._describe()
        self._ask_for_sources()

    def _describe(self) -> None:
        view = self.view
        headline = view.page.working.headline if view.page and not view.cover.hides() else None
        view.setAccessibleDescription(equation_text(headline) if headline else "Hidden")

    def _ask_for_sources(self) -> None:
        unfolded = self.view.unfolded
        if unfolded.count and self._dataset:
            arguments = (
                self._dataset,
                unfolded.count,
                self.notation,
                unfolded.lines,
                self._subject,
            )
            self.ask(
                _sources,
                *arguments,
                then=self._show_sources,
                name="sources",
                interrupt=True,
                dims=False,
            )
        else:
            self.forget(keep=lambda name: name is None)
        self.view.update()

    def _show_sources(self, sources: Sources) -> None:
        self.view.sources = sources
        self.view.update()

    def _click(self, target: tuple[Any, ...]) -> None:
        unfolded, entry = self.view.unfolded, self.workspace.selected
        # For the length of `delay`, the page outlives its model or its sentence.
        if entry is None:
            return
        match target:
            case ("step" | "part", str(name)) if name in (bases := _base_names(entry.bases)):
                self.selection.set(model_id=bases[name])
            case ("step", name):
                unfolded.steps ^= {name}
            case ("part", name):
                unfolded.steps.add(name)
                self._scroller.verticalScrollBar().setValue(int(self.view.tops[name]))
            case ("count", count, name):
                closes = (count, name) == (unfolded.count, unfolded.under)
                opened = (None, "") if closes else (count, name)
                self.view.unfolded = Unfolded(unfolded.steps, *opened)
            case ("more",):
                unfolded.lines += max(unfolded.lines, 20)
            case ("line", index):
                unfolded.line = None if index == unfolded.line else index
            case ("sentence", source):
                self.selection.select_sentence(source.sentence, source.position)
            case ("token", index) if spans := self.selection.focus.spans(entry.model):
                self.selection.select_token(spans[min(index, len(spans) - 1)][0])
        self._ask_for_sources()

    def _go_inside(self) -> None:
        entry = self.workspace.selected
        if entry and isinstance(entry.fitted, HasTransformerPass):
            self.selection.set(layout="Transformer")
            self.command.emit("show_transformer")
        else:
            self.selection.set(layout="Neural")
            self.command.emit("show_forward_pass")

    def _copy(self, latex: bool) -> None:
        if page := self.view.page:
            QApplication.clipboard().setText(page.working.latex() if latex else page.working.text())


def _base_names(bases: tuple[Any, ...]) -> dict[str, Any]:
    """Each of a mixture's parts, under the name of its step."""
    return {f"model {place}": base for place, base in enumerate(bases, 1)}


def _at_first(working: Working) -> Unfolded:
    """Open the longest n-gram that was seen, or else the longest context that was."""
    sections = working.sections
    counts = [(s.name, counted, value) for s in sections for counted, value in s.counts]
    seen = [(name, c) for name, c, value in counts if value and c.what in ("ngram", "before")]
    contexts = [(name, c) for name, c, value in counts if value and c.what == "context"]
    if found := seen or contexts:
        return Unfolded({found[0][0]}, found[0][1], found[0][0])
    symbols = sections[0].equations[0].sides[0].row
    factors = 1 + sum(isinstance(piece, Atom) and piece.text == "·" for piece in symbols)
    return Unfolded({s.name for s in sections[factors > MOST_FACTORS_UNFOLDED :]})


def _explain(
    model: Model,
    name: str,
    color: int,
    parts: tuple[str, ...],
    focus: Focus,
    total: bool,
    notation: Notation,
    progress: JobProgress,
) -> tuple[Page, Model, object]:
    remarks = [] if model.is_distribution else ["A score, not a probability."]
    if total and not is_blank(focus.sentence):
        sentence, start = focus.sentence, focus.start(model)
        working = work_out_sentence(model, sentence, notation, focus.label, progress, start)
        results = {s.name: plain(s.equations[0].sides[-1].row) for s in working.sections}
        if "perplexity" in results:
            remarks.append(f"{results['log sum']} in all · perplexity {results['perplexity']}")
        return Page(working, name, color, tuple(remarks)), model, sentence
    prediction = focus.prediction(model)
    explanation = model.explain(prediction.context, prediction.word)
    working, p = work_out(explanation, model.vocabulary, notation), explanation.probability
    named = _base_names(parts)
    sections = (replace(s, ngram=named.get(s.name, s.ngram)) for s in working.sections)
    if p > 0 and model.is_distribution:
        remarks.append(
            f"{odds(p)} · a surprise of {notation.surprise(math.log(p))}".removeprefix("1 in 1 · ")
        )
    if prediction.word == model.vocabulary.unknown and prediction.token.lower() != "<unk>":
        remarks.append(
            f"“{visible(prediction.token)}” is not in the vocabulary, so it is read as <unk>."
        )
    working = replace(working, sections=tuple(sections))
    page = Page(working, name, color, tuple(remarks), tuple(named))
    # The whole word takes several more passes, so a costly model shows the token meanwhile.
    progress.post((page, model, prediction))
    if word := work_out_word(model, focus, progress):
        page = replace(page, working=word.after(working), remarks=(*remarks, *word.remarks))
    return page, model, prediction


def _sources(
    dataset: Dataset, count: Counted, notation: Notation, lines: int, _: object, progress: Progress
) -> Sources:
    return sources_of(dataset, count, notation, lines)
