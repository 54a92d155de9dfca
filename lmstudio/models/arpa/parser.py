"""The parts of an ARPA file in their order: a preamble, the counts, and each order's n-grams."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.errors import InputError
from lmstudio.memory import require_room_for
from lmstudio.models.arpa.listing import NgramLines
from lmstudio.models.arpa.ngram_lines import BadLine, read_lines, shown
from lmstudio.models.arpa.spelling import vocabulary_of
from lmstudio.models.arpa.tokens import COMMENT
from lmstudio.models.arpa.word_table import WordTable
from lmstudio.parallel import in_parallel
from lmstudio.text.vocabulary import Vocabulary

MAX_ORDER = 20
MAX_NGRAMS = 100_000_000
#: Reading takes an id for each word of an n-gram. Its two figures are held as they are read, and
#: again with its key once they are sorted.
_BYTES_PER_WORD, _BYTES_PER_NGRAM = 4, 16 + 24

_HEADING = re.compile(rb"[ \t]*\\(data\\|end\\|\d{1,3}-grams:)[ \t]*\n", re.IGNORECASE)
_COUNT = re.compile(rb"ngram\s+(\d{1,3})\s*=\s*(\d{1,18})", re.IGNORECASE)


class Parser:
    def __init__(self, name: str) -> None:
        self.name = name
        #: The number of n-grams that the header promises for each order.
        self.promised: dict[int, int] = {}
        #: The number of lines that each order has had so far, and those lines in pieces.
        self.found: dict[int, int] = {}
        self.sections: list[list[NgramLines]] = []
        #: The distinct words of the 1-grams as they are written.
        self.written: list[str] = []
        self.vocabulary = Vocabulary((), unknown=False)
        self._words = WordTable({})
        #: What one of our own exports says about its tokens.
        self.comments: list[str] = []
        self.begun = self.ended = False
        self.line = 0

    def read(self, pieces: Iterable[bytes]) -> None:
        """Read the file as far as its end mark. Each piece is whole lines."""
        for are_headings, parts in itertools.groupby(_parts(pieces), key=lambda part: part[0]):
            texts = (text for _, text in parts)
            if are_headings:
                for heading in texts:
                    self.line += 1
                    self._open(heading.lower().decode())
                    if self.ended:
                        return
            elif len(self.sections) == 1:
                self._read_unigrams(texts)
            elif self.sections:
                self._read_ngrams(texts)
            else:
                for text in texts:
                    read = self._read_counts if self.begun else self._read_preamble
                    read(text)
                    self.line += text.count(b"\n")

    def finish(self) -> list[str]:
        """Refuse a file that is incomplete. Returns what the user should know about this one."""
        if not self.begun:
            raise InputError(f"{self.name} is not an ARPA model: it has no \\data\\ line.")
        found = self.found
        differing = [n for n, count in self.promised.items() if found.get(n, 0) != count]
        if not self.ended and (differing or not found):
            inside = f"{len(found)}-grams" if found else "header"
            raise InputError(f"{self.name} is cut short: the file ends inside the {inside}.")
        if not self.written:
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
            if order == 1:
                self._check_memory()
            self.sections.append([NgramLines.none(order)])
            self.found[order] = 0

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
        for line, text in enumerate(map(bytes.strip, body.split(b"\n")), 1):
            if count := _COUNT.fullmatch(text):
                self.promised[int(count[1])] = int(count[2])
                self._check_size(sum(self.promised.values()))
            elif text:
                raise self._refusal(line, f"expected a count such as ngram 1=5, not {shown(text)}")

    def _check_size(self, ngrams: int) -> None:
        if ngrams > MAX_NGRAMS:
            raise InputError(f"{self.name} holds more than the limit of {MAX_NGRAMS:,} n-grams.")

    def _check_memory(self) -> None:
        counts = self.promised.items()
        needed = sum(count * (_BYTES_PER_WORD * n + _BYTES_PER_NGRAM) for n, count in counts)
        ngrams = sum(self.promised.values())
        require_room_for(needed, f"{self.name} has {ngrams:,} n-grams. Open a pruned model.")

    def _read_unigrams(self, texts: Iterable[bytes]) -> None:
        """Words get their ids once all are known. Until then they are numbered as they come."""
        numbering: dict[bytes, int] = {}

        def number(text: bytes, starts: Ints, ends: Ints) -> Ints:
            words = (text[start:end] for start, end in zip(starts, ends, strict=True))
            return np.array([numbering.setdefault(word, len(numbering)) for word in words], int)

        pieces = list(self._counted(read_lines(text, 1, number) for text in texts))
        self.written = [word.decode() for word in numbering]
        self.vocabulary, ids = vocabulary_of(self.written)
        self._words = WordTable(dict(zip(numbering, ids.tolist(), strict=True)))
        self.sections[0] += [replace(one, words=ids[one.words]).by_first_word() for one in pieces]

    def _read_ngrams(self, texts: Iterable[bytes]) -> None:
        def read(text: bytes) -> tuple[NgramLines, int]:
            piece, lines = read_lines(text, len(self.sections), self._words.find)
            return piece.by_first_word(), lines

        self.sections[-1] += self._counted(in_parallel(read, texts))

    def _counted(self, pieces: Iterable[tuple[NgramLines, int]]) -> Iterator[NgramLines]:
        """Keep count of the n-grams, and of the lines, so that a bad one gets its number."""
        try:
            for piece, lines in pieces:
                self.line += lines
                self.found[len(self.sections)] += len(piece)
                self._check_size(sum(self.found.values()))
                yield piece
        except BadLine as bad:
            raise self._refusal(bad.line, bad.cause) from None


def _parts(pieces: Iterable[bytes]) -> Iterator[tuple[bool, bytes]]:
    """The name in each heading and the runs of lines between them, after whether it is a name."""
    for piece in pieces:
        # Looking for one byte is far quicker than trying the pattern on every line.
        start, backslash = 0, piece.find(b"\\")
        while backslash >= 0:
            if heading := _HEADING.match(piece, piece.rfind(b"\n", 0, backslash) + 1):
                if start < heading.start():
                    yield False, piece[start : heading.start()]
                yield True, heading[1]
                start = heading.end()
            backslash = piece.find(b"\\", piece.index(b"\n", backslash))
        if start < len(piece):
            yield False, piece[start:]
