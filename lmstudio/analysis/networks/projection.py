"""Flattening vectors onto a plane."""

from __future__ import annotations

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.progress import SILENT, Progress

#: About how many neighbours t-SNE tries to keep beside each point.
PERPLEXITY = 15


def pca(vectors: Floats) -> tuple[Floats, float]:
    """Places along the two directions of most variance, and the share of it that they hold."""
    centred = vectors.astype(np.float64) - vectors.mean(0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    points = np.zeros((len(vectors), 2))
    points[:, : vectors.shape[1]] = centred @ directions[:, ::-1][:, :2]
    return points, float(variances[-2:].sum() / variances.sum()) if variances.sum() > 0 else 1.0


def turn_towards(points: Floats, targets: Floats) -> Floats:
    """The rotation or reflection that brings `points` nearest to `targets` (Procrustes)."""
    left, _, right = np.linalg.svd((points - points.mean(0)).T @ (targets - targets.mean(0)))
    turn: Floats = left @ right
    return turn


def tsne(vectors: Floats, start: Floats | None = None, progress: Progress = SILENT) -> Floats:
    """t-SNE (van der Maaten and Hinton, 2008). From the places `start`, it only touches them up.

    It moves the points so that q_ij, which falls as 1 / (1 + distance²) on the plane, matches the
    probability p_ij that i and j pick each other as neighbours among the vectors.
    """
    if len(vectors) < 4:
        return pca(vectors)[0]
    p, fresh = affinities(vectors).astype(np.float32), start is None
    if start is None:
        start = pca(vectors)[0]
        start *= 1e-2 / max(start.std(), 1e-12)
    points = start.astype(np.float32)
    velocity, steps = np.zeros_like(points), 400 if fresh else 60
    for step in range(steps):
        progress.report(step / steps, "Laying out the map")
        # Exaggerating the attraction at first lets clusters form before they are spread out.
        exaggeration = 4 if fresh and step < 100 else 1
        closeness = 1 / (1 + _squared_distances(points))
        np.fill_diagonal(closeness, 0)
        pull = (exaggeration * p - closeness / closeness.sum()) * closeness
        gradient = 4 * (pull.sum(1, keepdims=True) * points - pull @ points)
        velocity = 0.8 * velocity - len(points) / (4 * exaggeration) * gradient
        points += velocity
    centred: Floats = points - points.mean(0)
    return centred


def affinities(vectors: Floats) -> Floats:
    """p_ij. Each point's Gaussian is as wide as gives its neighbours the wanted perplexity."""
    count, distances = len(vectors), _squared_distances(vectors.astype(np.float64))
    np.fill_diagonal(distances, np.inf)
    perplexity = min(PERPLEXITY, max((count - 1) / 3, 1.5))
    # Further points have next to no probability of being picked.
    nearest = np.argsort(distances, 1)[:, : min(count - 1, 4 * PERPLEXITY)]
    gaps = np.take_along_axis(distances, nearest, 1)
    gaps -= gaps[:, :1]
    low, high = np.full((count, 1), -30.0), np.full((count, 1), 30.0)
    for _ in range(30):
        middle = (low + high) / 2
        probabilities = np.exp(-gaps * np.exp(middle))
        probabilities /= probabilities.sum(1, keepdims=True)
        entropy = -(probabilities * np.log(probabilities + 1e-300)).sum(1, keepdims=True)
        too_wide = entropy > np.log(perplexity)
        low, high = np.where(too_wide, middle, low), np.where(too_wide, high, middle)
    p = np.zeros((count, count))
    np.put_along_axis(p, nearest, probabilities, 1)
    return (p + p.T) / (2 * count)


def _squared_distances(points: Floats) -> Floats:
    squares = (points * points).sum(1)
    distances: Floats = np.maximum(squares[:, None] + squares - 2 * points @ points.T, 0)
    return distances
