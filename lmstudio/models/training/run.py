"""Where a run of training stands: all that is needed to go on with it."""

from __future__ import annotations

from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from lmstudio.errors import InputError
from lmstudio.models.base import State
from lmstudio.models.history import History, LossPoint
from lmstudio.models.training.learner import Learner, Weights
from lmstudio.models.training.optimiser import MOMENTS

_DEVICES = ("CPU", "CUDA", "MPS")
_NUMBERS = {
    "step": int,
    "seconds": float,
    "first_step": int,
    "first_second": float,
    "kept_step": int,
    "learning_rate": float,
    "correction": float,
    "finished": bool,
}


def copied(weights: Weights, where: torch.device | str = "cpu") -> Weights:
    return {name: weight.to(where, copy=True) for name, weight in weights.items()}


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
    training: tuple[LossPoint, ...] = ()
    validation: tuple[LossPoint, ...] = ()
    #: What the whole validation text has shown the measurements on a sample of it to be off by.
    correction: float = 0.0
    finished: bool = False
    device: str = "CPU"
    notes: tuple[str, ...] = ()
    #: Empty once the run is over. Until then: the "live" weights that steps change, the "kept"
    #: ones to fall back on, their "average" if one is taken, and the optimiser's moments.
    tensors: dict[str, Weights] = field(default_factory=dict)

    def copy(self, where: torch.device | str = "cpu") -> Run:
        return replace(self, tensors={n: copied(group, where) for n, group in self.tensors.items()})

    def history(self) -> History:
        validation = tuple(replace(p, loss=p.loss + self.correction) for p in self.validation)
        return History(
            self.training,
            validation,
            self.device,
            self.learning_rate,
            self.finished,
            self.step if self.tensors else self.kept_step,
        )


def groups(learner: Learner) -> tuple[str, ...]:
    """The keys of `Run.tensors`."""
    return ("live", "kept", *["average"] * learner.averages, *MOMENTS[learner.optimiser])


def to_state(weights: Weights, run: Run) -> State:
    state: dict[str, NDArray[Any]] = {
        f"{group}.{name}": weight.numpy()
        for group, held in ({"weights": weights} | run.tensors).items()
        for name, weight in held.items()
    }
    numbers = [getattr(run, name) for name in _NUMBERS]
    state["run"] = np.array([*numbers, _DEVICES.index(run.device)], np.float64)
    for name, points in (("training", run.training), ("validation", run.validation)):
        state[name] = np.array([astuple(point)[:4] for point in points], np.float64).reshape(-1, 4)
    return state


def from_state(learner: Learner, state: State) -> tuple[Weights, Run]:
    def group(prefix: str) -> Weights:
        arrays = {n: _array(state, f"{prefix}.{n}", shape) for n, shape in learner.shapes.items()}
        return {name: torch.from_numpy(array.astype(np.float32)) for name, array in arrays.items()}

    def points(name: str) -> tuple[LossPoint, ...]:
        rows = _array(state, name, (None, 4)).tolist()
        return tuple(LossPoint(int(step), *rest) for step, *rest in rows)

    *numbers, device = _array(state, "run", (len(_NUMBERS) + 1,)).tolist()
    values = {name: kind(n) for (name, kind), n in zip(_NUMBERS.items(), numbers, strict=True)}
    run = Run(**values, training=points("training"), validation=points("validation"))
    if device not in range(len(_DEVICES)) or not 0 <= run.first_step <= run.step:
        raise _misfit("run")
    run.device = _DEVICES[int(device)]
    if any(name.startswith("live.") for name in state):
        run.tensors = {prefix: group(prefix) for prefix in groups(learner)}
    known = {f"weights.{name}" for name in learner.shapes}
    if extra := [name for name in state if name.startswith("weights.") and name not in known]:
        raise _misfit(extra[0])
    return group("weights"), run


def _array(state: State, name: str, shape: tuple[int | None, ...]) -> NDArray[Any]:
    array = state.get(name)
    if (
        array is None
        or array.dtype.kind != "f"
        or array.ndim != len(shape)
        or any(wanted not in (None, size) for wanted, size in zip(shape, array.shape, strict=True))
        or not np.isfinite(array).all()
    ):
        raise _misfit(name)
    return array


def _misfit(name: str) -> InputError:
    return InputError(
        f"The saved array {name!r} does not fit this model's settings and text. Train it again."
    )
