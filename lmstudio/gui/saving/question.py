"""Asking before something is lost."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from lmstudio.gui.top_bar import TITLE

Answer = QMessageBox.StandardButton
Then = Callable[[], object]


def ask_user(
    window: QWidget, question: str, risk: str, answers: Mapping[Answer, tuple[str, Then]]
) -> None:
    """Each answer has its button's words and what it does. The first is the default,
    unless it discards.

    Cancel is added, and does nothing. The event loop goes on meanwhile.
    """
    box = QMessageBox(QMessageBox.Icon.Warning, TITLE, "", parent=window)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    box.setInformativeText(risk)
    box.addButton(Answer.Cancel)
    for answer, (words, _) in answers.items():
        box.addButton(answer).setText(words)
    first = next(iter(answers))
    box.setDefaultButton(Answer.Cancel if first == Answer.Discard else first)

    def answered(pressed: int) -> None:
        for answer, (_, then) in answers.items():
            if pressed == answer:
                then()

    box.finished.connect(answered)
    box.open()
