"""From gradients to steps.

torch's optimiser classes import its compiler, which takes seconds, and hide their state. Here the
state is plain named tensors, which a snapshot can copy and a file can hold.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.optim.adamw import adamw

#: Tensors by the name of the parameter that each belongs to.
Weights = dict[str, Tensor]

#: What each optimiser remembers of every weight's past gradients.
MOMENTS = {
    "muon": ("mean", "square"),
    "adamw": ("mean", "square"),
    "adagrad": ("square",),
    "sgd": (),
}


def scheduled(schedule: str, step: int, done: float) -> float:
    """The share of the peak learning rate to use when `done` of the budget is spent."""
    if schedule == "constant":
        return 1.0
    warm_up = min(1.0, max((step + 1) / 20, done * 20))
    if schedule == "cosine":
        return warm_up * (1 + math.cos(math.pi * done)) / 2
    return warm_up * min(1.0, (1 - done) * 1.5)


class Optimiser:
    #: The names of any matrices that weight decay leaves alone.
    undecayed: frozenset[str] = frozenset()

    def __init__(self, name: str, weight_decay: float, moments: dict[str, Weights]) -> None:
        self.name, self.weight_decay, self.moments = name, weight_decay, moments

    @torch.no_grad()
    def step(self, weights: Weights, gradients: Weights, rate: float, steps_taken: int) -> None:
        # Biases do not decay: the output's holds each word's frequency.
        spared = {n: g for n, g in gradients.items() if g.dim() == 1 or n in self.undecayed}
        decaying = {name: gradient for name, gradient in gradients.items() if name not in spared}
        for group, decay in ((decaying, self.weight_decay), (spared, 0.0)):
            if self.name == "adamw":
                self._adamw(weights, group, rate, decay, steps_taken)
                continue
            for name, gradient in group.items():
                weight = weights[name].mul_(1 - rate * decay)
                if self.name == "adagrad":
                    square = self.moments["square"][name].addcmul_(gradient, gradient)
                    weight.addcdiv_(gradient, square.sqrt() + 1e-8, value=-rate)
                else:
                    weight.sub_(gradient, alpha=rate)

    def _adamw(
        self, weights: Weights, gradients: Weights, rate: float, decay: float, taken: int
    ) -> None:
        adamw(
            params=[weights[name] for name in gradients],
            grads=[gradient.contiguous() for gradient in gradients.values()],
            exp_avgs=[self.moments["mean"][name] for name in gradients],
            exp_avg_sqs=[self.moments["square"][name] for name in gradients],
            max_exp_avg_sqs=[],
            state_steps=[torch.full((), float(taken), device=g.device) for g in gradients.values()],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )
