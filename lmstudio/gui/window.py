"""The main window: it puts the parts together, and keeps them following the workspace."""

from __future__ import annotations

import time
from importlib.resources import as_file, files
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QPixmap
from PySide6.QtWidgets import QMainWindow

from lmstudio.gui import menu_contents, theme
from lmstudio.gui.appearance import Appearance
from lmstudio.gui.export.exports import Exports
from lmstudio.gui.help.guide import Guide
from lmstudio.gui.importing.file_actions import FileActions
from lmstudio.gui.large_texts import LargeTexts
from lmstudio.gui.menus import Menus
from lmstudio.gui.panel_area import PanelArea
from lmstudio.gui.plugins.own_models import OwnModels
from lmstudio.gui.saving.saved_work import SavedWork
from lmstudio.gui.sentence_bar import SentenceBar
from lmstudio.gui.sidebar.sidebar import Sidebar
from lmstudio.gui.tab_order import move_focus
from lmstudio.gui.teaching.presenting import Presenting
from lmstudio.gui.teaching.teaching import Teaching
from lmstudio.gui.top_bar import TopBar
from lmstudio.gui.widgets.basics import Label, button, column, frame, holder, row
from lmstudio.models.training.libraries import torch_is_importing
from lmstudio.workspace.workspace import Workspace

#: Pixels left for the window manager's title bar on a small screen.
TITLE_BAR = 32
#: After a change, the window waits up to so many seconds for the recoloured sentence.
_SHORT_WAIT = 0.02


class _Collector(GarbageCollector):  # type: ignore[misc]
    def check(self) -> None:
        if not torch_is_importing.is_set():
            super().check()


class MainWindow(QMainWindow):
    #: A worker has a result.
    _woken = Signal()

    def __init__(
        self, workspace: Workspace, preferences: QSettings, autosave: Path | None = None
    ) -> None:
        """`autosave` is the folder for copies of unsaved work. Without one, none is made."""
        super().__init__()
        self.workspace, self.preferences = workspace, preferences
        self.setAcceptDrops(True)
        with as_file(files("lmstudio.resources") / "icon.svg") as icon:
            self.setWindowIcon(QIcon(QPixmap(str(icon))))
        self.appearance = Appearance(preferences)
        self._restore_geometry()
        self.saved = SavedWork(workspace, self, preferences, autosave)
        self.files = FileActions(workspace, self, self.saved.open)
        self.top_bar = TopBar(workspace.selection)
        self.sidebar = Sidebar(workspace)
        self.own_models = OwnModels(workspace, self, self.sidebar)
        self.sentence_bar = SentenceBar(workspace)
        self.area = PanelArea(workspace)
        self._large_texts = LargeTexts(workspace, self.area)
        self.menus = Menus(self)
        self.exports = Exports(workspace, self.area, self.saved)
        self.presenting = Presenting(self, self.appearance, self.top_bar, self.sidebar, self.area)
        self.teaching = Teaching(
            self.saved.document, self.menus, self.area, self.presenting, self.sentence_bar
        )
        parts = self.menus, self.area, self.sidebar, self.sentence_bar
        self.guide = Guide(self, preferences, *parts, self.teaching.player)
        self.top_bar.add_search(self.guide.search)
        self._lay_out()
        self._fill_menus()
        self.appearance.changed.connect(self.follow)
        self.appearance.changed.connect(self.guide.restyle)
        self.area.command.connect(lambda name: self.menus.actions[name].trigger())
        self.sidebar.edit_dataset_wanted.connect(self.files.edit_dataset)
        self.sidebar.export_wanted.connect(self.files.export_arpa)

        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._catch_up)
        workspace.changed.connect(self._soon.start)
        workspace.selection.changed.connect(self._soon.start)
        self._results = QTimer(self, singleShot=True, interval=0)
        self._results.timeout.connect(self._take_results)
        self._woken.connect(self._results.start, Qt.ConnectionType.QueuedConnection)
        workspace.jobs.wake = self._woken.emit
        self._results.start()
        self._ticker = QTimer(self, interval=120)
        self._ticker.timeout.connect(self.sidebar.tick)
        self._ticker.start()
        # Python's cycle collector must not destroy Qt objects on a worker, so a timer runs it here.
        self._collector = _Collector(interval=0.25)
        self._collector.timer.setParent(self)
        # Young objects are walked in small batches, so that no one walk is a stall.
        self._collector.threshold = (700, 2, 40)
        self.follow()
        self.sentence_bar.field.setFocus()

    def follow(self) -> None:
        self._soon.stop()
        self.notice.setText(self.workspace.notice)
        self._notice_frame.setVisible(bool(self.workspace.notice))
        self._large_texts.follow()
        self.teaching.follow()
        self.presenting.follow()
        for part in (self.top_bar, self.sentence_bar, self.area, self.sidebar, self.menus):
            part.follow()
        self.guide.follow(self.presenting.on)
        self.saved.follow()
        self.own_models.follow()
        self.exports.follow()
        self.area.refresh_leaders()

    def _take_results(self) -> None:
        self.workspace.jobs.drain()
        if self._soon.isActive():
            # At once, so that no click finds a panel that shows the work of before.
            self._catch_up()

    def _catch_up(self) -> None:
        """Follow a change, and have the sentence recoloured before anything else is painted.

        A refit and a sentence's scores take a few milliseconds if the window waits for them, and
        several times as long if it paints other panels meanwhile.
        """
        jobs, deadline = self.workspace.jobs, time.perf_counter() + _SHORT_WAIT
        jobs.drain_urgent(deadline)
        self.follow()
        jobs.drain_urgent(deadline)
        if self._soon.isActive():
            self.follow()

    @property
    def up_to_date(self) -> bool:
        """Whether everything on screen reflects the workspace as it is now."""
        panels = self.area.panels.values()
        waiting = self._soon.isActive() or self.exports.drawing or self.sidebar.is_filling
        return not waiting and all(panel.up_to_date for panel in panels)

    def set_theme(self, look: theme.Theme) -> None:
        self.appearance.set_theme(look)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(self, forwards) or super().focusNextPrevChild(forwards)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasText())

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.take(event.mimeData())
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.saved.may_close():
            self.shut_down()
        else:
            event.ignore()

    def shut_down(self) -> None:
        """Stop the timers, and cancel and join every worker."""
        self.presenting.stop()
        self.preferences.setValue("geometry", self.saveGeometry())
        for timer in self.findChildren(QTimer):
            timer.stop()
        self.exports.close()
        self.workspace.close()
        self.saved.close()

    def _fill_menus(self) -> None:
        menus, workspace, files, sidebar = self.menus, self.workspace, self.files, self.sidebar
        menu_contents.fill_file_menu(menus, workspace, self.saved, files, self.exports, sidebar)
        menu_contents.fill_edit_menu(menus, workspace, files, sidebar, self.sentence_bar)
        self.own_models.add_actions(menus)
        menu_contents.fill_view_menu(menus, workspace.selection, self.area, self.appearance)
        menu_contents.fill_notation_menu(menus, workspace.selection)
        self.presenting.add_actions(menus)
        self.teaching.add_actions()
        self.guide.add_actions()
        menu_contents.fill_help_menu(menus, workspace, self)

    def _restore_geometry(self) -> None:
        geometry = self.preferences.value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            room = self.screen().availableGeometry()
            self.resize(min(room.width(), 1600), min(room.height() - TITLE_BAR, 940))

    def _lay_out(self) -> None:
        self.notice = Label(wrap=True)
        self._notice_frame = frame("notice")
        dismiss = button("Dismiss", lambda: self.workspace.tell(""), "link")
        line = row(self.notice, dismiss, stretch=0)
        line.setContentsMargins(10, 6, 8, 6)
        self._notice_frame.setLayout(line)
        sentence = row(self.sentence_bar, self.presenting, spacing=7, stretch=0)
        #: The notice, the sentence and the panels, top to bottom.
        self.centre = column(self._notice_frame, sentence, self.area, spacing=7, stretch=2)
        if self.saved.recovery:
            self.centre.insertWidget(0, self.saved.recovery)
        beside = row(self.sidebar, self.centre, spacing=7, stretch=1)
        body = column(self.teaching.bar, beside, spacing=7, stretch=1)
        body.setContentsMargins(8, 7, 8, 8)
        self.setCentralWidget(holder(column(self.top_bar, body, spacing=0, stretch=1)))
