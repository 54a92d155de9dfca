"""Generating one token at a time, with the draw in plain sight."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lmstudio.analysis.decoding.generate import Sampling, draw, reshape
from lmstudio.arrays import largest
from lmstudio.models.base import Context, Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.vocabulary import END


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
class Stretch:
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
    stretches: tuple[Stretch, ...]
    #: How many symbols could be drawn.
    possible: int
    #: The random number, from 0 to 1.
    chance: float
    #: The stretch that holds `chance`. None where the model has nothing to offer.
    choice: Stretch | None


def next_draw(
    model: Model, context: Context, sampling: Sampling, roll: int = 0, shown: int = 10
) -> Draw:
    """The random number depends only on the seed, the place in the sentence and `roll`."""
    chance = np.random.default_rng([sampling.seed, len(context.ids), roll]).random()
    distribution = model.distribution(context)
    p = reshape(distribution, sampling, model.vocabulary)
    order = largest(p, int(np.count_nonzero(p)))
    if not len(order):
        return Draw((), 0, chance, None)
    edges, chosen = np.r_[0, np.cumsum(p[order])].tolist(), draw(p[order], chance)
    stretches = {
        i: Stretch(int(order[i]), float(distribution[order[i]]), edges[i], edges[i + 1])
        for i in [*range(min(shown, len(order))), chosen]
    }
    return Draw(tuple(stretches.values()), len(order), chance, stretches[chosen])


def draw_to_the_end(
    model: Model, sentence: Sentence, sampling: Sampling, roll: int = 0, progress: Progress = SILENT
) -> tuple[str, ...]:
    """The symbols that taking each draw would add. `roll` is that of the first."""
    longer = sentence
    for step in range(sampling.max_tokens):
        progress.report(step / sampling.max_tokens, "Generating")
        choice = next_draw(model, longer.context(model), sampling, 0 if step else roll, 0).choice
        if choice:
            longer = replace(longer, taken=(*longer.taken, model.vocabulary.symbol(choice.word)))
        if longer.ended or not choice:
            break
    return longer.taken[len(sentence.taken) :]
