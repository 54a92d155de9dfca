"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from lmstudio.errors import InputError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` only once all of it is on the disk."""
    target = Path(os.path.realpath(path))
    unfinished = target.parent / f".{target.name[:40]}.{secrets.token_hex(4)}.part"
    try:
        # Renaming would replace these too, where writing in place is refused.
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "it is a folder or a device")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        with unfinished.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(target, unfinished)
        unfinished.replace(target)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"Cannot write {path}: {cause}.") from None
    finally:
        with contextlib.suppress(OSError):
            unfinished.unlink()
