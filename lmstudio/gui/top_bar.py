"""The app's name, the named layouts, the search box and Present."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QFrame, QWidget

from lmstudio.gui import theme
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
        line = self._line = row(self.name, *self.tabs.values(), None, self.present, spacing=2)
        line.insertSpacing(1, 40)
        line.setContentsMargins(12, 3, 10, 5)
        self.setLayout(line)
        for tab in self.tabs.values():
            tab.setCheckable(True)

    def add_search(self, box: QWidget) -> None:
        """It takes the spare room beside Present, up to the width of its hint."""
        self._search = box
        self._line.insertWidget(self._line.count() - 1, box, 100)
        self._line.insertSpacing(self._line.count() - 1, 8)

    def follow(self) -> None:
        self._search.setMaximumWidth(theme.current().px(220))
        for name, tab in self.tabs.items():
            tab.setChecked(name == self._selection.layout)

    def _choose(self, name: str) -> None:
        self._selection.set(layout=name)
        self.follow()
