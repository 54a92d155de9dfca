"""The import dialog's preview: what the text comes to, and its first sentences as tokens."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsOpacityEffect, QWidget

from lmstudio.gui.sidebar.dataset_card import size_in_tokens
from lmstudio.gui.widgets.basics import (
    ElidedLabel,
    Label,
    button,
    column,
    holder,
    row,
    scrolling,
    set_flag,
)
from lmstudio.gui.widgets.token_rows import TokenRow, TokenRows
from lmstudio.text.corpus import PART_NAMES, PARTS
from lmstudio.text.preview import Preview, size_of

_LAYOUTS = {"prose": "read as running prose", "lines": "read as a sentence on each line"}
_LABELS_NAMED = 6


class PreviewPane(QWidget):
    def __init__(self, retry: Callable[[], object]) -> None:
        super().__init__()
        self.layout_name = ElidedLabel(role="muted", right=True)
        self.figures, self.notes = Label(wrap=True), Label(role="muted", wrap=True)
        self.warning = Label(role="warning", wrap=True)
        self.tokens = TokenRows("Tokens of the first training sentences")
        body = column(self.figures, self.notes, self.warning, scrolling(self.tokens), stretch=3)
        self._body, self._dimming = holder(body), QGraphicsOpacityEffect(self, opacity=0.45)
        self._body.setGraphicsEffect(self._dimming)
        self.message = Label(role="hint", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.retry = button("Try again", retry)
        self._empty = holder(column(None, self.message, row(None, self.retry, None), None))
        whole = column(row(Label("Preview", "title"), self.layout_name, stretch=1))
        for page in (self._body, self._empty):
            whole.addWidget(page, 1)
        self.setLayout(whole)
        self._body.hide()

    def hint(self, text: str, can_retry: bool = False, is_error: bool = False) -> None:
        set_flag(self.message, "role", "error" if is_error else "hint")
        self.message.setText(text)
        self.retry.setVisible(can_retry)
        self.layout_name.clear()
        self._body.hide()
        self._empty.show()

    def dim(self) -> None:
        """What is shown is out of date."""
        self._dimming.setEnabled(True)
        if self._body.isHidden():
            self.hint("Reading…")

    def show_preview(self, preview: Preview) -> None:
        self.layout_name.setText(f"the first training sentences, {_LAYOUTS[preview.layout]}")
        self.figures.setText(_figures(preview))
        self.notes.say(" ".join(filter(None, [_labels(preview), *preview.corpus.notes])))
        self.warning.say(preview.warning)
        rows, label = [], None
        for sentence in preview.sentences:
            title = sentence.label if sentence.label != label else ""
            rows.append(TokenRow(sentence.tokens, sentence.unknown, title or ""))
            label = sentence.label
        self.tokens.show_rows(rows)
        self._dimming.setEnabled(False)
        self._empty.hide()
        self._body.show()


def _figures(preview: Preview) -> str:
    dataset = preview.dataset
    if dataset is None:
        return f"{size_of(preview.corpus):,} characters. These tokens come from the start alone."
    sentences = sum(len(dataset.part(part)) for part in PARTS)
    split = ", ".join(f"{len(dataset.part(part)):,} {PART_NAMES[part]}" for part in PARTS)
    if sentences == len(dataset.train):
        split = "all used for training"
    return f"{size_in_tokens(dataset)} · {sentences:,} sentence{'s' * (sentences != 1)}: {split}"


def _labels(preview: Preview) -> str:
    named = ", ".join(f"{label} ({count:,})" for label, count in preview.labels[:_LABELS_NAMED])
    more = len(preview.labels) - _LABELS_NAMED
    return f"Texts by label: {named}{f' and {more:,} more' * (more > 0)}." if named else ""
