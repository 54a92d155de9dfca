"""The surprisal of each word under any model, whatever its tokens are.

A word is what white space separates, and its probability is the product of its tokens'. Where
tokens carry the space before a word, that leaves out that the word ends there. Let B(c) be the
total probability, after c, of the tokens that begin with a space, and of the end. Then

    corrected P(w | c) = P(tokens of w | c) · B(c w) / B(c)

A first word with no space before it is divided by the total of the tokens that do not begin with
one (Pimentel and Meister 2024; Oh and Schuler 2024). For a model of whole words both are equal.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.evaluation.spelling import spelling_of
from lmstudio.analysis.tasks.rank import log_probs_apart
from lmstudio.arrays import Bools, Floats
from lmstudio.models.base import Context, Model
from lmstudio.models.capabilities import HasGroupProbabilities
from lmstudio.progress import SILENT, Progress
from lmstudio.text.encoded import Sentences
from lmstudio.text.tokenizers import Span


@dataclass(frozen=True)
class WordSurprisal:
    word: str
    span: Span
    #: Its places among the tokens of its text. The space before it is its own.
    tokens: range
    #: −log₂ P(tokens of w | c). An unknown word also pays for its spelling.
    bits: float
    unknown: bool
    #: B(c w) and B(c). Both are 1 for a model of whole words.
    boundary_after: float = 1.0
    boundary_before: float = 1.0

    @property
    def corrected_bits(self) -> float:
        if not (self.boundary_after and self.boundary_before):
            return math.inf
        return self.bits - math.log2(self.boundary_after / self.boundary_before)


def word_surprisals(
    model: Model, texts: Sequence[str], label: str | None = None, progress: Progress = SILENT
) -> list[list[WordSurprisal]]:
    """The words of each text, which is read on its own. The end of a text is no word."""
    labels, apart = [label] * len(texts) if label else (), np.arange(len(texts))
    sentences = model.tokenizer.encode(texts, labels, progress.part(0, 0.1), apart, ends=False)
    log_probs = log_probs_apart(model, sentences, progress.part(0.1, 0.5))
    bits = (spelling_of(model, sentences).nats - log_probs) / math.log(2)
    unknown = sentences.ids == model.vocabulary.new_word
    starts = model.tokenizer.word_starts if model.is_distribution else None
    if starts is not None:
        boundaries = _boundaries(model, sentences, starts, progress.part(0.5, 1))
        # The end begins with no space either.
        unspaced = ~starts
        unspaced[list(model.tokenizer.end_ids)] = True
        of_first_word = float(model.distribution(Context(label=label))[unspaced].sum())

    def surprisal(index: int, span: Span, tokens: range) -> WordSurprisal:
        offset, word = int(sentences.offsets[index]), texts[index][span[0] : span[1]]
        own = slice(offset + tokens.start, offset + tokens.stop)
        after = before = 1.0
        if starts is not None and tokens:
            # Each earlier text has one boundary more than it has tokens.
            before, after = boundaries[[own.start + index, own.stop + index]].tolist()
            first = sentences.ids[own.start]
            if first >= len(starts) or not starts[first]:
                before = 1 - before if tokens.start else of_first_word
        cost, is_unknown = float(bits[own].sum()), bool(unknown[own].any())
        return WordSurprisal(word, span, tokens, cost, is_unknown, after, before)

    return [
        [surprisal(index, *word) for word in _words(text, model.tokenizer.spans(text))]
        for index, text in enumerate(texts)
    ]


def _words(text: str, token_spans: Sequence[Span]) -> list[tuple[Span, range]]:
    """Each word with its tokens: those not yet taken that begin before it ends."""
    words, first = [], 0
    for word in re.finditer(r"\S+", text):
        stop = first
        while stop < len(token_spans) and token_spans[stop][0] < word.end():
            stop += 1
        words.append((word.span(), range(first, stop)))
        first = stop
    return words


def _boundaries(model: Model, sentences: Sentences, starts: Bools, progress: Progress) -> Floats:
    """B before each token of each sentence, and after its last."""
    if isinstance(model, HasGroupProbabilities):
        return np.exp(model.log_probs_of_group(sentences, starts, progress))
    totals = []
    for index in range(len(sentences)):
        cursor = model.cursor(Context(label=sentences.label(index)))
        totals.append(cursor.distribution()[starts].sum())
        for token in sentences.sentence(index).tolist():
            progress.report(index / len(sentences), "Finding where words end")
            cursor = cursor.then(token)
            totals.append(cursor.distribution()[starts].sum())
    return np.array(totals)
