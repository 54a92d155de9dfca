"""One box that finds anything that the window can do or show."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import tooltip
from lmstudio.gui.widgets.field import Field

MOST_LISTED = 16


@dataclass(frozen=True)
class Destination:
    title: str
    #: What it is or where it lives, such as "Lesson" or "File · Ctrl+T".
    place: str
    go: Callable[[], object]
    #: More words that it is found by.
    about: str = ""
    enabled: bool = True


def matching(destinations: Sequence[Destination], query: str) -> list[Destination]:
    """Those that hold every word of the query, the ones that have them in their title first."""
    words = _plain(query).split()

    def holds(text: str) -> bool:
        return all(word in _plain(text) for word in words)

    def rank(found: Destination) -> tuple[bool, ...]:
        title, typed = _plain(found.title), " ".join(words)
        fits = title == typed, title.startswith(typed), holds(title), holds(found.about)
        return tuple(not fit for fit in (found.enabled, *fits))

    return sorted((d for d in destinations if holds(f"{d.title} {d.place} {d.about}")), key=rank)


def _plain(text: str) -> str:
    return text.casefold().replace("-", " ").rstrip("…?")


class SearchBox(Field):
    #: It has the focus, so what it searches should be made ready.
    entered = Signal()

    def __init__(self, window: QWidget, find: Callable[[str], list[Destination]]) -> None:
        super().__init__(placeholderText="Find a panel, action or lesson")
        self.setAccessibleName("Search")
        self._window, self._find = window, find
        self.found: list[Destination] = []
        self._came_from: QWidget | None = None
        self._results: QTreeWidget | None = None
        self.textEdited.connect(self.list_results)

    @property
    def results(self) -> QTreeWidget:
        """It floats over the panels. It is made when first needed, to keep the start quick."""
        if self._results is None:
            results = self._results = QTreeWidget(self._window, columnCount=2)
            results.setHeaderHidden(True)
            results.setObjectName("results")
            results.setAccessibleName("Search results")
            results.setRootIsDecorated(False)
            results.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            results.header().setStretchLastSection(False)
            results.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            results.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
            results.itemClicked.connect(lambda item: self._go(results.indexOfTopLevelItem(item)))
            # A click on it must not hand the focus to the window, which would close it first.
            results.setFocusProxy(self)
        return self._results

    def take_focus(self) -> None:
        if not self.hasFocus():
            self._came_from = self._window.focusWidget()
        self.setFocus()
        self.selectAll()

    def list_results(self) -> None:
        query, results, look = self.text().strip(), self.results, theme.current()
        self.found = self._find(query) if query and self.hasFocus() else []
        results.clear()
        for found in self.found:
            item = QTreeWidgetItem(results, [found.title, found.place])
            item.setForeground(1, look.color("muted"))
            item.setToolTip(0, tooltip(found.about))
            item.setDisabled(not found.enabled)
        results.setVisible(bool(self.found))
        if self.found:
            self._step_to(0)
            width = look.px(520)
            corner = self.mapTo(self._window, QPoint(self.width(), self.height() + 2))
            height = results.sizeHintForRow(0) * len(self.found) + 2 * results.frameWidth()
            results.setGeometry(max(corner.x() - width, 0), corner.y(), width, height)
            results.raise_()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.results.currentIndex().row()
        if event.key() == Qt.Key.Key_Escape:
            self._leave()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.found:
            self._go(row)
        elif event.key() in (Qt.Key.Key_Down, Qt.Key.Key_Up) and self.found:
            self._step_to(row + (1 if event.key() == Qt.Key.Key_Down else -1))
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.entered.emit()
        self.list_results()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.results.hide()

    def _step_to(self, row: int) -> None:
        self.results.setCurrentIndex(self.results.model().index(row % len(self.found), 0))

    def _leave(self) -> None:
        self.setText("")
        self.results.hide()
        came_from, self._came_from = self._came_from, None
        if came_from in self._window.findChildren(QWidget) and came_from:
            came_from.setFocus()
        else:
            self.clearFocus()

    def _go(self, row: int) -> None:
        if (found := self.found[row]).enabled:
            self._leave()
            found.go()
