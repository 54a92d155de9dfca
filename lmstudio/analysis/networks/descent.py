"""Gradient descent on one word: each weight w becomes w − η · ∂L/∂w, where L = −ln P(word).

Every step makes a copy, so the model itself never changes.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Model
from lmstudio.models.trace import HasFeatureWeights, HasTrace
from lmstudio.progress import SILENT, Progress


def stepped(model: Model, context: Context, word: int, rate: float) -> Model:
    """A copy of the model after one step."""
    if isinstance(model, HasTrace):
        trace = model.trace(context, word)
        return model.moved({name: -rate * trace.gradients[name] for name in trace.weights})
    assert isinstance(model, HasFeatureWeights)
    # A feature is observed once if its word is the target, and is expected P(its word) times.
    theta, expected = model.theta.copy(), model.distribution(context)
    for feature in model.active_features(context):
        observed = feature.words == word
        theta[feature.indices] += rate * (observed - expected[feature.words])
    return model.with_theta(theta)


@dataclass(frozen=True, eq=False)
class Descent:
    """A step that is about to be taken, on a copy that may have taken some already."""

    copy: Model
    context: Context
    word: int
    rate: float
    #: The copy's distribution, before and after the step.
    before: Floats
    after: Floats


def descend(
    model: Model, context: Context, word: int, rate: float, taken: int, progress: Progress = SILENT
) -> Descent:
    for step in range(taken):
        progress.report(step / (taken + 1), "Taking the steps")
        model = stepped(model, context, word, rate)
    with np.errstate(invalid="ignore"):
        after = stepped(model, context, word, rate).distribution(context)
    if not np.isfinite(after).all():
        raise InputError("The weights blew up: these steps are too long. Lower the learning rate.")
    return Descent(model, context, word, rate, model.distribution(context), after)
