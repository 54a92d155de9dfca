"""Every n-gram of one order as a table. Rows are written only when a view asks for them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lmstudio.analysis.focus import Probe
from lmstudio.analysis.notation import Notation, probability
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.arrays import Bools, Floats, Ints, slices, tally_of
from lmstudio.memory import require_room_for
from lmstudio.models.ngram.counts import Counts, Level
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset

COLUMNS = (
    Column("n-gram"),
    Column("count", "How often the n-gram occurs in the training text.", True),
    Column("context count", "How often its context occurs with any token after it.", True),
    Column("relative frequency", "The count over the context count: no smoothing.", True),
    Column("continuation count", "How many different tokens were seen before the n-gram.", True),
)
ANY = "*"
#: The columns, and sorting by one of them.
_BYTES_PER_ROW = 40


def list_ngrams(
    dataset: Dataset,
    order: int,
    notation: Notation,
    query: str = "",
    sort_by: int = 1,
    descending: bool = True,
    progress: Progress = SILENT,
) -> Table:
    """The n-grams that hold the query's tokens in a row. Each cell's `target` is a `Probe`.

    Letter case is ignored. `*` is any token, and `free*` any that begins so.
    """
    counts, vocabulary = Counts.of(dataset), dataset.vocabulary
    longer, level = counts.level(order + 1, progress), counts.level(order)
    require_room_for(_BYTES_PER_ROW * len(level), "Choose a lower order.")
    before = tally_of(longer.suffix, len(level))
    totals = _context_totals(level, len(counts.level(order - 1)) if order > 1 else 1)
    nodes: Ints = np.flatnonzero(level.count)
    everything = len(nodes)
    if patterns := _patterns(dataset, query, notation):
        nodes = nodes[_matching(counts, order, patterns, progress)[nodes]]
    progress.check()
    key: Ints | Floats
    if sort_by == 0:
        key = _alphabetical(counts, order, progress)[nodes]
    elif sort_by == 3:
        key = level.count[nodes] / totals[nodes]
    else:
        key = {1: level.count, 2: totals, 4: before}[sort_by][nodes]
    nodes = nodes[np.argsort(-key if descending else key, kind="stable")]

    def row(index: int) -> Sequence[Cell]:
        node = nodes[index]
        ids = tuple(counts.ngrams(order, nodes[index : index + 1])[0].tolist())
        *context, word = vocabulary.spell(ids[ids.count(vocabulary.start) :])
        probe = Probe(word, tuple(context))
        count, total, distinct = int(level.count[node]), int(totals[node]), int(before[node])
        opens = bool(node >= level.first_opening)
        return [
            Cell(notation.ngram(vocabulary, ids), target=probe),
            Cell(f"{count:,}", count, target=probe),
            Cell(f"{total:,}", total, target=probe),
            Cell(probability(count / total, 3), count / total, f"{count}/{total}", target=probe),
            Cell("–" if opens else f"{distinct:,}", distinct, dim=opens, target=probe),
        ]

    title = f"{len(nodes):,} of {everything:,}" if patterns else f"{everything:,} in all"
    return Table(COLUMNS, LazyRows(len(nodes), row), title)


def _context_totals(level: Level, contexts: int) -> Ints:
    """For each n-gram, how often its context occurs with any token after it."""
    totals, parents = np.zeros(contexts, np.int32), level.parents()
    for piece in slices(len(level)):
        np.add.at(totals, parents[piece], level.count[piece])
    return totals[parents]


def _patterns(dataset: Dataset, query: str, notation: Notation) -> list[Bools]:
    """For each token of the query, which ids it stands for."""
    vocabulary = dataset.vocabulary
    if not query.strip():
        return []
    names = [notation.symbol(vocabulary, i).casefold() for i in range(vocabulary.start + 1)]
    known, typed = set(names), list[str]()
    for word in query.casefold().split():
        if dataset.tokenizer.name == "char" and typed:
            typed.append("␣")
        # What is not a token as it stands, such as `children.`, is split as the text was.
        typed += [word] if word in known or ANY in word[1:] else dataset.tokenizer.tokenize(word)
    # A last word that is not in the vocabulary is still being typed.
    if typed and typed[-1] not in known and not typed[-1].endswith(ANY):
        typed[-1] += ANY
    return [
        np.array([n.startswith(t[:-1]) if t.endswith(ANY) else n == t for n in names])
        for t in typed
    ]


def _matching(counts: Counts, order: int, patterns: list[Bools], progress: Progress) -> Bools:
    """Which nodes hold the patterns in a row, worked up from the unigrams."""
    found = np.zeros(1, bool)
    #: Item i: whether a node ends in the first i + 1 patterns.
    ends = [np.zeros(1, bool) for _ in patterns]
    for level in map(counts.level, range(1, order + 1)):
        progress.check()
        parents, words = level.parents(), level.words()
        so_far = [np.ones(1, bool), *(end[parents] for end in ends[:-1])]
        ends = [a & pattern[words] for a, pattern in zip(so_far, patterns, strict=True)]
        found = found[parents] | ends[-1]
    return found


def _alphabetical(counts: Counts, order: int, progress: Progress) -> Ints:
    """Each node's place in alphabetical order."""
    vocabulary = counts.vocabulary
    names = [vocabulary.symbol(i).casefold() for i in range(vocabulary.start + 1)]
    of_word: Ints = np.argsort(sorted(range(len(names)), key=names.__getitem__))
    places = of_word
    for level in map(counts.level, range(2, order + 1)):
        progress.check()
        ordered = np.argsort(places[level.parents()] * level.width + of_word[level.words()])
        places = np.empty_like(ordered)
        places[ordered] = np.arange(len(ordered))
    return places
