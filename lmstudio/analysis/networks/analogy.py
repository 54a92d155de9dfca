"""a is to b as c is to the word nearest b − a + c (Mikolov, Yih and Zweig 2013)."""

from __future__ import annotations

import re

import numpy as np

from lmstudio.arrays import Floats, largest
from lmstudio.errors import InputError

_FORMS = (
    r"(?P<b>\S+)\s+[-−–]\s+(?P<a>\S+)\s+\+\s+(?P<c>\S+)",
    r"(?P<b>\w+)\s*[-−–]\s*(?P<a>\w+)\s*\+\s*(?P<c>\w+)",
    r"(?P<b>\S+?)\s*\+\s*(?P<c>\S+?)\s*[-−–]\s*(?P<a>\S+)",
    r"(?P<a>\S+) is to (?P<b>\S+) as (?P<c>\S+)(?: is to)?",
    r"(?P<a>[^\s:]+)\s*:\s*(?P<b>[^\s:]+)\s*(?:::|=|as)\s*(?P<c>[^\s:]+)(?:\s*:)?",
    r"(?P<a>[^\s,]+)[\s,]+(?P<b>[^\s,:+−–-][^\s,]*)[\s,]+(?P<c>[^\s,]+)",
)


def read_analogy(typed: str) -> tuple[str, str, str]:
    """a, b and c, from “b - a + c”, “a is to b as c”, “a : b :: c” or “a b c”."""
    typed = " ".join(typed[:300].split()).rstrip("?= ")
    for form in _FORMS:
        if found := re.fullmatch(form, typed):
            return found["a"], found["b"], found["c"]
    raise InputError("Type three words, as in “king - man + woman”.")


def answers(
    directions: Floats, a: int, b: int, c: int, count: int
) -> tuple[tuple[int, float], ...]:
    """With their cosines, among vectors of length 1. The three words asked with are left out."""
    wanted = directions[b] - directions[a] + directions[c]
    cosines = np.einsum("vd,d->v", directions, wanted / max(float(np.linalg.norm(wanted)), 1e-12))
    nearest = [word for word in largest(cosines, count + 3).tolist() if word not in (a, b, c)]
    return tuple((word, float(cosines[word])) for word in nearest[:count])
