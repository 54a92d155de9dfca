"""How well a model predicts a whole text."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from lmstudio.analysis.evaluation.bootstrap import Estimate, ratio
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.score import perplexity_of, sentence_totals
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences


@dataclass(frozen=True)
class Evaluation:
    #: Predictions made, with the ends of sentences where those count.
    tokens: int
    #: How many of them the model read as the unknown word.
    unknown: int
    zeros: int
    #: Nats per token: infinite if there is a zero, None for a model that gives scores.
    cross_entropy: float | None
    #: Where these figures are from only a sample of the text: `cross_entropy` with its interval.
    estimate: Estimate | None = None

    @property
    def perplexity(self) -> float | None:
        return None if self.cross_entropy is None else perplexity_of(self.cross_entropy)

    @property
    def bits_per_token(self) -> float | None:
        return None if self.cross_entropy is None else self.cross_entropy / math.log(2)


def evaluate(
    model: Model, sentences: Sentences, progress: Progress = SILENT, ends: bool = True
) -> Evaluation:
    """`sentences` must be in the model's own ids: see `part_for` and `Model.encode`."""
    log_probs = model.remembered_log_probs(sentences, progress)
    if not ends:
        log_probs = log_probs[sentences.ids != model.vocabulary.end]
    measurable = model.is_distribution and len(log_probs)
    return Evaluation(
        tokens=len(log_probs),
        unknown=int(np.count_nonzero(sentences.ids == model.vocabulary.new_word)),
        zeros=int(np.count_nonzero(log_probs == -np.inf)),
        cross_entropy=0.0 - float(log_probs.mean(dtype=np.float64)) if measurable else None,
    )


def evaluate_on(
    model: Model, passage: Passage, progress: Progress = SILENT, ends: bool = True
) -> Evaluation:
    """As `evaluate`. If the passage is a sample, the result says so."""
    sentences = passage.sentences_for(model, progress)
    evaluation = evaluate(model, sentences, progress, ends)
    if not passage.sample or evaluation.cross_entropy is None:
        return evaluation
    counted = ends | (sentences.ids != model.vocabulary.end)
    nats = np.where(counted, -model.remembered_log_probs(sentences), 0)
    totals, sizes = (sentence_totals(each, sentences.stretches) for each in (nats, counted))
    return replace(evaluation, estimate=ratio(totals, sizes, blocks=passage.blocks))


def as_perplexity(nats: Estimate | None) -> Estimate | None:
    if nats is None:
        return None
    interval = nats.interval and (perplexity_of(nats.interval[0]), perplexity_of(nats.interval[1]))
    return replace(nats, value=perplexity_of(nats.value), interval=interval)


def part_for(model: Model, dataset: Dataset, part: Part, progress: Progress = SILENT) -> Sentences:
    """A part of any dataset, in the tokens and ids of this model."""
    return Passage.of(dataset, part).sentences_for(model, progress)
