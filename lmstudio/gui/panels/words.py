"""Each model's probability for each token of the sentence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from lmstudio.analysis.alignment import AlignedSentence, align
from lmstudio.analysis.focus import token_at
from lmstudio.analysis.score import ScoredPage
from lmstudio.analysis.table import Record
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import scrolling
from lmstudio.gui.widgets.word_grid import Place, WordGrid
from lmstudio.progress import Progress
from lmstudio.text.normalising import is_blank
from lmstudio.workspace import layouts
from lmstudio.workspace.model_rows import ModelRow, model_rows

Scored = tuple[Sequence[ModelRow], Sequence[AlignedSentence]]


def score_page(rows: Sequence[ModelRow], page: ScoredPage, progress: Progress) -> Scored:
    return rows, align([(row.model, row.label) for row in rows], page, progress)


class WordsPanel(Panel):
    leads = True
    view_state = ("_page",)

    def build(self) -> None:
        self.grid = WordGrid()
        self.grid.clicked.connect(self._clicked)
        self.grid.walked.connect(self._select)
        self._area = scrolling(self.grid)
        self._area.verticalScrollBar().rangeChanged.connect(self._scroll_to_selection)
        self.body.addWidget(self._area)
        self._page = ScoredPage(())

    def refresh(self) -> None:
        what, focus = "The probability of each word", self.selection.focus
        if self.needs_models(what):
            return
        if is_blank(focus.sentence):
            self.hint(f"Type a sentence above. {what} will appear here.", "Draw a sentence", "draw")
            return
        rows, texts = model_rows(self.steady, focus.label), focus.page or (focus.sentence,)
        if texts != self._page.texts:
            self._page = ScoredPage(texts)
        self.ask_about_rows(score_page, rows, self._page, then=self._show)
        if focus.sentence in self._texts():
            self._follow_selection()

    def records(self) -> Iterator[Record]:
        for row, model_row in enumerate(self.grid.model_rows):
            for count, sentence in enumerate(self.grid.sentences, 1):
                score = sentence.scores[row]
                tokens = zip(score.tokens, score.log_probs.tolist(), score.unknown, strict=True)
                for token, log_prob, unknown in tokens:
                    yield {
                        "model": model_row.name,
                        "sentence": count,
                        "token": token,
                        "unknown": "yes" if unknown else "no",
                        "probability": math.exp(log_prob),
                        f"surprise ({self.notation.unit})": self.notation.from_nats(0.0 - log_prob),
                    }

    def _show(self, scored: Scored) -> None:
        rows, sentences = scored
        if [s.text for s in sentences] != self._texts():
            self.grid.cover.hide_again()
        self.grid.show_sentences(rows, sentences, self.notation)
        self._follow_selection()

    def _remark(self) -> None:
        remarks, rows, sentences = [], self.grid.model_rows, self.grid.sentences
        if len({row.model.vocabulary for row in rows}) > 1:
            remarks.append("vocabularies differ, so perplexities do not compare")
        if any(score.unknown.any() for sentence in sentences for score in sentence.scores):
            remarks.append("dashed: unknown word")
        how = "any number" if self._has_why() else "a number twice"
        self.set_subtitle(" · ".join(remarks) or f"click {how} to see why")

    def _texts(self) -> list[str]:
        return [sentence.text for sentence in self.grid.sentences]

    def _follow_selection(self) -> None:
        before, place = self.grid.selected, self._selected_place()
        self.grid.selected = place
        self._remark()
        if place != before:
            self.grid.update()
            self._scroll_to_selection()

    def _scroll_to_selection(self) -> None:
        if place := self._selected_place():
            band = self.grid.area_of(place)
            self._area.ensureVisible(0, round(band.center().y()), 0, round(band.height() / 2))

    def _selected_place(self) -> Place | None:
        focus, entry, texts = self.selection.focus, self.workspace.selected, self._texts()
        rows = [
            row
            for row, model_row in enumerate(self.grid.model_rows)
            if entry and model_row.model_id == entry.id and model_row.label in (None, focus.label)
        ]
        if not rows or focus.sentence not in texts:
            return None
        index = texts.index(focus.sentence)
        spans = self.grid.sentences[index].segmentation_of(rows[0]).spans
        model = self.grid.model_rows[rows[0]].model
        is_the_end = model.ends_excerpts and model.tokenizer.unit != "character"
        if focus.looks_ahead and not is_the_end and not self.selection.total:
            return None  # The token after the typed space has no cell yet.
        whole = self.selection.total or not spans
        return Place(index, rows[0], None if whole else token_at(spans, focus.position))

    def _clicked(self, place: Place) -> None:
        if not self.cover.on and place == self.grid.selected and not self._has_why():
            self.command.emit("show_why")
        self._select(place)

    def _has_why(self) -> bool:
        return any(t.current == "why" for t in layouts.tiles(layouts.current_tree(self.selection)))

    def _select(self, place: Place) -> None:
        model_row, sentence = self.grid.model_rows[place.row], self.grid.sentences[place.sentence]
        if model_row.label is not None:
            self.selection.set_label(model_row.label)
        position = self.selection.focus.position
        if place.token is not None:
            position = sentence.segmentation_of(place.row).spans[place.token][0]
        self.selection.select_sentence(sentence.text, position, model_row.model_id)
        if place.token is None:
            self.selection.select_total(model_row.model_id)
