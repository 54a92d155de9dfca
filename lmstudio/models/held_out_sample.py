"""When a held-out text is too long for a network to score whole, and the sample that stands for it.

A network trains on a sampled softmax, but scores with the exact one. So with a large vocabulary, a
token costs far more to score than to learn from. The rule counts operations and never seconds, so
that every computer takes the same sample.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lmstudio.arrays import Ints, ranges
from lmstudio.models.base import Model
from lmstudio.text.encoded import Sentences

#: Scoring a sample works out about so many logits, which takes a few seconds.
LOGITS = 4e9
FEWEST_TOKENS, MOST_TOKENS = 5_000, 200_000
#: Where a model reads on from one sentence to the next, a sample is so many runs of neighbours.
BLOCKS = 30


def sample_size(text: Sentences, symbols: int, affordable_tokens: float) -> int | None:
    """How many of its sentences or stretches to score. None where all are to be."""
    tokens, stretches = len(text.ids), len(text.stretches)
    if tokens <= affordable_tokens:
        return None
    wanted = min(max(LOGITS / symbols, FEWEST_TOKENS), MOST_TOKENS)
    size = BLOCKS * max(round(wanted * stretches / tokens / BLOCKS), 1)
    # A larger share would save too little to be worth an estimate.
    return size if size < stretches / 3 else None


def sample_size_for(model: Model, text: Sentences) -> int | None:
    return sample_size(text, len(model.vocabulary), model.affordable_tokens)


def blocks_for(models: Sequence[Model], size: int) -> int:
    """Single sentences tell most about the whole, but some models need what came before."""
    reads_on = any(model.crosses_sentences or model.tokenizer.running for model in models)
    return BLOCKS if reads_on else size


def sampled(stretches: int, size: int, blocks: int) -> Ints:
    """`size` of the numbers below `stretches`: a random run from each of `blocks` equal parts."""
    length, edges = size // blocks, np.arange(blocks + 1) * stretches // blocks
    starts = np.random.default_rng(0).integers(edges[:-1], edges[1:] - length, endpoint=True)
    return ranges(starts, np.full(blocks, length))


def text_to_tune_on(model: Model, valid: Sentences) -> Sentences:
    """For a model that builds on others: all of the validation text, if they can afford it."""
    if (size := sample_size_for(model, valid)) is None:
        return valid
    return valid.select_stretches(sampled(len(valid.stretches), size, blocks_for([model], size)))
