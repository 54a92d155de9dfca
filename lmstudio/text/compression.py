"""Streams that are packed with gzip, bzip2 or xz."""

from __future__ import annotations

import contextlib
import importlib
import io
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO, cast

from lmstudio.errors import InputError

#: For each suffix, the standard library's module and how such a file begins.
_PACKINGS = {
    ".gz": ("gzip", re.compile(rb"\x1f\x8b")),
    ".bz2": ("bz2", re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")),
    ".xz": ("lzma", re.compile(rb"\xfd7zXZ\0")),
}
PACKED_SUFFIXES = tuple(_PACKINGS)


def unpacked(stream: io.BufferedReader) -> IO[bytes]:
    """The stream itself, or what it holds if its first bytes say that it is packed."""
    start = stream.peek(10)
    for module, signature in _PACKINGS.values():
        if signature.match(start):
            return cast(IO[bytes], importlib.import_module(module).open(stream, "rb"))
    return stream


@contextlib.contextmanager
def open_unpacked(path: Path) -> Iterator[tuple[io.BufferedReader, IO[bytes]]]:
    """The file, whose position tells the progress, and its bytes once unpacked."""
    with naming_failures(path), path.open("rb") as file, naming_damage(path.name):
        yield file, unpacked(file)


def packing(stream: IO[bytes], path: PurePath) -> contextlib.AbstractContextManager[IO[bytes]]:
    """A stream that writes to `stream`, packed as the suffix of `path` asks."""
    if path.suffix.lower() not in _PACKINGS:
        return contextlib.nullcontext(stream)
    module, _ = _PACKINGS[path.suffix.lower()]
    if module == "gzip":
        import gzip

        # With no name or time in it, the same text gives the same file. Level 9 is slow.
        return cast(IO[bytes], gzip.GzipFile("", "wb", 4, stream, mtime=0))
    return cast(IO[bytes], importlib.import_module(module).open(stream, "wb"))


def without_packed_suffix(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in _PACKINGS else path


@contextlib.contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read into a message."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist: no such file or folder was found.") from None
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"Cannot read {error.filename or path}: {cause}.") from error


@contextlib.contextmanager
def naming_damage(name: str) -> Iterator[None]:
    """Turn a failure to unpack into a message."""
    import lzma
    import tarfile
    import zipfile
    import zlib

    try:
        yield
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"{name} is packed in an unsupported way. Unpack it first.") from error
    except (
        OSError,
        EOFError,
        ValueError,
        OverflowError,
        zlib.error,
        lzma.LZMAError,
        tarfile.TarError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(
            f"{name} is damaged or cut short, and cannot be unpacked ({error})."
        ) from error
