"""The app's name and the named layouts."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QFrame

from lmstudio.gui.widgets.basics import Label, button, row
from lmstudio.workspace.layouts import LAYOUTS
from lmstudio.workspace.selection import Selection

TITLE = "Language Model Studio"


class TopBar(QFrame):
    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self.setObjectName("topBar")
        self.name = Label(TITLE, "title")
        self.tabs = {name: button(name, partial(self._choose, name), "tab") for name in LAYOUTS}
        self.present = button("▶ Present", role="primary")
        line = row(self.name, *self.tabs.values(), None, self.present, spacing=2)
        line.insertSpacing(1, 40)
        line.setContentsMargins(12, 3, 10, 5)
        self.setLayout(line)
        for tab in self.tabs.values():
            tab.setCheckable(True)

    def follow(self) -> None:
        for name, tab in self.tabs.items():
            tab.setChecked(name == self._selection.layout)

    def _choose(self, name: str) -> None:
        self._selection.set(layout=name)
        self.follow()
