"""What a sentence's probabilities come to with heads or layers switched off."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.score import SentenceScore, score_page
from lmstudio.models.base import Model
from lmstudio.models.transformer_pass import Ablation, HasTransformerPass
from lmstudio.progress import SILENT, Progress


def score_without(
    model: Model, ablation: Ablation, focus: Focus, progress: Progress = SILENT
) -> SentenceScore:
    """The selected sentence, after any sentences of its page that come before it."""
    assert isinstance(model, HasTransformerPass)
    ablated = model.without(ablation) if ablation else model
    return score_page(ablated, focus.page_so_far, focus.label, progress)[-1]


def added_surprise(whole: SentenceScore, ablated: SentenceScore) -> float:
    """In nats, over the tokens that the whole model can predict at all."""
    known = np.isfinite(whole.log_probs)
    return float((whole.log_probs[known] - ablated.log_probs[known]).sum())


def each_head(
    model: Model, focus: Focus, progress: Progress = SILENT
) -> Iterator[tuple[tuple[int, int], float]]:
    """Each layer and head, with the surprise that is added when it alone is off."""
    assert isinstance(model, HasTransformerPass)
    shape, whole = model.architecture, score_without(model, Ablation(), focus)
    heads = [(layer, head) for layer in range(shape.layers) for head in range(shape.heads)]
    for done, head in enumerate(heads):
        progress.report(done / len(heads), "Switching off each head in turn")
        yield head, added_surprise(whole, score_without(model, Ablation(frozenset([head])), focus))
