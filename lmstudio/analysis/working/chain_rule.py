"""A sentence's total, worked out: the chain-rule product, the sum of logs and the perplexity."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from lmstudio.analysis.notation import Notation, as_fraction
from lmstudio.analysis.score import perplexity_of
from lmstudio.analysis.working.expression import (
    DIGITS,
    Atom,
    Over,
    Piece,
    Power,
    Row,
    bracketed,
    decimal,
    is_exact,
    joined,
    mark,
    ratio,
    small_fraction,
    unreduced,
)
from lmstudio.analysis.working.formula import Equation, Side, WorkedStep, Working, conditional
from lmstudio.analysis.working.markup import plain
from lmstudio.models.base import Context, Model
from lmstudio.models.explanation import Explanation
from lmstudio.models.terms import Term
from lmstudio.progress import SILENT, Progress

_LOGS = {"bits": ("log_2", "2"), "nats": ("ln", "e"), "log10": ("log_10", "10")}
#: A product has a larger denominator than any one probability, and is still worth showing exactly.
LARGEST_PRODUCT_DENOMINATOR = 10**9
#: A sentence of more characters is written inside P(…) by its beginning and its end.
LONGEST_SENTENCE_SHOWN = 80


def explain_each(
    model: Model,
    sentence: str,
    label: str | None = None,
    progress: Progress = SILENT,
    start: Context | None = None,
) -> Iterator[Explanation]:
    """The explanation of every prediction in a sentence that begins at `start`, with its end."""
    context = start or Context(label=label)
    for word in model.encode_excerpts([sentence]).ids.tolist():
        progress.check()
        yield model.explain(context, word)
        context = context.then(word)


def work_out_sentence(
    model: Model,
    sentence: str,
    notation: Notation,
    label: str | None = None,
    progress: Progress = SILENT,
    start: Context | None = None,
) -> Working:
    explanations = list(explain_each(model, sentence, label, progress, start))
    # An undefined probability counts as a zero.
    ps = [0.0 if math.isnan(e.probability) else e.probability for e in explanations]
    costs = [0.0 - math.log(p) if p else math.inf for p in ps]
    names = [conditional(e, model.vocabulary, notation) for e in explanations]
    if len(sentence) > LONGEST_SENTENCE_SHOWN:
        sentence = f"{sentence[:30].rsplit(' ', 1)[0]} … {sentence[-20:].split(' ', 1)[-1]}"
    left = (Atom("P", "symbol"), *bracketed((Atom(sentence, "words"),)))
    result = _product(ps, sum(costs))
    factors = [
        (factor(e.steps[0].term, plain(name), index),)
        for index, (e, name) in enumerate(zip(explanations, names, strict=True))
    ]
    sides = (
        Side("=", joined("·", names), "symbols"),
        Side("=", joined("·", list(factors)), "figures"),
    )
    words = "The probability of each token after those before it, all multiplied."
    if zeros := ps.count(0):
        words += f" {zeros} of them {'is' if zeros == 1 else 'are'} zero, so the product is too."
    P = Atom("P", "symbol", "probability of the sentence")
    sections = [
        WorkedStep("chain rule", words, (Equation((P,), (*sides, *result) if ps else result),)),
        _log_sum(costs, names, notation),
    ]
    legend = [P]
    if model.is_distribution and ps:
        N = Atom("N", "symbol", "number of predictions, the end included if it is on")
        PP = Atom("PP", "symbol", "perplexity")
        sections.append(_perplexity(costs, notation, PP, N))
        legend += [N, PP]
    return Working(Equation(left, result), tuple(sections), tuple(legend))


def factor(term: Term, meaning: str = "", opens: int | None = None) -> Piece:
    """A probability as a blackboard has it: 2/4 as it was counted, else 3/8, else 0.1234."""
    if quotient := unreduced(term):
        return ratio(*quotient, meaning, opens)
    if fraction := small_fraction(float(term)):
        return ratio(fraction.numerator, fraction.denominator, meaning, opens)
    return Atom(decimal(float(term)), "figure", meaning, opens)


def _product(ps: list[float], nats: float) -> tuple[Side, ...]:
    if nats > 700 and all(ps):
        # Too small for a float, but not zero.
        exponent = math.floor(-nats / math.log(10))
        mantissa = 10 ** (-nats / math.log(10) - exponent)
        return (Side("≈", (Atom(f"{mantissa:.{DIGITS}g}e{exponent}", "figure"),)),)
    rounded = _figure(math.prod(ps))
    fractions = [fraction for p in ps if (fraction := as_fraction(p)) is not None]
    exact = math.prod(fractions, start=Fraction(1))
    if len(fractions) == len(ps) and 1 < exact.denominator <= LARGEST_PRODUCT_DENOMINATOR:
        return Side("=", (ratio(exact.numerator, exact.denominator),)), rounded
    return (rounded,)


def _figure(value: float, *unit: Piece) -> Side:
    return Side("=" if is_exact(value) else "≈", (Atom(decimal(value), "figure"), *unit))


def _negative_log(notation: Notation) -> Row:
    return mark("−"), mark(_LOGS[notation.unit][0]), mark(" "), Atom("P", "symbol")


def _log_sum(costs: list[float], names: list[Row], notation: Notation) -> WorkedStep:
    surprises: list[Row] = [
        (Atom(decimal(notation.from_nats(cost)), "figure", f"surprise of {plain(name)}", index),)
        for index, (cost, name) in enumerate(zip(costs, names, strict=True))
    ]
    total = _figure(notation.from_nats(sum(costs)), Atom(f" {notation.unit_name}", "words"))
    sides = (Side("=", joined("+", surprises), "figures"), total) if costs else (total,)
    words = "Logs turn the product into a sum: the surprise of each token, added up."
    return WorkedStep("log sum", words, (Equation(_negative_log(notation), sides),))


def _perplexity(costs: list[float], notation: Notation, PP: Atom, N: Atom) -> WorkedStep:
    base = (Atom(_LOGS[notation.unit][1], "figure"),)
    total = Atom(decimal(notation.from_nats(sum(costs)), DIGITS + 1), "figure")
    count = Atom(str(len(costs)), "figure", f"N: {N.meaning}")
    sides = (
        Side("=", (Power(base, (Over(_negative_log(notation), (N,)),)),), "symbols"),
        Side("=", (Power(base, (Over((total,), (count,)),)),), "figures"),
        _figure(perplexity_of(sum(costs) / len(costs))),
    )
    words = "The average surprise, as a number of equally likely choices. Lower is better."
    return WorkedStep("perplexity", words, (Equation((PP,), sides),))
