"""The bar that offers the unsaved work of windows that did not close properly."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QComboBox, QFrame

from lmstudio.gui.saving.autosave import Autosave
from lmstudio.gui.saving.copies import LeftCopy
from lmstudio.gui.saving.question import Answer, Then, ask_user
from lmstudio.gui.widgets.basics import Label, button, row

_LONGEST_NAME = 40


class RecoveryBar(QFrame):
    def __init__(self, autosave: Autosave, confirm: Callable[[Then], None]) -> None:
        """`confirm` asks about the open work before a copy replaces it."""
        super().__init__()
        self._autosave, self._confirm = autosave, confirm
        self._listed: list[LeftCopy] = []
        self.setProperty("role", "notice")
        self._words = Label(wrap=True)
        self.copies = QComboBox()
        self.copies.setAccessibleName("Unsaved work")
        self.copies.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.restore = button("Restore", self._restore, "primary")
        self.delete = button("Delete…", self._delete, "link")
        self.later = button("Later", autosave.put_off, "link", "Offer it again at the next start")
        line = row(self._words, self.copies, self.restore, self.delete, self.later, stretch=0)
        line.setContentsMargins(10, 6, 8, 6)
        self.setLayout(line)
        self.hide()

    def follow(self) -> None:
        if self._listed != (left := self._autosave.left):
            self._listed = left
            self.copies.clear()
            self.copies.addItems([_title(copy) for copy in left])
            windows = "A window" if len(left) == 1 else f"{len(left)} windows"
            self._words.setText(f"{windows} did not close properly, and left unsaved work:")
            self.setVisible(bool(left))

    def _restore(self) -> None:
        self._confirm(partial(self._autosave.restore, self._listed[self.copies.currentIndex()]))

    def _delete(self) -> None:
        copy = self._listed[self.copies.currentIndex()]
        ask_user(
            self.window(),
            f"Delete the unsaved work on {_title(copy)}?",
            "It cannot be brought back.",
            {Answer.Discard: ("&Delete", partial(self._autosave.delete, copy))},
        )


def _title(copy: LeftCopy) -> str:
    return f"{copy.origin.name[:_LONGEST_NAME]} ({copy.written:%Y-%m-%d %H:%M})"
