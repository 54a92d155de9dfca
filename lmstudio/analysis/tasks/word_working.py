"""A word's probability under a subword model, worked out from its tokens for Why?."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

from lmstudio.analysis.focus import Focus, token_at
from lmstudio.analysis.notation import probability, visible
from lmstudio.analysis.score import score_page
from lmstudio.analysis.tasks.word_surprisal import word_surprisals
from lmstudio.analysis.working.expression import Atom, Over, Row, bracketed, decimal, joined
from lmstudio.analysis.working.formula import Equation, Side, WorkedStep, Working
from lmstudio.models.base import Context, Model
from lmstudio.progress import SILENT, Progress

_AFTER = Atom("B_1", "symbol", "the probability that a new word or the end comes after this word")
_BEFORE = Atom("B_0", "symbol", "the probability, before this word, that a word begins as it does")


@dataclass(frozen=True)
class WordWorking:
    #: Lines for under the token's own probability.
    remarks: tuple[str, ...]
    sections: tuple[WorkedStep, ...]
    legend: tuple[Atom, ...]

    def after(self, working: Working) -> Working:
        sections, legend = working.sections + self.sections, working.legend + self.legend
        return replace(working, sections=sections, legend=legend)


def work_out_word(model: Model, focus: Focus, progress: Progress = SILENT) -> WordWorking | None:
    """For the word that holds the selected token. None unless that is a subword of the sentence."""
    if model.tokenizer.unit != "subword" or not model.is_distribution or focus.probe:
        return None
    index = token_at(focus.spans(model), focus.position)
    # No later word has a part in this one's probability, so none is scored.
    ends = (found.end() for found in re.finditer(r"\S+", focus.sentence))
    text = focus.sentence[: next((end for end in ends if end > focus.position), None)]
    (words,) = word_surprisals(model, [text], focus.label, progress)
    if not (word := next((word for word in words if index in word.tokens), None)):
        return None
    scored = score_page(model, [*focus.page_so_far[:-1], text], focus.label, progress)[-1]
    names = [visible(scored.tokens[place]) for place in word.tokens]
    ps = [math.exp(scored.log_probs[place]) for place in word.tokens]
    product, left = math.prod(ps), _probability_of(word.word)
    sections, remarks = [], []
    if len(ps) > 1:
        factors: list[Row] = [
            (Atom(decimal(p), "figure", f"P({name}), after all that comes before it", place),)
            for name, p, place in zip(names, ps, word.tokens, strict=True)
        ]
        sides = (
            Side("=", joined("·", [_probability_of(name) for name in names]), "symbols"),
            Side("=", joined("·", factors), "figures"),
            Side("≈", (_figure(product),)),
        )
        how = "The chain rule inside a word: each token's probability after all that is before it."
        sections.append(WorkedStep("whole word", how, (Equation(left, sides),), " ".join(names)))
        whole = probability(product, 3)
        remarks.append(f"One of {len(ps)} tokens of “{word.word}”, which gets {whole}.")
    # The boundaries are those of the sentence on its own.
    if focus.start(model) != Context(label=focus.label) or not word.boundary_before:
        return WordWorking(tuple(remarks), tuple(sections), ())
    after, before = word.boundary_after, word.boundary_before
    sides = (
        Side("=", joined("·", [left, (Over((_AFTER,), (_BEFORE,)),)]), "symbols"),
        Side(
            "=",
            joined("·", [(_figure(product),), (Over((_figure(after),), (_figure(before),)),)]),
            "figures",
        ),
        Side("≈", (_figure(product * after / before),)),
    )
    how = (
        "A space belongs to the next token, so these tokens could also begin a longer word. The "
        "correction pays for the word's end, and takes back what its beginning was charged."
    )
    corrected = Equation((Atom("corrected", "words"),), sides)
    sections.append(WorkedStep("word's end", how, (corrected,), word.word))
    return WordWorking(tuple(remarks), tuple(sections), (_BEFORE, _AFTER))


def _probability_of(text: str) -> Row:
    return (Atom("P", "symbol"), *bracketed((Atom(text, "words"),)))


def _figure(value: float) -> Atom:
    return Atom(decimal(value), "figure")
