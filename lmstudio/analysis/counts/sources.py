"""The training sentences behind a count."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.counts.mass import unpadded
from lmstudio.analysis.notation import Notation
from lmstudio.arrays import Ints, largest
from lmstudio.models.ngram.counts import Counts, group
from lmstudio.models.terms import Counted
from lmstudio.text.dataset import Dataset
from lmstudio.text.stretches import on_one_line


@dataclass(frozen=True)
class SourceLine:
    """A training sentence as written, cut in five. The middle three are what was counted."""

    left: str
    #: The token before the n-gram, where distinct ones are what is counted.
    before: str
    marked: str
    #: Likewise the token after it.
    after: str
    right: str
    sentence: str
    document: str
    #: Where the counted token begins in the sentence.
    position: int
    #: How often the same tokens stand around the n-gram. This sentence is the first.
    times: int = 1


@dataclass(frozen=True)
class Sources:
    title: str
    #: The count itself: how many lines there are in all.
    total: int
    lines: tuple[SourceLine, ...]


def sources_of(dataset: Dataset, counted: Counted, notation: Notation, limit: int = 50) -> Sources:
    """A line for each thing counted: an occurrence, or a distinct token before or after."""
    vocabulary, train = dataset.vocabulary, dataset.train
    ngram = unpadded(counted.ngram, vocabulary.start)
    of_context = counted.what in ("context", "after")
    places = (_followers if of_context else _occurrences)(dataset, ngram)
    distinct_before = counted.what == "before" or (counted.what == "context" and counted.adjusted)
    distinct_after = counted.what == "after" or (counted.what == "context" and counted.adjusted)

    if counted.with_count:
        places = places[_has_count(dataset, ngram, counted)[train.ids[places]]]
    times: Ints = np.ones(len(places), np.int64)
    if distinct_before or distinct_after:
        keys = train.ids[places].astype(np.int64)
        if distinct_before:
            back = len(ngram) + of_context
            first = train.positions[places] < back
            before = np.where(first, vocabulary.start, train.ids[np.maximum(places - back, 0)])
            keys = keys * vocabulary.outside + before
        _, groups, examples = group(keys)
        places, times = places[examples], np.bincount(groups)
    shown = largest(times, limit) if times.max(initial=0) > 1 else np.arange(len(places))[:limit]

    lines = []
    for place, repeats in zip(places[shown].tolist(), times[shown].tolist(), strict=True):
        # The unigrams' context is empty, so there the word itself is what is marked.
        last = place - (of_context and bool(ngram))
        around = distinct_before, distinct_after and bool(ngram)
        lines.append(_line(dataset, notation, place, last, len(ngram) or 1, around, repeats))
    written = notation.ngram(vocabulary, ngram)
    return Sources(_title(counted, written, len(places)), len(places), tuple(lines))


def _occurrences(dataset: Dataset, ngram: tuple[int, ...]) -> Ints:
    return Counts.of(dataset).occurrences(ngram)


def _followers(dataset: Dataset, context: tuple[int, ...]) -> Ints:
    """The places of the tokens that follow a context."""
    train = dataset.train
    if not context:
        return np.arange(len(train.ids))
    if context == (dataset.vocabulary.start,):
        return train.offsets[:-1][train.lengths > 0]
    places = _occurrences(dataset, context)
    following: Ints = places[places + 1 < train.offsets[train.sentence_at(places) + 1]] + 1
    return following


def _has_count(dataset: Dataset, context: tuple[int, ...], counted: Counted) -> np.ndarray:
    """For each symbol, whether its count after the context is the one asked for."""
    counts = Counts.of(dataset)
    table = counts.table(len(context) + 1, counted.adjusted)
    (first,), (length,) = table.level.children(np.array([counts.node(context)]))
    nodes = slice(first, first + length)
    wanted = np.zeros(table.level.width, bool)
    wanted[table.level.words(nodes)] = np.minimum(table.count[nodes], 3) == counted.with_count
    return wanted


def _line(
    dataset: Dataset,
    notation: Notation,
    place: int,
    last: int,
    length: int,
    around: tuple[bool, bool],
    times: int,
) -> SourceLine:
    """The sentence that holds `place`, with `length` tokens marked up to the place `last`."""
    train = dataset.train.stretches
    # In running text, what is marked may begin in an earlier stretch and end in a later one.
    reach = np.array([last - length + 1 - around[0], place, last + around[1]])
    (document,) = dataset.train.sentence_at(reach[1:2])
    begins, ends = dataset.train.offsets[document : document + 2]
    first_stretch, index, last_stretch = train.sentence_at(reach.clip(begins, ends - 1)).tolist()
    sentence, opening = "".join(train.texts[first_stretch : last_stretch + 1]), f"{notation.start} "
    text = f"{opening}{sentence} {notation.end}"
    inner = [(a + len(opening), b + len(opening)) for a, b in dataset.tokenizer.spans(sentence)]
    spans = [(0, len(opening) - 1), *inner, (len(text) - len(notation.end), len(text))]
    token = 1 - int(train.offsets[first_stretch])
    first, last = last + token - length + 1, last + token
    a, b = spans[first - around[0]][0], spans[first][0]
    c, d = spans[last][1], spans[last + around[1]][1]
    # The boundaries are written only where they were counted.
    pieces = (
        text[len(opening) : a],
        text[a:b],
        text[b:c],
        text[c:d],
        text[d : len(opening) + len(sentence)],
    )
    left, before, marked, after, right = map(on_one_line, pieces)
    name = dataset.corpus.documents[train.documents[index]].name
    position = spans[place + token][0] - len(opening)
    return SourceLine(left, before, marked, after, right, sentence, name, position, times)


def _title(counted: Counted, ngram: str, total: int) -> str:
    def many(noun: str) -> str:
        return f"{total:,} {noun}{'' if total == 1 else 's'}"

    if counted.what == "before":
        return f"{many('different token')} before “{ngram}”"
    if counted.what == "after":
        r = {0: "", 3: " with a count of 3 or more"}.get(
            counted.with_count, f" with a count of {counted.with_count}"
        )
        return f"{many('different token')}{f' after “{ngram}”' if ngram else ''}{r}"
    if counted.what == "context" and counted.adjusted:
        return f"{many('different pair')} of tokens{f' around “{ngram}”' if ngram else ''}"
    if not ngram:
        return f"{many('token')} of training text"
    often = {0: "never", 1: "once", 2: "twice"}.get(total, many("time"))
    return f"“{ngram}” in the training text: {often}"
