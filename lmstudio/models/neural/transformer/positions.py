"""Telling positions apart by angles, which grow at another speed for each pair of numbers.

    angle(position, i) = position / 10000^(2i / width)

Sinusoidal positions (Vaswani et al. 2017) add each angle's sine and cosine to the embedding. Rotary
ones (Su et al. 2021) turn each pair of a query or a key by its angle, so that q·k depends only on
how far apart the two are.
"""

from __future__ import annotations

import torch
from torch import Tensor


def angles(positions: Tensor, width: int) -> Tensor:
    speeds = 10_000 ** -(torch.arange(0, width, 2, device=positions.device) / width)
    return torch.outer(positions, speeds)  # (time, width / 2)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    angle = angles(positions, width)
    return torch.stack([angle.sin(), angle.cos()], -1).flatten(1)[:, :width]  # (time, width)


def rotations(positions: Tensor, width: int) -> Tensor:
    """cos(angle) + i sin(angle). To multiply by that complex number is to turn by the angle."""
    angle = angles(positions, width)
    return torch.complex(angle.cos(), angle.sin()).unsqueeze(1)  # (time, 1, width / 2)


def rotated(x: Tensor, rotation: Tensor) -> Tensor:
    """`x` is (batch, time, heads, width). Each pair of its numbers is read as one complex one."""
    pairs = torch.view_as_complex(x.float().view(*x.shape[:-1], -1, 2))
    return torch.view_as_real(pairs * rotation).flatten(-2).type_as(x)
