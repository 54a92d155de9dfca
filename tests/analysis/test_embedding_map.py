import numpy as np
import pytest

from lmstudio.analysis.networks.embedding_map import (
    embedding_map,
    find,
    labels_that_fit,
    neighbours,
)
from lmstudio.analysis.networks.projection import affinities, pca, tsne, turn_towards
from lmstudio.text.vocabulary import Vocabulary


class Embedded:
    def __init__(self, vectors):
        self.vectors = vectors
        self.vocabulary = Vocabulary([f"w{n}" for n in range(len(vectors))], False, False)

    def embeddings(self):
        return self.vectors


def clusters(seed=0):
    """Point n belongs to cluster n % 4."""
    chance = np.random.default_rng(seed)
    return np.tile(np.eye(4, 12) * 6, (20, 1)) + chance.normal(size=(80, 12)) * 0.5


def test_pca_finds_the_long_axes():
    vectors = np.array([[3, 0, 0], [-3, 0, 0], [0, 0, 2], [0, 0, -2], [0, 1, 0], [0, -1, 0]]) + 5.0
    points, share = pca(vectors)
    assert abs(points) == pytest.approx(np.array([[3, 0], [3, 0], [0, 2], [0, 2], [0, 0], [0, 0]]))
    assert share == pytest.approx(13 / 14)


def test_a_reflection_is_undone():
    points = np.array([[1.0, 0], [0, 2], [-1, -2]])
    assert points[:, ::-1] @ turn_towards(points[:, ::-1], points) == pytest.approx(points)


def test_tsne_keeps_clusters_together():
    points = tsne(clusters())
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    nearest = np.argsort(distances, 1)[:, :20]
    assert (nearest % 4 == np.arange(80)[:, None] % 4).all()
    assert affinities(clusters()).sum() == pytest.approx(1)


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_little_training_moves_the_map_a_little(method):
    before = embedding_map(Embedded(clusters()), method, 80)
    # Negated, the vectors are as alike as ever, but a map made afresh could be mirrored.
    nudged = Embedded(-clusters() + 0.01 * clusters(1))
    after = embedding_map(nudged, method, 80, earlier=before)
    assert np.abs(after.points - before.points).mean() < 0.15 * before.points.std()


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_rare_word_joins_the_map_with_its_neighbours(method):
    model = Embedded(clusters())
    found = embedding_map(model, method, 12, 79, embedding_map(model, method, 12))
    assert [word % 4 for word, _ in found.neighbours] == [3] * 10
    assert {79, *dict(found.neighbours)} <= set(found.ids) and np.isfinite(found.points).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (5, 2), (9, 4)])
@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_tiny_and_identical_embeddings(method, shape):
    points = embedding_map(Embedded(np.ones(shape)), method, 100, 0).points
    assert points.shape == (shape[0], 2) and np.isfinite(points).all()


def test_neighbours_by_cosine():
    directions = np.array([[1, 0], [0, 1], [0.6, 0.8], [-1, 0]])
    assert neighbours(directions, 0, 2) == ((2, 0.6), (1, 0.0))


def test_search():
    vocabulary = Vocabulary(["The", "there", "the", " "])
    typed = ["the", "THE", " ther ", " ", "</s>", "zebra", ""]
    assert [find(vocabulary, text) for text in typed] == [2, 0, 1, 3, 5, None, None]


def test_a_hidden_label_hides_no_other():
    boxes = np.array([[0, 0, 4, 1], [3, 0, 7, 1], [6, 0, 9, 1], [0, 1, 4, 2]])
    assert labels_that_fit(boxes[:, None]) == [(0, 0), (2, 0), (3, 0)]


def test_a_label_takes_its_first_free_place():
    places = [[0, 0, 4, 1], [np.nan] * 4, [0, 1, 4, 2]]
    assert labels_that_fit(np.array([places] * 3)) == [(0, 0), (1, 2)]
