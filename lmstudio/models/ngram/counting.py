"""Counting the n-grams of one order from those of the order below.

The occurrences of the shorter n-grams are held node by node. Each is a context, and sorting the
occurrences of one context by what follows them gives its longer n-grams in order. Contexts do not
depend on each other, so the work goes in pieces that fit in the processor's cache, two at a time.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lmstudio.arrays import Bools, Ints, slices, tally_of
from lmstudio.parallel import in_parallel
from lmstudio.text.encoded import Sentences

#: A piece has about this many occurrences, or else all those of one very frequent context.
_PIECE = 1 << 16


def sort(keys: Ints) -> tuple[Ints, Ints]:
    """The keys in order, and the place that each came from. Equal keys keep their order."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits >= 64:
        order = np.argsort(keys, kind="stable").astype(np.int32)
        return keys[order], order
    # Sorting values is several times faster than sorting indices, so each key carries its own.
    ordered: Ints = np.left_shift(keys, bits, dtype=np.int64)
    ordered |= np.arange(len(keys), dtype=np.int32)
    ordered.sort()
    order = ordered.astype(np.int32)
    order &= (1 << bits) - 1
    ordered >>= bits
    return ordered, order


def firsts(ordered: Ints) -> Bools:
    """Where each run of equal keys begins."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


class CountedNgrams(NamedTuple):
    """Some n-grams in order, as in a `Level`, and the places where they end, node by node."""

    keys: Ints
    counts: Ints
    suffix: Ints
    ends: Ints


class _Piece(NamedTuple):
    #: Some contexts, and where their occurrences lie among those of all.
    nodes: slice
    occurrences: slice


def count_bigrams(text: Sentences, width: int, start: int) -> CountedNgrams:
    contexts = np.roll(text.ids, 1)
    contexts[text.offsets[:-1][text.lengths > 0]] = start
    sizes, places = tally_of(contexts, start + 1), sort(contexts)[1]
    del contexts
    return _count(text.ids, width, places, sizes, _pieces(sizes), text.ids, step=0)


def count_longer(text: Sentences, width: int, ends: Ints, count: Ints) -> CountedNgrams:
    """The n-grams one token longer than those with this `count` and these `ends`."""
    pieces = _pieces(count)
    node_at = np.full(len(text.ids) + 1, -1, np.int32)

    def mark(piece: _Piece) -> None:
        nodes = np.arange(piece.nodes.start, piece.nodes.stop, dtype=np.int32)
        node_at[ends[piece.occurrences].astype(np.intp)] = nodes.repeat(count[piece.nodes])

    list(in_parallel(mark, pieces))
    # The first token of a sentence does not continue the sentence before it.
    node_at[text.offsets] = -1
    return _count(text.ids, width, ends, count, pieces, node_at, step=1)


def _pieces(sizes: Ints) -> list[_Piece]:
    """Runs of whole contexts, where context i has `sizes[i]` occurrences."""
    pieces, done = [], 0
    for block in slices(len(sizes), 16 * _PIECE):
        ends = np.cumsum(sizes[block], dtype=np.int32)
        marks = np.arange(_PIECE, int(ends[-1]), _PIECE, dtype=np.int32)
        cuts = np.searchsorted(ends, marks) + 1
        first, before = block.start, done
        for cut in sorted({*cuts.tolist(), len(ends)}):
            last, until = block.start + cut, before + int(ends[cut - 1])
            pieces.append(_Piece(slice(first, last), slice(done, until)))
            first, done = last, until
    return pieces


def _count(
    ids: Ints,
    width: int,
    places: Ints,
    sizes: Ints,
    pieces: list[_Piece],
    suffix_at: Ints,
    step: int,
) -> CountedNgrams:
    """Context i has the next `sizes[i]` of `places`, and its word stands `step` after each.

    `suffix_at` has the node of the shorter n-gram that ends at each place, or -1.
    """
    bits = max(len(sizes), width).bit_length()

    def count_piece(piece: _Piece) -> CountedNgrams:
        ends = np.add(places[piece.occurrences], step, dtype=np.intp)
        contexts = np.arange(piece.nodes.stop - piece.nodes.start) << bits
        # After one context, the suffixes are in the order of their last words.
        pairs: Ints = contexts.repeat(sizes[piece.nodes])
        pairs |= suffix_at.take(ends)
        pairs, order = sort(pairs)
        # Where the suffix is -1 so is the pair, and those have come to the front.
        skipped = pairs.searchsorted(0)
        pairs, ends = pairs[skipped:], ends.take(order[skipped:])
        starts = np.flatnonzero(firsts(pairs))
        pairs = pairs.take(starts)
        keys = pairs >> bits
        keys += piece.nodes.start
        keys *= width
        keys += ids.take(ends.take(starts))
        pairs &= (1 << bits) - 1
        return CountedNgrams(keys, np.diff(starts, append=len(ends)), pairs, ends)

    # There is room for every n-gram to be new. What is never written to takes no memory.
    whole: list[Ints] = [np.empty(len(places), kind) for kind in ("i8", "i4", "i4", "i4")]
    filled = [0] * len(whole)
    for counted in in_parallel(count_piece, pieces):
        for column, part in enumerate(counted):
            whole[column][filled[column] : filled[column] + len(part)] = part
            filled[column] += len(part)
    for array, length in zip(whole, filled, strict=True):
        array.resize(length, refcheck=False)
    return CountedNgrams(*whole)
