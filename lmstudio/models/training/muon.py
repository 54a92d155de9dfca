"""Muon (Jordan et al. 2024): momentum, with each matrix's step made nearly orthogonal.

A gradient points mostly along a few directions. Setting all its singular values to about 1 lets
the weak directions learn as fast as the strong. It suits the matrices between hidden layers, and
AdamW trains the rest.

`torch.optim.Muon` works in bfloat16, which most processors only emulate, slowly.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from lmstudio.models.training.optimiser import Optimiser, Weights

MOMENTUM = 0.85
#: AdamW's learning rate for the embeddings and the output, as a share of Muon's.
ADAMW_SHARE = 0.6
#: Each Newton-Schulz step takes a singular value s to a s + b s³ + c s⁵.
_A, _B, _C = 3.4445, -4.775, 2.0315
_STEPS = 3


def orthogonalised(matrices: Tensor) -> Tensor:
    """(count, rows, columns), with the same singular vectors and singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    x = matrices / (_sizes(matrices) + 1e-12)
    gram = x @ x.mT
    square = gram @ gram
    # The steps need every s to be at most 1. (Σ s⁸)^⅛ is a much closer bound on the largest than
    # the usual (Σ s²)^½, so that three steps do the work of five.
    bound = _sizes(square) ** 0.25 + 1e-6
    gram, square = gram / bound**2, square / bound**4
    # A step multiplies x by a polynomial in x xᵀ. Those are small and square, so the steps are
    # multiplied together first, and x only once.
    identity = torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
    factor = all_steps = _A * identity + _B * gram + _C * square
    for _ in range(_STEPS - 1):
        gram = factor @ gram @ factor
        factor = torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C) + _A * identity
        all_steps = factor @ all_steps
    return (all_steps / bound) @ x


def _sizes(matrices: Tensor) -> Tensor:
    sizes: Tensor = torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True)
    return sizes


class Muon(Optimiser):
    def __init__(
        self, weight_decay: float, moments: dict[str, Weights], matrices: Iterable[str]
    ) -> None:
        # AdamW's rate is lower, so its decay is higher, and all weights shrink alike.
        super().__init__("adamw", weight_decay / ADAMW_SHARE, moments)
        self._decay, self._matrices = weight_decay, set(matrices)
        self.adamw_share = ADAMW_SHARE

    @torch.no_grad()
    def step(self, weights: Weights, gradients: Weights, rate: float, steps_taken: int) -> None:
        others = {name: g for name, g in gradients.items() if name not in self._matrices}
        super().step(weights, others, rate * self.adamw_share, steps_taken)
        by_shape: dict[torch.Size, Weights] = defaultdict(dict)
        for name, gradient in gradients.items():
            if name in self._matrices:
                mean = self.moments["mean"][name].lerp_(gradient, 1 - MOMENTUM)
                by_shape[gradient.shape][name] = gradient.lerp(mean, MOMENTUM)  # Nesterov's
        for (rows, columns), directions in by_shape.items():
            steps = orthogonalised(torch.stack(list(directions.values())))
            scale = max(1, rows / max(columns, 1)) ** 0.5
            for name, step in zip(directions, steps, strict=True):
                weights[name].mul_(1 - rate * self._decay).sub_(step, alpha=rate * scale)
