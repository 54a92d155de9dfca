"""New, Open, Save and the recent files, with the window's title and the prompt before a loss."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QMenu, QWidget

from lmstudio.gui.importing.file_actions import choose_file
from lmstudio.gui.saving.autosave import Autosave
from lmstudio.gui.saving.question import Answer, Then, ask_user
from lmstudio.gui.saving.recovery_bar import RecoveryBar
from lmstudio.gui.top_bar import TITLE
from lmstudio.gui.widgets.basics import literal
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.storage.recognising import SUFFIX
from lmstudio.workspace.workspace import WRITING, Workspace

MOST_RECENT = 8
_FILES = f"Workspaces (*{SUFFIX});;All files (*)"


class SavedWork:
    def __init__(
        self, workspace: Workspace, window: QWidget, preferences: QSettings, autosave: Path | None
    ) -> None:
        self._workspace, self._window, self._preferences = workspace, window, preferences
        self.document = WorkDocument(workspace)
        self.autosave = Autosave(self.document, autosave, window) if autosave else None
        self.recovery = RecoveryBar(self.autosave, self.confirm) if self.autosave else None
        self._given_up = False
        #: While a quit waits for files to be written.
        self._waiting = QTimer(window, interval=50)
        self._waiting.timeout.connect(self._quit_once_written)
        #: Whether an export that is no job yet is under way.
        self.drawing: Callable[[], bool] = lambda: False
        #: Where the work or an export last went, for the next dialog to begin in.
        self.folder: Path | None = None
        self.recent_menu = QMenu("Open &recent", window)
        self.recent_menu.aboutToShow.connect(self._list_recent)

    @property
    def recent(self) -> list[Path]:
        names = self._preferences.value("recent", [], list)
        return [Path(str(name)) for name in names] if isinstance(names, list) else []

    def follow(self) -> None:
        path = self.document.path
        # Qt puts the platform's mark of unsaved changes at [*].
        name = path.name.replace("[*]", "[*][*]") if path else "Untitled"
        self._window.setWindowTitle(f"{name}[*] – {TITLE}")
        self._window.setWindowModified(self.document.modified)
        if self.recovery:
            self.recovery.follow()

    def new(self) -> None:
        def start() -> None:
            self.document.new()
            self._kept()

        self.confirm(start)

    def choose(self) -> None:
        choose_file(self._window, "Open a workspace", _FILES, self.open, folder=self.folder)

    def open(self, path: Path) -> None:
        self.confirm(partial(self.document.open, path, self._kept))

    def save(self, then: Then | None = None) -> None:
        if path := self.document.path:
            self._save(then, path, if_changed=partial(self._ask_to_replace, then, path))
        else:
            self.save_as(then)

    def save_as(self, then: Then | None = None) -> None:
        name = str(self.document.path or f"Untitled{SUFFIX}")
        save = partial(self._save, then)
        choose_file(self._window, "Save the workspace", _FILES, save, name, self.folder)

    def confirm(self, then: Then) -> None:
        """Call `then` once the work is saved or given up, or never if the user cancels."""
        if not self._at_risk:
            then()
            return
        name = f"“{self.document.path.name}”" if self.document.path else "your work"
        ask_user(
            self._window,
            f"Save the changes to {name}?",
            "What is not saved will be lost.",
            {
                Answer.Save: ("&Save", partial(self.save, then)),
                Answer.Discard: ("&Don't save", then),
            },
        )

    def may_close(self) -> bool:
        """If not, the user is asked, and the window is closed again after the answer."""
        if self._given_up or not (self._writing or self._at_risk):
            return True
        if self._writing:
            self._workspace.tell("")
            ask_user(
                self._window,
                "A file is still being written. Quit when it is done?",
                "If you quit now, it will not be written.",
                {
                    Answer.Yes: ("Quit when &done", self._waiting.start),
                    Answer.Discard: ("Quit &now", partial(self.confirm, self._quit)),
                },
            )
        else:
            self.confirm(self._quit)
        return False

    def close(self) -> None:
        if self.autosave:
            self.autosave.close()

    @property
    def _at_risk(self) -> bool:
        return self.document.modified or self.document.saving

    @property
    def _writing(self) -> bool:
        exporting = self._workspace.jobs.progress(WRITING) is not None or self.drawing()
        return exporting or self.document.saving

    def _quit_once_written(self) -> None:
        if not self._writing:
            self._waiting.stop()
            # A notice means that the writing failed, which the user must see.
            if not self._workspace.notice:
                self._window.close()

    def _quit(self) -> None:
        self._given_up = True
        QTimer.singleShot(0, self._window, self._window.close)

    def _ask_to_replace(self, then: Then | None, path: Path) -> None:
        ask_user(
            self._window,
            f"“{path.name}” has been changed by another window or program. Replace it?",
            "If you replace it, those changes will be lost.",
            {
                Answer.Save: ("Save &as…", partial(self.save_as, then)),
                Answer.Discard: ("&Replace", partial(self._save, then, path)),
            },
        )

    def _save(self, then: Then | None, path: Path, if_changed: Then | None = None) -> None:
        def saved() -> None:
            self._kept()
            if then:
                then()

        self.document.save(path, saved, if_changed)

    def _kept(self) -> None:
        if path := self.document.path:
            self.folder = path.parent
            recent = list(dict.fromkeys([path, *self.recent]))[:MOST_RECENT]
            self._preferences.setValue("recent", list(map(str, recent)))
        if self.autosave:
            self.autosave.follow()

    def _list_recent(self) -> None:
        menu = self.recent_menu
        menu.clear()
        for number, path in enumerate(self.recent, 1):
            text = f"&{number}  {literal(path.name)}\t{literal(str(path.parent))}"
            menu.addAction(text, partial(self.open, path))
        menu.addSeparator()
        forget = menu.addAction("Clear this list", partial(self._preferences.remove, "recent"))
        forget.setEnabled(bool(self.recent))
