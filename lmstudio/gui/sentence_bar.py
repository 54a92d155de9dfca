"""The sentence that every panel follows."""

from __future__ import annotations

import random
from itertools import islice

from PySide6.QtWidgets import QComboBox, QFrame

from lmstudio.analysis.focus import Focus, lead_up
from lmstudio.gui.suggester import Suggester
from lmstudio.gui.widgets.basics import Label, button, row, tooltip
from lmstudio.gui.widgets.sentence_field import SentenceField
from lmstudio.text.sentences import split_sentences
from lmstudio.workspace.workspace import Workspace

#: The most that is taken of a pasted text.
PAGE_CHARACTERS, PAGE_SENTENCES = 20_000, 200


class SentenceBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self._random = random.Random(0)
        self._labels: list[str] = []
        self.setProperty("role", "card")
        self.field = SentenceField()
        self.field.setMaxLength(PAGE_CHARACTERS + 1)
        self.field.textEdited.connect(self._typed)
        self.suggester = Suggester(workspace, self.field)
        #: How many characters the next edit will replace.
        self._selected = 0
        self.field.selectionChanged.connect(self._note_selected)
        self._place = Label(
            role="muted", tip="Its place on the page. Word probabilities shows them all."
        )
        self.label = QComboBox()
        self.label.setAccessibleName("Label")
        self.label.setToolTip(tooltip("The label that label-conditioned models are told."))
        self.label.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.label.textActivated.connect(self._selection.set_label)
        self.draw = button("Draw a test sentence", self.draw_sentence, "link")
        self._line = row(self.field, self._place, self.label, self.draw, stretch=0)
        self._line.setContentsMargins(6, 3, 8, 3)
        self.setLayout(self._line)

    def follow(self) -> None:
        focus, dataset = self._selection.focus, self._workspace.dataset
        if self.field.sentence != focus.sentence:
            self.field.show_sentence(focus.sentence)
        self.suggester.follow()
        page = focus.page
        self._place.say(f"{page.index(focus.sentence) + 1} of {len(page)}" if page else "")
        self.draw.setEnabled(dataset is not None)
        self.draw.setText(
            "Draw a sentence" if dataset and not dataset.test else "Draw a test sentence"
        )
        labels = sorted({label for entry in self._workspace.shown for label in entry.model.labels})
        if labels != self._labels:
            self._labels = labels
            self.label.clear()
            self.label.addItems(labels)
        self.label.setVisible(bool(labels))
        if labels and focus.label not in labels:
            self._selection.set_label(labels[0])
        self.label.setCurrentText(self._selection.focus.label or "")

    def take_focus(self) -> None:
        self.field.setFocus()
        self.field.selectAll()

    def draw_sentence(self) -> None:
        if dataset := self._workspace.dataset:
            text = (dataset.test or dataset.valid or dataset.train).stretches
            drawn = [self._random.randrange(len(text)) for _ in range(3)]
            index = min(drawn, key=lambda index: len(text.texts[index]))
            page = lead_up(text.texts, text.documents, index) if dataset.running else ()
            sentence, label = text.texts[index][:PAGE_CHARACTERS], self._selection.focus.label
            self._selection.set(focus=Focus(sentence, 0, label, page=page), total=False)

    def _note_selected(self) -> None:
        """Qt reports an edit after it has dropped the selection that the edit replaced."""
        if self.field.sentence == self._selection.focus.sentence:
            self._selected = len(self.field.selectedText())

    def _typed(self) -> None:
        text, before = self.field.sentence, self.field.before_caret
        is_suggested = self.field.is_replacing
        added = len(text) - len(self._selection.focus.sentence) + self._selected
        self._selected = 0
        if added > 1 and not is_suggested and len(page := self._page_of(text)) > 1:
            self._selection.select_page(page)
        else:
            self._selection.select_sentence(text, _place_of_caret(text, before))
        if len(text) > PAGE_CHARACTERS:
            self._workspace.tell(
                f"Only the first {PAGE_CHARACTERS:,} characters are shown. "
                "To score a longer text, use Other texts in the Evaluate layout."
            )

    def _page_of(self, text: str) -> tuple[str, ...]:
        dataset = self._workspace.dataset
        layout = dataset.layout if dataset else "prose"
        if layout == "lines" and "\n" not in text:
            layout = "prose"
        return tuple(islice(split_sentences(text, layout), PAGE_SENTENCES))


def _place_of_caret(text: str, before: str) -> int:
    """The character just typed or, after a space, the word that comes next."""
    if not before[-1:].isspace():
        return max(len(before) - 1, 0)
    return len(before) if text[len(before) :].strip() else len(text) + 1
