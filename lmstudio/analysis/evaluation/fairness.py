"""When models may be ranked together, by which measure, and the words for why not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lmstudio.analysis.evaluation.measurement import Measurement
from lmstudio.analysis.evaluation.spelling import unpaid
from lmstudio.models.base import Model

Measure = Literal["perplexity", "bits per character"]

#: Any text repeats a few stock sentences. Past this share, the overlap is worth a warning.
NOTABLE_OVERLAP = 0.05
#: A model that has seen this much more of the text than another one is not ranked against it.
UNFAIR_OVERLAP = 0.2
_UNPAID_BY = {
    "letter case": "model that lower-cases",
    "spacing": "word model",
    "sentence ends": "model with no end symbol",
}


@dataclass(frozen=True)
class Ruling:
    #: None where no measure is fair.
    measure: Measure | None
    #: Why it is not perplexity. Empty if it is.
    reason: str
    #: For each model, why it is left out of the ranking. Empty if it is in.
    exclusions: tuple[str, ...]
    #: What tilts the comparison without ruling it out.
    warnings: tuple[str, ...]


def why_not_perplexity(models: Sequence[Model]) -> str:
    """Why these models' perplexities on one text cannot be ranked. Empty if they can."""
    if len({model.tokenizer.lowercase for model in models}) > 1:
        return "Only some of these models lower-case the text, so they predict different tokens."
    if len({model.tokenizer for model in models}) > 1:
        return "These models cut the text into different tokens, and perplexity is per token."
    # The order of the symbols is only a numbering.
    vocabularies = {model.vocabulary for model in models}
    if len(vocabularies) > 1 and len({frozenset(v.symbols) for v in vocabularies}) > 1:
        return (
            "These models have different vocabularies, and one that knows fewer words gets a "
            "lower perplexity just by predicting <unk>."
        )
    return ""


def rule(names: Sequence[str], measurements: Sequence[Measurement]) -> Ruling:
    least_seen = min((m.seen for m in measurements if m.model.is_distribution), default=0)
    exclusions = tuple(_exclusion(m, least_seen) for m in measurements)
    ranked = [(n, m) for n, m, out in zip(names, measurements, exclusions, strict=True) if not out]
    if any(m.passage.texts != measurements[0].passage.texts for m in measurements[1:]):
        reason = "These figures come from different texts, and some texts are easier than others."
        return Ruling(None, reason, exclusions, ())
    reason = why_not_perplexity([m.model for _, m in ranked])
    measure: Measure | None = "bits per character" if reason else "perplexity"
    if reason and any(m.literal_unknowns for _, m in ranked):
        measure = None
        reason += (
            " Bits per character cannot rank them either: the text itself contains <unk>, which "
            "has no spelling to pay for."
        )
    return Ruling(measure, reason, exclusions, tuple(_warnings(ranked)))


def _exclusion(measurement: Measurement, least_seen: float) -> str:
    if not measurement.model.is_distribution:
        return "It gives scores that do not sum to 1, so it has no perplexity."
    if measurement.seen > least_seen + UNFAIR_OVERLAP:
        return f"It was trained on {measurement.seen:.0%} of this text, and others were not."
    return ""


def _warnings(ranked: Sequence[tuple[str, Measurement]]) -> list[str]:
    def who(names: list[str], kind: str = "") -> str:
        if len(names) == len(ranked) > 1:
            return "Every model:"
        return f"Each {kind}" if kind and len(names) > 1 else " and ".join(names) + ":"

    warnings = []
    if seen := [(name, m.seen) for name, m in ranked if m.seen >= NOTABLE_OVERLAP]:
        most = max(share for _, share in seen)
        warnings.append(
            f"{who([name for name, _ in seen])} {most:.0%} of this text is also in the training "
            "text, which rewards memorising."
        )
    # Each advantage in words, which kind of model has it, and the names of those that do.
    advantages = [
        (
            f"pays nothing for {what}, which the others must predict.",
            kind,
            [name for name, m in ranked if what in unpaid(m.model)],
        )
        for what, kind in _UNPAID_BY.items()
    ]
    advantages += [
        (
            "also sees the earlier sentences, which the others do not.",
            "model with a memory",
            [name for name, m in ranked if m.model.crosses_sentences],
        ),
        (
            "is told each sentence's label, which the others are not.",
            "model that uses labels",
            [name for name, m in ranked if m.model.labels and m.passage.labels],
        ),
    ]
    for words, kind, names in advantages:
        if 0 < len(names) < len(ranked):
            warnings.append(f"{who(names, kind)} {words}")
    return warnings
