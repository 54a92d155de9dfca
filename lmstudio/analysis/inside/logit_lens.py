"""The logit lens: what a transformer would predict if it stopped after each layer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.inside.sentence_pass import SentencePass
from lmstudio.arrays import largest
from lmstudio.models.capabilities import softmax
from lmstudio.models.transformer_pass import HasTransformerPass


@dataclass(frozen=True)
class Guess:
    """One layer's prediction for one row."""

    #: The likeliest symbols, each with its probability.
    likeliest: tuple[tuple[int, float], ...]
    #: Of the row's target. The rank is 1 for the likeliest, and 0 outside the vocabulary.
    probability: float
    rank: int


def guesses(model: HasTransformerPass, passed: SentencePass, row: int, count: int) -> list[Guess]:
    """From the stream before the first layer, and then after each. The last is the model's own."""
    blocks, target = passed.recorded.blocks, passed.targets[row]
    stream = np.stack([blocks[0].residual_in[row], *(block.residual_out[row] for block in blocks)])
    found = []
    for logits in model.logits_from(stream):
        p = softmax(logits)
        likeliest = tuple((symbol, float(p[symbol])) for symbol in largest(p, count).tolist())
        if target < len(p):
            found.append(Guess(likeliest, float(p[target]), int((p > p[target]).sum()) + 1))
        else:
            found.append(Guess(likeliest, 0.0, 0))
    return found
