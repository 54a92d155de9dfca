"""A workspace as a file on disk: where it is kept, and whether it has changed since."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from lmstudio.lessons.player import SHARED_OPTIONS
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.file import Work
from lmstudio.workspace.workspace import LOADING, SAVING, Workspace


class Document:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        #: None until the work is saved or opened.
        self.path: Path | None = None
        self._saved: object = None
        self._recovered = False

    @property
    def modified(self) -> bool:
        """Whether closing would lose something. Work with no file counts once it is edited."""
        if self._recovered:
            return True
        if self.path:
            return self._contents() != self._saved
        options = self.workspace.selection.options
        added = any(value for key, value in options.items() if key.startswith(SHARED_OPTIONS))
        return added or bool(self.workspace.own.undo_stack.past)

    @property
    def saving(self) -> bool:
        return self.workspace.jobs.progress(SAVING) is not None

    def new(self) -> None:
        self.adopt(Work(), None)

    def adopt(self, work: Work, path: Path | None, recovered: bool = False) -> None:
        """Replace the open work. Work that is `recovered` is newer than the file at `path`."""
        self.workspace.jobs.cancel(SAVING)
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

        write = partial(storage.write, storage.snapshot(workspace), path)
        workspace.jobs.add(SAVING, "files", write, saved, workspace.tell)
        workspace.tell("")

    def _kept(self, path: Path | None, contents: object, recovered: bool = False) -> None:
        self.path, self._saved, self._recovered = path, contents, recovered
        self.workspace.changed.emit()

    def _contents(self) -> object:
        """What was made or typed. Looking around is saved too, but is no reason to ask."""
        selection = self.workspace.own.selection
        options = {k: v for k, v in selection.options.items() if not k.startswith("layout.")}
        return self.workspace.revision, selection.focus.page or selection.focus.sentence, options
