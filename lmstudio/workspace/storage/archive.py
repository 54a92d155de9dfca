"""The three things that a saved file's zip holds: JSON, named arrays, and lists of strings."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from lmstudio.arrays import Ints
from lmstudio.models.base import State
from lmstudio.progress import Progress

#: The most that a file may hold once unpacked, and the most that one JSON member of it may.
MAX_BYTES = 4_000_000_000
MAX_JSON_BYTES = 100_000_000
# One C call holds the interpreter lock throughout, so everything large goes through in pieces.
_PIECE = 1 << 20
_SHARD = 4 << 20


class Damaged(Exception):
    """Something in a file is not as the format says. The message names it."""


class TooLarge(Exception):
    pass


def require(condition: object, what: str) -> None:
    if not condition:
        raise Damaged(what)


def integers(arrays: State, name: str, low: int, high: int, length: int | None = None) -> Ints:
    """A row of whole numbers from `low` to `high`, inclusive."""
    array = arrays[name]
    require(array.dtype.kind == "i" and array.ndim == 1 and length in (None, len(array)), name)
    require(not len(array) or (low <= array.min() and array.max() <= high), name)
    return array


class Writer:
    def __init__(self, archive: zipfile.ZipFile, progress: Progress) -> None:
        self._archive, self._progress, self._size = archive, progress, 0

    def json(self, name: str, value: Any) -> None:
        # msgspec's own encoder refuses half of a surrogate pair, which typed text can hold.
        data = json.dumps(msgspec.to_builtins(value), indent=1, ensure_ascii=False).encode(
            errors="surrogatepass"
        )
        if len(data) > MAX_JSON_BYTES:
            raise TooLarge
        self._write(f"{name}.json", [data])

    def arrays(self, name: str, arrays: State, compress: bool = True) -> None:
        """As `name.0.safetensors`, `name.1.safetensors` and so on."""
        self._archive.compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        for number, shard in enumerate(_shards(arrays)):
            self._write(f"{name}.{number}.safetensors", [safetensors.numpy.save(shard)])
        self._archive.compression = zipfile.ZIP_DEFLATED

    def strings(self, name: str, strings: Sequence[str]) -> None:
        """As `name.txt`, each followed by a line feed, with an array of their sizes in bytes."""
        sizes = np.zeros(len(strings), np.int64)

        def pieces() -> Iterator[bytes]:
            piece = bytearray()
            for index, string in enumerate(strings):
                data = string.encode(errors="surrogatepass")
                sizes[index] = len(data)
                piece += data + b"\n"
                if len(piece) > _PIECE:
                    yield bytes(piece)
                    piece.clear()
            yield bytes(piece)

        self._write(f"{name}.txt", pieces())
        self.arrays(name, {"sizes": sizes})

    def _write(self, name: str, pieces: Iterable[bytes]) -> None:
        with self._archive.open(name, "w", force_zip64=True) as member:
            for data in pieces:
                self._size += len(data)
                if self._size > MAX_BYTES:
                    raise TooLarge
                for start in range(0, len(data), _PIECE):
                    self._progress.check()
                    member.write(data[start : start + _PIECE])


def _shards(arrays: State) -> list[dict[str, NDArray[Any]]]:
    shards: list[dict[str, NDArray[Any]]] = [{}]
    for name, array in arrays.items():
        if sum(held.nbytes for held in shards[-1].values()) > _SHARD:
            shards.append({})
        shards[-1][name] = np.asarray(array, order="C")
    return shards


class Reader:
    def __init__(self, archive: zipfile.ZipFile, progress: Progress) -> None:
        self._archive, self._progress = archive, progress
        self._names = set(archive.namelist())
        # zipfile never yields more than a member's stated size, so the sizes can be trusted.
        self._size = sum(member.file_size for member in archive.infolist())
        self._done = 0
        if self._size > MAX_BYTES:
            raise TooLarge

    def json(self, name: str) -> Any:
        if self._archive.getinfo(f"{name}.json").file_size > MAX_JSON_BYTES:
            raise TooLarge
        return json.loads(self._read(f"{name}.json"))

    def arrays(self, name: str) -> State:
        arrays, number = dict[str, NDArray[Any]](), 0
        while (member := f"{name}.{number}.safetensors") in self._names or not number:
            arrays |= safetensors.numpy.load(self._read(member))
            number += 1
        return arrays

    def strings(self, name: str, length: int | None = None) -> list[str]:
        data = self._read(f"{name}.txt")
        sizes = integers(self.arrays(name), "sizes", 0, len(data), length)
        require(sizes.sum() + len(sizes) == len(data), f"{name}.txt")
        strings, start = [], 0
        for size in map(int, sizes):
            strings.append(data[start : start + size].decode(errors="surrogatepass"))
            start += size + 1
        return strings

    def _read(self, name: str) -> bytes:
        require(name in self._names, name)
        pieces = []
        with self._archive.open(name) as member:
            while piece := member.read(_PIECE):
                self._done += len(piece)
                self._progress.report(min(self._done / self._size, 1), "Opening")
                pieces.append(piece)
        return b"".join(pieces)
