"""Generating one token at a time, with the draw in plain sight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.decoding.generate import Sampling, draw, reshape
from lmstudio.arrays import Floats, largest
from lmstudio.models.base import Context, Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.vocabulary import END, Vocabulary


@dataclass(frozen=True)
class Sentence:
    """A prompt, and the symbols that have been taken after it."""

    prompt: str = ""
    taken: tuple[str, ...] = ()
    label: str | None = None

    @property
    def ended(self) -> bool:
        return self.taken[-1:] == (END,)

    def tokens(self, model: Model) -> tuple[str, ...]:
        return (*model.tokenizer.tokenize(self.prompt, unfinished=True), *self.taken)

    def context(self, model: Model) -> Context:
        return Context(tuple(model.vocabulary.ids(self.tokens(model))), self.label)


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
    model: Model, context: Context, sampling: Sampling, roll: int = 0, shown: int = 10
) -> Draw:
    """The random number depends only on the seed, the place in the sentence and `roll`."""
    random_number = _random_number(sampling, len(context.ids), roll)
    return _draw(model.distribution(context), model.vocabulary, sampling, random_number, shown)


def _random_number(sampling: Sampling, place: int, roll: int) -> float:
    return np.random.default_rng([sampling.seed, place, roll]).random()


def _draw(
    distribution: Floats,
    vocabulary: Vocabulary,
    sampling: Sampling,
    random_number: float,
    shown: int,
) -> Draw:
    p = reshape(distribution, sampling, vocabulary)
    order = largest(p, int(np.count_nonzero(p)))
    if not len(order):
        return Draw((), 0, random_number, None)
    edges, chosen = np.r_[0, np.cumsum(p[order])].tolist(), draw(p[order], random_number)
    segments = {
        i: Segment(int(order[i]), float(distribution[order[i]]), edges[i], edges[i + 1])
        for i in [*range(min(shown, len(order))), chosen]
    }
    return Draw(tuple(segments.values()), len(order), random_number, segments[chosen])


def draw_to_the_end(
    model: Model, sentence: Sentence, sampling: Sampling, roll: int = 0, progress: Progress = SILENT
) -> tuple[str, ...]:
    """The symbols that taking each draw would add. `roll` is that of the first."""
    start, vocabulary = sentence.context(model), model.vocabulary
    cursor, added = model.cursor(start), []
    for step in range(sampling.max_tokens):
        progress.report(step / sampling.max_tokens, "Generating")
        random_number = _random_number(sampling, len(start.ids) + step, 0 if step else roll)
        choice = _draw(cursor.distribution(), vocabulary, sampling, random_number, shown=0).choice
        if choice is None:
            break
        added.append(vocabulary.symbol(choice.word))
        if choice.word == vocabulary.end:
            break
        cursor = cursor.then(choice.word)
    return tuple(added)
