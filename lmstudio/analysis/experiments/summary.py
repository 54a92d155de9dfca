"""What a grid's runs come to: a mean and a spread for each variant, and which is best."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from lmstudio.analysis.evaluation.fairness import NOTABLE_OVERLAP, Measure
from lmstudio.analysis.experiments.grid import Variant
from lmstudio.analysis.experiments.runs import Figures, Outcomes
from lmstudio.analysis.notation import number

HeldOut = Literal["valid", "test"]


@dataclass(frozen=True)
class Spread:
    mean: float
    #: The sample standard deviation over the seeds. None for a single run.
    sd: float | None

    def __str__(self) -> str:
        if self.sd is None:
            return number(self.mean, 4)
        return f"{number(self.mean, 4)} ± {number(self.sd, 2)}"


@dataclass(frozen=True, eq=False)
class Summary:
    variant: Variant
    #: Of its runs that have ended well.
    valid: tuple[Figures, ...]
    test: tuple[Figures, ...]
    errors: tuple[str, ...]

    @property
    def is_complete(self) -> bool:
        """A variant that fails with some seeds cannot win on its luckier ones."""
        return len(self.valid) == len(self.variant.runs)

    def on(self, part: HeldOut) -> tuple[Figures, ...]:
        return self.valid if part == "valid" else self.test

    def spread(self, measure: Measure = "perplexity", part: HeldOut = "valid") -> Spread | None:
        by_token = measure == "perplexity"
        figures = (one.perplexity if by_token else one.bits_per_char for one in self.on(part))
        values = [value for value in figures if value is not None]
        if not values:
            return None
        has_spread = len(values) > 1 and all(map(math.isfinite, values))
        return Spread(sum(values) / len(values), statistics.stdev(values) if has_spread else None)


def summarise(variants: Iterable[Variant], outcomes: Outcomes) -> list[Summary]:
    summaries = []
    for variant in variants:
        ended = [outcomes[run.key] for run in variant.runs if run.key in outcomes]
        valid = tuple(outcome.valid for outcome in ended if outcome.valid)
        test = tuple(outcome.test for outcome in ended if outcome.test)
        errors = tuple(outcome.error for outcome in ended if outcome.error)
        summaries.append(Summary(variant, valid, test, errors))
    return summaries


def fair_measure(
    summaries: Iterable[Summary], part: HeldOut = "valid"
) -> tuple[Measure | None, str]:
    """What may rank these variants and, unless it is perplexity, why. See `fairness.rule`."""
    figures = [one for summary in summaries for one in summary.on(part)]
    if len({one.text for one in figures}) > 1:
        return None, (
            "These runs predict different texts, and some texts are easier than others, so they "
            "cannot be ranked."
        )
    if len({one.tokens for one in figures}) <= 1:
        return "perplexity", ""
    reason = "These runs have different tokens or vocabularies, so perplexity cannot rank them"
    if any(one.bits_per_char is None for one in figures):
        return None, (
            f"{reason}. Nor can bits per character: the text itself contains <unk>, which has no "
            "spelling to pay for."
        )
    return "bits per character", f"{reason}, but bits per character can."


def ranked(summaries: Sequence[Summary]) -> list[Summary]:
    """The complete ones from best to worst on validation text. Empty if no measure is fair."""
    complete = [summary for summary in summaries if summary.is_complete]
    measure, _ = fair_measure(complete)
    if measure is None:
        return []
    spreads = {summary: summary.spread(measure) for summary in complete}
    means = {summary: spread.mean for summary, spread in spreads.items() if spread}
    return sorted(means, key=means.__getitem__)


def chosen(summaries: Sequence[Summary]) -> list[Summary]:
    """The settings that validation text chooses: each model's best, or a lone model's best two."""
    by_model: dict[int, list[Summary]] = {}
    for summary in summaries:
        by_model.setdefault(summary.variant.model, []).append(summary)
    count = 2 if len(by_model) == 1 else 1
    bests = [best for own in by_model.values() for best in ranked(own)[:count]]
    return ranked(bests) or bests


def notes_on(summaries: Sequence[Summary], outcomes: Outcomes) -> list[str]:
    """All that the user is told about the grid as a whole."""
    notes = [fair_measure(summaries)[1]]
    figures = [one for summary in summaries for one in summary.valid]
    for what in sorted({what for one in figures for what in one.discards}):
        if not all(what in one.discards for one in figures):
            notes.append(f"Some runs pay nothing for {what}, which the others must predict.")
    if (seen := max((one.overlap or 0 for one in figures), default=0)) >= NOTABLE_OVERLAP:
        notes.append(f"{seen:.0%} of the validation text is also in the training text.")
    if any(one.overlap is None for one in figures):
        notes.append(
            "For a model that was trained elsewhere, the overlap with this text is unknown."
        )
    runs = [run for summary in summaries for run in summary.variant.runs]
    if failed := sum(len(summary.errors) for summary in summaries):
        notes.append(f"{failed:,} of the {len(runs):,} runs failed.")
    networks = [
        outcomes[run.key].environment for run in runs if run.is_slow and run.key in outcomes
    ]
    for what in ("lmstudio", "torch", "device", "threads"):
        if len(values := {str(one[what]) for one in networks if what in one}) > 1:
            listed = ", ".join(sorted(values))
            notes.append(f"The runs differ in {what} ({listed}), which can move a figure a little.")
    return list(filter(None, notes))
