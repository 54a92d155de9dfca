"""From lines of n-grams to arrays, with no Python object per n-gram.

Each line is a probability, the n words, and perhaps a backoff weight, with blanks between them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.models.arpa import columns
from lmstudio.models.arpa.listing import NgramLines
from lmstudio.models.arpa.spelling import LOG_ZERO

#: The id of each `text[start:end]`, or -1.
FindWords = Callable[[bytes, Ints, Ints], Ints]


class BadLine(Exception):
    """`line` counts from 1 at the beginning of the text."""

    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


@dataclass(frozen=True)
class _Fields:
    """Some of the runs between the blanks of a text."""

    text: bytes
    starts: Ints
    ends: Ints

    def at(self, places: Ints) -> _Fields:
        return _Fields(self.text, self.starts.take(places), self.ends.take(places))

    def __getitem__(self, place: int) -> bytes:
        return self.text[self.starts[place] : self.ends[place]]

    def refusal(self, place: int, cause: str) -> BadLine:
        return BadLine(self.text.count(b"\n", 0, self.starts[place]) + 1, cause)


def read_lines(text: bytes, order: int, find: FindWords) -> tuple[NgramLines, int]:
    """The n-grams in whole lines of UTF-8, and the number of lines, with the empty ones."""
    fields, line_offsets = _fields(text)
    widths = np.diff(line_offsets)
    first, widths = line_offsets[:-1][widths > 0], widths[widths > 0]
    if len(wrong := np.flatnonzero((widths <= order) | (widths > order + 2))):
        expected = "1 word" if order == 1 else f"{order} words"
        cause = f"expected a probability, {expected} and perhaps a backoff weight"
        raise fields.refusal(first[wrong[0]], cause)

    probability, backoff = _numbers(fields.at(first)), np.zeros(len(first))
    weighted = widths == order + 2
    backoff[weighted] = _numbers(fields.at(first[weighted] + order + 1))
    # Some toolkits round a certainty to just above 1.
    if len(wrong := np.flatnonzero(probability > 1e-3)):
        cause = f"{probability[wrong[0]]:g} is above 0, so is not the log10 of a probability"
        raise fields.refusal(first[wrong[0]], cause)

    # The first word of every line, then the second word of every line, and so on.
    words = fields.at((np.arange(1, order + 1)[:, None] + first).ravel())
    ids = find(text, words.starts, words.ends)
    if len(wrong := np.flatnonzero(ids < 0)):
        earliest = wrong[words.starts[wrong].argmin()]
        raise words.refusal(earliest, f"{shown(words[earliest])} is not among the 1-grams")
    read = NgramLines(ids.reshape(order, -1), np.minimum(probability, 0), backoff)
    return read, len(line_offsets) - 1


def _fields(text: bytes) -> tuple[_Fields, Ints]:
    """Every field; and the number of fields before each line, and before the end."""
    codes = np.frombuffer(text, np.uint8)
    # Tab, line feed, vertical tab, form feed and carriage return have the codes from 9 to 13.
    ends = np.flatnonzero((codes == ord(" ")) | (codes - 9 < 5))
    starts = np.concatenate([[0], ends[:-1] + 1])
    line_offsets = np.concatenate([[0], np.flatnonzero(codes.take(ends) == ord("\n")) + 1])
    # There is no field between two blanks in a row.
    if len(empty := np.flatnonzero(starts == ends)):
        starts, ends = np.delete(starts, empty), np.delete(ends, empty)
        line_offsets -= empty.searchsorted(line_offsets)
    return _Fields(text, starts, ends), line_offsets


def _numbers(fields: _Fields) -> Floats:
    try:
        values = columns.parse_floats(fields.text, fields.starts, fields.ends)
    except ValueError:
        values = np.array([_number_as_typed(fields[n]) for n in range(len(fields.starts))])
    if len(wrong := np.flatnonzero(~(values < -LOG_ZERO))):
        raise fields.refusal(wrong[0], f"{shown(fields[wrong[0]])} is not a log10 value")
    return np.where(values <= LOG_ZERO, -np.inf, values)


def _number_as_typed(text: bytes) -> float:
    """A toolkit that runs in some locales writes a decimal comma. NaN if it is no number."""
    try:
        return float(text.replace(b",", b".").replace("−".encode(), b"-"))
    except ValueError:
        return np.nan


def shown(text: bytes) -> str:
    return repr(text[:40].decode(errors="replace"))
