"""Where one model gains on another: the loss, split by how much evidence training gave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.analysis.focus import Focus, lead_up
from lmstudio.arrays import Floats, Ints
from lmstudio.models.base import Model
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.ngram.lookup import TextLookup
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: Each band's lowest count, and its name.
NGRAM_BANDS = {0: "never", 1: "once", 2: "2–9 times", 10: "10 or more"}
WORD_BANDS = {0: "never", 1: "1–9", 10: "10–99", 100: "100–999", 1000: "1,000 or more"}
_SAMPLE_TOKENS = 6000


@dataclass(frozen=True)
class CountBand:
    name: str
    tokens: int
    #: Nats per token, for each model.
    losses: tuple[float, ...]
    #: For each model, a prediction on which it does clearly better than the others.
    examples: tuple[Focus, ...]


@dataclass(frozen=True)
class Breakdown:
    #: Only the bands that have tokens.
    bands: tuple[CountBand, ...]

    @property
    def tokens(self) -> int:
        return sum(band.tokens for band in self.bands)

    def loss(self, model: int) -> float:
        return sum(band.losses[model] * band.tokens for band in self.bands) / self.tokens

    def gains(self, model: int, rival: int) -> list[float]:
        """What each band adds to the lead of `model` over `rival`, in nats per token."""
        return [(b.losses[rival] - b.losses[model]) * b.tokens / self.tokens for b in self.bands]


def comparable(model: Model, dataset: Dataset) -> bool:
    same = (model.vocabulary, model.tokenizer) == (dataset.vocabulary, dataset.tokenizer)
    return same and model.is_distribution


def sample_of(dataset: Dataset) -> Sentences:
    """Few enough sentences to be scored again and again while a network trains."""
    text = dataset.part(dataset.tuning_part)
    every, count = len(text.ids) // _SAMPLE_TOKENS, len(text.stretches)
    if every <= 1:
        return text
    # Running text must stay in one piece, or each stretch would follow the wrong one.
    return text.select_stretches(
        range(count // every + 1) if dataset.running else range(0, count, every)
    )


def times_seen(dataset: Dataset, text: Sentences, order: int) -> Ints:
    """The training count of the n-gram that ends at each token. It stops at `<s>`."""
    lookup, seen = TextLookup.of(dataset, text), np.zeros(len(text.ids), np.int64)
    orders = np.minimum(lookup.depth, order)
    for n in np.unique(orders).tolist():
        nodes = lookup.nodes(n)
        here = (orders == n) & (nodes >= 0)
        seen[here] = Counts.of(dataset).level(n).count[nodes[here]]
    return seen


def breakdown(
    models: Sequence[Model],
    dataset: Dataset,
    text: Sentences,
    order: int,
    progress: Progress = SILENT,
) -> Breakdown:
    """Order 1 splits by the frequency of the word itself."""
    parts = (progress.part(n / len(models), (n + 1) / len(models)) for n in range(len(models)))
    scores = [m.remembered_log_probs(text, part) for m, part in zip(models, parts, strict=True)]
    losses, names = -np.array(scores, np.float64), WORD_BANDS if order == 1 else NGRAM_BANDS
    band_of = np.searchsorted(list(names), times_seen(dataset, text, order), side="right") - 1
    bands = []
    for number, name in enumerate(names.values()):
        if len(places := np.flatnonzero(band_of == number)):
            within = losses[:, places]
            chosen = (int(places[_telling(within, n)]) for n in range(len(models)))
            examples = tuple(_focus(dataset, text, place) for place in chosen)
            bands.append(CountBand(name, len(places), tuple(within.mean(1).tolist()), examples))
    return Breakdown(tuple(bands))


def _telling(losses: Floats, model: int) -> int:
    """Among the model's best against the best of the others, but not a freak: the top twentieth."""
    capped = np.minimum(losses, 1e3)
    lead = np.delete(capped, model, 0).min(0, initial=1e3) - capped[model]
    return int(np.argsort(-lead, kind="stable")[len(lead) // 20])


def _focus(dataset: Dataset, text: Sentences, place: int) -> Focus:
    text = text.stretches
    index = int(text.sentence_at(np.array([place]))[0])
    sentence = text.texts[index]
    starts = [start for start, _ in dataset.tokenizer.spans(sentence)] + [len(sentence)]
    page = lead_up(text.texts, text.documents, index) if dataset.running else ()
    return Focus(sentence, starts[place - int(text.offsets[index])], text.label(index), page=page)
