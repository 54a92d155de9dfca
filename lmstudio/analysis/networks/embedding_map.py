"""A map of a network's embeddings, and each word's nearest neighbours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.networks.analogy import answers
from lmstudio.analysis.networks.projection import pca, tsne, turn_towards
from lmstudio.arrays import Floats, Ints, largest
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasEmbeddings
from lmstudio.progress import SILENT, Progress
from lmstudio.text.vocabulary import Vocabulary

METHODS = {"pca": "PCA", "tsne": "t-SNE"}


@dataclass(frozen=True, eq=False)
class EmbeddingMap:
    vocabulary: Vocabulary
    method: str
    #: The symbols on the map, most frequent first, and a place for each.
    ids: Ints
    points: Floats
    #: The share of the variance that a PCA map shows.
    variance: float | None
    #: The word asked about, and its nearest in the whole vocabulary with their cosines.
    word: int | None
    neighbours: tuple[tuple[int, float], ...]
    #: a, b and c of an analogy. `word` is then its best answer, and `neighbours` are all of them.
    analogy: tuple[int, int, int] | None = None


def find(vocabulary: Vocabulary, typed: str) -> int | None:
    """The symbol typed, in any letter case, or else the most frequent one that begins so."""
    typed = (typed.strip() or typed).replace("␣", " ")
    if typed in vocabulary.symbols:
        return vocabulary.symbols.index(typed)
    folded, wanted = [symbol.casefold() for symbol in vocabulary.symbols], typed.casefold()
    if wanted in folded:
        return folded.index(wanted)
    return next(
        (n for n, symbol in enumerate(folded) if wanted and symbol.startswith(wanted)), None
    )


def directions_of(vectors: Floats) -> Floats:
    """A vector's length mostly tells its word's frequency, and its direction how it is used."""
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)


def neighbours(directions: Floats, word: int, count: int) -> tuple[tuple[int, float], ...]:
    """By cosine, among vectors of length 1."""
    cosines = np.einsum("vd,d->v", directions, directions[word])
    nearest = [other for other in largest(cosines, count + 1).tolist() if other != word]
    return tuple((other, float(cosines[other])) for other in nearest[:count])


def embedding_map(
    model: Model,
    method: str,
    count: int,
    word: int | None = None,
    earlier: EmbeddingMap | None = None,
    progress: Progress = SILENT,
    analogy: tuple[int, int, int] | None = None,
) -> EmbeddingMap:
    """The `count` most frequent symbols, with `word` and its neighbours.

    It lies as close to the `earlier` map as it can, so that words glide as training goes on.
    """
    assert isinstance(model, HasEmbeddings)
    vectors = model.embeddings()
    directions = directions_of(vectors)
    if analogy:
        near = answers(directions, *analogy, 10)
        word = near[0][0] if near else None
    else:
        near = () if word is None else neighbours(directions, word, 10)
    asked = [] if word is None else [word, *(analogy or ()), *(other for other, _ in near)]
    ids = np.union1d(np.arange(min(count, len(vectors))), np.array(asked, np.int64))
    # Embeddings of two numbers can be shown as they are.
    shown = (vectors if vectors.shape[1] <= 2 else directions)[ids]
    before = None
    if earlier and (earlier.vocabulary, earlier.method) == (model.vocabulary, method):
        before = _earlier_places(earlier, ids, directions)
    variance = None
    if method == "pca":
        points, variance = pca(shown)
        points = points if before is None else points @ turn_towards(points, before)
    else:
        # A few steps cannot make room for many newcomers.
        settled = earlier is not None and abs(len(ids) - len(earlier.ids)) <= len(near) + 11
        points = tsne(shown, before if settled else None, progress)
    return EmbeddingMap(model.vocabulary, method, ids, points, variance, word, near, analogy)


def _earlier_places(earlier: EmbeddingMap, ids: Ints, directions: Floats) -> Floats:
    """Where each symbol was. One that was not on the map starts beside the most similar."""
    rows = np.minimum(np.searchsorted(earlier.ids, ids), len(earlier.ids) - 1)
    new = earlier.ids[rows] != ids
    rows[new] = (directions[ids[new]] @ directions[earlier.ids].T).argmax(1)
    return earlier.points[rows]


def labels_that_fit(boxes: Floats) -> list[tuple[int, int]]:
    """Each label takes the first of its places that is free, and is left out if none is.

    `boxes` is (labels, places, 4): left, top, right and bottom, with the most important label first
    and NaN for a place that it may not take. Returns pairs of a label and its place.
    """
    left, top, right, bottom = np.moveaxis(boxes, 2, 0)
    free, kept = ~np.isnan(left), []
    for n in range(len(boxes)):
        if free[n].any():
            kept.append((n, place := int(free[n].argmax())))
            x0, y0, x1, y1 = boxes[n, place]
            free[n:] &= (left[n:] >= x1) | (right[n:] <= x0) | (top[n:] >= y1) | (bottom[n:] <= y0)
    return kept
