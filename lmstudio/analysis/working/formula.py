"""An explanation worked out line by line: in symbols, with the figures put in, and its result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lmstudio.analysis.notation import Notation
from lmstudio.analysis.working.expression import (
    Atom,
    Row,
    bracketed,
    decimal,
    in_figures,
    in_symbols,
    is_exact,
    mark,
    ratio,
    small_fraction,
    symbol,
    unreduced,
)
from lmstudio.analysis.working.markup import latex, latex_signs, latex_text, plain
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.terms import Counted, Term
from lmstudio.text.vocabulary import Vocabulary

#: A longer context is cut to its last tokens where it is written inside P(… | …).
LONGEST_CONTEXT_SHOWN = 9


@dataclass(frozen=True)
class Side:
    """What follows one `=` or `≈`."""

    relation: str
    row: Row
    #: "symbols", "figures" or "result".
    form: str = "result"


@dataclass(frozen=True)
class Equation:
    left: Row
    sides: tuple[Side, ...]


@dataclass(frozen=True)
class WorkedStep:
    """One step of the working. Its first equation is its result; the others define its parts."""

    name: str
    words: str
    equations: tuple[Equation, ...]
    #: The n-gram that it looked at, as written.
    ngram: str = ""
    #: The part of the probability that it supplied, from 0 to 1.
    share: float = 0.0
    #: The counts that it used, each with its value, the n-gram's own first.
    counts: tuple[tuple[Counted, float], ...] = ()


@dataclass(frozen=True)
class Working:
    headline: Equation
    sections: tuple[WorkedStep, ...]
    #: Each symbol with its meaning.
    legend: tuple[Atom, ...]

    def text(self) -> str:
        lines = [equation_text(self.headline)]
        for section in self.sections:
            lines += ["", self._heading(section), f"  {section.words}"]
            for equation in section.equations:
                left = plain(equation.left)
                for place, sides in enumerate(_lines_of(equation)):
                    lines.append(f"  {' ' * len(left) if place else left}{_plain_sides(sides)}")
        width = max((len(atom.text) for atom in self.legend), default=0)
        legend = [f"  {atom.text:<{width}}  {atom.meaning}" for atom in self.legend]
        return "\n".join([*lines, "", "where", *legend] if legend else lines)

    def latex(self) -> str:
        """A fragment for a document that loads amsmath."""
        lines = [rf"\[ {latex(self.headline.left)}{_latex_sides(self.headline.sides)} \]"]
        for section in self.sections:
            rows = [
                f"  {'' if place else latex(equation.left)} &{_latex_sides(sides)}"
                for equation in section.equations
                for place, sides in enumerate(_lines_of(equation))
            ]
            heading, words = map(latex_text, (self._heading(section), section.words))
            lines += ["", rf"\noindent\textbf{{{heading}.}} {words}", r"\begin{align*}"]
            lines += [" \\\\\n".join(rows), r"\end{align*}"]
        legend = [rf"  ${latex((a,))}$ & {latex_text(a.meaning)} \\" for a in self.legend]
        table = ["", r"\begin{tabular}{ll}", *legend, r"\end{tabular}"] if legend else []
        return "\n".join([*lines, *table])

    def _heading(self, section: WorkedStep) -> str:
        heading = f"{section.name}: {section.ngram}" if section.ngram else section.name
        if 0 < section.share < 1 and len(self.sections) > 1:
            heading += f" ({percent(section.share)} of the probability)"
        return heading


def equation_text(equation: Equation) -> str:
    return plain(equation.left) + _plain_sides(equation.sides)


def work_out(explanation: Explanation, vocabulary: Vocabulary, notation: Notation) -> Working:
    steps, p = explanation.steps, explanation.probability
    sections = [
        WorkedStep(
            step.name,
            step.words,
            tuple(_equation(term, notation) for term in _defined_in(step, steps)),
            notation.ngram(vocabulary, step.ngram),
            step.share / p if p > 0 else 0.0,
            tuple(counts_in(step, steps).items()),
        )
        for step in steps
    ]
    atoms = [symbol(term, notation) for step in steps for term in terms_of(step, steps)]
    legend = dict.fromkeys(Atom(a.text, "symbol", a.meaning) for a in atoms if a.text and a.meaning)
    if any("h" in atom.text for atom in legend):
        legend[Atom("h", "symbol", "the context that a step looks at")] = None
        legend[Atom("w", "symbol", "the word being predicted")] = None
    left = conditional(explanation, vocabulary, notation)
    return Working(Equation(left, result_sides(p)), tuple(sections), tuple(legend))


def conditional(explanation: Explanation, vocabulary: Vocabulary, notation: Notation) -> Row:
    """Such as P(saw | the cat)."""
    inside: Row = (Atom(notation.symbol(vocabulary, explanation.word), "words"),)
    if context := explanation.context:
        # Textbooks pad a trigram with two start symbols. In a longer context one says as much.
        if len(context) > 2:
            context = context[max(context.count(vocabulary.start) - 1, 0) :]
        cut = "… " if len(context) > LONGEST_CONTEXT_SHOWN else ""
        shown = cut + notation.ngram(vocabulary, context[-LONGEST_CONTEXT_SHOWN:])
        inside += (mark(" | "), Atom(shown, "words"))
    return (Atom("P", "symbol"), *bracketed(inside))


def result_sides(value: float) -> tuple[Side, ...]:
    """The exact fraction, if it is small, and the decimal."""
    rounded = Side("=" if is_exact(value) else "≈", (Atom(decimal(value), "figure"),))
    if fraction := small_fraction(value):
        return Side("=", (ratio(fraction.numerator, fraction.denominator),)), rounded
    return (rounded,)


def percent(share: float) -> str:
    if 0 < share < 0.005 or 0.995 <= share < 1 - 1e-9:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def terms_of(step: Step, steps: tuple[Step, ...]) -> Iterator[Term]:
    """The step's term and all inside it, stopping short of the other steps."""

    def walk(term: Term) -> Iterator[Term]:
        yield term
        for child in term.children:
            if not any(child is other.term for other in steps):
                yield from walk(child)

    return walk(step.term)


def counts_in(step: Step, steps: tuple[Step, ...]) -> dict[Counted, float]:
    """What the step's counts counted, each with the value of the first term that shows it."""
    counts: dict[Counted, float] = {}
    for term in terms_of(step, steps):
        if term.counted:
            counts.setdefault(term.counted, float(term))
    return counts


def _defined_in(step: Step, steps: tuple[Step, ...]) -> list[Term]:
    inner = [term for term in terms_of(step, steps) if term.symbol and term.children]
    return list(dict.fromkeys([step.term, *inner]))


def _equation(term: Term, notation: Notation) -> Equation:
    sides = []
    if term.children:
        sides.append(Side("=", in_symbols(term, notation), "symbols"))
        figures = in_figures(term, notation)
        if len(figures) > 1 or not isinstance(figures[0], Atom):
            sides.append(Side("=", figures, "figures"))
        if quotient := unreduced(term):
            sides.append(Side("=", (ratio(*quotient),)))
    distinct: dict[str, Side] = {}
    for side in (*sides, *result_sides(float(term))):
        distinct.setdefault(plain(side.row), side)
    return Equation((symbol(term, notation),), tuple(distinct.values()))


def _lines_of(equation: Equation) -> list[tuple[Side, ...]]:
    """A line for the symbols, one for the figures, and one for all forms of the result."""
    forms = dict.fromkeys(side.form for side in equation.sides)
    return [tuple(side for side in equation.sides if side.form == form) for form in forms]


def _plain_sides(sides: tuple[Side, ...]) -> str:
    return "".join(f" {side.relation} {plain(side.row)}" for side in sides)


def _latex_sides(sides: tuple[Side, ...]) -> str:
    return "".join(f" {latex_signs(side.relation).strip()} {latex(side.row)}" for side in sides)
