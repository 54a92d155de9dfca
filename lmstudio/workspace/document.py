"""A workspace as a file on disk: where it is kept, and whether it has changed since."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from lmstudio.workspace.scene import Scene
from lmstudio.workspace.selection import SHARED_OPTIONS
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage import saved_selection
from lmstudio.workspace.storage.file import Work
from lmstudio.workspace.workspace import LOADING, SAVING, Suspended, Workspace


class Document:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        #: None until the work is saved or opened.
        self.path: Path | None = None
        self._saved: object = None
        self._recovered = False
        #: Saved with the workspace, and played by `lmstudio.lessons`.
        self.lessons = Scene()
        #: The work to save and its selection, while the workspace shows something else.
        self._away: tuple[Suspended, Work] | None = None

    @property
    def on_screen(self) -> bool:
        """Whether the workspace shows this document's work."""
        return self._away is None

    @property
    def revision(self) -> object:
        """Differs from an earlier value if there are new texts, models or weights to save."""
        return self._away[0].revision if self._away else self.workspace.revision

    def snapshot(self) -> Work:
        """All that saving would write."""
        work = storage.snapshot(self.workspace)
        if self._away:
            now, work = work.selection["options"], self._away[1]
            shared = {k: v for k, v in now.items() if k.startswith(SHARED_OPTIONS)}
            options = work.selection["options"] | shared
            work = replace(work, selection={**work.selection, "options": options})
        return replace(work, lessons=self.lessons)

    def set_aside(self) -> None:
        """Empty the workspace for something else. The work waits, and is still what is saved."""
        if self._away:
            self.workspace.clear()
        else:
            work = self.snapshot()
            self._away = self.workspace.suspend(), work

    def bring_back(self) -> None:
        if self._away:
            suspended, selection = self._away[0], self.snapshot().selection
            self._away = None
            self.workspace.resume(suspended)
            saved_selection.apply_record(self.workspace.selection, dict(selection))

    @property
    def modified(self) -> bool:
        """Whether closing would lose something. Work with no file counts once it is edited."""
        if self._recovered:
            return True
        if self.path:
            return self._contents() != self._saved
        options = self.workspace.selection.options
        added = any(value for key, value in options.items() if key.startswith(SHARED_OPTIONS))
        own = self._away[0] if self._away else self.workspace
        return added or bool(own.undo_stack.past)

    @property
    def saving(self) -> bool:
        return self.workspace.jobs.progress(SAVING) is not None

    def new(self) -> None:
        self.adopt(Work(), None)

    def adopt(self, work: Work, path: Path | None, recovered: bool = False) -> None:
        """Replace the open work. Work that is `recovered` is newer than the file at `path`."""
        self.workspace.jobs.cancel(SAVING)
        if self._away:
            self._away[0].results.clear()
        self._away, self.lessons = None, work.lessons
        storage.restore(self.workspace, work)
        self._kept(path, self._contents(), recovered)

    def open(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """If the file cannot be read, the open work stays as it is."""

        def opened(work: Work) -> None:
            self.adopt(work, path.absolute())
            then()

        workspace = self.workspace
        workspace.jobs.submit(LOADING, "files", partial(storage.read, path), opened, workspace.tell)
        workspace.tell("")

    def save(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """Save the work as it is now. Editing and training go on meanwhile."""
        workspace, contents = self.workspace, self._contents()

        def saved(_: None) -> None:
            self._kept(path.absolute(), contents)
            then()

        write = partial(storage.write, self.snapshot(), path)
        workspace.jobs.add(SAVING, "files", write, saved, workspace.tell)
        workspace.tell("")

    def _kept(self, path: Path | None, contents: object, recovered: bool = False) -> None:
        self.path, self._saved, self._recovered = path, contents, recovered
        self.workspace.changed.emit()

    def _contents(self) -> object:
        """What was made or typed. Looking around is saved too, but is no reason to ask."""
        selection = self.snapshot().selection
        options = {k: v for k, v in selection["options"].items() if not k.startswith("layout.")}
        focus = selection["focus"]
        return self.revision, focus["page"] or focus["sentence"], options
