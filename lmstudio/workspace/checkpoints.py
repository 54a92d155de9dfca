"""The earlier states of a run that the history slider goes back through."""

from __future__ import annotations

from lmstudio.models.base import Model

MOST_CHECKPOINTS = 14


def step_of(model: Model) -> int:
    """How many steps its run had taken. A finished run may have kept earlier weights."""
    if (history := model.history) is None:
        return 0
    points = history.training[-1:] + history.validation[-1:]
    return max([history.step, *(point.step for point in points)])


def with_checkpoint(checkpoints: tuple[Model, ...], model: Model) -> tuple[Model, ...]:
    """Most is learned early in a run, so more of the early checkpoints are kept.

    Only the newest keeps the optimiser's state, which is several times the size of the weights.
    """
    light = [*checkpoints[:-1], *(newest.checkpoint() for newest in checkpoints[-1:])]
    kept = [*(earlier for earlier in light if step_of(earlier) < step_of(model)), model]
    if len(kept) > MOST_CHECKPOINTS:
        # Drop the one whose neighbours are closest, on a scale that stretches the first steps.
        places = [step_of(checkpoint) ** 0.4 for checkpoint in kept]
        del kept[min(range(1, MOST_CHECKPOINTS), key=lambda i: places[i + 1] - places[i - 1])]
    return tuple(kept)


def including(checkpoints: tuple[Model, ...], shown: Model) -> tuple[Model, ...]:
    """With the checkpoint that is shown, even if the run has gone on and thinned it out."""
    others = [checkpoint for checkpoint in checkpoints if step_of(checkpoint) != step_of(shown)]
    return tuple(sorted([*others, shown], key=step_of))
