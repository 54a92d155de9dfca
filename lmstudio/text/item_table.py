"""A table of items, such as an experiment's sentences, with every cell as it was typed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from lmstudio.errors import InputError
from lmstudio.text.tables import SAMPLE, is_header, is_phrase, plain_heading

#: Usual headings of the column to score, the surest first.
ITEM_HEADINGS = (("text", "sentence"), ("stimulus", "word", "words", "token"))
#: The words that mark the headings of a minimal pair, as in `sentence_good`.
GOOD_WORDS = ("good", "grammatical", "acceptable", "correct")
BAD_WORDS = ("bad", "ungrammatical", "unacceptable", "incorrect")

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")


@dataclass(frozen=True, eq=False)
class ItemTable:
    name: str
    #: No two are the same, and none is empty.
    headings: tuple[str, ...]
    #: Each has a cell under every heading.
    rows: Sequence[Sequence[str]] = field(repr=False)
    #: What was odd about its file.
    notes: tuple[str, ...] = ()

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def find(self, chosen: str) -> int | None:
        """The column with this heading, in any letter case, or else with this number."""
        if chosen in self.headings:
            return self.headings.index(chosen)
        plain = list(map(plain_heading, self.headings))
        if plain_heading(chosen) in filter(None, plain):
            return plain.index(plain_heading(chosen))
        numbers = [str(number) for number in range(1, len(plain) + 1)]
        return numbers.index(chosen) if chosen in numbers else None

    def column(self, chosen: str) -> int:
        if (found := self.find(chosen)) is None:
            raise self.refusal(f"{self.name} has no column {chosen!r}.")
        return found

    def refusal(self, cause: str) -> InputError:
        listed = ", ".join(f"{at} {heading}" for at, heading in enumerate(self.headings[:20], 1))
        return InputError(f"{cause} Its columns: {listed}.")

    def usual_item_column(self, besides: int | None = None) -> int | None:
        """By its heading, or by what its cells hold. None where that is not clear."""
        sample = self.rows[:SAMPLE]
        columns = {at: [row[at] for row in sample] for at in range(len(self.headings))}
        # A column called "sentence" may only number the sentences. An empty one is no such column.
        texts = [
            at
            for at, cells in columns.items()
            if at != besides and (any(map(_has_letters, cells)) or not any(cells))
        ]
        ways = [
            *(
                [at for at in texts if plain_heading(self.headings[at]) in usual]
                for usual in ITEM_HEADINGS
            ),
            [at for at in texts if is_header([self.headings[at]]) and any(columns[at])],
            [at for at in texts if 2 * sum(map(is_phrase, columns[at])) > len(sample)],
            [at for at in texts if any(columns[at])],
        ]
        found = next(filter(None, ways), [])
        is_repeated = bool(found) and f"{self.headings[found[0]]}_2" in self.headings
        return found[0] if len(found) == 1 and not is_repeated else None

    def column_marked(self, words: Sequence[str]) -> int | None:
        """The one column of texts whose heading has one of these words."""
        found = [
            at
            for at, heading in enumerate(self.headings)
            if not set(words).isdisjoint(plain_heading(heading).split())
        ]
        if len(found) > 1:
            # BLiMP also has one_prefix_word_good and the like.
            found = [at for at in found if "sentence" in plain_heading(self.headings[at]).split()]
        return found[0] if len(found) == 1 else None

    def figures(self, column: int) -> list[float]:
        """Each cell as a number, or NaN. A comma is a decimal one unless all mark thousands."""
        cells = [re.sub(r"\s", "", cell).replace("−", "-") for cell in self.cells(column)]
        with_commas = [cell for cell in cells if "," in cell and not _has_letters(cell)]
        if all(map(_THOUSANDS.fullmatch, with_commas)):
            cells = [cell.replace(",", "") for cell in cells]
        else:
            cells = [c.replace(".", "").replace(",", ".") if "," in c else c for c in cells]
        return [float(cell) if _NUMBER.fullmatch(cell) else math.nan for cell in cells]

    def headings_beside(self, added: Sequence[str]) -> list[str]:
        """Its headings, with `table_` before any that one of the `added` columns has too."""
        kept = [heading for heading in self.headings if heading not in added]
        renamed = [f"table_{heading}" for heading in self.headings if heading in added]
        free = iter(unique_headings([*kept, *renamed])[len(kept) :])
        return [next(free) if heading in added else heading for heading in self.headings]


def unique_headings(typed: Iterable[str]) -> tuple[str, ...]:
    """A second `rt` becomes `rt_2`, and a third column with no heading `column_3`."""
    wanted = [heading or f"column_{at}" for at, heading in enumerate(typed, 1)]
    reserved, given = set(wanted), dict[str, None]()
    for heading in wanted:
        name, number = heading, 1
        while name in given or (number > 1 and name in reserved):
            number += 1
            name = f"{heading}_{number}"
        given[name] = None
    return tuple(given)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace(",", ".")))


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))
