"""A cache: recent words are likely to come again.

    p(w|h) = (1 − λ) · p_base(w|h)  +  λ · (times w is among the last `size` tokens) / `size`

At the start of a text there are fewer than `size` tokens to divide by; with none, the base decides.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lmstudio.arrays import Bools, Floats, Ints
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Cursor, Model
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.held_out_sample import text_to_tune_on
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.mix import check_mixable, fit_weights
from lmstudio.models.terms import Term
from lmstudio.progress import Progress
from lmstudio.settings import Settings, setting
from lmstudio.text.encoded import Sentences

UNFITTED_WEIGHT = 0.1


@dataclass(frozen=True)
class CacheSettings(Settings):
    size: int = setting(
        500,
        "How many of the most recent tokens the cache remembers.",
        low=1,
        high=1_000_000,
        slider=(10, 10_000),
        logarithmic=True,
    )
    weight: float | None = setting(
        None,
        "The share of the probability that the cache hands out.",
        low=0,
        high=1,
        automatic="fitted",
    )


class Cache(Model):
    crosses_sentences = True

    def __init__(self, settings: CacheSettings, fitting: Fitting) -> None:
        if len(fitting.bases) != 1:
            raise InputError("A cache builds on one other model: name or choose one before it.")
        check_mixable(fitting.bases)
        (self.base,) = self.bases = fitting.bases
        super().__init__(self.base.tokenizer, self.base.dataset)
        self.labels = self.base.labels
        self.window = settings.size
        if not self.tokenizer.running:
            self.notes = ("Its context crosses sentences, which the other models' does not.",)
        self.weight = UNFITTED_WEIGHT if settings.weight is None else settings.weight
        if settings.weight is None and self.dataset and len(self.dataset.valid):
            parts = self._parts(text_to_tune_on(self, self.dataset.valid), fitting.progress)
            self.weight = fit_weights(*parts, fitting.progress)[1]
            self.is_tuned = True
        elif settings.weight is None:
            self.notes += (f"With no validation text to fit on, its weight is {UNFITTED_WEIGHT}.",)
        self.resolved["weight"] = self.weight

    @property
    def size(self) -> int:
        return self.base.size

    def defined(self, sentences: Sentences) -> Bools:
        return self.base.defined(sentences)

    def _parts(self, sentences: Sentences, progress: Progress) -> tuple[Floats, Bools]:
        """The base's and the cache's probability of each token, and where each is defined."""
        earlier = np.array(sentences.earlier[-self.window :], np.int64)
        stream = np.concatenate([earlier, sentences.ids])
        places = np.flatnonzero(stream != self.vocabulary.outside)
        ranks = np.arange(len(places))
        # Sorted by word and then by place, a word's recent occurrences stand just before it.
        keys = stream[places] * len(stream) + ranks
        ordered = np.sort(keys)
        remembered = np.minimum(ranks, self.window)
        recent = np.searchsorted(ordered, keys) - np.searchsorted(ordered, keys - remembered)
        cache, filled = np.zeros(len(stream)), np.zeros(len(stream), bool)
        cache[places], filled[places] = recent / np.maximum(remembered, 1), remembered > 0
        base = np.exp(self.base.remembered_log_probs(sentences, progress))
        defined = self.base.defined(sentences)
        own = slice(len(earlier), None)
        return np.stack([base, cache[own]]), np.stack([defined, defined & filled[own]])

    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        (base, cache), (_, filled) = self._parts(sentences, progress)
        p: Floats = np.where(filled, (1 - self.weight) * base + self.weight * cache, base)
        with np.errstate(divide="ignore"):
            log_probs: Floats = np.log(p)
        return log_probs

    def _recent(self, context: Context) -> list[int]:
        tokens = (*context.earlier[-self.window :], *context.ids)
        return [token for token in tokens if token != self.vocabulary.outside][-self.window :]

    def distribution(self, context: Context) -> Floats:
        return self.cursor(context).distribution()

    def cursor(self, context: Context) -> Cursor:
        recent = np.array(self._recent(context), np.int64)
        return _CacheCursor(self, self.base.cursor(context), recent)

    def _explain(self, context: Context, word: int) -> Explanation:
        inner, recent = self.base.explain(context, word), self._recent(context)
        if not recent or np.isnan(inner.probability):
            return inner
        weight = Term(self.weight, "λ", "weight of the cache")
        count = Term(float(recent.count(word)), "c(w)", "times the word is in the cache")
        cached = weight * (count / Term(float(len(recent)), "M", "tokens in the cache"))
        top = replace(inner.steps[0], term=inner.steps[0].term.named("p_base", "the base model"))
        p = (cached + (1 - weight) * top.term).named("p(w|h)", "probability with the cache")
        words = f"The last {len(recent):,} tokens hold {recent.count(word):,} of this word."
        steps = [replace(s, share=s.share * (1 - self.weight)) for s in (top, *inner.steps[1:])]
        return replace(inner, steps=(Step("cache", p, words, float(cached)), *steps))


@dataclass(frozen=True, eq=False)
class _CacheCursor(Cursor):
    model: Cache
    base: Cursor
    recent: Ints

    def distribution(self) -> Floats:
        base = self.base.distribution()
        if not len(self.recent) or not base.any():
            return base
        cache: Floats = np.bincount(self.recent, minlength=len(base)) / len(self.recent)
        return (1 - self.model.weight) * base + self.model.weight * cache

    def then(self, word: int) -> Cursor:
        recent = self.recent
        if word != self.model.vocabulary.outside:
            recent = np.append(recent, word)[-self.model.window :]
        return _CacheCursor(self.model, self.base.then(word), recent)


KIND = Kind(
    "cache",
    "Cache",
    "Another model, plus a memory of the most recent words of the text being scored.",
    CacheSettings,
    Cache,
    family="Combined",
    main_setting="size",
    bases="one",
)
