"""Choosing among candidate sentences, as a speech recogniser or a translator must."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lmstudio.analysis.evaluation.bootstrap import ratio
from lmstudio.analysis.evaluation.measurement import Accuracy
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.evaluation.spelling import spelling_of
from lmstudio.analysis.score import sentence_totals
from lmstudio.arrays import Floats, Ints, offsets_of
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.capabilities import softmax
from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Sentences

Disorder = Literal["shuffle", "swap"]

#: Log-probabilities this close are the same terms added in another order.
TIE = 1e-6


@dataclass(frozen=True, eq=False)
class Ranking:
    """One item in each array for each candidate, in the order given."""

    #: Natural logs, with the spelling of unknown words paid for.
    log_probs: Floats
    lengths: Ints
    #: How many of its tokens are outside the vocabulary.
    unknown: Ints

    @property
    def ranks(self) -> Ints:
        """From 1. Candidates that tie share a rank."""
        ranks: Ints = 1 + (self.log_probs[None, :] > self.log_probs[:, None] + TIE).sum(axis=1)
        return ranks

    @property
    def shares(self) -> Floats:
        """Each one's probability, given that it is one of these. All 0 if all are impossible."""
        impossible = np.isneginf(self.log_probs).all()
        return np.zeros(len(self.log_probs)) if impossible else softmax(self.log_probs)


def rank(
    model: Model, candidates: Sequence[str], label: str | None = None, progress: Progress = SILENT
) -> Ranking:
    sentences = model.encode_excerpts(candidates, [label] * len(candidates) if label else ())
    is_unknown = (sentences.ids == model.vocabulary.new_word).astype(np.float64)
    unknown = sentence_totals(is_unknown, sentences).astype(np.int64)
    return Ranking(whole_log_probs(model, sentences, progress), sentences.lengths, unknown)


def log_probs_apart(model: Model, sentences: Sentences, progress: Progress = SILENT) -> Floats:
    """`Model.log_probs` for alternatives: a model with a memory must not read one in the next."""
    if not model.crosses_sentences:
        return model.log_probs(sentences, progress)
    pieces: list[Floats] = [np.zeros(0)]
    for index in range(len(sentences)):
        progress.report(index / len(sentences), "Scoring")
        pieces.append(model.log_probs(sentences.select([index])))
    return np.concatenate(pieces)


def whole_log_probs(model: Model, sentences: Sentences, progress: Progress) -> Floats:
    """Each sentence's total. Without its spelling, any nonsense would be as likely as <unk>."""
    log_probs = log_probs_apart(model, sentences, progress.part(0, 0.9))
    spelling = spelling_of(model, sentences, progress.part(0.9, 1))
    return sentence_totals(log_probs - spelling.nats, sentences)


def disordered(sentence: str, count: int, how: Disorder = "shuffle", seed: int = 0) -> list[str]:
    """Up to `count` other orders of the words, or of the characters where there are no spaces."""
    sentence = sentence.strip()
    glue = " " if " " in sentence else ""
    words, random = sentence.split() if glue else list(sentence), np.random.default_rng(seed)
    found = {glue.join(words): None}
    # A swap leaves the first and last words alone where it can: a capital or a full stop that has
    # moved gives the answer away.
    margin = len(words) >= 5
    for _ in range(20 * count if len(words) > 1 else 0):
        order = random.permutation(len(words)) if how == "shuffle" else np.arange(len(words))
        if how == "swap":
            left = random.integers(margin, len(words) - 1 - margin)
            order[[left, left + 1]] = left + 1, left
        found[glue.join(words[i] for i in order)] = None
        if len(found) > count:
            break
    return list(found)[1:]


@dataclass(frozen=True, eq=False)
class OrderTest:
    """Real sentences, each among disordered copies of itself. All models sit the same test."""

    #: Question i is `candidates[offsets[i]:offsets[i + 1]]`, with the real sentence first.
    candidates: list[str]
    labels: list[str | None]
    offsets: Ints
    available: int

    @classmethod
    def of(
        cls, passage: Passage, how: Disorder = "shuffle", rivals: int = 4, questions: int = 300
    ) -> OrderTest:
        candidates, labels, sizes = list[str](), list[str | None](), list[int]()
        drawn = np.random.default_rng(0).permutation(len(passage))[: 10 * questions].tolist()
        # Where spaces part the words, a lone word's letters would test spelling and not order.
        spaced = [index for index in drawn if " " in passage.texts[index].strip()]
        for index in spaced if 2 * len(spaced) > len(drawn) else drawn:
            text = passage.texts[index]
            if len(sizes) < questions and (others := disordered(text, rivals, how, seed=index)):
                candidates += [text, *others]
                labels += [passage.label(index)] * (1 + len(others))
                sizes.append(1 + len(others))
        if not sizes:
            raise InputError(f"The {passage.name} has no sentence that can be put out of order.")
        return cls(candidates, labels, offsets_of(np.array(sizes)), len(passage))

    @property
    def chance(self) -> float:
        """The accuracy of guessing."""
        return float(np.mean(1 / np.diff(self.offsets)))

    def accuracy(self, model: Model, progress: Progress = SILENT) -> Accuracy:
        """How often the real sentence comes first. Candidates that tie share the credit."""
        sentences = model.encode_excerpts(self.candidates, self.labels if any(self.labels) else ())
        totals, credits = whole_log_probs(model, sentences, progress), []
        for question in np.split(totals, self.offsets[1:-1]):
            best = question >= question.max() - TIE
            credits.append(best[0] / best.sum())
        share = ratio(np.array(credits), np.ones(len(credits)))
        return Accuracy(share, len(credits), self.available)
