"""What a dataset looks like before any model is trained on it."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from lmstudio.arrays import Floats, Ints
from lmstudio.memory import require_room_for
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.tokenizers import Tokenizer, make_tokenizer

#: A share of test tokens in repeated sentences above which test scores are noticeably flattered.
SERIOUS_OVERLAP = 0.01
#: In running text, the characters that one line, or several in a row, need to count as a repeat.
_SHORTEST_TELLING_STRETCH, _SHORTEST_TELLING_RUN = 30, 100
#: The subwords that are shown for comparison are learned from this many sentences at most.
_SENTENCES_FOR_SUBWORDS = 5000


@dataclass(frozen=True)
class PowerLaw:
    """y = scale * x ** exponent."""

    scale: float
    exponent: float

    @classmethod
    def fit(cls, x: Ints, y: Ints) -> PowerLaw | None:
        """The least-squares line through the logarithms, where there are two points or more."""
        if len(x) < 2:
            return None
        exponent, intercept = np.polyfit(np.log(x), np.log(y), 1)
        return cls(float(np.exp(intercept)), float(exponent))

    def at(self, x: Ints | Floats) -> Floats:
        return np.asarray(self.scale * x.astype(float) ** self.exponent)


def spread(count: int, points: int) -> Ints:
    """Whole numbers from 1 to `count`, evenly spaced on a logarithmic axis."""
    if count < 1:
        return np.zeros(0, np.int64)
    return np.unique(np.geomspace(1, count, points).round().astype(np.int64))


@dataclass(frozen=True)
class Zipf:
    """Training tokens from the most frequent down, before any is dropped from the vocabulary."""

    tokens: Sequence[str]
    counts: Ints
    fit: PowerLaw | None


def zipf(dataset: Dataset) -> Zipf:
    counts = np.fromiter(dataset.token_counts.values(), np.int64)
    # Most ranks lie in the tail. Spreading them gives each decade the same say in the fit.
    ranks = spread(len(counts), 200)
    return Zipf(list(dataset.token_counts), counts, PowerLaw.fit(ranks, counts[ranks - 1]))


@dataclass(frozen=True)
class Growth:
    """How many distinct tokens have been met after reading so many. The fit is Heaps' law."""

    tokens: Ints
    types: Ints
    fit: PowerLaw | None


def growth(dataset: Dataset, progress: Progress = SILENT) -> Growth:
    # A number for each run between spaces, and then for each token.
    require_room_for(8 * len(dataset.train.ids), "Use a part of the text.")
    numbers = dataset.tokenizer.tokenize_all(dataset.train.stretches.texts, progress).numbers
    evenly = np.linspace(1, len(numbers), (200 if len(numbers) else 0)).astype(np.int64)
    read = np.union1d(evenly, spread(len(numbers), 50))
    # Types are numbered as they are first met, so the highest number so far counts them.
    types = np.maximum.accumulate(numbers)[read - 1] + 1
    # On logarithmic axes the very first token lies so far out that it would decide the slope.
    fitted = np.isin(read, evenly[1:])
    return Growth(read, types, PowerLaw.fit(read[fitted], types[fitted]))


@dataclass(frozen=True)
class UnknownRates:
    """What each minimum count would do. Rates are shares of the tokens, without `</s>`."""

    min_counts: Ints
    kept: Ints
    train: Floats
    held_out: Floats | None
    held_out_part: Part | None


def unknown_rates(dataset: Dataset, highest: int = 20, progress: Progress = SILENT) -> UnknownRates:
    min_counts = np.arange(1, highest + 1)

    def below(counts: Ints, weights: Ints | None = None) -> Floats:
        """For each minimum count, the total weight of the counts that fall short of it."""
        tally = np.bincount(np.minimum(counts, highest), weights, minlength=highest + 1)
        return np.cumsum(tally, dtype=float)[:highest]

    counts = np.fromiter(dataset.token_counts.values(), np.int64)
    total = len(dataset.train.ids) - len(dataset.train) * dataset.settings.end_symbol
    already_unknown = total - counts.sum()
    train = (below(counts, counts) + already_unknown) / max(total, 1)
    part: Part | None = "valid" if len(dataset.valid) else "test" if len(dataset.test) else None
    held_out = None
    if part:
        text = dataset.tokenizer.tokenize_all(dataset.part(part).stretches.texts, progress)
        in_training = np.array([dataset.token_counts.get(t, 0) for t in text.types], np.int64)
        held_out = below(in_training[text.numbers]) / max(len(text.numbers), 1)
    kept = len(counts) - below(counts).astype(np.int64)
    return UnknownRates(min_counts, kept, train, held_out, part)


@dataclass(frozen=True)
class Overlap:
    """The test sentences that also occur in the training text."""

    indices: Ints
    test_sentences: int
    #: The share of all test predictions that lie in them.
    token_share: float

    @property
    def is_serious(self) -> bool:
        return self.token_share >= SERIOUS_OVERLAP

    @property
    def warning(self) -> str:
        """One line for the user, or nothing where no sentence is repeated."""
        if not len(self.indices):
            return ""
        verb = "occurs" if len(self.indices) == 1 else "occur"
        effect = "look better than they should" if self.is_serious else "are barely affected"
        return (
            f"{len(self.indices):,} of {self.test_sentences:,} test sentences also {verb} in the "
            f"training text ({self.token_share:.1%} of the test tokens), so test scores {effect}."
        )


def repeats(texts: Sequence[str], earlier: Container[str], running: bool) -> list[bool]:
    """For each text, whether it is among the `earlier` ones, and that is unlikely to be chance.

    In running text a short line, such as a speaker's name, recurs anyway. It counts only where
    many lines in a row recur, or all do.
    """
    if not running:
        return [text in earlier for text in texts]
    found: list[bool] = []
    for recurs, neighbours in groupby(texts, lambda text: text in earlier):
        lengths = [len(text) for text in neighbours]
        is_long = sum(lengths) >= _SHORTEST_TELLING_RUN or len(lengths) == len(texts)
        found += (recurs and (is_long or n >= _SHORTEST_TELLING_STRETCH) for n in lengths)
    return found


def overlap(dataset: Dataset) -> Overlap:
    """Call it as `dataset.derived(overlap)` to compute it once."""
    fold, test = dataset.tokenizer.fold, dataset.test.stretches
    texts = [fold(text) for text in test.texts]
    wanted = set(texts)
    training = dataset.train.stretches.texts if wanted else ()
    repeated = {text for text in map(fold, training) if text in wanted}
    indices = np.flatnonzero(repeats(texts, repeated, dataset.running))
    return Overlap(indices, len(test), int(test.lengths[indices].sum()) / max(len(test.ids), 1))


def every_tokenizer(dataset: Dataset) -> tuple[Tokenizer, ...]:
    """One of each kind, the dataset's own among them. Slow: call it through `dataset.derived`."""
    own, texts = dataset.tokenizer, dataset.train.stretches.texts
    alike = partial(make_tokenizer, running=own.running, language=own.language)
    subwords = own
    if own.unit != "subword":
        sample = texts[:: len(texts) // _SENTENCES_FOR_SUBWORDS + 1]
        subwords = alike("bpe:1000", own.lowercase, sample)
    space, word, char = (alike(name, own.lowercase) for name in ("space", "word", "char"))
    return space, word, subwords, char


@dataclass(frozen=True)
class Tokenization:
    tokenizer: Tokenizer
    tokens: list[str]
    spans: list[tuple[int, int]]
    #: For the dataset's own tokenizer, whether each token is outside the vocabulary.
    unknown: list[bool] | None


def tokenizations(dataset: Dataset, sentence: str) -> list[Tokenization]:
    """The same sentence under each tokenizer."""
    results = []
    for tokenizer in dataset.derived(every_tokenizer):
        tokens = tokenizer.tokenize(sentence)
        is_own = tokenizer == dataset.tokenizer
        unknown = [token not in dataset.vocabulary for token in tokens] if is_own else None
        results.append(Tokenization(tokenizer, tokens, tokenizer.spans(sentence), unknown))
    return results
