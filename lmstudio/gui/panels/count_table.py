"""Contexts by words as a heat map: the counts, or any model's probabilities."""

from __future__ import annotations

from lmstudio.analysis.counts.count_table import (
    MOST_SHOWN,
    CountGrid,
    context_seen,
    corpus_axes,
    count_grid,
    probability_grid,
    sentence_axes,
)
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.notation import Notation
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import scrolling
from lmstudio.gui.widgets.heat_map import HeatMap
from lmstudio.gui.widgets.model_chooser import ModelChooser
from lmstudio.models.base import Model
from lmstudio.progress import Progress

_VALUES = {"probabilities": "probabilities", "counts": "counts"}
_SCOPES = {"sentence": "the sentence", "corpus": "the whole corpus"}
#: The order of the counts that stand beside a model whose context has no limit.
USUAL_ORDER = 2


class CountTablePanel(Panel):
    def build(self) -> None:
        self.models = ModelChooser()
        self.models.chosen.connect(lambda model_id: self.selection.set(model_id=model_id))
        self.controls.addWidget(self.models)
        self.values = self.choice("values", _VALUES, "Show")
        self.scope = self.choice("scope", _SCOPES, "for")
        self.map = HeatMap("Count table")
        self.map.clicked.connect(self._choose)
        self.body.addWidget(scrolling(self.map))

    def refresh(self) -> None:
        entry = self.models.offer(self.workspace.shown, self.selection.model_id)
        if self.needs_models("A table of contexts by words") or entry is None:
            return
        model, focus = entry.model, self.selection.focus
        counts, whole = self.values.currentData() == "counts", self.scope.currentData() == "corpus"
        if model.dataset is None and (counts or whole):
            self.hint(
                "An imported model has no training text. Show its probabilities for the sentence."
            )
        elif not whole and not focus.sentence.strip():
            self.hint(
                "Type a sentence to see its words here.",
                "Show the whole corpus",
                lambda: self.scope.setCurrentText(_SCOPES["corpus"]),
            )
        else:
            sentence = None if whole else Focus(focus.sentence, page=focus.page)
            color = None if counts else entry.color
            self.ask(_grid, model, sentence, color, self.notation, focus.label, then=self._show)
            self._mark_selection()

    def _show(self, answer: tuple[CountGrid, int | None]) -> None:
        grid, color = answer
        self.map.show_grid(grid, color)
        self.set_subtitle(f"{MOST_SHOWN} commonest" if grid.axes.is_cut else "")
        self._mark_selection()

    def _mark_selection(self) -> None:
        entry, grid = self.workspace.selected, self.map.grid
        self.map.selected = None
        if entry and grid and not self.selection.total:
            chosen, axes = self.selection.focus.prediction(entry.model), grid.axes
            order = _order_of(entry.model, grid.holds_counts)
            context = context_seen(chosen.context.ids, order, entry.model.vocabulary.start)
            if context in axes.contexts and chosen.word in axes.words:
                self.map.selected = axes.contexts.index(context), axes.words.index(chosen.word)
        self.map.update()

    def _choose(self, cell: tuple[int, int]) -> None:
        assert self.map.grid is not None
        probe = self.map.grid.probe(*cell)
        self.selection.select_word(probe.word, probe.context)


def _order_of(model: Model, counts: bool) -> int | None:
    return model.order or (USUAL_ORDER if counts else None)


def _grid(
    model: Model,
    sentence: Focus | None,
    color: int | None,
    notation: Notation,
    label: str | None,
    progress: Progress,
) -> tuple[CountGrid, int | None]:
    """With no sentence it is the whole corpus's, and with no colour it holds counts."""
    order, dataset = _order_of(model, color is None), model.dataset
    if sentence is None:
        assert dataset is not None
        axes = corpus_axes(dataset, order, progress)
    else:
        ids = tuple(model.encode_excerpts([sentence.sentence]).ids.tolist())
        axes = sentence_axes(ids, order, model.vocabulary, sentence.start(model).ids)
    if color is None and dataset:
        return count_grid(dataset, axes, notation), None
    return probability_grid(model, axes, notation, label, progress), color
