"""The files in the autosave folder.

Each window has a copy of its unsaved work, NAME.lmstudio, with a note of where the work came from,
NAME.json, and a lock, NAME.lock. A copy whose lock no running window holds was left behind.
"""

from __future__ import annotations

import contextlib
import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile

from lmstudio.atomic import PRIVATE, replacing
from lmstudio.errors import InputError
from lmstudio.progress import Progress
from lmstudio.workspace.document import Stamp
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.recognising import SUFFIX
from lmstudio.workspace.storage.work import Work


@dataclass(frozen=True)
class Origin:
    """The work's name, and the file that it came from, as that file was then."""

    name: str = "Untitled"
    path: Path | None = None
    stamp: Stamp | None = None


@dataclass(frozen=True)
class LeftCopy:
    path: Path
    written: datetime
    origin: Origin


def lock_copy(path: Path) -> QLockFile | None:
    """None while a running window holds it."""
    lock = QLockFile(str(path.with_suffix(".lock")))
    # Age does not make a lock stale, and what the file says cannot be trusted: a power cut empties
    # it, and computers are renamed. The system refuses to remove it while its holder lives.
    lock.setStaleLockTime(0)
    if lock.tryLock(0) or (lock.removeStaleLockFile() and lock.tryLock(0)):
        return lock
    return None


def left_behind(folder: Path) -> list[LeftCopy]:
    """The newest first."""
    found = []
    for path in folder.glob(f"*{SUFFIX}"):
        if lock := lock_copy(path):
            with contextlib.suppress(OSError):
                status = path.stat()
                if status.st_size:
                    written = datetime.fromtimestamp(status.st_mtime)
                    found.append(LeftCopy(path, written, _read_origin(path)))
                else:
                    remove_copy(path)  # Its window was killed before the first write ended.
            lock.unlock()
    return sorted(found, key=lambda copy: copy.written, reverse=True)


def write_copy(work: Work, origin: Origin, path: Path, progress: Progress) -> None:
    note = path.with_suffix(".json")
    try:
        # A replacement keeps the permissions of the file that it replaces.
        for each in (path, note):
            each.touch(PRIVATE)
            each.chmod(PRIVATE)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {(error.strerror or '').lower()}.") from None
    storage.write(work, path, progress, with_weights=False)
    with replacing(note) as file:
        file.write(json.dumps(vars(origin), default=str).encode())


def remove_copy(path: Path) -> None:
    unfinished = path.parent.glob(f".{path.stem}.*.part")
    for each in (path, path.with_suffix(".json"), *unfinished):
        with contextlib.suppress(OSError):
            each.unlink()


def _read_origin(path: Path) -> Origin:
    """The work is worth having even without its note."""
    try:
        note = json.loads(path.with_suffix(".json").read_bytes())
        if note["path"] is None:
            return Origin(str(note["name"]))
        return Origin(str(note["name"]), Path(note["path"]), Stamp(*note["stamp"]))
    except (OSError, ValueError, LookupError, TypeError):
        return Origin()
