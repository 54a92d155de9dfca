"""Minimal pairs: does a model find the good sentence likelier than the bad one?

The sentence with the higher total probability wins, and a tie counts half. An unknown word also
pays for its spelling, or any misspelling would be as likely as `<unk>`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lmstudio.analysis.evaluation.bootstrap import Estimate, ratio
from lmstudio.analysis.evaluation.fairness import ENDS_LEFT_OUT
from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.analysis.tasks.conditions import members_by_value
from lmstudio.analysis.tasks.rank import TIE, whole_log_probs
from lmstudio.arrays import Floats, Ints
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.item_table import BAD_WORDS, GOOD_WORDS, ItemTable, unique_headings

#: What follows the table's own columns.
ADDED = ("model", "surprisal_good", "surprisal_bad", "correct")


@dataclass(frozen=True, eq=False)
class Pairs:
    #: The rows that hold a pair. Those of several tables stand under each other.
    table: ItemTable
    good: Sequence[str] = field(repr=False)
    bad: Sequence[str] = field(repr=False)

    def groups(self, by: str | None) -> dict[str, Ints]:
        """The pairs that have each value in this column, in the order in which they first come."""
        members = members_by_value(self.table.cells(self.table.column(by)) if by else ())
        return {name: np.array(own) for name, own in members.items()}


@dataclass(frozen=True, eq=False)
class PairScores:
    """One model's surprisal in bits at each good and each bad sentence."""

    pairs: Pairs
    good_bits: Floats
    bad_bits: Floats
    is_distribution: bool

    @cached_property
    def credit(self) -> Floats:
        """For each pair 1, 0, or a half for a tie. Two zeros tie."""
        wins = self.good_bits + TIE < self.bad_bits
        losses = self.bad_bits + TIE < self.good_bits
        return np.select([wins, losses], [1.0, 0.0], 0.5)

    def accuracy(self, members: Ints | None = None) -> Estimate:
        credit = self.credit if members is None else self.credit[members]
        # In a fixed shuffle, since the bootstrap draws neighbours together in a long list.
        return ratio(np.random.default_rng(0).permutation(credit), np.ones(len(credit)))

    @property
    def notes(self) -> list[str]:
        notes = [] if self.is_distribution else ["It gives scores, not probabilities."]
        if ties := int((self.credit == 0.5).sum()):
            zeros = int((np.isinf(self.good_bits) & np.isinf(self.bad_bits)).sum())
            why = f" In {zeros:,}, both sentences have probability 0." if zeros else ""
            notes.append(f"Ties count half: {ties:,} of the {len(self.credit):,} pairs.{why}")
        return notes


def pairs_of(
    tables: Sequence[ItemTable],
    good: str | None = None,
    bad: str | None = None,
    progress: Progress = SILENT,
) -> Pairs:
    """Several tables get a first column that says which one each pair is from."""
    headings = list(dict.fromkeys(heading for table in tables for heading in table.headings))
    rows, goods, bads, notes = list[list[str]](), list[str](), list[str](), list[str]()
    for table in tables:
        progress.check()
        good_at, bad_at = _columns(table, good, bad)
        whole = [row for row in table.rows if row[good_at].strip() and row[bad_at].strip()]
        notes += table.notes
        if lacking := len(table.rows) - len(whole):
            notes.append(f"{table.name}: passed over the rows that lack a sentence ({lacking:,}).")
        goods += (row[good_at] for row in whole)
        bads += (row[bad_at] for row in whole)
        places = [table.headings.index(h) if h in table.headings else None for h in headings]
        source = [table.name] if len(tables) > 1 else []
        rows += (source + ["" if at is None else row[at] for at in places] for row in whole)
    name = tables[0].name if len(tables) == 1 else "This set of tables"
    if not rows:
        raise InputError(f"{name} has no row with both sentences.")
    if len(tables) > 1:
        headings.insert(0, unique_headings([*headings, "table"])[-1])
    return Pairs(ItemTable(name, tuple(headings), rows, tuple(notes)), goods, bads)


def _columns(table: ItemTable, good: str | None, bad: str | None) -> tuple[int, int]:
    good_at = table.column(good) if good else table.column_marked(GOOD_WORDS)
    bad_at = table.column(bad) if bad else table.column_marked(BAD_WORDS)
    if good_at is None or bad_at is None:
        raise table.refusal(
            f"Cannot tell which columns of {table.name} hold the good and the bad sentences. "
            "Choose them with --good and --bad."
        )
    if good_at == bad_at:
        raise InputError("The good and the bad sentences must be in different columns.")
    return good_at, bad_at


def all_predict_ends(models: Sequence[Model]) -> bool:
    """Whether a sentence's end counts: for all of the models, or for none."""
    return all(model.ends_excerpts for model in models)


def on_ends(models: Sequence[Model]) -> list[str]:
    return [ENDS_LEFT_OUT] if len({model.ends_excerpts for model in models}) > 1 else []


def score_pairs(
    model: Model, pairs: Pairs, ends: bool, label: str | None = None, progress: Progress = SILENT
) -> PairScores:
    # A sentence that recurs is scored once, so that it ties with itself on any device.
    places = {text: at for at, text in enumerate(dict.fromkeys([*pairs.good, *pairs.bad]))}
    labels, apart = [label] * len(places) if label else (), np.arange(len(places))
    sentences = model.tokenizer.encode(list(places), labels, progress.part(0, 0.05), apart, ends)
    bits = (0.0 - whole_log_probs(model, sentences, progress.part(0.05, 1))) / math.log(2)
    good, bad = (bits[[places[text] for text in side]] for side in (pairs.good, pairs.bad))
    return PairScores(pairs, good, bad, model.is_distribution)


def pair_table(names: Sequence[str], scored: Sequence[PairScores]) -> Table:
    """A row for each pair, model by model."""
    table = scored[0].pairs.table

    def cells(index: int) -> list[Cell]:
        model, pair = divmod(index, len(table.rows))
        one = scored[model]
        figures = (float(each[pair]) for each in (one.good_bits, one.bad_bits, one.credit))
        texts = map(Cell, [*table.rows[pair], names[model]])
        return [*texts, *(Cell(number(figure, 4), figure) for figure in figures)]

    columns = [Column(heading) for heading in (*table.headings_beside(ADDED), ADDED[0])]
    columns += [Column(heading, numeric=True) for heading in ADDED[1:]]
    return Table(columns, LazyRows(len(scored) * len(table.rows), cells), "Every pair")
