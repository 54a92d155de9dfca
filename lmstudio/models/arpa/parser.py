"""From the text of an ARPA file to arrays, a piece at a time, with no Python object per n-gram."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field

import numpy as np

from lmstudio.arrays import Floats, Ints, offsets_of
from lmstudio.errors import InputError
from lmstudio.models.arpa.spelling import LOG_ZERO
from lmstudio.models.arpa.tokens import COMMENT

MAX_ORDER = 20
MAX_NGRAMS = 100_000_000

_HEADING = re.compile(rb"\n[ \t]*\\(data\\|end\\|\d{1,3}-grams:)[ \t]*(?=\n)", re.IGNORECASE)
_COUNT = re.compile(rb"ngram\s+(\d{1,3})\s*=\s*(\d{1,18})", re.IGNORECASE)


@dataclass
class OrderLines:
    """The lines of one order. Each list holds an array for each piece of the file."""

    #: A row for each n-gram, of places in `Parser.numbering`.
    ngrams: list[Ints]
    probability: list[Floats] = field(default_factory=lambda: [np.zeros(0)])
    backoff: list[Floats] = field(default_factory=lambda: [np.zeros(0)])
    size: int = 0


class Parser:
    def __init__(self, name: str) -> None:
        self.name = name
        #: The number of n-grams that the header promises for each order.
        self.promised: dict[int, int] = {}
        self.sections: list[OrderLines] = []
        #: The words of the 1-grams as they are written, each with its place.
        self.numbering: dict[bytes, int] = {}
        #: What one of our own exports says about its tokens.
        self.comments: list[str] = []
        self.begun = self.ended = False
        self.line = 0

    def feed(self, lines: bytes) -> None:
        """Take the next whole lines of the file."""
        # Each line comes after a line end, so that a heading is found by its first byte.
        parts = _HEADING.split(b"\n" + lines)
        parts[-1] = parts[-1].removesuffix(b"\n")
        for body, heading in itertools.zip_longest(parts[::2], parts[1::2]):
            if self.ended:
                return
            if self.sections:
                self._read_ngrams(body)
            elif self.begun:
                self._read_counts(body)
            else:
                self._read_preamble(body)
            self.line += body.count(b"\n")
            if heading:
                self.line += 1
                self._open(heading.lower().decode())

    def finish(self) -> list[str]:
        """Refuse a file that is incomplete. Returns what the user should know about this one."""
        if not self.begun:
            raise InputError(f"{self.name} is not an ARPA model: it has no \\data\\ line.")
        found = {n: section.size for n, section in enumerate(self.sections, 1)}
        differing = [n for n, count in self.promised.items() if found.get(n, 0) != count]
        if not self.ended and (differing or not found):
            inside = f"{len(found)}-grams" if found else "header"
            raise InputError(f"{self.name} is cut short: the file ends inside the {inside}.")
        if not self.numbering:
            raise InputError(f"{self.name} lists no 1-grams.")
        notes = [
            f"The header promises {self.promised[n]:,} {n}-grams, "
            f"but the file lists {found.get(n, 0):,}."
            for n in differing
        ]
        if not self.ended:
            notes.append("The file has no \\end\\ line, so may be cut short.")
        return notes

    def _refusal(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {self.line + line}: {cause}.")

    def _open(self, heading: str) -> None:
        order = len(self.sections) + 1
        if not self.begun:
            self.begun = heading == "data\\"
        elif heading == "end\\":
            self.ended = True
        elif heading != f"{order}-grams:":
            raise self._refusal(0, f"expected \\{order}-grams: here, not \\{heading}")
        elif order > MAX_ORDER:
            raise self._refusal(0, f"the order is above the limit of {MAX_ORDER}")
        else:
            self.sections.append(OrderLines([np.zeros((0, order), np.int32)]))

    def _read_preamble(self, body: bytes) -> None:
        for text in map(str.strip, body.decode().split("\n")):
            if text in ("iARPA", "qARPA"):
                raise InputError(
                    f"{self.name} is in IRSTLM's {text} format, whose figures are not ARPA's. "
                    "Convert it with IRSTLM's compile-lm --text=yes."
                )
            if text.startswith(COMMENT + "{"):
                self.comments.append(text)

    def _read_counts(self, body: bytes) -> None:
        for line, text in enumerate(map(bytes.strip, body.split(b"\n"))):
            if count := _COUNT.fullmatch(text):
                self.promised[int(count[1])] = int(count[2])
                self._check_size(sum(self.promised.values()))
            elif text:
                raise self._refusal(line, f"expected a count such as ngram 1=5, not {_shown(text)}")

    def _check_size(self, ngrams: int) -> None:
        if ngrams > MAX_NGRAMS:
            raise InputError(f"{self.name} holds more than the limit of {MAX_NGRAMS:,} n-grams.")

    def _read_ngrams(self, body: bytes) -> None:
        """Each line is a probability, the n words, and perhaps a backoff weight."""
        order, section = len(self.sections), self.sections[-1]
        fields = np.fromiter(body.split(), object)
        lines, widths = _fields_per_line(body)
        if len(wrong := np.flatnonzero((widths <= order) | (widths > order + 2))):
            words = "1 word" if order == 1 else f"{order} words"
            raise self._refusal(
                lines[wrong[0]], f"expected a probability, {words} and perhaps a backoff weight"
            )
        first, weighted = offsets_of(widths)[:-1], widths == order + 2
        probability, backoff = self._numbers(fields[first], lines), np.zeros(len(lines))
        backoff[weighted] = self._numbers(fields[first[weighted] + order + 1], lines[weighted])
        # Some toolkits round a certainty to just above 1.
        if len(wrong := np.flatnonzero(probability > 1e-3)):
            cause = f"{probability[wrong[0]]:g} is above 0, so is not the log10 of a probability"
            raise self._refusal(lines[wrong[0]], cause)
        section.ngrams.append(self._ngrams(fields[first[:, None] + 1 + np.arange(order)], lines))
        section.probability.append(np.minimum(probability, 0))
        section.backoff.append(backoff)
        section.size += len(lines)
        self._check_size(sum(section.size for section in self.sections))

    def _ngrams(self, words: np.ndarray, lines: Ints) -> Ints:
        listed, order = words.ravel().tolist(), words.shape[1]
        if order == 1:
            for word in listed:
                self.numbering.setdefault(word, len(self.numbering))
        places = np.fromiter(map(self.numbering.get, listed, itertools.repeat(-1)), np.int32)
        if len(wrong := np.flatnonzero(places < 0)):
            cause = f"{_shown(listed[wrong[0]])} is not among the 1-grams"
            raise self._refusal(lines[wrong[0] // order], cause)
        return places.reshape(-1, order)

    def _numbers(self, fields: np.ndarray, lines: Ints) -> Floats:
        try:
            values = np.fromiter(map(float, fields.tolist()), np.float64)
        except ValueError:
            values = np.fromiter(map(_number_as_typed, fields.tolist()), np.float64)
        if len(wrong := np.flatnonzero(~(values < -LOG_ZERO))):
            raise self._refusal(lines[wrong[0]], f"{_shown(fields[wrong[0]])} is not a log10 value")
        return np.where(values <= LOG_ZERO, -np.inf, values)


def _fields_per_line(body: bytes) -> tuple[Ints, Ints]:
    """The numbers of the lines that are not empty, and how many fields each has."""
    codes = np.frombuffer(body, np.uint8)
    blank = (codes == ord(" ")) | ((codes >= ord("\t")) & (codes <= ord("\r")))
    field_starts = np.flatnonzero(blank[:-1] & ~blank[1:])
    before = np.searchsorted(field_starts, np.flatnonzero(codes == ord("\n")))
    widths = np.diff(before, append=len(field_starts))
    return np.flatnonzero(widths) + 1, widths[widths > 0]


def _number_as_typed(text: bytes) -> float:
    """A toolkit that runs in some locales writes a decimal comma. NaN if it is no number."""
    try:
        return float(text.replace(b",", b".").replace("−".encode(), b"-"))
    except ValueError:
        return np.nan


def _shown(text: bytes) -> str:
    return repr(text[:40].decode(errors="replace"))
