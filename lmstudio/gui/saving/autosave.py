"""Keeping a copy of unsaved work, and bringing it back after a crash.

Each window writes a file of its own, and locks it. A file that nobody has locked was left behind.
"""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from lmstudio.progress import Progress
from lmstudio.workspace.document import Document
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.workspace import LOADING

SECONDS = 30
_KEY = "autosave"
#: In the saved selection: the file that the copy is of.
_ORIGIN = "autosave_of"


class Autosave(QObject):
    def __init__(self, document: Document, folder: Path, parent: QObject) -> None:
        super().__init__(parent)
        self._document, self._workspace, self._folder = document, document.workspace, folder
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{secrets.token_hex(8)}{storage.SUFFIX}"
        self._lock = _locked(self.path)
        self._written: object = None
        self._warned = False
        timer = QTimer(self, interval=SECONDS * 1000)
        timer.timeout.connect(self.follow)
        timer.start()

    def follow(self) -> None:
        """Write the copy if there is something new in it, or remove it once all is saved."""
        workspace, origin = self._workspace, self._document.path
        if not self._document.modified:
            if self._written is not None:
                self._written = None
                self._submit(partial(_remove, self.path))
        elif workspace.jobs.progress(_KEY) is None:
            work = self._document.snapshot()
            work = replace(work, selection={**work.selection, _ORIGIN: origin and str(origin)})
            if self._written != (state := (self._document.revision, work.selection)):
                self._written = state
                self._submit(partial(storage.write, work, self.path))

    def recover(self, otherwise: Callable[[], object], of: Path | None = None) -> None:
        """Open the newest work that a crash left behind. With `of`, only if it is that file's."""
        workspace = self._workspace
        copies = sorted(self._folder.glob(f"*{storage.SUFFIX}"), key=lambda p: -p.stat().st_mtime)
        left = next(((path, lock) for path in copies if (lock := _locked(path))), None)
        if left is None:
            otherwise()
            return
        path, lock = left

        def recovered(found: tuple[storage.Work, Path | None]) -> None:
            work, origin = found
            if of and origin != of.absolute():
                lock.unlock()
                otherwise()
                return
            self.path, self._lock, self._written = path, lock, ()
            self._document.adopt(work, origin, recovered=True)
            workspace.tell("The program did not close properly. Your unsaved work is restored.")

        def failed(message: str) -> None:
            kept = path.with_suffix(".damaged")
            with contextlib.suppress(OSError):
                path.replace(kept)
            otherwise()
            workspace.tell(f"Your unsaved work cannot be restored, and is in {kept}. {message}")

        workspace.jobs.submit(LOADING, "files", partial(_read, path), recovered, failed)

    def close(self) -> None:
        """After the workers have stopped."""
        with contextlib.suppress(OSError):
            self.path.unlink()
        if self._lock:
            self._lock.unlock()

    def _submit(self, work: Callable[[Progress], None]) -> None:
        self._workspace.jobs.submit(_KEY, "files", work, lambda _: None, self._failed)

    def _failed(self, message: str) -> None:
        self._written = ()
        if not self._warned:
            self._warned = True
            self._workspace.tell(f"Autosave failed, so save your work yourself. {message}")


def _locked(path: Path) -> QLockFile | None:
    lock = QLockFile(str(path.with_suffix(".lock")))
    # A lock is stale when its process is gone, and never by age.
    lock.setStaleLockTime(0)
    return lock if lock.tryLock(0) else None


def _read(path: Path, progress: Progress) -> tuple[storage.Work, Path | None]:
    """The work and its own file, unless that has been saved since and must not be replaced."""
    for unfinished in path.parent.glob(f".{path.name}.*.part"):
        unfinished.unlink()
    work = storage.read(path, progress)
    name = work.selection.get(_ORIGIN)
    if not isinstance(name, str) or not os.path.isfile(name):
        return work, None
    return work, Path(name) if os.path.getmtime(name) <= path.stat().st_mtime else None


def _remove(path: Path, progress: Progress) -> None:
    path.unlink(missing_ok=True)
