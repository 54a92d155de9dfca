"""When models may be ranked together, by which measure, and the words for why not.

The window, the commands and the API all take their warnings from here. A ruling needs no scores.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.measurement import counts_ends
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.evaluation.spelling import spelling_of
from lmstudio.models.base import Model

Measure = Literal["perplexity", "bits per character"]

#: Any text repeats a few stock sentences. Past this share, the overlap is worth a warning.
NOTABLE_OVERLAP = 0.05
#: A model that has seen this much more of the text than another one is not ranked against it,
#: and no gap is called real on a text of which a model has seen this much.
UNFAIR_OVERLAP = 0.2
#: What some tokenizers leave out, and the kind of model that therefore never pays for it.
_UNPAID_BY = {"letter case": "model that lower-cases", "spacing": "word model"}
ENDS_LEFT_OUT = "The ends of sentences are left out for all, since not every model predicts them."


@dataclass(frozen=True)
class Ruling:
    #: None where no measure is fair.
    measure: Measure | None
    #: Why it is not perplexity. Empty if it is.
    reason: str
    #: For each model, why it is left out of the ranking. Empty if it is in.
    exclusions: tuple[str, ...]
    #: The exclusions by name, and then what tilts the comparison without ruling it out.
    warnings: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        """All that the user is told about the comparison."""
        return [self.reason, *self.warnings] if self.reason else list(self.warnings)


def why_not_perplexity(models: Sequence[Model]) -> str:
    """Why these models' perplexities on one text cannot be ranked. Empty if they can."""
    if len({model.tokenizer.lowercase for model in models}) > 1:
        return "Only some of these models lower-case the text, so they predict different tokens."
    if len({model.tokenizer for model in models}) > 1:
        return "These models cut the text into different tokens, and perplexity is per token."
    vocabularies = {model.vocabulary for model in models}
    # The order of the words is only a numbering, and `counts_ends` evens out the end symbol.
    if len(vocabularies) > 1 and (
        len({(frozenset(v.words), v.unknown is None) for v in vocabularies}) > 1
    ):
        return (
            "These models have different vocabularies, and one that knows fewer words gets a "
            "lower perplexity just by predicting <unk>."
        )
    return ""


def rule(contenders: Sequence[Contender], passages: Sequence[Passage]) -> Ruling:
    """`passages` has the text that each contender is measured on."""
    entered = list(zip(contenders, passages, strict=True))
    overlaps = [c.overlap(passage) for c, passage in entered if not _why_unfit(c)]
    least = min((overlap for overlap in overlaps if overlap is not None), default=0)
    exclusions = tuple(_exclusion(c, passage, least) for c, passage in entered)
    ranked = [pair for pair, why in zip(entered, exclusions, strict=True) if not why]
    warnings = [
        f"{contender.name} is not ranked. {why}"
        for contender, why in zip(contenders, exclusions, strict=True)
        if why
    ]
    if sample := next((passage for passage in passages if passage.sample), None):
        warnings.append(
            f"These are estimates, from {sample.extent}, since a network would take longer to "
            "score them all than it took to train."
        )
    warnings += [*_head_starts(ranked), *_advantages(ranked)]
    if not counts_ends([contender.model for contender in contenders]):
        warnings.append(ENDS_LEFT_OUT)
    return Ruling(*_fair_measure(ranked), exclusions, tuple(warnings))


def why_gap_is_in_doubt(leader: Contender, other: Contender, passage: Passage) -> str:
    """A clause on why even a steady lead cannot be called real. In it, "it" is the leader."""

    def subject(applies: Callable[[Contender], bool]) -> str:
        if applies(leader):
            return "each" if applies(other) else "it"
        return other.name if applies(other) else ""

    doubts = []
    if who := subject(lambda c: (c.overlap(passage) or 0) > UNFAIR_OVERLAP):
        doubts.append(f"{who} was trained on this text")
    if who := subject(lambda c: c.tuning_overlap(passage) > UNFAIR_OVERLAP):
        doubts.append(f"{who} was tuned on this text")
    if who := subject(lambda c: c.overlap(passage) is None):
        doubts.append(f"{who} may have been trained on this text: the overlap is unknown")
    return ", and ".join(doubts)


def _why_unfit(contender: Contender) -> str:
    """Why a model cannot be ranked on any text."""
    if not contender.model.is_distribution:
        return "It gives scores that do not sum to 1, so it has no perplexity."
    if not contender.is_normalised:
        return "Its probabilities do not sum to 1."
    if contender.stale:
        return "Its text or settings have changed since it was trained."
    return ""


def _exclusion(contender: Contender, passage: Passage, least_overlap: float) -> str:
    if why := _why_unfit(contender):
        return why
    overlap = contender.overlap(passage)
    if overlap is not None and overlap > least_overlap + UNFAIR_OVERLAP:
        return f"It was trained on {overlap:.0%} of this text, and others were not."
    return ""


Ranked = Sequence[tuple[Contender, Passage]]


def _fair_measure(ranked: Ranked) -> tuple[Measure | None, str]:
    texts = [passage.texts for _, passage in ranked]
    if any(other is not texts[0] and list(other) != list(texts[0]) for other in texts):
        return None, (
            "These figures come from different texts, and some texts are easier than others, so "
            "they cannot be ranked."
        )
    reason = why_not_perplexity([contender.model for contender, _ in ranked])
    if not reason:
        return "perplexity", ""
    if any(spelling_of(c.model, p.sentences_for(c.model)).literal_unknowns for c, p in ranked):
        return None, (
            f"{reason} Bits per character cannot rank them either: the text itself contains "
            "<unk>, which has no spelling to pay for."
        )
    return (
        "bits per character",
        f"{reason} So their perplexities cannot be ranked, but bits per character can.",
    )


def _who(names: Sequence[str], ranked: Ranked, kind: str = "") -> str:
    """The subject of a warning."""
    if len(names) == len(ranked) > 1:
        return "Every model:"
    return f"Each {kind}" if kind and len(names) > 1 else " and ".join(names) + ":"


def _head_starts(ranked: Ranked) -> Iterator[str]:
    """How the models have met this text before."""
    overlaps = [(c.name, c.overlap(passage)) for c, passage in ranked]
    if seen := {name: share for name, share in overlaps if share and share >= NOTABLE_OVERLAP}:
        if all(p.part == "train" and p.dataset is c.model.dataset for c, p in ranked):
            yield (
                "This is training perplexity, on no held-out text: it rewards memorising, and "
                "says little about new text."
            )
        else:
            yield (
                f"{_who(list(seen), ranked)} {max(seen.values()):.0%} of this text is also in the "
                "training text, which rewards memorising."
            )
    if unknown := [name for name, share in overlaps if share is None]:
        yield f"{_who(unknown, ranked)} the overlap of this text with the training text is unknown."
    if tuned := [c.name for c, passage in ranked if c.tuning_overlap(passage) > UNFAIR_OVERLAP]:
        yield f"{_who(tuned, ranked)} tuned on this text, which flatters a model."


def _advantages(ranked: Ranked) -> Iterator[str]:
    """What only some of the models are told, or are spared."""
    # Each advantage in words, which kind of model has it, and the names of those that do.
    advantages = [
        (
            f"pays nothing for {what}, which the others must predict.",
            kind,
            [c.name for c, _ in ranked if what in c.model.tokenizer.discards],
        )
        for what, kind in _UNPAID_BY.items()
    ]
    advantages += [
        (
            "also sees the earlier sentences, which the others do not.",
            "model with a memory",
            [c.name for c, _ in ranked if c.model.crosses_sentences or c.model.tokenizer.running],
        ),
        (
            "is told each sentence's label, which the others are not.",
            "model that uses labels",
            [c.name for c, passage in ranked if c.model.labels and passage.labels],
        ),
    ]
    for words, kind, names in advantages:
        if 0 < len(names) < len(ranked):
            yield f"{_who(names, ranked, kind)} {words}"
    if any(c.model.labels and not passage.labels for c, passage in ranked):
        yield "This text is measured without labels, even by the models that can use them."
