"""The menu bar. Every action has a name, by which panels and tests can run it."""

from __future__ import annotations

import re
from collections.abc import Callable

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu


def plain(text: str) -> str:
    """An action's words without the & that marks its letter."""
    return re.sub("&(.)", r"\1", text)


def _path_to(menu: QMenu) -> str:
    above = menu.parent()
    title = plain(menu.title())
    return f"{_path_to(above)} › {title}" if isinstance(above, QMenu) else title


class Menus:
    """The menus, empty at first. `menu_contents.py` and the window's parts add the actions."""

    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self.actions: dict[str, QAction] = {}
        #: Each action's words as it was added, and its menus, such as "Notation › Unit".
        self.titles: dict[str, str] = {}
        self.places: dict[str, str] = {}
        self._ticked: dict[QAction, Callable[[], bool]] = {}
        self._enabled: dict[QAction, Callable[[], bool]] = {}
        self._titled: dict[QAction, Callable[[], str]] = {}
        titles = "&File", "&Edit", "&View", "&Notation", "&Lesson", "&Help"
        self.file, self.edit, self.view, self.notation, self.lesson, self.help = (
            window.menuBar().addMenu(title) for title in titles
        )

    def add(
        self,
        menu: QMenu,
        name: str,
        text: str,
        do: Callable[[], object],
        keys: str | QKeySequence.StandardKey = "",
        ticked: Callable[[], bool] | None = None,
        enabled: Callable[[], bool] | None = None,
    ) -> QAction:
        """`ticked` and `enabled` are asked again after every change."""
        action = self.actions[name] = QAction(text, self._window)
        self.titles[name], self.places[name] = plain(text), _path_to(menu)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: do())
        menu.addAction(action)
        # On the window too, so that the shortcut works while the menu bar is hidden.
        self._window.addAction(action)
        if ticked:
            action.setCheckable(True)
            action.triggered.connect(self.follow)
            self._ticked[action] = ticked
        if enabled:
            self._enabled[action] = enabled
        return action

    def retitle(self, action: QAction, text: Callable[[], str]) -> None:
        """Ask for the action's text again after every change."""
        self._titled[action] = text

    def follow(self) -> None:
        for action, text in self._titled.items():
            action.setText(text())
        for action, ticked in self._ticked.items():
            action.setChecked(ticked())
        for action, enabled in self._enabled.items():
            action.setEnabled(enabled())
