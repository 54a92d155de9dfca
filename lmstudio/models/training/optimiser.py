"""From gradients to steps.

torch's optimiser classes import its compiler, which takes seconds, and hide their state. Here the
state is plain named tensors, which a snapshot can copy and a file can hold.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from lmstudio.models.training.learner import Weights

#: What each optimiser remembers of every weight's past gradients.
MOMENTS = {"adamw": ("mean", "square"), "adagrad": ("square",), "sgd": ()}


def scheduled(schedule: str, step: int, done: float) -> float:
    """The share of the peak learning rate to use when `done` of the budget is spent."""
    if schedule == "constant":
        return 1.0
    warm_up = min(1.0, max((step + 1) / 20, done * 20))
    if schedule == "cosine":
        return warm_up * (1 + math.cos(math.pi * done)) / 2
    return warm_up * min(1.0, (1 - done) * 1.5)


class Optimiser:
    def __init__(self, name: str, weight_decay: float, moments: dict[str, Weights]) -> None:
        self.name, self.weight_decay, self.moments = name, weight_decay, moments

    @torch.no_grad()
    def step(self, weights: Weights, gradients: Weights, rate: float, steps_taken: int) -> None:
        for name, gradient in gradients.items():
            weight = weights[name]
            # Biases do not decay: the output's holds each word's frequency.
            decay = self.weight_decay if weight.dim() > 1 else 0.0
            if self.name == "adamw":
                self._adamw(name, weight, gradient, rate, decay, steps_taken)
            elif self.name == "adagrad":
                square = self.moments["square"][name].addcmul_(gradient, gradient)
                weight.mul_(1 - rate * decay).addcdiv_(gradient, square.sqrt() + 1e-8, value=-rate)
            else:
                weight.mul_(1 - rate * decay).sub_(gradient, alpha=rate)

    def _adamw(
        self, name: str, weight: Tensor, gradient: Tensor, rate: float, decay: float, taken: int
    ) -> None:
        adamw(
            [weight],
            [gradient.contiguous()],
            [self.moments["mean"][name]],
            [self.moments["square"][name]],
            [],
            [torch.full((), float(taken), device=weight.device)],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )
