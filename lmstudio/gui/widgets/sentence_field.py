"""The line in which the sentence is typed."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QInputMethodEvent, QKeyEvent, QKeySequence, QMouseEvent

from lmstudio.gui.widgets.field import Field
from lmstudio.text.stretches import on_one_line

_LINE_END_SIGN = on_one_line("\n")


class SentenceField(Field):
    """A line end shows as ↵. Typing replaces a sentence in which no caret has been placed."""

    def __init__(self) -> None:
        super().__init__(placeholderText="Type a sentence, or paste a page")
        self.setProperty("role", "sentence")
        self.setAccessibleName("Sentence")
        self.setAcceptDrops(False)
        self._is_untouched = False
        #: True during `replace_start`, whose edit is no paste however much it adds.
        self.is_replacing = False
        self.cursorPositionChanged.connect(self._touch)
        self.textEdited.connect(self._touch)

    @property
    def sentence(self) -> str:
        return self.text().replace(_LINE_END_SIGN, "\n")

    def show_sentence(self, sentence: str) -> None:
        if self.text() != (shown := on_one_line(sentence)):
            self.setText(shown)
            self.setCursorPosition(0)
            self._is_untouched = True

    @property
    def before_caret(self) -> str:
        return self.sentence[: _characters(self.text(), self.cursorPosition())]

    def replace_start(self, old: str, new: str) -> None:
        """Type `new` in place of the sentence's beginning `old`, as one step that can be undone."""
        self.setSelection(0, len(old.encode("utf-16-le")) // 2)
        self.is_replacing = True
        self.insert(on_one_line(new))
        self.is_replacing = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_typing = event.text() != "" and event.text().isprintable()
        if is_typing or event.matches(QKeySequence.StandardKey.Paste):
            self._begin_typing()
        elif event.key() in (Qt.Key.Key_Home, Qt.Key.Key_Left):
            self._touch()
        super().keyPressEvent(event)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        if event.commitString() or event.preeditString():
            self._begin_typing()
        super().inputMethodEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._touch()
        super().mousePressEvent(event)

    def _begin_typing(self) -> None:
        if self._is_untouched:
            self.selectAll()

    def _touch(self) -> None:
        self._is_untouched = False


def _characters(text: str, units: int) -> int:
    """Qt counts in UTF-16, where an emoji is two units."""
    return len(text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore"))
