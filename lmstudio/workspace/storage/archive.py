"""The three things that a saved file's zip holds: JSON, named arrays, and lists of strings."""

from __future__ import annotations

import codecs
import json
import zipfile
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from lmstudio.arrays import Ints, slices
from lmstudio.memory import require_room_for
from lmstudio.models.base import State
from lmstudio.progress import Progress
from lmstudio.text import long_text, packed

#: The most that a file may hold once unpacked, and the most that one JSON member of it may.
MAX_BYTES = 16_000_000_000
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
        """As `name.0.safetensors`, `name.1.safetensors` and so on. A large array spans several."""
        self._archive.compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        for number, shard in enumerate(_shards(arrays)):
            self._write(f"{name}.{number}.safetensors", [safetensors.numpy.save(shard)])
        self._archive.compression = zipfile.ZIP_DEFLATED

    def strings(self, name: str, strings: Sequence[str]) -> None:
        """As `name.txt`, each followed by a line feed, with an array of their sizes in bytes."""
        sizes = np.zeros(len(strings), np.int64)

        def pieces() -> Iterator[bytes]:
            for piece in packed.pieces_of(packed.sizes_of(strings)):
                # Only the last string of a piece can be a long one.
                *short, last = strings[piece]
                lines, sizes[piece.start : piece.stop - 1] = packed.in_utf8(short)
                yield lines
                for part in slices(len(last), _PIECE):
                    data = last[part].encode(errors="surrogatepass")
                    sizes[piece.stop - 1] += len(data)
                    yield data
                yield b"\n"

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
        for number, rows in enumerate(_in_parts(np.asarray(array, order="C"))):
            if number or sum(held.nbytes for held in shards[-1].values()) > _SHARD:
                shards.append({})
            shards[-1][name] = rows
    return shards


def _in_parts(array: NDArray[Any]) -> list[NDArray[Any]]:
    parts = min(array.nbytes // (4 * _SHARD) + 1, len(array)) if array.ndim else 1
    return np.array_split(array, parts) if parts > 1 else [array]


class Reader:
    def __init__(self, archive: zipfile.ZipFile, progress: Progress) -> None:
        self._archive, self._progress = archive, progress
        self._names = set(archive.namelist())
        # zipfile never yields more than a member's stated size, so the sizes can be trusted.
        self._size = sum(member.file_size for member in archive.infolist())
        self._done = 0
        if self._size > MAX_BYTES:
            raise TooLarge
        require_room_for(self._size, "Open it on a computer with more.")

    def json(self, name: str) -> Any:
        if self._archive.getinfo(f"{name}.json").file_size > MAX_JSON_BYTES:
            raise TooLarge
        return json.loads(b"".join(self._pieces(f"{name}.json")))

    def arrays(self, name: str) -> State:
        parts, number = defaultdict[str, list[NDArray[Any]]](list), 0
        while (member := f"{name}.{number}.safetensors") in self._names or not number:
            for key, rows in safetensors.numpy.load(b"".join(self._pieces(member))).items():
                parts[key].append(rows)
            number += 1
        return {key: np.concatenate(each) if each[1:] else each[0] for key, each in parts.items()}

    def strings(self, name: str, length: int | None = None) -> list[str]:
        texts = self._packed(name, length)
        strings = []
        for piece in packed.pieces_of(packed.sizes_of(texts)):
            strings += texts[piece.start : piece.stop - 1]
            last = memoryview(texts.data)[texts.starts[piece][-1] : texts.ends[piece][-1]]
            parts = (bytes(last[part]) for part in slices(len(last), _PIECE))
            strings.append(long_text.joined(codecs.iterdecode(parts, "utf-8", "surrogatepass")))
        return strings

    def sentences(self, name: str) -> Sequence[str]:
        """As `strings`, where there may be millions."""
        texts = self._packed(name)
        if len(texts) <= packed.MOST_IN_A_LIST:
            return list(texts)
        deque(texts, maxlen=0)  # Bytes that are no UTF-8 are found now, and not by a view.
        return texts

    def _packed(self, name: str, length: int | None = None) -> packed.PackedTexts:
        data = bytearray()
        for piece in self._pieces(f"{name}.txt"):
            data += piece
        sizes = integers(self.arrays(name), "sizes", 0, len(data), length).astype(np.int64)
        require(sizes.sum() + len(sizes) == len(data), f"{name}.txt")
        texts = packed.PackedTexts.of_sizes(data, sizes)
        require((np.frombuffer(data, np.uint8)[texts.ends] == ord("\n")).all(), f"{name}.txt")
        return texts

    def _pieces(self, name: str) -> Iterator[bytes]:
        require(name in self._names, name)
        with self._archive.open(name) as member:
            while piece := member.read(_PIECE):
                self._done += len(piece)
                self._progress.report(min(self._done / self._size, 1), "Opening")
                yield piece
