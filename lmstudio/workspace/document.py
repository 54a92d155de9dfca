"""A workspace as a file on disk: where it is kept, and whether it has changed since."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lmstudio.progress import Progress
from lmstudio.workspace.selection import View
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.schema import Pick
from lmstudio.workspace.storage.work import RecordedLessons, Work
from lmstudio.workspace.workspace import LOADING, SAVING, Suspended, Workspace


class Stamp(NamedTuple):
    """What changes whenever a file is written."""

    size: int
    nanoseconds: int


class WorkDocument:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        #: None until the work is saved or opened.
        self.path: Path | None = None
        self._saved: object = None
        self._recovered = False
        #: Each file as this window last read or wrote it. The worker that saves keeps it up to
        #: date, so that a save that waits behind another does not take that for a stranger's.
        self._stamps: dict[Path, Stamp | None] = {}
        #: Saved with the workspace, and played by `lmstudio.lessons`.
        self.lessons: RecordedLessons = {}
        #: The figures and notes of the report, in order.
        self.picks: tuple[Pick, ...] = ()
        #: The work to save and the view of it, while the workspace shows something else.
        self._away: tuple[Suspended, View] | None = None

    @property
    def on_screen(self) -> bool:
        """Whether the workspace shows this document's work."""
        return self._away is None

    @property
    def revision(self) -> object:
        """Differs from an earlier value with new texts, models, weights, lessons or picks."""
        own = self._away[0] if self._away else self.workspace
        selection = self.workspace.selection
        return own.revision, self.lessons, self.picks, selection.added_texts, selection.item_tables

    def snapshot(self) -> Work:
        """All that saving would write."""
        work = replace(storage.snapshot(self.workspace), lessons=self.lessons, picks=self.picks)
        return replace(work, scene=self._away[0].scene, view=self._away[1]) if self._away else work

    def set_lessons(self, lessons: RecordedLessons) -> None:
        self.lessons = lessons
        self.workspace.changed.emit()

    def set_picks(self, picks: tuple[Pick, ...]) -> None:
        self.picks = picks
        self.workspace.changed.emit()

    def set_aside(self) -> None:
        """Empty the workspace for something else. The work waits, and is still what is saved."""
        if self._away:
            self.workspace.clear()
        else:
            self._away = self.workspace.suspend(), self.workspace.selection.view

    def bring_back(self) -> None:
        if self._away:
            (suspended, view), self._away = self._away, None
            self.workspace.resume(suspended)
            self.workspace.selection.show(view)

    @property
    def modified(self) -> bool:
        """Whether closing would lose something. Work with no file counts once it is edited."""
        if self._recovered:
            return True
        if self.path:
            return self._contents() != self._saved
        own = self._away[0] if self._away else self.workspace
        written = self.lessons or self.picks or self.workspace.selection.added_texts
        return bool(own.undo_stack.past or written or self.workspace.selection.item_tables)

    @property
    def saving(self) -> bool:
        return self.workspace.jobs.progress(SAVING) is not None

    @property
    def stamp(self) -> Stamp | None:
        return self._stamps.get(self.path) if self.path else None

    def new(self) -> None:
        self._adopt(Work(), None, None)

    def recover(self, work: Work, path: Path | None, stamp: Stamp | None) -> None:
        """Open unsaved changes to the file at `path`, as it was at `stamp`."""
        self._adopt(work, path, stamp, recovered=True)

    def open(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """If the file cannot be read, the open work stays as it is."""

        def opened(found: tuple[Stamp | None, Work]) -> None:
            stamp, work = found
            self._adopt(work, path.absolute(), stamp)
            then()

        workspace = self.workspace
        workspace.jobs.submit(LOADING, "files", partial(_read, path), opened, workspace.tell)
        workspace.tell("")

    def save(
        self,
        path: Path,
        then: Callable[[], object] = lambda: None,
        if_changed: Callable[[], object] | None = None,
    ) -> None:
        """Save the work as it is now. Editing and training go on meanwhile.

        Given `if_changed`, a file that another window or program has written since this one did is
        left as it is, and that function is called.
        """
        workspace, contents, path = self.workspace, self._contents(), path.absolute()

        def done(written: bool) -> None:
            if written:
                self._kept(path, contents)
                then()
            elif if_changed:
                if_changed()

        write = partial(_write, self.snapshot(), path, self._stamps, bool(if_changed))
        workspace.jobs.add(SAVING, "files", write, done, workspace.tell)
        workspace.tell("")

    def _adopt(
        self, work: Work, path: Path | None, stamp: Stamp | None, recovered: bool = False
    ) -> None:
        self.workspace.jobs.cancel(SAVING)
        if self._away:
            self._away[0].results.clear()
        self._away, self.lessons, self.picks = None, work.lessons, work.picks
        storage.restore(self.workspace, work)
        self._stamps = {path: stamp} if path else {}
        self._kept(path, self._contents(), recovered)

    def _kept(self, path: Path | None, contents: object, recovered: bool = False) -> None:
        self.path, self._saved, self._recovered = path, contents, recovered
        self.workspace.changed.emit()

    def _contents(self) -> object:
        """What was made or typed. Looking around is saved too, but is no reason to ask."""
        view = self._away[1] if self._away else self.workspace.selection.view
        return self.revision, view.focus.page or view.focus.sentence, view.panel_state


def _stamp_of(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns) if path.is_file() else None


def _read(path: Path, progress: Progress) -> tuple[Stamp | None, Work]:
    return _stamp_of(path), storage.read(path, progress)


def _write(
    work: Work,
    path: Path,
    stamps: dict[Path, Stamp | None],
    only_unchanged: bool,
    progress: Progress,
) -> bool:
    if only_unchanged and _stamp_of(path) not in (None, stamps.get(path)):
        return False
    storage.write(work, path, progress)
    stamps[path] = _stamp_of(path)
    return True
