"""Measuring the loss of a long text often, without paying for all of it each time."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lmstudio.arrays import Floats, offsets_of, ranges
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.models.training.learner import Learner, Weights
from lmstudio.progress import Progress
from lmstudio.text.encoded import Sentences

#: Only so many tokens of a sentence go into a sample, so that it holds many sentences.
_LONGEST = 200


class Probe:
    """A fixed sample of a text.

    A sample of a few thousand tokens is easier or harder than the whole by several percent. Text
    that is hard for one model is hard for another, so a cheap `yardstick` model scores both, and
    the difference is taken off.
    """

    def __init__(
        self, text: Sentences, tokens: int, outside: int, yardstick: Callable[[Sentences], Floats]
    ) -> None:
        self.is_whole = len(text.ids) <= 1.5 * tokens
        self.sample, self._outside, self._offset = text, outside, 0.0
        if self.is_whole:
            return
        lengths = np.minimum(text.lengths, max(_LONGEST, tokens // len(text)))
        count = max(1, min(len(text), round(tokens / lengths.mean())))
        chosen = ((np.arange(count) + 0.5) * len(text) / count).astype(np.int64)
        places, picked = ranges(text.offsets[chosen], lengths[chosen]), text.select(chosen)
        self.sample = Sentences(
            text.ids[places], offsets_of(lengths[chosen]), picked.texts, picked.labels
        )
        log_probs = yardstick(text)
        self._offset = self.mean_loss(log_probs, text) - self.mean_loss(log_probs[places])

    def loss(self, learner: Learner, weights: Weights, progress: Progress) -> float:
        quiet = Progress(cancelled=progress.cancelled)
        return self.mean_loss(learner.log_probs(weights, self.sample, quiet)) + self._offset

    def mean_loss(self, log_probs: Floats, text: Sentences | None = None) -> float:
        """A word outside the vocabulary has probability 0 whatever is learned, and is left out."""
        inside = (self.sample if text is None else text).ids != self._outside
        return -float(log_probs[inside].sum() / max(inside.sum(), 1))


def probes(learner: Learner, progress: Progress) -> tuple[Probe, Probe | None]:
    """For the training text, and for the validation text if there is any."""
    dataset, outside = learner.dataset, learner.dataset.vocabulary.outside
    # The exact softmax costs in proportion to the vocabulary.
    tokens = int(np.clip(40e6 / learner.symbols, 1000, 6000))
    unigram = np.log((learner.counts + 0.5) / learner.counts.sum())
    training = Probe(dataset.train, tokens // 3, outside, lambda text: unigram[text.ids])
    if not np.any(dataset.valid.ids != outside):
        return training, None

    def kneser_ney(text: Sentences) -> Floats:
        quiet = Progress(cancelled=progress.cancelled)
        return (
            Spec.parse("mkn:order=5").fit(Fitting(dataset, progress=quiet)).log_probs(text, quiet)
        )

    return training, Probe(dataset.valid, tokens, outside, kneser_ney)
