"""Generating one token at a time, with the draw in plain sight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.decoding.draft import Draft
from lmstudio.analysis.decoding.generate import Sampling, draw, random_stream, reshape
from lmstudio.arrays import largest
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress


@dataclass(frozen=True)
class Segment:
    """One symbol's part of the line from 0 to 1, on which the likeliest come first."""

    word: int
    #: What the model says, before temperature, top-k and top-p.
    probability: float
    start: float
    end: float

    @property
    def width(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Draw:
    #: The likeliest symbols, and then the chosen one if it is not among them.
    segments: tuple[Segment, ...]
    #: How many symbols could be drawn.
    possible: int
    #: The random number, from 0 to 1.
    random_number: float
    #: The segment that holds `random_number`. None where the model has nothing to offer.
    choice: Segment | None


def next_draw(
    model: Model, draft: Draft, sampling: Sampling, roll: int = 0, shown: int = 10
) -> Draw:
    """With `roll` 0 it is the draw that `generate` makes at this place of its first sample."""
    distribution = draft.cursor(model).distribution()
    p = reshape(distribution, sampling, model.vocabulary)
    random_number = _random_number(sampling, len(draft.taken), roll)
    order = largest(p, int(np.count_nonzero(p)))
    if not len(order):
        return Draw((), 0, random_number, None)
    word = draw(p, random_number)
    edges, chosen = np.r_[0, np.cumsum(p[order])].tolist(), int(np.argmax(order == word))
    segments = {
        i: Segment(int(order[i]), float(distribution[order[i]]), edges[i], edges[i + 1])
        for i in [*range(min(shown, len(order))), chosen]
    }
    # `draw` lays the symbols out in the vocabulary's order. Sorting the segments carries the
    # number along with the one that it fell in, which leaves it uniform from 0 to 1.
    within = float(np.clip(random_number - p[:word].sum(), 0, p[word]))
    return Draw(tuple(segments.values()), len(order), edges[chosen] + within, segments[chosen])


def _random_number(sampling: Sampling, place: int, roll: int) -> float:
    """`place` counts the tokens after the prompt. Each roll has a stream of its own."""
    return float(random_stream(sampling.seed, roll).random(place + 1)[-1])


def draw_to_the_end(
    model: Model, draft: Draft, sampling: Sampling, roll: int = 0, progress: Progress = SILENT
) -> tuple[str, ...]:
    """The symbols that taking each draw would add. `roll` is that of the first."""
    cursor, vocabulary, added = draft.cursor(model), model.vocabulary, []
    for step in range(sampling.max_tokens):
        progress.report(step / sampling.max_tokens, "Generating")
        p = reshape(cursor.distribution(), sampling, vocabulary)
        if not p.any():
            break
        word = draw(p, _random_number(sampling, len(draft.taken) + step, 0 if step else roll))
        added.append(vocabulary.symbol(word))
        if word in model.tokenizer.end_ids:
            break
        cursor = cursor.then(word)
    return tuple(added)
