"""The surprisal of each word of a table of items, as rows of data."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.analysis.tasks.conditions import members_by_value
from lmstudio.analysis.tasks.word_surprisal import word_surprisals
from lmstudio.arrays import Bools, Floats, Ints
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.item_table import ITEM_HEADINGS, ItemTable
from lmstudio.text.tables import plain_heading

#: What follows the table's own columns.
COLUMNS = (
    Column("model"),
    Column("word_number", "The word's place in its passage, from 1.", numeric=True),
    Column("word", "What white space separates."),
    Column("surprisal", "−log₂ of the word's probability, in bits.", numeric=True),
    Column(
        "surprisal_corrected",
        "The same, with the probability that the word ends there. It differs only where tokens "
        "are parts of words.",
        numeric=True,
    ),
    Column("unknown", "Outside the model's vocabulary, so that it also pays for its spelling."),
)
ADDED = tuple(column.title for column in COLUMNS)


@dataclass(frozen=True, eq=False)
class Items:
    """A table's words in the table's order, and the passages in which a model reads them."""

    table: ItemTable
    item_column: int
    passages: Sequence[str] = field(repr=False)
    words: Sequence[str] = field(repr=False)
    #: For each word: its row of the table, its passage, and its place there from 0.
    row: Ints
    passage: Ints
    place: Ints
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Surprisals:
    """One model's figures, for each of the words of `items`."""

    items: Items
    bits: Floats
    corrected_bits: Floats
    unknown: Bools
    notes: tuple[str, ...]


def items_of(
    table: ItemTable,
    item_column: str | None = None,
    group_column: str | None = None,
    progress: Progress = SILENT,
) -> Items:
    """Each row is a passage, or with `group_column` the rows that have one value there are."""
    group = table.column(group_column) if group_column else None
    item = table.column(item_column) if item_column else table.usual_item_column(besides=group)
    if item is None:
        raise table.refusal(
            f"Cannot tell which column of {table.name} to score. Choose one with --item-column."
        )
    numbers: dict[str | int, int] = {}
    texts, lengths = list[list[str]](), list[int]()
    words, places, blank, ungrouped = list[str](), list[tuple[int, int, int]](), 0, 0
    for index, cells in enumerate(table.rows):
        progress.check()
        if not (own := cells[item].split()):
            blank += 1
            continue
        key = "" if group is None else cells[group]
        ungrouped += not key
        passage = numbers.setdefault(key or index, len(numbers))
        if passage == len(texts):
            texts.append([])
            lengths.append(0)
        texts[passage].append(cells[item])
        words += own
        places += ((index, passage, lengths[passage] + at) for at in range(len(own)))
        lengths[passage] += len(own)
    heading, notes = table.headings[item], list(table.notes)
    if not words:
        raise InputError(f"{table.name} has no word in its column {heading!r}.")
    if not item_column and plain_heading(heading) not in itertools.chain(*ITEM_HEADINGS):
        notes.append(f"{table.name}: took the column {heading} for the text to score.")
    names = [key for key in numbers if isinstance(key, str)]
    if alike := [own for own in members_by_value(names).values() if len(own) > 1]:
        notes.append(f"{names[alike[0][0]]!r} and {names[alike[0][1]]!r} are different groups.")
    if blank:
        notes.append(f"{table.name}: rows with nothing under {heading} have no word ({blank:,}).")
    if group is not None and ungrouped:
        notes.append(
            f"{table.name}: rows with nothing under {table.headings[group]} are each read alone "
            f"({ungrouped:,})."
        )
    if group is None and len(words) == len(texts) > 1:
        notes.append(
            "Each row holds one word, which is read with nothing before it. To read rows as one "
            "passage, choose a group column."
        )
    row, in_passage, place = np.array(places, np.int64).T
    return Items(
        table, item, list(map(" ".join, texts)), words, row, in_passage, place, tuple(notes)
    )


def surprisals(
    model: Model, items: Items, label: str | None = None, progress: Progress = SILENT
) -> Surprisals:
    by_passage = word_surprisals(model, items.passages, label, progress)
    places = zip(items.passage.tolist(), items.place.tolist(), strict=True)
    words = [by_passage[passage][place] for passage, place in places]
    bits, unknown = np.array([w.bits for w in words]), np.array([w.unknown for w in words])
    notes = [] if model.is_distribution else ["It gives scores, not probabilities."]
    if unknown.any():
        paid = "" if model.vocabulary.unknown is None else ", and also pay for their spelling"
        notes.append(f"{unknown.sum():,} of the {len(words):,} words are unknown{paid}.")
    if zeros := int(np.isinf(bits).sum()):
        notes.append(f"{zeros:,} of the {len(words):,} words have probability 0.")
    corrected = np.array([word.corrected_bits for word in words])
    return Surprisals(items, bits, corrected, unknown, tuple(notes))


def word_rows(names: Sequence[str], scored: Sequence[Surprisals]) -> Iterator[dict[str, object]]:
    """A row for each word, model by model."""
    headings = [*scored[0].items.table.headings_beside(ADDED), *ADDED]
    for name, one in zip(names, scored, strict=True):
        for word in range(len(one.bits)):
            yield dict(zip(headings, _values(name, one, word), strict=True))


def word_table(names: Sequence[str], scored: Sequence[Surprisals]) -> Table:
    """`word_rows`, to show or export. A row's target is the model's place, and the word's."""
    items = scored[0].items

    def cells(index: int) -> list[Cell]:
        model, word = target = divmod(index, len(items.words))
        return [_cell(value, target) for value in _values(names[model], scored[model], word)]

    columns = [*map(Column, items.table.headings_beside(ADDED)), *COLUMNS]
    return Table(columns, LazyRows(len(scored) * len(items.words), cells), "Surprisal by word")


def _values(name: str, scored: Surprisals, word: int) -> list[str | float]:
    items = scored.items
    return [
        *items.table.rows[items.row[word]],
        name,
        int(items.place[word]) + 1,
        items.words[word],
        float(scored.bits[word]),
        float(scored.corrected_bits[word]),
        bool(scored.unknown[word]),
    ]


def _cell(value: str | float, target: tuple[int, int]) -> Cell:
    if isinstance(value, str | bool):
        return Cell(value if isinstance(value, str) else str(value).lower(), target=target)
    return Cell(number(value, 4), value, target=target)
