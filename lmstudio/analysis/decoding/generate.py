"""Drawing text from a model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lmstudio.analysis.decoding.draft import Draft
from lmstudio.arrays import Floats, largest
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Settings, setting
from lmstudio.text.vocabulary import Vocabulary

#: The most that the number of samples times their length may come to.
MOST_TOKENS = 10_000_000

Ending = Literal["end", "limit", "undefined"]
_NOTES: dict[Ending, str] = {
    "end": "",
    "limit": "stopped at the length limit",
    "undefined": "stopped: the model has no word to offer after this context",
}


@dataclass(frozen=True)
class Sampling(Settings):
    temperature: float = setting(
        1.0,
        "Below 1 favours likely words, and 0 always takes the likeliest; above 1 evens them out.",
        low=0,
        high=100,
        slider=(0.1, 3),
    )
    top_k: int = setting(
        0, "Draw only among this many likeliest words; 0 for all.", label="top-k", low=0, high=10**7
    )
    top_p: float = setting(
        1.0,
        "Draw only among the likeliest words that together hold this much probability.",
        label="top-p",
        low=0.01,
        high=1,
    )
    greedy: bool = setting(False, "Always take the likeliest word.")
    max_tokens: int = setting(
        40, "Stop after this many tokens.", label="length", low=1, high=100_000, slider=(1, 200)
    )
    skip_unknown: bool = setting(False, "Never draw the unknown word.", label="no <unk>")
    seed: int = setting(0, "The same seed gives the same text.", low=0, high=2**63 - 1)

    @property
    def is_greedy(self) -> bool:
        return self.greedy or self.temperature == 0

    def check_count(self, count: int) -> None:
        """Refuse a number of samples that could not be drawn in any reasonable time."""
        if count * self.max_tokens > MOST_TOKENS:
            raise InputError(
                f"{count:,} samples of up to {self.max_tokens:,} tokens are too many: the limit is "
                f"{MOST_TOKENS:,} tokens in all. Lower the count or the length."
            )


@dataclass(frozen=True)
class Sample:
    #: The prompt's tokens as typed, then the drawn ones. The end symbol is not among them.
    tokens: tuple[str, ...]
    ids: tuple[int, ...]
    prompt_length: int
    prompt: str
    #: It begins with the prompt, letter for letter.
    text: str
    ending: Ending

    @property
    def note(self) -> str:
        return _NOTES[self.ending]


def reshape(distribution: Floats, sampling: Sampling, vocabulary: Vocabulary) -> Floats:
    """What is really drawn from. It sums to 1, or is all 0 where nothing can be drawn."""
    p: Floats = distribution.astype(np.float64)
    if sampling.skip_unknown and vocabulary.unknown is not None:
        p[vocabulary.unknown] = 0
    if not p.any():
        return p
    if sampling.temperature not in (0, 1):
        p = (p / p.max()) ** (1 / sampling.temperature)
    if sampling.is_greedy or sampling.top_k or sampling.top_p < 1:
        kept = largest(p, 1 if sampling.is_greedy else sampling.top_k or len(p))
        running = np.cumsum(p[kept])
        kept = kept[: np.searchsorted(running, (sampling.top_p - 1e-12) * running[-1]) + 1]
        cut = np.zeros_like(p)
        cut[kept] = p[kept]
        p = cut
    p /= p.sum()
    return p


def draw(p: Floats, random_number: float) -> int:
    """The symbol whose stretch of the line from 0 to 1 holds `random_number`."""
    running = np.cumsum(p)
    return int(np.searchsorted(running, random_number * running[-1], side="right"))


def random_stream(seed: int, sample: int) -> np.random.Generator:
    """It gives one number for each token of the sample with this index."""
    return np.random.default_rng([seed, sample])


def generate(
    model: Model,
    prompt: str = "",
    sampling: Sampling | None = None,
    count: int = 1,
    label: str | None = None,
    progress: Progress = SILENT,
) -> list[Sample]:
    """Each sample has its own random stream, so asking for more leaves the first ones alone."""
    sampling, vocabulary = sampling or Sampling(), model.vocabulary
    sampling.check_count(count)
    draft = Draft(prompt, label=label)
    start, after_prompt, typed = draft.context(model), draft.cursor(model), draft.tokens(model)
    samples = []
    for index in range(count):
        random, cursor = random_stream(sampling.seed, index), after_prompt
        drawn: list[int] = []
        ending: Ending = "limit"
        for step in range(sampling.max_tokens):
            progress.report((index + step / sampling.max_tokens) / count, "Generating")
            if drawn:
                cursor = cursor.then(drawn[-1])
            p = reshape(cursor.distribution(), sampling, vocabulary)
            if not p.any():
                ending = "undefined"
                break
            word = draw(p, random.random())
            if word in model.tokenizer.end_ids:
                ending = "end"
                break
            drawn.append(word)
        added = vocabulary.spell(drawn)
        tokens, ids = (*typed, *added), (*start.ids, *drawn)
        text = model.tokenizer.continued(prompt, added)
        samples.append(Sample(tokens, ids, len(typed), prompt, text, ending))
    return samples
