"""A mixture: p(w|h) = Σ λ_i · p_i(w|h), renormalised over the models that are defined after h."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Bools, Floats
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Cursor, Model
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.held_out_sample import text_to_tune_on
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.terms import Term
from lmstudio.progress import Progress
from lmstudio.settings import Settings, setting
from lmstudio.text.encoded import Sentences


@dataclass(frozen=True)
class MixSettings(Settings):
    weights: tuple[float, ...] | None = setting(
        None,
        "One weight for each model, scaled to sum to 1. A single weight is the first model's.",
        label="weight",
        low=0,
        high=1,
        automatic="fitted",
    )


def check_mixable(models: Sequence[Model]) -> None:
    first = models[0]
    if any((m.vocabulary, m.tokenizer) != (first.vocabulary, first.tokenizer) for m in models):
        raise InputError("Only models with the same vocabulary and tokens can be mixed.")
    if not all(model.is_distribution for model in models):
        raise InputError("Stupid backoff gives scores, not probabilities, so it cannot be mixed.")


def fit_weights(probabilities: Floats, defined: Bools, progress: Progress) -> list[float]:
    """EM on a row of probabilities for each model: a weight is its model's share of the credit."""
    explained = np.logical_and(probabilities, defined).any(axis=0)
    p, present = probabilities[:, explained], defined[:, explained].astype(float)
    weights = np.full(len(p), 1 / len(p))
    for _ in range(500 if p.size else 0):
        progress.check()
        credit, chances = p @ (1 / (weights @ p)), present @ (1 / (weights @ present))
        updated = np.maximum(weights * credit / np.maximum(chances, 1e-300), 1e-9)
        weights, before = updated / updated.sum(), weights
        if np.allclose(weights, before, rtol=0, atol=1e-6):
            break
    return [float(weight) for weight in weights]


class Mixture(Model):
    def __init__(self, settings: MixSettings, fitting: Fitting) -> None:
        self.bases = fitting.bases
        if len(self.bases) < 2:
            raise InputError("A mixture needs two or more other models: name or choose them first.")
        check_mixable(self.bases)
        dataset = next((model.dataset for model in self.bases if model.dataset), None)
        super().__init__(self.bases[0].tokenizer, dataset)
        self.crosses_sentences = any(model.crosses_sentences for model in self.bases)
        self.labels = next((model.labels for model in self.bases if model.labels), ())
        if settings.weights:
            weights = self._typed_weights(list(settings.weights))
        elif self.dataset and len(self.dataset.valid):
            parts = self._parts(text_to_tune_on(self, self.dataset.valid), fitting.progress)
            weights = fit_weights(*parts, fitting.progress)
            self.is_tuned = True
        else:
            weights = [1.0] * len(self.bases)
            self.notes = ("With no validation text to fit on, the weights are equal.",)
        self.weights = np.array(weights) / sum(weights)
        self.resolved["weights"] = tuple(self.weights.tolist())

    def _typed_weights(self, typed: list[float]) -> list[float]:
        others = len(self.bases) - 1
        if len(typed) == 1:
            return typed + [(1 - typed[0]) / others] * others
        if len(typed) != len(self.bases):
            raise InputError(f"There are {len(typed)} weights for {len(self.bases)} models.")
        if not any(typed):
            raise InputError("At least one weight must be above 0.")
        return typed

    @property
    def size(self) -> int:
        return sum(model.size for model in self.bases)

    def defined(self, sentences: Sentences) -> Bools:
        present: Floats = self.weights @ np.stack([m.defined(sentences) for m in self.bases])
        return present > 0

    def _parts(self, sentences: Sentences, progress: Progress) -> tuple[Floats, Bools]:
        log_probs = [model.remembered_log_probs(sentences, progress) for model in self.bases]
        return np.exp(log_probs), np.stack([model.defined(sentences) for model in self.bases])

    def mixed(self, probabilities: Floats, defined: Bools) -> Floats:
        mixed: Floats = self.weights @ probabilities / np.maximum(self.weights @ defined, 1e-300)
        return mixed

    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.mixed(*self._parts(sentences, progress)))

    def distribution(self, context: Context) -> Floats:
        return self.cursor(context).distribution()

    def cursor(self, context: Context) -> Cursor:
        return _MixtureCursor(self, tuple(model.cursor(context) for model in self.bases))

    def _explain(self, context: Context, word: int) -> Explanation:
        inner = [model.explain(context, word) for model in self.bases]
        usable = [i for i, one in enumerate(inner) if not math.isnan(one.probability)]
        total = float(self.weights[usable].sum())
        if not total:
            return next(one for one in inner if math.isnan(one.probability))
        steps, products = [], []
        for i in usable:
            name = f"model {i + 1}"
            p_i = Term(inner[i].probability, f"p_{i + 1}", f"what {name} says")
            products.append(Term(self.weights[i] / total, f"λ_{i + 1}", f"weight of {name}") * p_i)
            steps.append(Step(name, p_i, inner[i].steps[0].words, float(products[-1])))
        p = functools.reduce(operator.add, products).named("p(w|h)", "the mixture's probability")
        words = "A weighted average of the models' probabilities."
        if len(usable) < len(inner):
            words += " Those that are undefined here hand their weight to the others."
        longest = max((one.context for one in inner), key=len)
        return Explanation(longest, word, (Step("mixture", p, words), *steps))


@dataclass(frozen=True)
class _MixtureCursor(Cursor):
    model: Mixture
    bases: tuple[Cursor, ...]

    def distribution(self) -> Floats:
        distributions = np.stack([base.distribution() for base in self.bases])
        return self.model.mixed(distributions, np.asarray(distributions.any(axis=1, keepdims=True)))

    def then(self, word: int) -> Cursor:
        return _MixtureCursor(self.model, tuple(base.then(word) for base in self.bases))


KIND = Kind(
    "mix",
    "Mixture",
    "A weighted average of other models, usually better than any one of them.",
    MixSettings,
    Mixture,
    family="Combined",
    main_setting="weights",
    bases="many",
)
