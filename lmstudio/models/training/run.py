"""Where a run of training stands: all that is needed to go on with it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import torch

from lmstudio.models.history import History, LayerPoint, LossPoint
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.optimiser import MOMENTS, Weights


def copied(weights: Weights, where: torch.device | str = "cpu") -> Weights:
    return {name: weight.to(where, copy=True) for name, weight in weights.items()}


def point_at(curve: tuple[LossPoint, ...], step: int) -> LossPoint | None:
    return next((point for point in curve if point.step == step), None)


@dataclass
class Run:
    learning_rate: float
    step: int = 0
    #: Time spent training, without pauses.
    seconds: float = 0.0
    #: Where the present budget began. Training further starts another.
    first_step: int = 0
    first_second: float = 0.0
    #: The step that the "kept" weights are from.
    kept_step: int = 0
    #: In the run that a model holds: the step that the model's own weights are from.
    model_step: int = 0
    training: tuple[LossPoint, ...] = ()
    validation: tuple[LossPoint, ...] = ()
    layers: tuple[LayerPoint, ...] = ()
    #: Once finished: the kept weights' loss on the whole validation text, less that on the sample.
    #: None where the whole was too long to score.
    sampling_error: float | None = 0.0
    finished: bool = False
    device: str = "CPU"
    notes: tuple[str, ...] = ()
    #: Empty once the run is over. Until then: the "live" weights that steps change, the "kept"
    #: ones to fall back on, their "average" if one is taken, the optimiser's moments, and what is
    #: "carried" from one step to the next.
    tensors: dict[str, Weights] = field(default_factory=dict)

    @property
    def epochs(self) -> float:
        """Up to the last measurement."""
        return self.training[-1].epoch if self.training else 0.0

    def copy(self, where: torch.device | str = "cpu") -> Run:
        return replace(self, tensors={n: copied(group, where) for n, group in self.tensors.items()})

    def history(self) -> History:
        kept, exact = point_at(self.validation, self.kept_step), None
        if self.finished and kept and kept.estimate and self.sampling_error is not None:
            exact = replace(kept, loss=kept.loss + self.sampling_error, estimate=False, margin=None)
        return History(
            self.training,
            self.validation,
            self.device,
            self.learning_rate,
            self.finished,
            self.model_step,
            exact,
            self.layers,
        )


def weight_groups(learner: Learner) -> tuple[str, ...]:
    """The keys of `Run.tensors` that have a tensor for each parameter."""
    average = ("average",) if learner.averages else ()
    return ("live", "kept", *average, *MOMENTS[learner.optimiser])
