"""The named points of a forward pass, where its tensors can be recorded or replaced.

    embedded            the embeddings of the tokens read
    layers.N            the output of hidden layer N, counted from 0
    layers.N.inputs     what that layer is given
    layers.N.sums       a dense layer's W x + b
    layers.N.GATE       a gate, such as `forget_gate`, with its own `.sums`
    projection          the last layer's output, mapped to the size of an embedding
    features            f(context)
    logits

The hooks are an argument of the pass, and not a state of the network, so that several threads can
use one network at once.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from torch import Tensor

Replacement = Callable[[Tensor], Tensor]


class Hooks:
    def __init__(
        self, replace: Mapping[str, Replacement] | None = None, record: bool = False
    ) -> None:
        self._replace, self._record = replace or {}, record
        #: The tensors themselves, so autograd can give the gradient at each. A point inside a
        #: recurrent layer has one for each token read, and any other point has one.
        self.recorded: dict[str, list[Tensor]] = {}

    def __call__(self, point: str, value: Tensor) -> Tensor:
        """The tensor that the pass goes on with."""
        if point in self._replace:
            value = self._replace[point](value)
        if self._record:
            self.recorded.setdefault(point, []).append(value)
        return value

    def __getitem__(self, point: str) -> Tensor:
        """What last went through this point."""
        return self.recorded[point][-1]

    def reach(self, *points: str) -> bool:
        """Whether any of these is recorded or replaced, so that no fused kernel may skip it."""
        return self._record or any(point in self._replace for point in points)

    def reach_inside(self, layer: str) -> bool:
        return self._record or any(point.startswith(f"{layer}.") for point in self._replace)


NO_HOOKS = Hooks()
