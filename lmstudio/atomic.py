"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from lmstudio.errors import InputError

#: Permissions: read and write for the owner alone, and for all whom the umask allows.
PRIVATE, _USUAL = 0o600, 0o666
#: Seconds to wait before each further try at a replacement that Windows refuses.
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` only once all of it is on the disk.

    A link is followed. Nobody who cannot read the old file can read the new one at any moment.
    """
    with _new_file_beside(path) as (file, target):
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()
        _copy_permissions(target, Path(file.name))
        put_in_place(Path(file.name), target)


def put_in_place(new: Path, target: Path) -> None:
    """Rename a finished file or folder, in a way that survives a virus scanner and a power cut."""
    _replace(new, target)
    _sync_folder(target.parent)


def require_writable(path: Path) -> None:
    """Refuse now, before any slow work, what `replacing` would refuse after it."""
    with _new_file_beside(path):
        pass


@contextlib.contextmanager
def _new_file_beside(path: Path) -> Iterator[tuple[BinaryIO, Path]]:
    """A hidden file, which is removed unless it gets renamed, and the file that `path` leads to."""
    target = Path(os.path.realpath(path))
    unfinished = target.parent / f".{target.name[:40]}.{secrets.token_hex(4)}.part"
    try:
        # Renaming would replace these too, where writing in place is refused.
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "it is a folder or a device")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        mode = PRIVATE if target.exists() else _USUAL
        with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file, target
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"Cannot write {path}: {cause}.") from None
    finally:
        with contextlib.suppress(OSError):
            unfinished.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    # There may be no old file, and some file systems have no permissions.
    with contextlib.suppress(OSError):
        before = old.stat()
        mode = stat.S_IMODE(before.st_mode)
        if new.stat().st_gid != before.st_gid:
            try:
                os.chown(new, -1, before.st_gid)
            except PermissionError:
                # What the old file's group could do is not for another group.
                mode &= ~stat.S_IRWXG
        new.chmod(mode)


def _replace(new: Path, old: Path) -> None:
    """On Windows, a virus scanner or an indexer holds a file for a moment after it is written."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            return os.replace(new, old)
        time.sleep(pause)
    os.replace(new, old)


def _sync_folder(folder: Path) -> None:
    """A new name survives a power cut only once its folder is on the disk too."""
    # Windows cannot open a folder, and some file systems cannot sync one.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
