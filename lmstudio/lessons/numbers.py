"""The numbers in a lesson's words, and its claims about them.

Both are expressions such as `p(bigram, "the", "cat") > 1/2`. Python's parser reads them, and
`_value` works out the few forms that it knows. Nothing is ever run as code.
"""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from lmstudio.analysis.notation import as_fraction, number, odds
from lmstudio.errors import InputError
from lmstudio.lessons.lesson import LessonStep
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.options import PanelState

Subject = Dataset | Model | PanelState

#: The name by which an expression reads what the learner has typed or set in the panels.
PANELS = "panels"
#: `{name}` or `{name:form}`.
PLACE = re.compile(r"\{(\w+)(?::(\w+))?\}")
#: What stands for a number that is yet to come, and for one that cannot be had.
PENDING, MISSING = "…", "?"

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
    ast.Eq: lambda a, b: a == b if isinstance(a, str) else math.isclose(a, b, rel_tol=1e-5),
}
#: What goes wrong once the learner has removed a model, or edited a word out of the corpus.
_FAILURES = (InputError, LookupError, ArithmeticError, ValueError, TypeError)


def _fraction(value: float) -> str:
    fraction = as_fraction(value)
    return number(value) if fraction is None else str(fraction)


FORMS: dict[str | None, Callable[[Any], str]] = {
    None: lambda value: f"{value:,}" if isinstance(value, int) else number(value),
    "rough": lambda value: number(float(f"{value:.2g}")),
    "fraction": _fraction,
    "odds": odds,
    "percent": lambda value: f"{number(100 * value, 3 if 0.995 <= value < 1 else 2)}%",
    "words": str,
}


@dataclass(frozen=True)
class StepWords:
    text: str = ""
    ask: str = ""
    answer: str = ""
    #: The claims that do not hold, and the numbers that cannot be had.
    broken: tuple[str, ...] = ()

    @classmethod
    def of(cls, step: LessonStep, write: Callable[[str, str | None], str]) -> StepWords:
        """Braces around anything but one of the step's numbers are only text."""

        def filled(place: re.Match[str]) -> str:
            return write(place[1], place[2]) if place[1] in step.numbers else place[0]

        text, ask, answer = (PLACE.sub(filled, said) for said in (step.text, step.ask, step.answer))
        return cls(text, ask, answer)

    @classmethod
    def before_numbers(cls, step: LessonStep) -> StepWords:
        return cls.of(step, lambda name, form: PENDING)


def names_of(
    step: LessonStep, subjects: Mapping[str, Subject], progress: Progress = SILENT
) -> Callable[[str], Any]:
    """What each name in the step's expressions stands for."""

    @cache
    def named(name: str) -> Any:
        progress.check()
        return subjects[name] if name in subjects else value_of(step.numbers[name], named)

    return named


def read_out(step: LessonStep, subjects: Mapping[str, Subject], progress: Progress) -> StepWords:
    broken, named = [], names_of(step, subjects, progress)

    def write(name: str, form: str | None) -> str:
        try:
            return re.sub(r"^-(?=\d)", "−", FORMS[form](named(name)))
        except _FAILURES:
            broken.append(name)
            return MISSING

    def holds(claim: str) -> bool:
        try:
            return bool(value_of(claim, named))
        except _FAILURES:
            return False

    words = StepWords.of(step, write)
    broken += [claim for claim in step.claims if not holds(claim)]
    return StepWords(words.text, words.ask, words.answer, tuple(broken))


def value_of(expression: str, named: Callable[[str], Any]) -> Any:
    return _value(ast.parse(expression, mode="eval").body, named)


def _value(node: ast.expr, named: Callable[[str], Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return named(name)
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, named)
        case ast.BinOp(left, how, right):
            return _OPERATORS[type(how)](_value(left, named), _value(right, named))
        case ast.Compare(first, hows, others):
            values = [_value(operand, named) for operand in (first, *others)]
            pairs = zip(hows, values, values[1:], strict=False)
            return all(_OPERATORS[type(how)](left, right) for how, left, right in pairs)
        case ast.Call(ast.Name(name), arguments, []):
            # It imports nearly every analysis, which a window without a lesson need not wait for.
            from lmstudio.lessons.measures import MEASURES

            return MEASURES[name](*(_value(argument, named) for argument in arguments))
    raise ValueError(f"A lesson cannot work out {ast.unparse(node)}.")
