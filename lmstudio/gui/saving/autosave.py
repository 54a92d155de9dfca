"""Keeping a copy of unsaved work, and bringing copies back after a crash."""

from __future__ import annotations

import contextlib
import secrets
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from lmstudio.gui.saving import copies
from lmstudio.gui.saving.copies import LeftCopy, Origin
from lmstudio.progress import Progress
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.recognising import SUFFIX
from lmstudio.workspace.storage.work import Work
from lmstudio.workspace.workspace import LOADING

SECONDS = 30
#: A copy of a large text takes long, so the pause after one is at least this many times as long.
_PAUSE_PER_WRITING = 10
_KEY = "autosave"


class Autosave(QObject):
    def __init__(self, document: WorkDocument, folder: Path, parent: QObject) -> None:
        super().__init__(parent)
        self._document, self._workspace = document, document.workspace
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        #: The copies to offer: those of windows that did not close properly, the newest first.
        self.left = copies.left_behind(folder)
        self.path = folder / f"{secrets.token_hex(8)}{SUFFIX}"
        self._lock = copies.lock_copy(self.path)
        self._written: object = None
        self._warned = False
        self._not_before = 0.0
        timer = QTimer(self, interval=SECONDS * 1000)
        timer.timeout.connect(self._follow_when_due)
        timer.start()

    def follow(self) -> None:
        """Write the copy if there is something new in it, or remove it once all is saved."""
        workspace = self._workspace
        if not self._document.modified:
            if self._written is not None:
                self._written = None
                self._submit(partial(_remove, self.path))
        elif workspace.jobs.progress(_KEY) is None:
            work, origin = self._document.snapshot(), self._origin()
            if self._written != (state := (self._document.revision, work.view, origin)):
                self._written = state
                write = partial(_write, work, origin, self.path)
                workspace.jobs.add(_KEY, "files", write, self._pause_after, self._failed)

    def resume(self, path: Path | None, otherwise: Callable[[], object]) -> None:
        """At the start: restore the newest copy of this file or, with no file, of any work."""
        for copy in self.left:
            if path is None or copy.origin.path == path.resolve():
                self.restore(copy, otherwise)
                return
        otherwise()

    def restore(self, copy: LeftCopy, otherwise: Callable[[], object] = lambda: None) -> None:
        """Replace the open work with a copy, which becomes this window's own."""
        workspace = self._workspace

        def restored(work: Work) -> None:
            lock = copies.lock_copy(copy.path)
            self._stop_offering(copy)
            if lock is None:
                otherwise()
                workspace.tell("That work is open in another window.")
                return
            self._submit(partial(_remove, self.path))
            self.path, self._lock, self._written = copy.path, lock, ()
            self._document.recover(work, copy.origin.path, copy.origin.stamp)
            workspace.tell("The program did not close properly. Your unsaved work is restored.")

        def failed(message: str) -> None:
            otherwise()
            workspace.tell(
                f"Your unsaved work cannot be restored, and is in {copy.path}. {message}"
            )

        workspace.jobs.submit(LOADING, "files", partial(storage.read, copy.path), restored, failed)

    def delete(self, copy: LeftCopy) -> None:
        self._stop_offering(copy)
        remove = partial(_remove_unless_open, copy.path)
        self._workspace.jobs.add("delete", "files", remove, lambda _: None, self._workspace.tell)

    def put_off(self) -> None:
        """The copies stay, and are offered again at the next start."""
        self.left = []
        self._workspace.changed.emit()

    def close(self) -> None:
        """After the workers have stopped."""
        copies.remove_copy(self.path)
        if self._lock:
            self._lock.unlock()

    def _follow_when_due(self) -> None:
        if time.monotonic() >= self._not_before:
            self.follow()

    def _pause_after(self, seconds: float) -> None:
        self._not_before = time.monotonic() + _PAUSE_PER_WRITING * seconds

    def _origin(self) -> Origin:
        if path := self._document.path:
            return Origin(path.name, path.resolve(), self._document.stamp)
        texts = dict.fromkeys(text.corpus.name for text in self._workspace.datasets)
        return Origin(", ".join(texts)) if texts else Origin()

    def _stop_offering(self, copy: LeftCopy) -> None:
        self.left = [other for other in self.left if other != copy]
        self._workspace.changed.emit()

    def _submit(self, work: Callable[[Progress], None]) -> None:
        self._workspace.jobs.add(_KEY, "files", work, lambda _: None, self._failed)

    def _failed(self, message: str) -> None:
        self._written = ()
        if not self._warned:
            self._warned = True
            self._workspace.tell(f"Autosave failed, so save your work yourself. {message}")


def _write(work: Work, origin: Origin, path: Path, progress: Progress) -> float:
    """Returns the processor's seconds, which a busy computer does not lengthen."""
    started = time.thread_time()
    copies.write_copy(work, origin, path, progress)
    return time.thread_time() - started


def _remove(path: Path, progress: Progress) -> None:
    copies.remove_copy(path)


def _remove_unless_open(path: Path, progress: Progress) -> None:
    if lock := copies.lock_copy(path):
        copies.remove_copy(path)
        lock.unlock()
