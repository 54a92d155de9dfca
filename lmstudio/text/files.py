"""The bytes of files, folders and archives, within limits."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress

#: The most text that a corpus may hold, measured after unpacking.
MAX_BYTES = 250_000_000
MAX_FILES = 100_000

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
JSON_SUFFIXES = (".jsonl", ".ndjson")
#: What is taken from a folder or an archive. A file that is named directly may have any suffix.
SUFFIXES = (".txt", ".text", ".md", ".markdown", *TABLE_SUFFIXES, *JSON_SUFFIXES, ".gz", ".zip")

_GZIP_START = b"\x1f\x8b"


@dataclass(frozen=True)
class File:
    #: Without `.gz`. An archive counts as a folder.
    path: PurePath
    data: bytes = field(repr=False)
    #: Found in a folder or an archive, not named by the user.
    found: bool = False


class Collector:
    """Gathers the files of one corpus, and refuses as soon as they pass a limit."""

    def __init__(self, progress: Progress = SILENT) -> None:
        #: Names of the files that were passed over because of their type.
        self.skipped: list[str] = []
        self._progress = progress
        self._bytes = self._files = 0

    def collect(self, path: Path) -> Iterator[File]:
        """The file at `path`, or the text files in that folder or archive, in order of name."""
        with _naming_failures(path):
            is_folder = path.is_dir()
            paths = self._list_folder(path) if is_folder else [path]
            self._expect(sum(each.stat().st_size for each in paths), len(paths), path.name)
        for each in paths:
            with _naming_failures(each), each.open("rb") as stream:
                if each.suffix.lower() == ".zip":
                    yield from self._unzip(stream, each)
                else:
                    yield self.read(stream, each, found=is_folder)

    def read(self, stream: IO[bytes], path: PurePath, found: bool = False) -> File:
        """All of one stream, unpacked if it is gzipped."""
        data = self._read_within_limit(stream, path.name)
        if data.startswith(_GZIP_START):
            import gzip

            with _unpacking(path.name), gzip.GzipFile(fileobj=io.BytesIO(data)) as unpacked:
                data = self._read_within_limit(unpacked, f"{path.name}, once unpacked,")
        self._bytes += len(data)
        self._files += 1
        return File(path.with_suffix("") if path.suffix.lower() == ".gz" else path, data, found)

    def _list_folder(self, folder: Path) -> list[Path]:
        def refuse(error: OSError) -> None:
            raise error

        paths: list[Path] = []
        for parent, folders, names in os.walk(folder, onerror=refuse):
            self._progress.check()
            folders[:] = [name for name in folders if not _is_hidden(name)]
            inside = (Path(parent, name) for name in names)
            paths += (path for path in inside if self._is_wanted(path) and path.is_file())
            self._expect(0, len(paths) + len(self.skipped), folder.name)
        return sorted(paths)

    def _unzip(self, stream: IO[bytes], path: Path) -> Iterator[File]:
        import zipfile

        with _unpacking(path.name), zipfile.ZipFile(stream) as archive:
            self._expect(0, len(archive.infolist()), path.name)
            members = []
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                inner = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))
                if member.is_dir() or any(map(_is_hidden, inner.parts)):
                    continue
                if inner.suffix.lower() == ".zip":
                    self.skipped.append(inner.name)
                elif self._is_wanted(inner):
                    members.append((member, inner))
            size = sum(member.file_size for member, _ in members)
            self._expect(size, len(members), f"{path.name}, once unpacked,")
            for member, inner in members:
                if member.flag_bits & 1:
                    raise InputError(f"{path.name} needs a password. Unpack it first.")
                with archive.open(member) as unpacked:
                    yield self.read(unpacked, path.with_suffix("") / inner, found=True)

    def _is_wanted(self, path: PurePath) -> bool:
        if _is_hidden(path.name):
            return False
        if path.suffix and path.suffix.lower() not in SUFFIXES:
            self.skipped.append(path.name)
            return False
        return True

    def _read_within_limit(self, stream: IO[bytes] | io.BufferedIOBase, name: str) -> bytes:
        whole = io.BytesIO()
        while piece := stream.read(1 << 20):
            self._progress.check()
            whole.write(piece)
            self._expect(whole.tell(), 1, name)
        return whole.getvalue()

    def _expect(self, size: int, files: int, name: str) -> None:
        if self._bytes + size > MAX_BYTES:
            limit = f"{MAX_BYTES / 1e6:g} MB"
            raise InputError(f"{name} takes the text past the limit of {limit}. Use a part of it.")
        if self._files + files > MAX_FILES:
            raise InputError(f"{name} holds more than the limit of {MAX_FILES:,} files.")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


@contextlib.contextmanager
def _naming_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist: no such file or folder was found.") from None
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"Cannot read {error.filename or path}: {cause}.") from error


@contextlib.contextmanager
def _unpacking(name: str) -> Iterator[None]:
    import lzma
    import zipfile
    import zlib

    try:
        yield
    except NotImplementedError as error:
        raise InputError(f"{name} is packed in an unsupported way. Unpack it first.") from error
    except (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as e:
        raise InputError(f"{name} is damaged or cut short, and cannot be unpacked ({e}).") from e
