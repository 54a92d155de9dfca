"""The window in a lecture hall: full screen, large type, and the settings out of the way."""

from __future__ import annotations

from dataclasses import dataclass, replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QFrame, QMainWindow, QMenu

from lmstudio.gui import theme
from lmstudio.gui.appearance import Appearance
from lmstudio.gui.menus import Menus
from lmstudio.gui.panel_area import PanelArea
from lmstudio.gui.sidebar.sidebar import Sidebar
from lmstudio.gui.top_bar import TopBar
from lmstudio.gui.widgets.basics import button, row, tooltip
from lmstudio.workspace.layouts import LAYOUTS

#: Every screen shows what a window of this size would at the actual size, so that a talk that
#: fits in one hall fits in the next. At 1280x720, the smallest type is then 20 pixels.
STAGE_WIDTH, STAGE_HEIGHT = 768, 432
SMALLEST_ZOOM, LARGEST_ZOOM = 1.1, 2.5


def zoom_for(width: int, height: int) -> float:
    fitting = min(width / STAGE_WIDTH, height / STAGE_HEIGHT)
    return round(min(max(fitting, SMALLEST_ZOOM), LARGEST_ZOOM), 2)


@dataclass(frozen=True)
class _Desk:
    """What presenting changes, and gives back."""

    zoom: float
    state: Qt.WindowState


class Presenting(QFrame):
    """The few buttons that stand in for the menus and the top bar, beside the sentence."""

    def __init__(
        self,
        window: QMainWindow,
        appearance: Appearance,
        top_bar: TopBar,
        sidebar: Sidebar,
        area: PanelArea,
    ) -> None:
        super().__init__()
        self._window, self._appearance = window, appearance
        self._top_bar, self._sidebar, self._area = top_bar, sidebar, area
        #: Whether the sidebar shows when not presenting. It could give a lesson's answer away.
        self.sidebar_at_desk = True
        self._desk: _Desk | None = None
        self.setProperty("role", "card")
        self.views = button("Views", role="link", tip="Layouts, panels and the theme")
        self.settings = button("Settings", role="link", tip="Show or hide texts and models (F4)")
        self.settings.setCheckable(True)
        self.settings.toggled.connect(self.follow)
        self.leave = button("✕", self.stop, "icon", "Stop presenting (Esc)")
        line = row(self.views, self.settings, self.leave, spacing=2)
        line.setContentsMargins(6, 0, 6, 0)
        self.setLayout(line)
        self.hide()

    @property
    def on(self) -> bool:
        return self._desk is not None

    def add_actions(self, menus: Menus) -> None:
        menus.view.addSeparator()
        menus.add(menus.view, "fill", "&Maximise or restore the panel", self.fill, "F6")
        present = menus.add(menus.view, "present", "Pr&esent", self.toggle, "", lambda: self.on)
        # A clicker's start button sends either.
        present.setShortcuts([QKeySequence("F5"), QKeySequence("Shift+F5")])
        self._top_bar.present.clicked.connect(self.toggle)
        self._top_bar.present.setToolTip(tooltip("Full screen, with large type (F5)"))
        menu = QMenu(self)
        names = [*(f"layout_{name}" for name in LAYOUTS), "fill", "conceal", "dark"]
        menu.addActions([menus.actions[name] for name in [*names, "zoom_in", "zoom_out"]])
        menu.insertSeparator(menus.actions["fill"])
        menu.addSeparator()
        self._keys = (
            menus.add(menu, "settings", "Show or hide the settings", self.settings.toggle, "F4"),
            menus.add(menu, "stop_presenting", "Stop presenting", self.stop, "Esc"),
        )
        self.views.setMenu(menu)

    def toggle(self) -> None:
        if self.on:
            self.stop()
        else:
            self.start()

    def start(self) -> None:
        window, look = self._window, theme.current()
        screen = window.screen().size()
        self._desk = _Desk(look.zoom, window.windowState())
        zoom = max(look.zoom, zoom_for(screen.width(), screen.height()))
        self.follow()
        self._appearance.set_theme(replace(look, zoom=zoom, presenting=True))
        window.showFullScreen()

    def stop(self) -> None:
        if desk := self._desk:
            self._desk = None
            self.settings.setChecked(False)
            self._appearance.set_theme(replace(theme.current(), zoom=desk.zoom, presenting=False))
            self._window.setWindowState(desk.state)

    def fill(self) -> None:
        """Maximise the panel that has the focus, or else the one under the pointer."""
        area, focus = self._area, QApplication.focusWidget()
        focused = [tile for tile in area.tiles if focus and tile.isAncestorOf(focus)]
        pointed = [tile for tile in area.tiles if tile.underMouse()]
        if tiles := focused or pointed or area.tiles:
            area.maximise(tiles[0].current)

    def follow(self) -> None:
        self.setVisible(self.on)
        self._window.menuBar().setVisible(not self.on)
        self._top_bar.setVisible(not self.on)
        self._sidebar.setVisible(self.settings.isChecked() if self.on else self.sidebar_at_desk)
        for key in self._keys:
            key.setEnabled(self.on)
