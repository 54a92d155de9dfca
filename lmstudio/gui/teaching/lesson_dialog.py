"""Writing the words of a step of one's own lesson."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import Label, scrolling
from lmstudio.gui.widgets.note_label import NoteLabel
from lmstudio.workspace.jobs import Jobs

FIRST_LESSON = "My lesson"
_MARKUP = r"Write Markdown, such as **bold**, and formulas such as $\frac{c + 1}{N + V}$."


class StepDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        lessons: Sequence[str],
        lesson: str,
        words: Mapping[str, str] | None,
        then: Callable[[str, dict[str, str]], object],
    ) -> None:
        """Without `words` it is for a new step. `then` gets the lesson's title and the words."""
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Edit the step" if words else "Add this as a step")
        said = words or {}
        self.lesson = QComboBox(editable=True)
        self.lesson.addItems(list(lessons))
        self.lesson.setCurrentText(lesson or FIRST_LESSON)
        self.title = QLineEdit(said.get("title", ""), maxLength=120)
        self.text, self.answer = QPlainTextEdit(), QPlainTextEdit()
        for name, editor in (("text", self.text), ("answer", self.answer)):
            editor.setPlainText(said.get(name, ""))
            editor.setTabChangesFocus(True)
        self.ask = QLineEdit(said.get("ask", ""), placeholderText="Something to predict or try")
        self.answer.setPlaceholderText("Hidden until you reveal it")
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        if not words:
            about = "The step keeps the texts, models, sentence and panels as they are now."
            form.addRow(Label(about, "hint", wrap=True))
        for label, control in (
            ("&Lesson", self.lesson),
            ("&Title", self.title),
            ("&Note", self.text),
            ("&Question", self.ask),
            ("&Answer", self.answer),
        ):
            control.setAccessibleName(label.removeprefix("&"))
            form.addRow(label, control)
        self.preview = NoteLabel(jobs)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignTop)
        form.addRow("", Label(_MARKUP, "muted", wrap=True))
        form.addRow("Preview", scrolling(self.preview))
        for changed in (self.text.textChanged, self.ask.textChanged, self.answer.textChanged):
            changed.connect(self._preview)
        self._preview()
        form.addRow(self.buttons)
        self.accepted.connect(lambda: then(self._lesson_title(), self._words()))
        self.resize(theme.current().px(560), theme.current().px(460))
        self.title.setFocus()

    def _preview(self) -> None:
        words = self._words()
        self.preview.show_note("\n\n".join(words[n] for n in ("text", "ask", "answer") if words[n]))

    def _lesson_title(self) -> str:
        return self.lesson.currentText().strip() or FIRST_LESSON

    def _words(self) -> dict[str, str]:
        return {
            "title": self.title.text().strip(),
            "text": self.text.toPlainText().strip(),
            "ask": self.ask.text().strip(),
            "answer": self.answer.toPlainText().strip(),
        }
