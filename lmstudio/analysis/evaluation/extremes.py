"""The sentences on which two models differ most, and those that one finds easiest and hardest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from lmstudio.analysis.evaluation.measurement import Measurement
from lmstudio.analysis.evaluation.spelling import spelling_of
from lmstudio.analysis.focus import Focus, lead_up
from lmstudio.analysis.score import sentence_totals
from lmstudio.arrays import Floats, Ints
from lmstudio.text.tokenizers import WordTokenizer
from lmstudio.text.vocabulary import END


@dataclass(frozen=True)
class Extreme:
    #: The sentence's place in the passage.
    index: int
    #: The sentence, with the word that did most to put it in the list.
    focus: Focus
    word: str


def disagreements(
    first: Measurement, second: Measurement, per_character: bool = False, count: int = 50
) -> list[Extreme]:
    """The sentences that `first` finds likelier than `second` does, by the most bits.

    Unknown words pay for their spelling, so the two may have any tokens. Sentences that only
    `second` calls impossible lead, those with most zeros first.
    """
    savings = _difference(second.bits, first.bits)
    if per_character:
        savings /= first.passage.characters
    order = np.lexsort((-_zeros(second), -savings))
    tokenizer = first.model.tokenizer
    same_words = tokenizer == second.model.tokenizer and tokenizer.unit == "word"
    splitter = tokenizer if same_words else WordTokenizer(running=first.passage.running)
    found = []
    for index in islice(_distinct(first, order[savings[order] > 1e-9]), count):
        spans = splitter.spans(first.passage.texts[index])
        own, other = (_word_costs(m, index, spans) for m in (first, second))
        found.append(_extreme(first, index, spans, _difference(other, own)))
    return found


def extremes(measurement: Measurement, worst: bool, count: int = 50) -> list[Extreme]:
    """The sentences of lowest perplexity, or of highest, each with its most surprising token."""
    model, passage = measurement.model, measurement.passage
    sentences = passage.sentences_for(model)
    order = np.lexsort((_zeros(measurement), measurement.nats / measurement.lengths))
    log_probs, found = model.remembered_log_probs(sentences), []
    for index in islice(_distinct(measurement, order[::-1] if worst else order), count):
        costs = -log_probs[slice(*sentences.stretches.offsets[index : index + 2])]
        spans = model.tokenizer.spans(passage.texts[index])
        found.append(_extreme(measurement, index, spans, costs))
    return found


def _difference(first: Floats, second: Floats) -> Floats:
    """0 where both are infinite."""
    difference: Floats = np.subtract(first, second, out=np.zeros(len(first)), where=first != second)
    return difference


def _zeros(measurement: Measurement) -> Floats:
    sentences = measurement.passage.sentences_for(measurement.model)
    log_probs = measurement.model.remembered_log_probs(sentences)
    return sentence_totals(np.isneginf(log_probs), sentences.stretches)


def _distinct(measurement: Measurement, order: Ints) -> Iterator[int]:
    listed = set()
    for index in map(int, order):
        if (text := measurement.passage.texts[index]) not in listed:
            listed.add(text)
            yield index


def _word_costs(measurement: Measurement, index: int, words: list[tuple[int, int]]) -> Floats:
    """The cost of each of these spans and of the end. A token counts where it begins."""
    model, text = measurement.model, measurement.passage.texts[index]
    sentences = measurement.passage.sentences_for(model)
    own = slice(*sentences.stretches.offsets[index : index + 2])
    costs = spelling_of(model, sentences).nats[own] - model.remembered_log_probs(sentences)[own]
    starts = [start for start, _ in model.tokenizer.spans(text)]
    # What follows the text's own tokens is its end, or the space before the next sentence.
    starts += [len(text)] * (len(costs) - len(starts))
    owners = np.searchsorted([end for _, end in words], starts, side="right")
    return np.bincount(owners, costs, len(words) + 1).astype(np.float64)


def _extreme(
    measurement: Measurement, index: int, spans: list[tuple[int, int]], weights: Floats
) -> Extreme:
    passage = measurement.passage
    text = passage.texts[index]
    start, end = [*spans, (len(text), len(text))][min(int(np.argmax(weights)), len(spans))]
    word = END if start == len(text) else text[start:end]
    page = lead_up(passage.texts, passage.documents, index) if passage.running else ()
    return Extreme(index, Focus(text, start, passage.label(index), page=page), word)
