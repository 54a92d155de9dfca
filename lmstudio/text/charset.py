"""From bytes to text."""

from __future__ import annotations

import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from lmstudio.errors import InputError
from lmstudio.text import long_text
from lmstudio.text.sentences import PIECE

#: What stands for bytes that are no character in the encoding.
REPLACEMENT = "\ufffd"
_ODD_SIGNS = REPLACEMENT, "\0", "\x1b"
#: How many pieces tell the encoding. Those that are all ASCII tell nothing, and do not count.
_PIECES_THAT_TELL = 16
#: The codes with which a terminal colours text or moves its cursor.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;:?]{0,60}[A-Za-z]")
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x19]")
#: How the archives that cannot be unpacked here begin.
_OTHER_ARCHIVES = {
    b"\x28\xb5\x2f\xfd": "Zstandard (.zst)",
    b"7z\xbc\xaf\x27\x1c": "7-Zip (.7z)",
    b"Rar!\x1a\x07": "RAR (.rar)",
}


class NoText(InputError):
    """A file is empty or binary."""


def check_encoding(name: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), None if name == "auto" else name)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding called {name!r}.") from None


def encoding_of(data: bytes) -> str:
    """The likeliest encoding. Decode with `errors="replace"`, since the data may be damaged."""
    pieces = (data[at : at + PIECE] for at in range(0, len(data), PIECE))
    telling = itertools.islice(itertools.filterfalse(bytes.isascii, pieces), _PIECES_THAT_TELL)
    sample = b"".join(telling) or data[:PIECE]
    if b"\0" in sample and _are_stray(sample.count(0), len(sample)):
        sample = sample.replace(b"\0", b" ")
    if _is_utf8(sample):
        return "utf-8"
    import chardet

    return (
        chardet.detect(sample, max_bytes=len(sample) + 1, prefer_superset=True)["encoding"]
        or "utf-8"
    )


def _are_stray(nuls: int, length: int) -> bool:
    """So few NULs are damage to a text. UTF-16 has many more, and even random bytes 1 in 256."""
    return nuls < length / 2 and nuls <= max(1, length / 1000)


def _is_utf8(data: bytes) -> bool:
    """chardet rules UTF-8 out for one bad byte. No other encoding fits it this well by accident."""
    text = data.decode(errors="replace")
    beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    bad = text.count(REPLACEMENT) - data.count(REPLACEMENT.encode())
    return "\0" not in text and bad <= beyond_ascii / 2 and "\x1b$" not in text


def decode(
    data: bytes, name: str, encoding: str | None = None, notes: list[str] | None = None
) -> str:
    """The text in `data`, with plain line ends. What the user should check joins `notes`."""
    for signature, packer in _OTHER_ARCHIVES.items():
        if data.startswith(signature):
            raise NoText(
                f"{name} is packed with {packer}, which cannot be read. "
                "Unpack it first, or pack it as .zip, .gz, .bz2 or .xz."
            )
    notes = [] if notes is None else notes
    is_chosen = encoding not in (None, "auto")
    encoding = encoding if encoding and is_chosen else encoding_of(data)
    stream = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")
    odd = Counter[str]()

    def pieces() -> Iterator[str]:
        while piece := stream.read(PIECE):
            piece = without_codes(piece)
            odd.update({sign: piece.count(sign) for sign in _ODD_SIGNS if sign in piece})
            yield piece

    try:
        text = long_text.joined(pieces())
    except UnicodeError:  # UTF-16 without its byte-order mark, for one.
        raise _not_valid(name, encoding) from None
    start = text[:PIECE]
    has_many_nuls = odd["\0"] and not _are_stray(odd["\0"], len(text))
    if has_many_nuls or len(_CONTROL.findall(start)) > len(start) / 20:
        raise NoText(f"{name} is binary: it holds NUL or control bytes, and is in no known format.")
    if odd["\0"]:
        text = text.replace("\0", REPLACEMENT)
    if not is_chosen and not encoding.lower().startswith("utf"):
        notes.append(
            f"{name} is not Unicode, and was read as {encoding}, which is a guess. "
            "If letters look wrong, choose the encoding."
        )
    replaced = odd["\0"] + odd[REPLACEMENT]
    if replaced and (bad := replaced - long_text.count(data, REPLACEMENT.encode())):
        if is_chosen and bad > max(1, len(text) / 100):
            raise _not_valid(name, encoding)
        line = long_text.count(text, "\n", long_text.find(text, REPLACEMENT, 0, len(text))) + 1
        notes.append(
            f"{name}: bytes that are not valid {encoding} were replaced by {REPLACEMENT} "
            f"({bad:,} in all, from line {line:,})."
        )
    # A colour code may lie across two pieces.
    return without_codes(text) if odd["\x1b"] else text


def without_codes(text: str) -> str:
    """Without a terminal's colours, DOS's Ctrl-Z, and the byte-order marks of joined files."""
    text = text.replace("\x1a", "").replace("\ufeff", "")
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text else text


def _not_valid(name: str, encoding: str) -> InputError:
    return InputError(f"{name} is not valid {encoding}. Choose another encoding.")
