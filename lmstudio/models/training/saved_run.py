"""A model's weights and its run as named arrays, which is how a file holds them.

weights.NAME            the model's own weights
GROUP.NAME              in a run that can go on, each group of `Run.tensors`
run                     the numbers of `_NUMBERS`, and then the device
step                    the step that the model's own weights are from
training, validation    a row for each point: step, epoch, seconds, loss
layers                  if measured, a row for each `LayerPoint`. A layer is given by its number
                        among the learner's stages, and a figure that it lacks as -1.
"""

from __future__ import annotations

import re
from dataclasses import astuple
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from lmstudio.errors import InputError
from lmstudio.models.base import State
from lmstudio.models.history import LayerPoint, LossPoint
from lmstudio.models.training.learner import Learner, Shapes
from lmstudio.models.training.optimiser import Weights
from lmstudio.models.training.probe import LossProbe
from lmstudio.models.training.run import Run, weight_groups

_DEVICES = ("CPU", "CUDA", "MPS")
_NUMBERS = {
    "step": int,
    "seconds": float,
    "first_step": int,
    "first_second": float,
    "kept_step": int,
    "learning_rate": float,
    "sampling_error": float,
    "finished": bool,
}


def array_name(group: str, parameter: str) -> str:
    """`layers.0.weight` is saved as `layer0`, and `output.bias` as `output_bias`."""
    name = re.sub(r"[._]weight$", "", parameter).replace("layers.", "layer").replace(".", "_")
    return f"{group}.{name}"


def to_state(learner: Learner, weights: Weights, run: Run) -> State:
    state: dict[str, NDArray[Any]] = {
        array_name(group, name): weight.numpy()
        for group, held in ({"weights": weights} | run.tensors).items()
        for name, weight in held.items()
    }
    numbers = [getattr(run, name) or 0 for name in _NUMBERS]
    state["run"] = np.array([*numbers, _DEVICES.index(run.device)], np.float64)
    state["step"] = np.array([run.model_step], np.float64)
    for name, points in (("training", run.training), ("validation", run.validation)):
        rows = [(point.step, point.epoch, point.seconds, point.loss) for point in points]
        state[name] = np.array(rows, np.float64).reshape(-1, 4)
    if run.layers:
        titles = [stage.title for stage in learner.stages]
        state["layers"] = np.array(
            [
                (step, titles.index(layer), *(-1 if figure is None else figure for figure in rest))
                for step, layer, *rest in map(astuple, run.layers)
            ],
            np.float64,
        )
    return state


def from_state(learner: Learner, state: State) -> tuple[Weights, Run]:
    def group(prefix: str, shapes: Shapes) -> Weights:
        arrays = {n: _array(state, array_name(prefix, n), shape) for n, shape in shapes.items()}
        return {name: torch.from_numpy(array.astype(np.float32)) for name, array in arrays.items()}

    def points(name: str, probe: LossProbe | None) -> tuple[LossPoint, ...]:
        estimate = probe is not None and probe.is_estimate
        rows = _array(state, name, (None, 4)).tolist()
        return tuple(
            LossPoint(int(step), epoch, seconds, loss, estimate)
            for step, epoch, seconds, loss in rows
        )

    *numbers, device = _array(state, "run", (len(_NUMBERS) + 1,)).tolist()
    run = Run(
        **{name: kind(n) for (name, kind), n in zip(_NUMBERS.items(), numbers, strict=True)},
        training=points("training", learner.training_probe),
        validation=points("validation", learner.validation_probe),
        layers=_layer_points(learner, state) if "layers" in state else (),
    )
    if device not in range(len(_DEVICES)) or not 0 <= run.first_step <= run.step:
        raise _misfit("run")
    run.device = _DEVICES[int(device)]
    if run.sampling_error == 0 and not learner.can_score_validation(run.epochs):
        run.sampling_error = None
    if any(name.startswith("live.") for name in state):
        run.tensors = {prefix: group(prefix, learner.shapes) for prefix in weight_groups(learner)}
        has_carried = any(name.startswith("carried.") for name in state)
        run.tensors["carried"] = group("carried", learner.carried_shapes()) if has_carried else {}
    known = {array_name("weights", name) for name in learner.shapes}
    if extra := [name for name in state if name.startswith("weights.") and name not in known]:
        raise _misfit(extra[0])
    weights = group("weights", learner.shapes)
    if "step" in state:
        run.model_step = int(_array(state, "step", (1,))[0])
    else:
        # Format 1 has no such array. Its models hold either the kept weights or the latest.
        kept = run.tensors.get("kept", weights)
        is_kept = all(torch.equal(weights[name], kept[name]) for name in weights)
        run.model_step = run.kept_step if is_kept else run.step
    return weights, run


def _layer_points(learner: Learner, state: State) -> tuple[LayerPoint, ...]:
    points = []
    for step, layer, *figures in _array(state, "layers", (None, 6)).tolist():
        if layer not in range(len(learner.stages)):
            raise _misfit("layers")
        known = [None if figure < 0 else figure for figure in figures]
        points.append(LayerPoint(int(step), learner.stages[int(layer)].title, *known))
    return tuple(points)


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
