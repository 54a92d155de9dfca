"""Finding what one running text shares with another, wherever their lines were broken."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lmstudio.arrays import Ints
from lmstudio.text.normalising import normalise

#: So many characters in a row, white space aside, do not recur by chance.
_WINDOW = 100
#: The source is sampled this often, so a copy may be found this much short at either end.
_STRIDE = 10


def copied_from(source: Sequence[str], texts: Sequence[str]) -> NDArray[np.bool_]:
    """For each of `texts`, whether most of it lies in a long run that `source` has too."""
    pieces = [_without_spaces(text) for text in texts]
    whole, original = "".join(pieces), "".join(map(_without_spaces, source))
    if len(whole) < _WINDOW + _STRIDE:
        return np.full(len(texts), whole == original)
    starts = np.flatnonzero(np.isin(_windows(whole, 1), _windows(original, _STRIDE)))
    is_copied = np.zeros(len(whole), bool)
    for start in starts:
        is_copied[start : start + _WINDOW] = True
    lengths = np.array([len(piece) for piece in pieces])
    ends = np.cumsum(lengths)
    copied = np.flatnonzero(is_copied)
    counts = np.searchsorted(copied, ends) - np.searchsorted(copied, ends - lengths)
    return np.asarray(counts > lengths / 2)


def _without_spaces(text: str) -> str:
    return "".join(normalise(text).split())


def _windows(text: str, stride: int) -> Ints:
    """A hash of the window that begins at every `stride`th character."""
    starts = range(0, len(text) - _WINDOW + 1, stride)
    return np.fromiter((hash(text[start : start + _WINDOW]) for start in starts), np.int64)
