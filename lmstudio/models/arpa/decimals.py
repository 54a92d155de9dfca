"""Spelling many numbers as `%.7g` does, by looking up each one's head and tail in a list.

The head runs as far as the third digit that counts, and the tail is the other four: -0.01234567
is `-0.0123` and `4567`.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.models.arpa import columns

#: Where each decade begins, and the decimals that a head has in it.
_DECADES = np.array([1e-4, 1e-3, 1e-2, 1e-1, 1, 10])
_DECIMALS = (6, 5, 4, 3, 2, 1)
_HEADS_PER_DECADE, _TAILS = 1000, 10_000
_HEADS = len(_DECADES) * _HEADS_PER_DECADE
#: What makes a whole number of the seven digits, in each decade.
_SCALES = np.array([float(10**decimals * _TAILS) for decimals in _DECIMALS])
#: A probability begins a line, and a backoff weight follows a tab.
_OPENINGS = ("\n", "\n-", "\t", "\t-")


@cache
def tails_and_heads() -> columns.Column:
    """Every tail, the first of which is empty, and then every head after each opening."""
    tails = [f"{digits:04}".rstrip("0") for digits in range(_TAILS)]
    heads = [f"{digits / 10**n:.{n}f}" for n in _DECIMALS for digits in range(_HEADS_PER_DECADE)]
    return columns.strings(tails + [opening + head for opening in _OPENINGS for head in heads])


class Spelled(NamedTuple):
    """The place of each number's head and tail, and the heads that the list does not have."""

    heads: Ints
    tails: Ints
    more_heads: list[str]


def spell(values: Floats, blank: str, first_free: int) -> Spelled:
    """Each value after the `blank`. The places of `more_heads` count from `first_free`."""
    sizes = np.clip(np.abs(values), _DECADES[0], 100)
    decades = np.searchsorted(_DECADES[1:], sizes, "right")
    scaled = sizes * _SCALES.take(decades)
    digits = np.rint(scaled).astype(np.int64)
    heads = digits // _TAILS
    tails = digits - heads * _TAILS
    openings = _OPENINGS.index(blank) + np.signbit(values)
    heads += _TAILS + openings * _HEADS + decades * _HEADS_PER_DECADE

    # Python spells the rest: those too near a half to be rounded here, and those with no tail.
    # A number that needs an exponent has none, because it was clipped to a round one.
    rest = np.flatnonzero((tails == 0) | (np.abs(scaled - digits) > 0.499999))
    # Comparing their bits keeps 0 and -0 apart.
    distinct, places = np.unique(values[rest].astype(float).view(np.int64), return_inverse=True)
    heads[rest], tails[rest] = first_free + places, 0
    return Spelled(heads, tails, [f"{blank}{value:.7g}" for value in distinct.view(float).tolist()])
