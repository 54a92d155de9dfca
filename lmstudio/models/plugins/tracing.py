"""Showing the arithmetic of a user's function of counts.

To explain one probability, the function is called with numbers that remember what was done to
them. It needs to know nothing of that: they are still an int or a float.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from types import FunctionType
from typing import Any

from lmstudio.models.explanation import Step
from lmstudio.models.plugins.every_word import with_globals
from lmstudio.models.plugins.word_counts import WordCounts, Words
from lmstudio.models.registry import ngram_name
from lmstudio.models.terms import OPERATIONS, Counted, Term

#: A longer formula, such as a sum over the vocabulary, is shown as its value.
_MOST_TERMS = 40
_MOST_STEPS, _MOST_COUNTS_LISTED = 20, 8


def _operator(sign: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def operate(self: Any, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        value = OPERATIONS[sign](*(number.real for number in operands))
        size = sum(getattr(number, "size_in_terms", 1) for number in operands)
        if size > _MOST_TERMS:
            return value
        term = Term(float(value), operation=sign, children=tuple(map(_term_of, operands)))
        return _traced(value, term, size)

    return operate


class _Traced:
    term: Term
    size_in_terms: int
    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)


class _TracedInt(_Traced, int):
    pass


class _TracedFloat(_Traced, float):
    pass


def _traced(value: float, term: Term, size: int = 1) -> Any:
    number = _TracedInt(value) if isinstance(value, int) else _TracedFloat(value)
    number.term, number.size_in_terms = term, size
    return number


def _term_of(number: Any) -> Term:
    return number.term if isinstance(number, _Traced) else Term(float(number))


def _named(value: Any, symbol: str, meaning: str, counted: Counted | None = None) -> Any:
    if type(value) not in (int, float):
        return value
    return _traced(value, Term(float(value), symbol, meaning, counted=counted))


class TracedCounts:
    """Stands in for `WordCounts`, and notes all that is asked of it."""

    def __init__(self, counts: WordCounts, ids: Mapping[str, int]) -> None:
        self._counts, self._ids = counts, ids
        self.vocabulary = counts.vocabulary
        self.V = _named(counts.V, "V", "size of the vocabulary")
        #: For each call that is under way: its word, its context, and what it has asked for.
        self._calls: list[tuple[str, Words, dict[str, int]]] = []
        self._steps: list[Step] = []

    def steps(
        self, function: Callable[..., Any], word: str, context: Words, settings: dict[str, Any]
    ) -> list[Step]:
        """A step for the call, and then one for each call that the function makes to itself."""

        def call(word: str, context: Sequence[str], *rest: Any, **keywords: Any) -> Any:
            self._calls.append((word, tuple(context), {}))
            place = len(self._steps)
            try:
                answer = function(word, context, *rest, **keywords)
            finally:
                *_, asked = self._calls.pop()
            if len(self._steps) >= _MOST_STEPS and self._calls:
                return answer
            step = self._step(word, tuple(context), answer, asked)
            self._steps.insert(place, step)
            return _traced(float(answer), step.term)

        if isinstance(function, FunctionType):
            function = with_globals(function, {function.__name__: call})
        named = {name: _named(value, name, "a setting") for name, value in settings.items()}
        call(word, context, self, **named)
        return self._steps

    def _step(self, word: str, context: Words, answer: Any, asked: dict[str, int]) -> Step:
        order, term = len(context) + 1, _term_of(answer)
        if term.symbol:
            term = Term(1.0) * term
        term = replace(term, symbol=f"p_{order}", meaning=f"your {ngram_name(order)} estimate")
        listed = [f"{symbol} = {value:,}" for symbol, value in asked.items()]
        if len(listed) > _MOST_COUNTS_LISTED:
            listed[_MOST_COUNTS_LISTED:] = [f"and {len(listed) - _MOST_COUNTS_LISTED:,} more"]
        words = f"Your function asked for {', '.join(listed) or 'no count'}."
        return Step(ngram_name(order), term, words, ngram=self._ngram((*context, word)))

    def _ngram(self, words: Words) -> tuple[int, ...]:
        known = all(word in self._ids for word in words)
        return tuple(self._ids[word] for word in words) if known else ()

    def _asked(
        self, value: int, letter: str, meaning: str, what: str, context: Sequence[str], *word: str
    ) -> Any:
        words = (*context, *word)
        inside = " ".join(map(str, words)).replace("_", " ")
        if self._calls and (own := self._calls[-1])[1] == tuple(context) and word in ((), own[:1]):
            inside = "h,w" if word else "h"
        symbol, ngram = f"{letter}({inside})", self._ngram(words)
        counted = Counted(ngram, what, letter == "a") if len(ngram) == len(words) else None
        return self._noted(value, symbol, meaning, counted)

    def _noted(self, value: int, symbol: str, meaning: str, counted: Counted | None = None) -> Any:
        if self._calls:
            self._calls[-1][2][symbol] = value
        return _named(value, symbol, meaning, counted)

    def count(self, context: Sequence[str], word: str) -> Any:
        value, meaning = self._counts.count(context, word), "times the word followed this context"
        return self._asked(value, "c", meaning, "ngram", context, word)

    def total(self, context: Sequence[str]) -> Any:
        value = self._counts.total(context)
        return self._asked(value, "c", "times this context was seen", "context", context)

    def distinct(self, context: Sequence[str]) -> Any:
        value = self._counts.distinct(context)
        return self._asked(value, "T", "distinct words seen after this context", "after", context)

    def followers(self, context: Sequence[str]) -> Mapping[str, int]:
        self.total(context)
        self.distinct(context)
        return self._counts.followers(context)

    def continuations(self, context: Sequence[str], word: str) -> Any:
        if self._opens_sentence(context):
            return self.count(context, word)
        value = self._counts.continuations(context, word)
        meaning = "continuation count: distinct tokens seen before the n-gram"
        return self._asked(value, "a", meaning, "before", context, word)

    def total_continuations(self, context: Sequence[str]) -> Any:
        if self._opens_sentence(context):
            return self.total(context)
        value = self._counts.total_continuations(context)
        return self._asked(value, "a", "continuation counts of all words here", "context", context)

    def with_count(self, order: int, r: int) -> Any:
        meaning = f"{ngram_name(order)}s with a count of {r}"
        return self._noted(self._counts.with_count(order, r), f"n_{r}", meaning)

    def _opens_sentence(self, context: Sequence[str]) -> bool:
        return bool(context) and self._ids.get(context[0]) == len(self.vocabulary)


def with_shares(steps: Sequence[Step]) -> list[Step]:
    """A step supplied what would be lost without it, less what would be without the next."""
    top = steps[0].term

    def without(term: Term, gone: Term) -> float:
        if term is gone or not term.children:
            return 0.0 if term is gone else float(term)
        return float(OPERATIONS[term.operation](*(without(c, gone) for c in term.children)))

    try:
        kept = [*(without(top, step.term) for step in steps), float(top)]
    except ZeroDivisionError:
        kept = []
    shares = [more - less for less, more in pairwise(kept)]
    if not shares or min(shares) < 0:
        # The steps are no chain of shorter contexts.
        shares = [float(top)] + [0.0] * (len(steps) - 1)
    return [replace(step, share=share) for step, share in zip(steps, shares, strict=True)]
