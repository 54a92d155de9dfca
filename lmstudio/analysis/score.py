"""The probability of each token of a sentence."""

from __future__ import annotations

import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from lmstudio.arrays import Bools, Floats, Ints
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Sentences
from lmstudio.text.vocabulary import END


def perplexity_of(nats_per_token: float) -> float:
    return math.exp(nats_per_token) if nats_per_token < 700 else math.inf


def sentence_totals(values: Floats | Bools, sentences: Sentences) -> Floats:
    """For each sentence, the sum of its tokens' values. In running text, for each document."""
    owners = np.repeat(np.arange(len(sentences)), sentences.lengths)
    return np.bincount(owners, values, len(sentences)).astype(np.float64)


@dataclass(frozen=True, eq=False)
class SentenceScore:
    """One item in each sequence for every prediction: the tokens, then the end if it is on."""

    text: str
    #: As written, even where the model reads a token as `<unk>`.
    tokens: tuple[str, ...]
    ids: Ints
    #: Natural logs.
    log_probs: Floats
    unknown: Bools
    #: Where the model has no distribution at all. These count as zeros.
    undefined: Bools
    is_distribution: bool

    @property
    def total(self) -> float:
        """The natural log of the sentence's probability."""
        return float(self.log_probs.sum())

    @property
    def zeros(self) -> int:
        return int(np.isneginf(self.log_probs).sum())

    @property
    def perplexity(self) -> float | None:
        """None for a model that gives scores."""
        if not self.is_distribution or not len(self.ids):
            return None
        return perplexity_of(-self.total / len(self.ids))


def score(
    model: Model, texts: Sequence[str], label: str | None = None, progress: Progress = SILENT
) -> list[SentenceScore]:
    """Score sentences as they were typed. In running text, each is a whole document."""
    sentences = model.encode(texts, [label] * len(texts) if label else (), progress)
    return _scores(model, sentences, sentences.offsets, texts, progress)


def score_page(
    model: Model, texts: Sequence[str], label: str | None = None, progress: Progress = SILENT
) -> list[SentenceScore]:
    """Score sentences that follow each other. In running text they are one excerpt."""
    return ScoredPage(texts).scores(model, label, progress)


class ScoredPage:
    """Sentences that follow each other. It remembers their scores, and any thread may ask it.

    Models with one tokenizer are given the same `Sentences`, so count models share a lookup. When
    a slider moves, only the arithmetic of that one model is done again.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._lock = threading.Lock()
        #: By the label, and then by the model for as long as it lives.
        self._scored: defaultdict[
            str | None, WeakKeyDictionary[Model, tuple[Sentences, list[SentenceScore]]]
        ] = defaultdict(WeakKeyDictionary)

    def scores(self, model: Model, label: str | None, progress: Progress) -> list[SentenceScore]:
        with self._lock:
            known = dict(self._scored[label].items())
        if model in known:
            return known[model][1]
        alike = (
            sentences
            for other, (sentences, _) in known.items()
            if other.tokenizer is model.tokenizer and other.ends_excerpts == model.ends_excerpts
        )
        sentences = next(alike, None) or self._encoded(model, label, progress)
        scores = _scores(model, sentences, sentences.stretches.offsets, self.texts, progress)
        with self._lock:
            self._scored[label][model] = sentences, scores
        return scores

    def _encoded(self, model: Model, label: str | None, progress: Progress) -> Sentences:
        texts = self.texts
        labels, one_document = [label] * len(texts) if label else (), np.zeros(len(texts), np.int32)
        return model.tokenizer.encode(texts, labels, progress, one_document, model.ends_excerpts)


def _scores(
    model: Model, sentences: Sentences, offsets: Ints, texts: Sequence[str], progress: Progress
) -> list[SentenceScore]:
    log_probs = model.log_probs(sentences, progress)
    undefined = np.zeros(len(log_probs), bool)
    if np.isneginf(log_probs).any():
        undefined = ~model.defined(sentences)
    unknown = sentences.ids == model.vocabulary.new_word
    parts = map(slice, offsets[:-1], offsets[1:])

    def tokens_of(text: str, ids: Ints) -> tuple[str, ...]:
        tokens = tuple(model.tokenizer.tokenize(text))
        return (*tokens, END) if len(ids) > len(tokens) else tokens

    return [
        SentenceScore(
            text,
            tokens_of(text, sentences.ids[part]),
            sentences.ids[part],
            log_probs[part],
            unknown[part],
            undefined[part],
            model.is_distribution,
        )
        for text, part in zip(texts, parts, strict=True)
    ]
