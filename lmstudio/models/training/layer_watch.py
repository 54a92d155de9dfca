"""Measures each layer during a step of training. It only reads, so it cannot change the run."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from lmstudio.models.history import LayerPoint
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.optimiser import Weights

#: Beyond this, tanh has less than 6% of its steepest slope.
_SATURATED = 0.97


def is_due(earlier: tuple[LayerPoint, ...], step: int, first_step: int) -> bool:
    """The gaps grow with the run, so 300 steps are measured 23 times and 5,000 steps 38 times."""
    return not earlier or step - earlier[-1].step >= max(2, (step - first_step) / 6)


@torch.no_grad()
def measure_layers(
    learner: Learner, step: int, before: Weights, gradients: Weights, after: Weights
) -> tuple[LayerPoint, ...]:
    """A layer whose numbers have overflowed is left out."""
    outputs, points = learner.activations(before), []
    for stage in learner.stages:
        activation = saturated = gradient = update = None
        if (units := outputs.get(stage.point)) is not None:
            activation, saturated = _size(units), saturated_share(units, stage.activation)
        if stage.weights:
            block = stage.weights[0]
            old, new, slopes = (w[block.parameter][block.rows] for w in (before, after, gradients))
            gradient, update = _size(slopes), _size(new - old) / (_size(old) or math.inf)
        if all(math.isfinite(figure or 0) for figure in (activation, gradient, update)):
            points.append(LayerPoint(step, stage.title, activation, saturated, gradient, update))
    return tuple(points)


def _size(numbers: Tensor) -> float:
    """The root mean square."""
    return float(numbers.norm()) / math.sqrt(max(numbers.numel(), 1))


def saturated_share(outputs: Tensor, activation: str) -> float | None:
    """The share of (tokens, units) that passes almost no gradient back."""
    if activation == "tanh":
        return float((outputs.abs() > _SATURATED).float().mean())
    if activation == "sigmoid":
        # sigmoid(z) = (1 + tanh(z / 2)) / 2
        return saturated_share(2 * outputs - 1, "tanh")
    if activation in ("relu", "relu2", "gelu"):
        # Such a unit is meant to be off for many tokens. It is dead if it is off for all.
        return float((outputs <= 0).all(0).float().mean())
    return None
