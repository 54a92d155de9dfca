"""The symbols that a model can predict, and their numbers."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
#: In running text, the token for the end of a line.
LINE_END = "\n"
#: `<unk>` in every letter case.
UNKNOWN_SPELLINGS = frozenset(
    "<" + "".join(letters) + ">" for letters in itertools.product("uU", "nN", "kK")
)


class Vocabulary:
    """Symbols 0 to V-1: the kept tokens, then `<unk>` and `</s>` where they are switched on.

    Two more ids can stand in a text but are never predicted: `start` (V) is the `<s>` that opens
    every context, and `outside` (V+1) is a new word where there is no `<unk>`.
    A kept token that is spelled `<s>` or `</s>` is an ordinary word, distinct from the boundary.
    """

    def __init__(self, words: Iterable[str], unknown: bool = True, end: bool = True) -> None:
        self.words = tuple(words)
        self.symbols = self.words + ((UNKNOWN,) if unknown else ()) + ((END,) if end else ())
        self.unknown = len(self.words) if unknown else None
        self.end = len(self.symbols) - 1 if end else None
        self.start = len(self.symbols)
        self.outside = self.start + 1
        #: The id that a word gets when it is not in the vocabulary.
        self.new_word = self.outside if self.unknown is None else self.unknown
        self._ids = {word: number for number, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.symbols)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Vocabulary) and (self.end, self.symbols) == (other.end, other.symbols)
        )

    def __hash__(self) -> int:
        return hash((len(self), self.symbols[:10]))

    def __contains__(self, token: str) -> bool:
        return token in self._ids

    def ids(self, tokens: Iterable[str]) -> list[int]:
        """The id of each token of a text."""
        return [self._ids.get(token, self.new_word) for token in tokens]

    def id_of(self, symbol: str) -> int:
        """The id of a symbol that is named on its own, where `</s>` means the boundary."""
        if symbol == END and self.end is not None:
            return self.end
        return self._ids.get(symbol, self.new_word)

    def symbol(self, number: int) -> str:
        if number < self.start:
            return self.symbols[number]
        return START if number == self.start else "<new>"

    def spell(self, ids: Sequence[int]) -> list[str]:
        return [self.symbol(number) for number in ids]
