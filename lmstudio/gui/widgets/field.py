"""A line of text that shares Undo and Redo with the window."""

from __future__ import annotations

from PySide6.QtCore import QEvent
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)


class Field(QLineEdit):
    """It takes the keys only while it has typing of its own to undo or redo."""

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            typed = self.isUndoAvailable() or self.isRedoAvailable()
            if not typed and any(map(event.matches, _KEYS)):
                return False
        return super().event(event)

    def forget_typing(self) -> None:
        """The text has been taken, so undoing it is now the window's business."""
        self.setText(self.text())
