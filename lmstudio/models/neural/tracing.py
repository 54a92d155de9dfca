"""Takes one prediction apart at a network's stages, for the diagram and the chain rule."""

from __future__ import annotations

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.neural.layers import as_array
from lmstudio.models.neural.network import Network
from lmstudio.models.trace import LOGITS, Dependence, Quantity, Trace


class _TracedPass:
    """The pass after a context, with a tensor for each row of each stage.

    If it is `cut`, every stage goes on from a fresh copy of the ones before it. A derivative then
    follows only the direct way from one stage to the next, as a factor of the chain rule does.
    """

    def __init__(self, network: Network, ids: tuple[int, ...], cut: bool) -> None:
        self.stages, self._cut = network.stages(), cut
        #: Each row as it was worked out, and as it was passed on.
        self.made: dict[str, list[Tensor]] = {stage.point: [] for stage in self.stages}
        self.passed: dict[str, list[Tensor]] = {stage.point: [] for stage in self.stages}
        self.read, memory, self.earlier = network.inputs_to_trace(ids)
        hooks = Hooks({point: partial(self._take, point) for point in self.made})
        features, _ = network.features(network.embedding(self.read), memory, hooks)
        hooks(LOGITS, network.logits(features.flatten(0, -2)[-1:]))

    def _take(self, point: str, value: Tensor) -> Tensor:
        if not value.numel():
            return value
        rows = list(value.flatten(0, -2).unbind())
        self.made[point] += rows
        if self._cut:
            rows = [row.detach().requires_grad_() for row in rows]
        self.passed[point] += rows
        return torch.stack(rows).view_as(value)


def trace(network: Network, ids: tuple[int, ...], word: int | None) -> Trace:
    with torch.set_grad_enabled(word is not None):
        traced = _TracedPass(network, ids, cut=False)
        points = {point: rows for point, rows in traced.passed.items() if rows}
        stages = tuple(stage for stage in traced.stages if stage.point in points)
        used = (block.parameter for stage in stages for block in stage.weights)
        parameters, gradients = {name: network.get_parameter(name) for name in used}, {}
        if word is not None:
            # In double precision, so that P − 1 does not round to 0 where P is nearly 1.
            loss = -functional.log_softmax(points[LOGITS][0].double(), 0)[word]
            wanted = [*parameters.values(), *(row for rows in points.values() for row in rows)]
            found = iter(torch.autograd.grad(loss, wanted, materialize_grads=True))
            gradients = {name: as_array(next(found)) for name in parameters}
            for point, rows in points.items():
                gradients[point] = np.stack([as_array(next(found)) for _ in rows])
    return Trace(
        tokens=tuple(traced.read.flatten().tolist()),
        earlier=traced.earlier,
        stages=stages,
        values={point: as_array(torch.stack(rows)) for point, rows in points.items()},
        weights={name: as_array(parameter) for name, parameter in parameters.items()},
        gradients=gradients,
    )


def dependences(network: Network, ids: tuple[int, ...], quantity: Quantity) -> list[Dependence]:
    found = []
    with torch.enable_grad():
        traced = _TracedPass(network, ids, cut=True)
        if quantity.name in traced.passed:
            source = traced.passed[quantity.name][quantity.row]
        else:
            source = network.get_parameter(quantity.name)
        for point, rows in traced.made.items():
            for number, row in enumerate(rows):
                if (slopes := _slopes(row, source, quantity.unit)) is None:
                    continue
                units = np.flatnonzero(as_array(slopes))
                if quantity.name == f"{point}.sums" and number == quantity.row % len(rows):
                    # A unit that is switched off has a slope of 0, and that is worth seeing.
                    units = np.array([quantity.unit])
                if len(units):
                    found.append(Dependence(point, number, units, as_array(slopes)[units]))
    return found


def _slopes(outputs: Tensor, source: Tensor, unit: int) -> Tensor | None:
    """∂outputs/∂source[unit], or None where the outputs are not made from the source.

    The gradient of u · outputs is uᵀJ. That is linear in u, so its own derivative is a column of J.
    """
    if not outputs.requires_grad:
        return None
    u = torch.zeros_like(outputs, requires_grad=True)
    (product,) = torch.autograd.grad(u @ outputs, source, create_graph=True, allow_unused=True)
    if product is None:
        return None
    return torch.autograd.grad(product.flatten()[unit], u, retain_graph=True)[0]
