"""Filling a gap from both sides:

    p(w | left, right) = p(left w right) / Σ_v p(left v right)

A model only ever predicts forwards. The right side counts because w is part of its context.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.score import sentence_totals
from lmstudio.analysis.tasks.rank import log_probs_apart
from lmstudio.arrays import Floats, Ints, largest
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasCounts, softmax
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences, Tokenized
from lmstudio.text.tokenizers import WordTokenizer

BLANK = "___"
#: Counts are quick enough to try every word. Other models try about this many likely ones.
SHORTLIST = 200
LONGEST_TEXT = 1000
_SENTENCES_FOR_WORDS = 20_000


@dataclass(frozen=True)
class Filler:
    word: str
    #: The filled sentence, at the word.
    focus: Focus
    #: Given both sides, among the words that were tried.
    share: float
    #: Given the left side alone.
    forward: float


@dataclass(frozen=True)
class Filling:
    #: Best first. Empty where the model calls the sentence impossible with every word.
    fillers: tuple[Filler, ...]
    tried: int
    #: Whether every word of the vocabulary was tried.
    exhaustive: bool


def with_blank(text: str, start: int, end: int) -> str:
    return text[:start] + BLANK + text[end:]


def sides_of(text: str) -> tuple[str, str]:
    """What stands before and after the one run of underscores."""
    if len(text) > LONGEST_TEXT:
        raise InputError(f"Give one sentence of at most {LONGEST_TEXT:,} characters.")
    sides = re.split("_+", text.strip())
    if len(sides) != 2:
        many = "There is more than one gap. " if len(sides) > 2 else ""
        raise InputError(f"{many}Mark one gap with underscores, as in: We must ___ the law.")
    return sides[0], sides[1]


def fill_gap(
    model: Model, text: str, count: int = 10, label: str | None = None, progress: Progress = SILENT
) -> Filling:
    """The gap takes one word. For a character model, a gap inside a word takes one character."""
    left, right = sides_of(text)
    unit, inside_word = model.tokenizer.unit, left[-1:].isalnum() or right[:1].isalnum()
    if unit == "word" or (unit == "character" and inside_word):
        words, totals, forward = _try_tokens(model, left, right, label, progress)
        exhaustive = len(words) == len(model.vocabulary.words)
    else:
        words, totals, forward = _try_words(model, left, right, label, progress)
        exhaustive = False
    if np.isneginf(totals).all():
        return Filling((), len(words), exhaustive)
    shares, fillers = softmax(totals), []
    for i in largest(shares, count):
        before, after = _set_apart(model, left, words[i], right)
        focus = Focus(before + words[i] + after, len(before), label)
        if shares[i]:
            fillers.append(Filler(words[i], focus, float(shares[i]), float(np.exp(forward[i]))))
    return Filling(tuple(fillers), len(words), exhaustive)


def _set_apart(model: Model, left: str, word: str, right: str) -> tuple[str, str]:
    """The sides, with spaces added if the word would otherwise run into one of them."""
    tokenize = model.tokenizer.tokenize
    apart = [*tokenize(left), word, *tokenize(right)]
    if model.tokenizer.unit != "word" or tokenize(left + word + right) == apart:
        return left, right
    return (left.rstrip() + " ").lstrip(), (" " + right.lstrip()).rstrip()


def _try_tokens(
    model: Model, left: str, right: str, label: str | None, progress: Progress
) -> tuple[list[str], Floats, Floats]:
    vocabulary = model.vocabulary
    before, after = model.tokenizer.ids(left, unfinished=True), _ids_after_gap(model, right)
    candidates: Ints = np.arange(len(vocabulary.words))
    if not isinstance(model, HasCounts) and len(candidates) > SHORTLIST:
        likely = model.distribution(model.context(left, label))[: len(candidates)]
        candidates = largest(likely, SHORTLIST // 2 if model.dataset else 10 * SHORTLIST)
        if model.dataset:
            fit = _fit_between(model.dataset.train.ids, before[-1:], after[:1], len(vocabulary))
            candidates = np.union1d(candidates, largest(fit[: len(likely)], SHORTLIST // 2))
    if model.order:  # Tokens further from the gap are the same for every candidate.
        before, after = before[max(len(before) - model.order + 1, 0) :], after[: model.order - 1]
    rows = np.tile(np.array([*before, 0, *after], np.int32), (len(candidates), 1))
    rows[:, len(before)] = candidates
    offsets = np.arange(len(rows) + 1) * rows.shape[1]
    sentences = Sentences(rows.ravel(), offsets, [""] * len(rows), [label] * len(rows))
    log_probs = log_probs_apart(model, sentences, progress).reshape(rows.shape)[:, len(before) :]
    return vocabulary.spell(candidates.tolist()), log_probs.sum(axis=1), log_probs[:, 0]


def _ids_after_gap(model: Model, right: str) -> list[int]:
    """A token stands in for the gap, so that a space after it is not lost as one at an edge."""
    stand_in = "." if model.tokenizer.unit == "character" else ". "
    ids: list[int] = model.encode_excerpts([stand_in + right]).ids[1:].tolist()
    return ids


def _try_words(
    model: Model, left: str, right: str, label: str | None, progress: Progress
) -> tuple[list[str], Floats, Floats]:
    """A character or subword model has no list of words, so the training text proposes some."""
    if not model.dataset:
        raise InputError("This model has no training text to take words from.")
    training, splitter = model.dataset.derived(_training_words), _word_tokenizer(model.dataset)
    numbers = {word: number for number, word in enumerate(training.types)}
    before, after = (
        [numbers.get(word, -1) for word in splitter.tokenize(side)] for side in (left, right)
    )
    fit = _fit_between(training.numbers, before[-1:], after[:1], len(numbers))
    words = [training.types[i] for i in largest(fit, SHORTLIST)]
    sentences = model.encode_excerpts([left + word + right for word in words], [label] * len(words))
    log_probs = log_probs_apart(model, sentences, progress)
    # What comes before the word is the same for all, and must not rule them all out.
    shared = len(model.tokenizer.ids(left, unfinished=True))
    own = np.repeat([len(model.tokenizer.tokenize(left + w)) for w in words], sentences.lengths)
    log_probs = np.where(sentences.positions < shared - bool(left[-1:].strip()), 0, log_probs)
    forward = np.where(sentences.positions < own, log_probs, 0)
    return words, sentence_totals(log_probs, sentences), sentence_totals(forward, sentences)


def _word_tokenizer(dataset: Dataset) -> WordTokenizer:
    return WordTokenizer(lowercase=dataset.tokenizer.lowercase, language=dataset.tokenizer.language)


def _training_words(dataset: Dataset) -> Tokenized:
    texts = dataset.train.stretches.texts
    return _word_tokenizer(dataset).tokenize_all(texts[:: len(texts) // _SENTENCES_FOR_WORDS + 1])


def _fit_between(ids: Ints, before: list[int], after: list[int], size: int) -> Floats:
    """A rough bigram guess at how well each word fits between two others, to shortlist by."""
    frequency = np.bincount(ids, minlength=size) + 1.0
    prior = frequency / frequency.sum()
    follows = np.bincount(ids[1:][np.isin(ids[:-1], before)], minlength=len(prior)) + prior
    precedes = np.bincount(ids[:-1][np.isin(ids[1:], after)], minlength=len(prior)) + prior
    fit: Floats = follows * precedes / frequency
    return fit
