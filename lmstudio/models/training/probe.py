"""Measuring the loss of a long text often, without paying for all of it each time."""

from __future__ import annotations

import numpy as np

from lmstudio.arrays import Bools, Floats, offsets_of, ranges
from lmstudio.models.training import windows
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: Only so many tokens of a sentence go into a sample, so that it holds many sentences.
_LONGEST = 200
#: A sample of running text is made of stretches. Each has so many tokens that only give it a
#: context, and then so many that count.
_LEAD_IN, _COUNTED = 32, 100
_FEWEST_FOR_AN_INTERVAL = 10


class LossProbe:
    """A fixed sample of about `tokens` tokens of a text, or the whole of a short one.

    The sample is easier or harder than the whole by several percent, so its loss is an estimate.
    But it is off by about as much at every step, and so it tells better weights from worse.
    """

    def __init__(self, text: Sentences, tokens: int, outside: int, running: bool) -> None:
        self.is_estimate = len(text.ids) > 1.5 * tokens
        self.sample = text
        if self.is_estimate and running:
            self.sample = windows.spread(text, tokens // _COUNTED, _LEAD_IN + _COUNTED)
        elif self.is_estimate:
            self.sample = _some_sentences(text, tokens)
        self._counted: Bools = self.sample.ids != outside
        if self.is_estimate and running:
            self._counted.reshape(-1, _LEAD_IN + _COUNTED)[:, :_LEAD_IN] = False

    def loss(self, log_probs: Floats) -> float:
        """From the scores of the sample."""
        return mean_loss(log_probs, self._counted)

    def margin(self, log_probs: Floats) -> float | None:
        """Half the width of the estimate's 95% interval: 1.96 standard errors.

        The tokens of a sentence are easy or hard together, so each sentence is one observation.
        """
        starts = self.sample.offsets[:-1][self.sample.lengths > 0]
        if not self.is_estimate or len(starts) < _FEWEST_FOR_AN_INTERVAL:
            return None
        surplus = np.where(self._counted, -log_probs - self.loss(log_probs), 0)
        spread = np.add.reduceat(surplus, starts).std(ddof=1)
        return float(1.96 * spread * np.sqrt(len(starts)) / max(self._counted.sum(), 1))


def mean_loss(log_probs: Floats, counted: Bools) -> float:
    return -float(log_probs[counted].sum() / max(counted.sum(), 1))


def _some_sentences(text: Sentences, tokens: int) -> Sentences:
    lengths = np.minimum(text.lengths, max(_LONGEST, tokens // len(text)))
    count = max(1, min(len(text), round(tokens / lengths.mean())))
    chosen = ((np.arange(count) + 0.5) * len(text) / count).astype(np.int64)
    ids = text.ids[ranges(text.offsets[chosen], lengths[chosen])]
    labels = [text.label(sentence) for sentence in chosen.tolist()]
    return Sentences(ids, offsets_of(lengths[chosen]), [""] * count, labels)


def probes(dataset: Dataset, most_tokens: int) -> tuple[LossProbe, LossProbe | None]:
    """For the training text, and for the validation text if there is any.

    A word outside the vocabulary has probability 0 whatever is learned, and is left out.
    """
    outside, running = dataset.vocabulary.outside, dataset.running
    # The exact softmax costs in proportion to the vocabulary.
    tokens = int(np.clip(40e6 / len(dataset.vocabulary), 1000, most_tokens))
    training = LossProbe(dataset.train, tokens // 3, outside, running)
    if not np.any(dataset.valid.ids != outside):
        return training, None
    return training, LossProbe(dataset.valid, tokens, outside, running)
