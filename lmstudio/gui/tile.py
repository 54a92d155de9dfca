"""The card around one or more panels: their tabs, their menu, and dragging them about."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QMimeData, QPoint, QPointF, QRect, Qt, Signal
from PySide6.QtGui import (
    QDrag,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QMouseEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QFrame, QRubberBand, QSizePolicy, QTabBar

from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.panels import TITLES
from lmstudio.gui.widgets.basics import ElidedLabel, button, column, literal, row, take_out

PANEL_TYPE = "application/x-lmstudio-panel"


class _Tabs(QTabBar):
    def __init__(self, names: list[str]) -> None:
        super().__init__()
        self._names, self._pressed = names, QPoint()
        self.setAccessibleName("Panels")
        self.setDrawBase(False)
        if len(names) == 1:
            self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setExpanding(False)
        self.setElideMode(Qt.TextElideMode.ElideNone)
        for name in names:
            self.addTab(literal(TITLES[name]))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position().toPoint()
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        distance = (event.position().toPoint() - self._pressed).manhattanLength()
        if event.buttons() and distance > 2 * QApplication.startDragDistance():
            data = QMimeData()
            data.setData(PANEL_TYPE, self._names[self.currentIndex()].encode())
            drag = QDrag(self.window())
            drag.setMimeData(data)
            drag.setPixmap(self.grab(self.tabRect(self.currentIndex())))
            drag.exec()


class Tile(QFrame):
    #: Each of these gives the name of the panel that it is about.
    tab_chosen = Signal(str)
    maximise = Signal(str)
    menu_wanted = Signal(str, QPoint)
    #: The dragged panel, a panel of this tile, and the side that it was dropped on.
    dropped = Signal(str, str, str)

    def __init__(self, names: list[str], panel_named: Callable[[str], Panel]) -> None:
        super().__init__()
        self.names, self._panel_named = names, panel_named
        self.panel: Panel | None = None
        self.setProperty("role", "card")
        self.setAcceptDrops(True)
        # The splitters decide a tile's size: what a panel wants must never grow the window.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumSize(120, 70)
        self.tabs = _Tabs(names)
        self.tabs.currentChanged.connect(lambda index: self.tab_chosen.emit(names[index]))
        self.tabs.tabBarDoubleClicked.connect(lambda _: self.maximise.emit(self.current))
        self._subtitle = ElidedLabel(role="muted", right=True)
        #: Takes the subtitle where the tabs leave it too little room.
        self._second_line = ElidedLabel(role="muted")
        self.enlarge = button(
            "⤢", lambda: self.maximise.emit(self.current), "icon", "Maximise or restore"
        )
        self.enlarge.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The menu has the same command.
        self.more = button("⋯", self._ask_for_menu, "icon", "Panel menu")
        header = row(self.tabs, self._subtitle, self.enlarge, self.more, spacing=0, stretch=1)
        self._box = column(header, self._second_line, spacing=3)
        self._box.setContentsMargins(10, 5, 8, 6)
        self.setLayout(self._box)
        self._second_line.hide()
        self._landing = QRubberBand(QRubberBand.Shape.Rectangle, self)

    @property
    def current(self) -> str:
        return self.names[self.tabs.currentIndex()]

    def show_panel(self, name: str) -> None:
        if self.panel and self.panel.name == name:
            return
        self.release()
        self.tabs.blockSignals(True)
        self.tabs.setCurrentIndex(self.names.index(name))
        self.tabs.blockSignals(False)
        self.panel = self._panel_named(name)
        self.panel.subtitle_changed.connect(self._show_subtitle)
        self._second_line.hide()
        self._show_subtitle(self.panel.subtitle)
        self._box.addWidget(self.panel, 1)
        self.panel.show()

    def release(self) -> None:
        """Hand the panel back to the window, so that it outlives this tile."""
        if self.panel:
            self.panel.subtitle_changed.disconnect(self._show_subtitle)
            take_out(self.panel)
            self.panel.setParent(self.window())
            self.panel = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.panel and event.size().width() != event.oldSize().width():
            self._second_line.hide()
            self._show_subtitle(self.panel.subtitle)

    def _show_subtitle(self, text: str) -> None:
        """Once on the second line it stays there, so that the panel does not jump as it changes."""
        margins = self._box.contentsMargins()
        taken = sum(part.sizeHint().width() for part in (self.tabs, self.enlarge, self.more))
        room = self.contentsRect().width() - margins.left() - margins.right() - taken
        too_long = bool(text) and self._subtitle.fontMetrics().horizontalAdvance(text) > room
        # In a hall, the panel needs the height more.
        below = (too_long or not self._second_line.isHidden()) and not theme.current().presenting
        self._second_line.setVisible(below)
        self._second_line.setText(text if below else "")
        self._subtitle.setText("" if below else text)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(PANEL_TYPE))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        self._landing.setGeometry(self._zone(event.position())[1])
        self._landing.show()
        self._landing.raise_()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._landing.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self._landing.hide()
        name = bytes(event.mimeData().data(PANEL_TYPE).data()).decode()
        target = next((other for other in self.names if other != name), name)
        event.accept()
        self.dropped.emit(name, target, self._zone(event.position())[0])

    def _zone(self, point: QPointF) -> tuple[str, QRect]:
        width, height = self.width(), self.height()
        x, y = point.x() / width, point.y() / height
        _, side, area = min(
            (x, "left", QRect(0, 0, width // 2, height)),
            (1 - x, "right", QRect(width // 2, 0, width // 2, height)),
            (y, "top", QRect(0, 0, width, height // 2)),
            (1 - y, "bottom", QRect(0, height // 2, width, height // 2)),
            (0.25, "centre", self.rect()),
            key=lambda zone: zone[0],
        )
        return side, area

    def _ask_for_menu(self) -> None:
        self.menu_wanted.emit(self.current, self.more.mapToGlobal(self.more.rect().bottomLeft()))
