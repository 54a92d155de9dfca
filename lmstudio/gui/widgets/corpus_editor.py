"""A box to type or paste a corpus in."""

from __future__ import annotations

from PySide6.QtCore import QMimeData, Signal
from PySide6.QtWidgets import QPlainTextEdit

LONGEST_EDITABLE = 100_000


class CorpusEditor(QPlainTextEdit):
    """It lays out all that it holds on the window's thread, so it takes no long paste."""

    #: What it would have held.
    flooded = Signal(str)

    def __init__(self, name: str, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder, tabChangesFocus=True)
        self.setAccessibleName(name)
        # A dropped file is to be opened, not to have its address typed here.
        self.setAcceptDrops(False)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if len(source.text()) > LONGEST_EDITABLE:
            cursor, kept = self.textCursor(), self.toPlainText().encode("utf-16-le")
            # Qt counts positions in UTF-16 units.
            start, end = 2 * cursor.selectionStart(), 2 * cursor.selectionEnd()
            before, after = (part.decode("utf-16-le") for part in (kept[:start], kept[end:]))
            self.flooded.emit(before + source.text() + after)
        else:
            super().insertFromMimeData(source)
