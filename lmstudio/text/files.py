"""The bytes of files, folders and archives, within limits."""

from __future__ import annotations

import contextlib
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, TYPE_CHECKING, Any, cast

from lmstudio.errors import InputError
from lmstudio.memory import require_memory
from lmstudio.progress import SILENT, Progress
from lmstudio.text.compression import (
    PACKED_SUFFIXES,
    naming_damage,
    naming_failures,
    unpacked,
    without_packed_suffix,
)
from lmstudio.text.formats.catalogue import SUFFIXES, format_of_bytes

if TYPE_CHECKING:
    from zipfile import ZipInfo

#: The most text that a corpus may hold, measured after unpacking.
MAX_BYTES = 1_000_000_000
MAX_FILES = 100_000
#: A byte of text is held as it was read, in its sentence, and as part of a token.
_MEMORY_PER_BYTE = 4
_BYTES_THAT_ALWAYS_FIT = 50_000_000

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz2", ".txz")
#: Files with these suffixes are taken for text before they are opened.
KNOWN_SUFFIXES = (*SUFFIXES, *PACKED_SUFFIXES, *ARCHIVE_SUFFIXES)

#: How many bytes tell what a file is.
_HEAD = 4096
_ABOUT_THE_CORPUS = re.compile(
    r"(read_?me|licen[cs]e|copying|copyright|citation|changelog|contributing)([.-].*)?", re.I
)


@dataclass(frozen=True)
class File:
    #: Without `.gz` and the like. An archive counts as a folder.
    path: PurePath
    data: bytes = field(repr=False)
    #: Found in a folder or an archive, not named by the user.
    found: bool = False


class PastTheLimit(InputError):
    """The corpus as a whole is too large, so passing over one file is no cure."""


def size_limit() -> str:
    return f"{MAX_BYTES / 1e9:g} GB"


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        limit = size_limit()
        raise PastTheLimit(f"{name} takes the text past the limit of {limit}. Use a part of it.")
    if size > _BYTES_THAT_ALWAYS_FIT:
        advice = f"{name} takes the text to {size / 1e6:,.0f} MB. Use a part of it."
        require_memory(_MEMORY_PER_BYTE * size, advice)


class Collector:
    """Gathers the files of one corpus, and refuses as soon as they pass a limit."""

    def __init__(self) -> None:
        #: Names of the files that were passed over: those that are no text, and READMEs.
        self.skipped: list[str] = []
        self.readmes: list[str] = []
        #: The bytes so far. A format that unpacks to more than its file adds the difference.
        self.size = 0
        self._files = 0

    def collect(self, path: Path, progress: Progress = SILENT) -> Iterator[tuple[File, Progress]]:
        """The file, or those in that folder or archive, each with its share of the progress."""
        with naming_failures(path):
            is_folder = path.is_dir()
            paths = self._list_folder(path, progress) if is_folder else [path]
            texts = [each for each in paths if not is_folder or _has_known_suffix(each)]
            self._expect(sum(each.stat().st_size for each in texts), len(paths), path.name)
        for done, each in enumerate(paths):
            share = progress.part(done / len(paths), (done + 1) / len(paths))
            with naming_failures(each), each.open("rb") as stream:
                yield from self.unpack(stream, each, share, found=is_folder)

    def unpack(
        self, stream: IO[bytes], path: PurePath, progress: Progress = SILENT, found: bool = False
    ) -> Iterator[tuple[File, Progress]]:
        """The file in a stream, or the files if it is an archive."""
        file = self._read(stream, path, progress, found)
        if file is None:
            return
        if members := {"zip": self._unzip, "tar": self._untar}.get(_archive_kind(file)):
            self.size -= len(file.data)
            self._files -= 1
            with naming_damage(path.name):
                yield from members(file, progress)
        else:
            yield file, progress

    def _read(
        self, stream: IO[bytes], path: PurePath, progress: Progress, found: bool
    ) -> File | None:
        """All of one stream, or None for a picture or the like that lies among the texts."""
        progress.report(0, f"Reading {path.name}")
        buffered = io.BufferedReader(cast(Any, stream))  # Every real stream has `readinto`.
        whole = io.BytesIO()
        try:
            source = unpacked(buffered)
            is_packed = source is not buffered
            name = f"{path.name}, once unpacked," if is_packed else path.name
            with naming_damage(path.name) if is_packed else contextlib.nullcontext():
                piece = source.read(_HEAD)
                if found and not _has_known_suffix(path) and _is_binary(piece):
                    self.skipped.append(path.name)
                    return None
                while piece:
                    progress.check()
                    whole.write(piece)
                    self._expect(whole.tell(), 1, name)
                    piece = source.read(1 << 20)
        finally:
            buffered.detach()  # The stream is its owner's to close.
        self.size += whole.tell()
        self._files += 1
        return File(without_packed_suffix(path), whole.getvalue(), found)

    def _list_folder(self, folder: Path, progress: Progress) -> list[Path]:
        def refuse(error: OSError) -> None:
            raise error

        paths: list[Path] = []
        for parent, folders, names in os.walk(folder, onerror=refuse):
            progress.check()
            folders[:] = [name for name in folders if not _is_hidden(name)]
            inside = (Path(parent, name) for name in sorted(names))
            paths += (path for path in inside if self._is_wanted(path.name) and path.is_file())
            self._expect(0, len(paths), folder.name)
        return sorted(paths)

    def _unzip(self, file: File, progress: Progress) -> Iterator[tuple[File, Progress]]:
        import zipfile

        name = file.path.name
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            self._expect(0, len(archive.infolist()), name)
            named = {_zip_name(each): each for each in archive.infolist() if each.filename}
            members = [
                (inner, member)
                for written, member in sorted(named.items())
                if not member.is_dir() and (inner := self._inner_path(written))
            ]
            size = sum(member.file_size for inner, member in members if _has_known_suffix(inner))
            self._expect(size, len(members), f"{name}, once unpacked,")
            for done, (inner, member) in enumerate(members):
                if member.flag_bits & 1:
                    raise InputError(f"{name} needs a password. Unpack it first.")
                share = progress.part(done / len(members), (done + 1) / len(members))
                with archive.open(member) as stream:
                    yield from self._member(stream, file.path.with_suffix("") / inner, share)

    def _untar(self, file: File, progress: Progress) -> Iterator[tuple[File, Progress]]:
        import tarfile

        with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:", errors="replace") as archive:
            members: list[tuple[PurePath, tarfile.TarInfo]] = []
            for member in archive:
                progress.check()
                self._expect(member.size, len(members) + 1, file.path.name)
                if member.isfile() and (inner := self._inner_path(member.name)):
                    members.append((inner, member))
            # tarfile stops without a word where the file is cut, or a header is damaged.
            if not file.data.startswith(bytes(512), archive.offset):
                raise tarfile.ReadError("its end is missing")
            members.sort(key=lambda pair: str(pair[0]))
            for done, (inner, member) in enumerate(members):
                share = progress.part(done / len(members), (done + 1) / len(members))
                if stream := archive.extractfile(member):
                    yield from self._member(stream, file.path.with_suffix("") / inner, share)

    def _member(
        self, stream: IO[bytes], path: PurePath, progress: Progress
    ) -> Iterator[tuple[File, Progress]]:
        file = self._read(stream, path, progress, found=True)
        if file and _archive_kind(file):
            self.skipped.append(path.name)
        elif file:
            yield file, progress

    def _inner_path(self, written: str) -> PurePath | None:
        inner = PurePosixPath(written.replace("\\", "/").lstrip("/"))
        if not inner.name or any(map(_is_hidden, inner.parts)):
            return None
        return inner if self._is_wanted(inner.name) else None

    def _is_wanted(self, name: str) -> bool:
        if _ABOUT_THE_CORPUS.fullmatch(name):
            self.readmes.append(name)
            return False
        return not _is_hidden(name)

    def _expect(self, size: int, files: int, name: str) -> None:
        check_size(self.size + size, name)
        if self._files + files > MAX_FILES:
            raise InputError(f"{name} holds more than the limit of {MAX_FILES:,} files.")


def _is_hidden(name: str) -> bool:
    """`~$` begins the lock file that Office keeps beside an open document."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _has_known_suffix(path: PurePath) -> bool:
    return path.suffix.lower() in KNOWN_SUFFIXES


def _is_binary(head: bytes) -> bool:
    """A run of NULs occurs in nearly every picture, sound or program, and in no text."""
    return bytes(4) in head and not format_of_bytes(head)


def _archive_kind(file: File) -> str:
    """Says zip, tar or nothing. Word files are zips too, but have a reader of their own."""
    if file.data[257:265] in (b"ustar\x0000", b"ustar  \0"):
        return "tar"
    is_zip = file.data.startswith(b"PK\3\4") or file.path.suffix.lower() == ".zip"
    return "zip" if is_zip and format_of_bytes(file.data, file.path.suffix) in ("", "zip") else ""


def _zip_name(member: ZipInfo) -> str:
    """macOS writes names in UTF-8 without the flag that says so, and Python then assumes cp437."""
    if member.flag_bits & 0x800:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename
