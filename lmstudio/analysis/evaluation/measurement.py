"""Every figure of one model on one text."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.evaluation.bootstrap import Estimate, ratio
from lmstudio.analysis.evaluation.evaluate import Evaluation, as_perplexity, evaluate_on
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.evaluation.spelling import spelling_of
from lmstudio.analysis.score import sentence_totals
from lmstudio.arrays import Bools, Floats, Ints
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Sentences

#: Each guess needs a whole distribution, so accuracy is measured on a sample of a longer text.
ACCURACY_POSITIONS = 1000
#: In running text, a guess is made from this much of the document and not from its very start.
_TOKENS_BEFORE_A_GUESS = 200


@dataclass(frozen=True, eq=False)
class Measurement:
    """The figures that are None are those that a model of scores does not have."""

    model: Model
    passage: Passage
    evaluation: Evaluation
    #: For each sentence or stretch: its predictions, their cost, and that of spelling new words.
    lengths: Ints
    nats: Floats
    spelling_nats: Floats
    literal_unknowns: int
    #: Nats per token.
    cross_entropy: Estimate | None = None
    #: The same, leaving out the predictions of unknown words.
    known_cross_entropy: Estimate | None = None
    bits_per_char: Estimate | None = None

    @property
    def perplexity(self) -> Estimate | None:
        return as_perplexity(self.cross_entropy)

    @property
    def known_perplexity(self) -> Estimate | None:
        return as_perplexity(self.known_cross_entropy)

    @property
    def unknown_rate(self) -> float:
        return self.evaluation.unknown / max(self.evaluation.tokens, 1)

    @property
    def bits(self) -> Floats:
        """The whole cost of each sentence, spelling included."""
        return (self.nats + self.spelling_nats) / math.log(2)


def measure(
    model: Model,
    passage: Passage,
    progress: Progress = SILENT,
    intervals: bool = True,
    ends: bool = True,
) -> Measurement:
    """Without `ends`, the model is not charged for the ends of sentences."""
    if not len(passage):
        raise InputError(f"The {passage.name} is empty. Hold some text out, or choose another.")
    sentences = passage.sentences_for(model, progress.part(0, 0.2))
    log_probs = model.remembered_log_probs(sentences, progress.part(0.2, 0.8))
    spelling = spelling_of(model, sentences, progress.part(0.8, 1))
    counted = np.full(len(log_probs), True) if ends else sentences.ids != model.vocabulary.end
    known = counted & (sentences.ids != model.vocabulary.new_word)

    def totals(values: Floats | Bools) -> Floats:
        return sentence_totals(values, sentences.stretches)

    def estimate(costs: Floats, sizes: Floats | Ints) -> Estimate:
        if intervals or passage.sample:
            return ratio(costs, sizes, blocks=passage.blocks)
        return Estimate(float(costs.sum() / sizes.sum()))

    lengths = totals(counted).astype(np.int64)
    nats, spelled = totals(np.where(counted, -log_probs, 0)), totals(spelling.nats)
    figures = {}
    if model.is_distribution and counted.any():
        figures["cross_entropy"] = estimate(nats, lengths)
        figures["bits_per_char"] = estimate((nats + spelled) / math.log(2), passage.characters)
    if model.is_distribution and known.any():
        known_nats = totals(np.where(known, -log_probs, 0))
        figures["known_cross_entropy"] = estimate(known_nats, totals(known))
    evaluation = evaluate_on(model, passage, ends=ends)
    return Measurement(
        model, passage, evaluation, lengths, nats, spelled, spelling.literal_unknowns, **figures
    )


def counts_ends(models: Sequence[Model]) -> bool:
    """False where only some of the models predict the end of a sentence, so none is charged."""
    return len({model.vocabulary.end is None for model in models}) <= 1


def measure_alike(
    models: Sequence[Model],
    passages: Sequence[Passage],
    progress: Progress = SILENT,
    intervals: bool = True,
) -> list[Measurement]:
    """Each model on its passage, with the ends of sentences counted for all or for none."""
    count, ends = len(models), counts_ends(models)
    return [
        measure(model, passage, progress.part(i / count, (i + 1) / count), intervals, ends)
        for i, (model, passage) in enumerate(zip(models, passages, strict=True))
    ]


@dataclass(frozen=True)
class Accuracy:
    share: Estimate
    #: How many cases it was measured on, and how many the text has.
    tried: int
    available: int


_ACCURACIES: weakref.WeakKeyDictionary[Model, weakref.WeakKeyDictionary[Passage, Accuracy]]
_ACCURACIES = weakref.WeakKeyDictionary()


def known_accuracy(model: Model, passage: Passage) -> Accuracy | None:
    """`next_word_accuracy`, if it has been worked out already."""
    return _ACCURACIES[model].get(passage) if model in _ACCURACIES else None


def next_word_accuracy(model: Model, passage: Passage, progress: Progress = SILENT) -> Accuracy:
    """How often the likeliest token is the right one. Tokens that tie share the credit.

    `<unk>` is never guessed and never right, or a model that knew no words would always be.
    """
    if accuracy := known_accuracy(model, passage):
        return accuracy
    sentences = passage.sentences_for(model, progress.part(0, 0.1))
    available = len(sentences.ids)
    tried = min(available, ACCURACY_POSITIONS)
    places = np.sort(np.random.default_rng(0).choice(available, tried, replace=False))
    owners, credits = sentences.sentence_at(places), np.zeros(tried)
    stream = tuple(sentences.ids.tolist()) if model.crosses_sentences else ()
    for i, (place, owner) in enumerate(zip(places.tolist(), owners.tolist(), strict=True)):
        progress.report(0.1 + 0.9 * i / tried, "Guessing next words")
        credits[i] = _credit(model, sentences, owner, place, stream)
    _, groups = np.unique(sentences.stretches.sentence_at(places), return_inverse=True)
    accuracy = Accuracy(ratio(np.bincount(groups, credits), np.bincount(groups)), tried, available)
    _ACCURACIES.setdefault(model, weakref.WeakKeyDictionary())[passage] = accuracy
    return accuracy


def _credit(
    model: Model, sentences: Sentences, sentence: int, place: int, stream: tuple[int, ...]
) -> float:
    word, start = sentences.ids[place], sentences.offsets[sentence]
    if word == model.vocabulary.new_word:
        return 0.0
    if model.tokenizer.running:
        start = max(start, place - _TOKENS_BEFORE_A_GUESS)
    ids = tuple(sentences.ids[start:place].tolist())
    p = model.distribution(Context(ids, sentences.label(sentence), stream[:start])).copy()
    if model.vocabulary.unknown is not None:
        p[model.vocabulary.unknown] = 0
    best = p.max()
    return 1 / int(np.count_nonzero(p == best)) if p[word] == best > 0 else 0.0
