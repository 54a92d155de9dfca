"""A map of a network's embeddings, and each word's nearest neighbours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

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
) -> EmbeddingMap:
    """The `count` most frequent symbols, with `word` and its neighbours.

    It lies as close to the `earlier` map as it can, so that words glide as training goes on.
    """
    assert isinstance(model, HasEmbeddings)
    vectors = model.embeddings()
    # A vector's length mostly tells its word's frequency, and its direction how it is used.
    directions = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    near = () if word is None else neighbours(directions, word, 10)
    asked = [] if word is None else [word, *(other for other, _ in near)]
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
    return EmbeddingMap(model.vocabulary, method, ids, points, variance, word, near)


def _earlier_places(earlier: EmbeddingMap, ids: Ints, directions: Floats) -> Floats:
    """Where each symbol was. One that was not on the map starts beside the most similar."""
    rows = np.minimum(np.searchsorted(earlier.ids, ids), len(earlier.ids) - 1)
    new = earlier.ids[rows] != ids
    rows[new] = (directions[ids[new]] @ directions[earlier.ids].T).argmax(1)
    return earlier.points[rows]


def labels_that_fit(boxes: Floats) -> list[int]:
    """Of boxes (left, top, right, bottom), most important first, those that can all be shown."""
    left, top, right, bottom = boxes.T
    covered, kept = np.zeros(len(boxes), bool), []
    for n in range(len(boxes)):
        if not covered[n]:
            kept.append(n)
            covered |= (left < right[n]) & (right > left[n]) & (top < bottom[n]) & (bottom > top[n])
    return kept
