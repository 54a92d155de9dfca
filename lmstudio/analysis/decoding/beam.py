"""Beam search: extend a few sentences side by side, and keep the likeliest at each step.

A sentence that ends leaves the beam, which is one narrower from then on. Width 1 is greedy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from lmstudio.analysis.decoding.draft import Draft
from lmstudio.arrays import largest
from lmstudio.models.base import Cursor, Model
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Settings, setting


@dataclass(frozen=True)
class BeamSettings(Settings):
    width: int = setting(4, "How many sentences are kept at each step.", low=1, high=12)
    max_tokens: int = setting(
        12, "Stop after this many tokens.", label="length", low=1, high=200, slider=(1, 60)
    )
    per_token: bool = setting(
        False,
        "Order the results by surprise per token. The plain total favours short sentences.",
    )


@dataclass(frozen=True)
class Hypothesis:
    #: The tokens after the prompt, with the end symbol if it has ended.
    ids: tuple[int, ...]
    #: The natural log of the probability of them all, and the probability of the last.
    log_prob: float
    last_probability: float
    #: The place in the step before of the hypothesis that this one extends.
    parent: int
    ended: bool


@dataclass(frozen=True)
class Search:
    #: The beam after each step, likeliest first.
    steps: tuple[tuple[Hypothesis, ...], ...]
    #: Those that ended, best first, and then those that the length limit cut off.
    results: tuple[Hypothesis, ...]


def beam_search(
    model: Model, start: Draft, settings: BeamSettings, progress: Progress = SILENT
) -> Search:
    """`<unk>` is never chosen: it stands for so many words that it would fill the beam."""
    beam, steps, ended = [Hypothesis((), 0.0, 1.0, 0, False)], [], list[Hypothesis]()
    # The model's place after each hypothesis that goes on, by its place in the beam.
    cursors = {0: start.cursor(model)}
    for step in range(settings.max_tokens):
        progress.report(step / settings.max_tokens, "Searching")
        room = settings.width - len(ended)
        extended = [
            longer
            for place, cursor in cursors.items()
            for longer in _extensions(model, cursor, beam[place], place, room)
        ]
        if not extended:
            break
        beam = sorted(extended, key=lambda hypothesis: -hypothesis.log_prob)[:room]
        ended += [hypothesis for hypothesis in beam if hypothesis.ended]
        steps.append(tuple(beam))
        cursors = {
            place: cursors[hypothesis.parent].then(hypothesis.ids[-1])
            for place, hypothesis in enumerate(beam)
            if not hypothesis.ended
        }
    results = ended + [hypothesis for hypothesis in beam if hypothesis.ids and not hypothesis.ended]
    results.sort(
        key=lambda h: (not h.ended, -h.log_prob / (len(h.ids) if settings.per_token else 1))
    )
    return Search(tuple(steps), tuple(results))


def _extensions(
    model: Model, cursor: Cursor, hypothesis: Hypothesis, place: int, count: int
) -> list[Hypothesis]:
    p = cursor.distribution()
    return [
        Hypothesis(
            (*hypothesis.ids, word),
            hypothesis.log_prob + math.log(p[word]),
            float(p[word]),
            place,
            ended=word in model.tokenizer.end_ids,
        )
        for word in largest(p, count + 1).tolist()
        if p[word] > 0 and word != model.vocabulary.unknown
    ]
