"""New, Open, Save and the recent files, with the window's title and the prompt before a loss."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt, QTimer
from PySide6.QtWidgets import QMenu, QMessageBox, QWidget

from lmstudio.gui.importing.file_actions import choose_file
from lmstudio.gui.saving.autosave import Autosave
from lmstudio.gui.top_bar import TITLE
from lmstudio.gui.widgets.basics import literal
from lmstudio.workspace.document import Document
from lmstudio.workspace.storage.file import SUFFIX
from lmstudio.workspace.workspace import Workspace

MOST_RECENT = 8
_FILES = f"Workspaces (*{SUFFIX});;All files (*)"
Answer = QMessageBox.StandardButton
Then = Callable[[], object]


class SavedWork:
    def __init__(
        self, workspace: Workspace, window: QWidget, preferences: QSettings, autosave: Path | None
    ) -> None:
        self._window, self._preferences = window, preferences
        self.document = Document(workspace)
        self.autosave = Autosave(self.document, autosave, window) if autosave else None
        self._given_up = False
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
        if self.document.path:
            self._save(then, self.document.path)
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
        box = QMessageBox(QMessageBox.Icon.Warning, TITLE, "", parent=self._window)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(f"Save the changes to {name}?")
        box.setInformativeText("What is not saved will be lost.")
        box.setStandardButtons(Answer.Save | Answer.Discard | Answer.Cancel)
        box.setDefaultButton(Answer.Save)
        box.button(Answer.Discard).setText("&Don't save")

        def answered(answer: int) -> None:
            if answer == Answer.Save:
                self.save(then)
            elif answer == Answer.Discard:
                then()

        box.finished.connect(answered)
        box.open()

    def may_close(self) -> bool:
        """If not, the user is asked, and the window is closed again after the answer."""

        def close() -> None:
            self._given_up = True
            QTimer.singleShot(0, self._window, self._window.close)

        if self._given_up or not self._at_risk:
            return True
        self.confirm(close)
        return False

    def close(self) -> None:
        if self.autosave:
            self.autosave.close()

    @property
    def _at_risk(self) -> bool:
        return self.document.modified or self.document.saving

    def _save(self, then: Then | None, path: Path) -> None:
        def saved() -> None:
            self._kept()
            if then:
                then()

        self.document.save(path, saved)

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
