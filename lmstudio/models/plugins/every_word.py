"""A whole distribution from one call of a user's function of counts, where that is possible.

The function is handed a stand-in for every word, whose counts are arrays, so that its arithmetic
is done for the whole vocabulary at once. That is a hundred times quicker than a call for each
word. It fails if the function looks at the word itself or branches on its count.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.plugins.word_counts import WordCounts, Words


def with_globals(function: FunctionType, names: Mapping[str, Any]) -> FunctionType:
    """A copy to which these names mean something else. Other threads go on with the original."""
    scope = function.__globals__ | dict(names)
    made = FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
    made.__kwdefaults__ = function.__kwdefaults__
    return made


class _EveryWord:
    #: Set by any look at it, since the function might catch the error.
    was_inspected = False

    def _refuse(self, *_: object) -> NoReturn:
        self.was_inspected = True
        raise TypeError("this stands for every word")

    __eq__ = __hash__ = __str__ = __repr__ = __getattr__ = __len__ = __getitem__ = _refuse


class _Numbers(np.ndarray):
    """As with a number, `p += x` leaves alone what `p` was."""

    __iadd__, __isub__ = np.ndarray.__add__, np.ndarray.__sub__  # type: ignore[assignment]
    __imul__, __itruediv__ = np.ndarray.__mul__, np.ndarray.__truediv__  # type: ignore[assignment]


class _ArrayCounts:
    """Stands in for `WordCounts`."""

    def __init__(self, words: WordCounts, counts: Counts, ids: Mapping[str, int]) -> None:
        self._words, self._counts, self._ids = words, counts, ids

    def __getattr__(self, name: str) -> Any:
        return getattr(self._words, name)

    def count(self, context: Sequence[str], word: Any) -> Any:
        if isinstance(word, _EveryWord):
            return self._of_every_word(context, adjusted=False)
        return self._words.count(context, word)

    def continuations(self, context: Sequence[str], word: Any) -> Any:
        if isinstance(word, _EveryWord):
            return self._of_every_word(context, adjusted=True)
        return self._words.continuations(context, word)

    def _of_every_word(self, context: Sequence[str], adjusted: bool) -> _Numbers:
        table = self._counts.table(len(context) + 1, adjusted)
        node = self._counts.node([self._ids[word] for word in context])
        (first,), (length,) = table.level.children(np.array([node]))
        nodes, counts = slice(first, first + length), np.zeros(table.level.width)
        counts[table.level.words(nodes)] = table.count[nodes]
        return counts[: self._words.V].view(_Numbers)


def _for_arrays(plain: Callable[..., Any], pairwise: np.ufunc) -> Callable[..., Any]:
    def either(*numbers: Any, **keywords: Any) -> Any:
        if len(numbers) > 1 and any(isinstance(number, _Numbers) for number in numbers):
            return reduce(pairwise, numbers)
        return plain(*numbers, **keywords)

    return either


def at_once(
    function: Callable[..., Any],
    context: Words,
    keywords: Mapping[str, Any],
    counts: tuple[WordCounts, Counts],
    ids: Mapping[str, int],
) -> Floats | None:
    """None unless it works, and agrees with ordinary calls for a few words of each sort."""
    if not isinstance(function, FunctionType):
        return None
    words, every = counts[0], _EveryWord()
    extremes = {"max": _for_arrays(max, np.maximum), "min": _for_arrays(min, np.minimum)}
    copy = with_globals(function, extremes | function.__globals__)
    copy.__globals__[function.__name__] = copy
    try:
        with np.errstate(all="raise"):
            answer = copy(every, context, _ArrayCounts(*counts, ids), **keywords)
        p: Floats = np.full(words.V, answer, np.float64)
        if every.was_inspected or not (np.isfinite(p).all() and p.min() >= 0):
            return None
        seen = [ids[word] for word in words.followers(context)]
        tried = [*seen[:2], *seen[-2:], 0, int(p.argmax()), int(p.argmin()), -3, -2, -1]
        plain = [function(words.vocabulary[n], context, words, **keywords) for n in tried]
        return p if np.allclose(p[tried], plain, rtol=1e-12, atol=0) else None
    except Exception:
        # If the fault is the function's, the ordinary calls will report it.
        return None
