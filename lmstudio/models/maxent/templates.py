"""The feature templates of `maxent`: what each one sees of a context.

A template boils a context down to a key. A feature is a key together with a next word, and has a
weight if training saw the two together.
"""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.errors import InputError
from lmstudio.models.registry import ngram_name
from lmstudio.models.training import windows
from lmstudio.models.training.options import MaxentSettings, filled
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences
from lmstudio.text.vocabulary import Vocabulary

#: Texts longer than this have their features estimated, where the answer must be instant.
_MOST_TO_COUNT = 40_000
#: Where a sentence or a document is longer than this, the estimate samples stretches of the text.
_LONGEST_SAMPLED = 1000
#: The key of a template that needs a label, in a sentence without one.
NO_KEY = 0
#: The most terms that one skip-gram template may add to the normalisers of the training text.
SKIP_GRAM_WORK = 5_000_000
MOST_FEATURES = 100_000_000
TOO_MANY_FEATURES = "Lower the order, untick a template, or use fewer labels."


def suffix(word: str) -> str:
    return word[-3:].lower()


def shape(word: str) -> str:
    """`Xx` for Paris, `d.d` for 3.14."""
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    return "".join(kind for kind, _ in itertools.groupby(kinds))


@dataclass(frozen=True)
class Template:
    name: str
    #: How far back each token that it looks at stands, oldest first.
    distances: tuple[int, ...]
    #: What it sees of a token, if not the token itself.
    view: Callable[[str], str] | None = None
    labelled: bool = False

    @property
    def reach(self) -> int:
        return max(self.distances, default=0)

    @property
    def skips(self) -> bool:
        return self.reach > len(self.distances)

    def describe(self, context: Sequence[str], label: str | None) -> str:
        """In words. `context` is spelled out, and padded with start symbols."""
        seen = " ".join(context[-distance] for distance in self.distances)
        if not self.distances:
            words = "always"
        elif self.view:
            words = f"after a word with {self.view.__name__} “{self.view(seen)}”"
        elif self.skips:
            words = f"“{seen}” stands {self.reach} back"
        else:
            words = f"after “{seen}”"
        return f"{words}, in {label}" if self.labelled else words


def chosen(settings: MaxentSettings, labels: Sequence[str]) -> list[Template]:
    """Coarse templates come first, so that contexts share as much work as they can."""
    templates, order = [Template("unigram", ())], filled(settings.order)
    for view, ticked in ((shape, settings.shape), (suffix, settings.suffix)):
        if ticked and order > 1:
            templates.append(Template(view.__name__, (1,), view))
    for n in range(2, order + 1):
        if settings.skip_grams and n > 2:
            templates.append(Template("skip-gram", (n - 1,)))
        if settings.ngrams:
            templates.append(Template(ngram_name(n), tuple(range(n - 1, 0, -1))))
    joined = []
    for template in templates:
        joined.append(template)
        if labels and template.reach < settings.label_order:
            joined.append(replace(template, name=f"{template.name} + label", labelled=True))
    return joined


def mixed(keys: Ints, numbers: Ints) -> Ints:
    """A 64-bit hash of both. Among ten million keys, two coincide once in 400,000 texts."""
    both = (keys.view(np.uint64) + numbers.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    both ^= both >> np.uint64(29)
    return both.view(np.int64)


class Keys:
    """Works out each template's key before every token of a text."""

    def __init__(self, settings: MaxentSettings, dataset: Dataset) -> None:
        self.labels = dataset.labels if settings.label else ()
        self.templates = chosen(settings, self.labels)
        self.length = filled(settings.order) - 1
        self._start = dataset.vocabulary.start
        views = {template.view for template in self.templates}
        self._seen = {view: _viewed(view, dataset.vocabulary) for view in views if view}

    def of(self, sentences: Sentences) -> Iterator[Ints]:
        stream, places = windows.padded(sentences, self.length, self._start)
        numbers = {label: number for number, label in enumerate(self.labels, 1)}
        # No label, or a new one, is 0: a key that training never gives a weight.
        labels = [numbers.get(label or "", 0) for label in sentences.labels] or [0] * len(sentences)
        for template in self.templates:
            keys: Ints = np.ones(len(places), np.int64)
            for distance in template.distances:
                ids = stream[places - distance]
                keys = mixed(keys, self._seen[template.view][ids] if template.view else ids)
            if template.labelled:
                each = np.repeat(labels, sentences.lengths)
                keys = np.where(each > 0, mixed(keys, each), NO_KEY)
            yield keys


def _viewed(view: Callable[[str], str], vocabulary: Vocabulary) -> Ints:
    """For each id, a number for what `view` sees. `<s>`, `<unk>` and the like are themselves."""
    seen = [zlib.crc32(view(word).encode(errors="replace")) for word in vocabulary.words]
    return np.array([*seen, *range(vocabulary.outside + 1 - len(seen))], np.int64)


def count_features(settings: MaxentSettings, dataset: Dataset) -> int:
    """Exact for a short text. For a long one, an estimate from a sample, to two digits."""
    keys, train = Keys(settings, dataset), dataset.train
    every = -(-len(train.ids) // _MOST_TO_COUNT)
    if every > 1 and train.lengths.max() > _LONGEST_SAMPLED:
        sample = windows.spread(
            train, len(train.ids) // every // _LONGEST_SAMPLED, _LONGEST_SAMPLED
        )
    else:
        sample = train.select(range(0, len(train), every))
    scale, total = len(train.ids) / len(sample.ids), 0.0
    for template, found in zip(keys.templates, keys.of(sample), strict=True):
        features = mixed(found, sample.ids)[found != NO_KEY]
        # Heaps' law: distinct features grow as a power of the length, which itself slowly sinks.
        power = math.log(max(_distinct(features), 1) / max(_distinct(features[::4]), 1), 4)
        count = _distinct(features) * scale ** max(0.0, 1 - (1 - power) * scale**0.12)
        if not template.distances:
            count = min(
                count, len(dataset.vocabulary) * (len(keys.labels) if template.labelled else 1)
            )
        if template.skips and count > _MOST_TO_COUNT:
            # About so many fit into SKIP_GRAM_WORK.
            count = _MOST_TO_COUNT
        total += count
    return round(total) if every == 1 else int(float(f"{total:.2g}"))


def check_feature_count(settings: MaxentSettings, dataset: Dataset) -> None:
    """Refuse far too many features by their estimate, before any is listed."""
    at_most = len(dataset.train.ids) * len(Keys(settings, dataset).templates)
    if at_most > MOST_FEATURES and (count := count_features(settings, dataset)) > MOST_FEATURES:
        raise InputError(
            f"These templates would make about {count:,} features, and the limit is "
            f"{MOST_FEATURES:,}. {TOO_MANY_FEATURES}"
        )


def _distinct(values: Ints) -> int:
    return int(np.count_nonzero(np.diff(np.sort(values)))) + bool(len(values))
