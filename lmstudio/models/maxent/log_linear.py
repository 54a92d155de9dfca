"""The maximum-entropy model: p(w|h) = softmax_w Σ θ_f, over the features f that fire for h and w.

The gradient of the loss at a weight is its feature's expected count, less its observed count, plus
l2 · θ_f. So without L2, training ends where the two counts are equal. Every step uses the whole
text and the exact softmax, which normaliser.py makes affordable.
"""

from __future__ import annotations

import weakref
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from lmstudio.arrays import Floats, Ints
from lmstudio.memory import require_memory
from lmstudio.models.base import Context
from lmstudio.models.capabilities import Feature
from lmstudio.models.explanation import Step
from lmstudio.models.maxent.feature_table import FeatureTable
from lmstudio.models.maxent.normaliser import BYTES_PER_TERM, MOST_TERMS, ContextTree
from lmstudio.models.maxent.templates import TOO_MANY_FEATURES, Keys, check_feature_count
from lmstudio.models.terms import ZERO, Term
from lmstudio.models.trace import LOGITS, ActiveFeature, Stage, WeightBlock
from lmstudio.models.training import windows
from lmstudio.models.training.device import CPU, Device
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.optimiser import Weights
from lmstudio.models.training.options import MaxentSettings, filled
from lmstudio.models.training.run import Run
from lmstudio.models.training.softmax_model import SoftmaxModel
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

#: Many skip-grams can give a short text the normaliser of a long one. This is the most allowed.
_TERMS_PER_TOKEN = 100


class LogLinear(Learner):
    optimiser = "adamw"
    stages = (Stage(LOGITS, "features", "z", weights=(WeightBlock("theta", "θ"),)),)

    def __init__(self, settings: MaxentSettings, dataset: Dataset, progress: Progress) -> None:
        super().__init__(settings, dataset)
        self.l2 = filled(settings.l2)
        check_feature_count(settings, dataset)
        self.table = FeatureTable(Keys(settings, dataset), dataset.train, self.symbols, progress)
        self.shapes = {"theta": (len(self.table),)}
        self._trees: weakref.WeakKeyDictionary[Sentences, ContextTree] = weakref.WeakKeyDictionary()
        if settings.label and not dataset.labels:
            self.notes += ("This text has no labels, so the model does not condition on any.",)
        if self.table.pruned:
            self.notes += ("There are too many skip-grams, so only the most telling get weights.",)

    def device(self, name: str) -> Device:
        """The work is in double precision, which an Apple GPU lacks."""
        device = super().device(name)
        if device.where.type == "mps":
            return replace(CPU, notes=("Running on the CPU: it needs double precision.",))
        return replace(device, bfloat16=False)

    def check_memory(self, device: Device) -> None:
        # Ten copies of the weights, and at least one term of the normaliser for each.
        require_memory(len(self.table) * (10 * 4 + BYTES_PER_TERM), TOO_MANY_FEATURES)

    def penalty(self, weights: Weights) -> float:
        return self.l2 / 2 * float(weights["theta"].square().sum()) / len(self.dataset.train.ids)

    def initial_weights(self) -> Weights:
        """The unigram model, in which an unseen word, with its weight of 0, counts as half."""
        theta, unigrams = torch.zeros(len(self.table)), self.table.span(0)
        theta[unigrams] = torch.from_numpy(np.log(2 * self.table.observed[unigrams]))
        return {"theta": theta}

    def tree(self, sentences: Sentences, progress: Progress = SILENT) -> ContextTree:
        """Kept for as long as the sentences are, since every snapshot can use it."""
        if (tree := self._trees.get(sentences)) is None:
            most_terms = MOST_TERMS
            if sentences is self.dataset.train:
                in_proportion = _TERMS_PER_TOKEN * len(sentences.ids)
                most_terms = min(max(in_proportion, MOST_TERMS // 4), MOST_TERMS)
            tree = self._trees[sentences] = ContextTree(self.table, sentences, progress, most_terms)
        return tree

    def log_probs(self, weights: Weights, sentences: Sentences, progress: Progress) -> Floats:
        progress.report(0, "Scoring")
        theta = weights["theta"]
        return self.tree(sentences, progress).to(theta.device).log_probs(theta)

    def objective(self, weights: Weights, device: Device, progress: Progress) -> _WholeText:
        tree = self.tree(self.dataset.train, progress).to(device.where)
        observed = torch.from_numpy(self.table.observed).to(device.where)
        return _WholeText(weights["theta"], tree, observed, self.l2)


@dataclass
class _WholeText:
    """The objective, in which the one batch is the whole training text."""

    theta: Tensor
    tree: ContextTree
    observed: Tensor
    l2: float
    steps_per_epoch: int = 1

    def gradients(self, step: int, carried: Weights) -> Weights:
        expected = self.tree.expected_counts(self.theta)
        return {"theta": expected.sub_(self.observed).add_(self.theta, alpha=self.l2)}


class MaxentModel(SoftmaxModel):
    learner: LogLinear
    learns_features = False

    def __init__(self, learner: LogLinear, weights: Weights, run: Run) -> None:
        super().__init__(learner, weights, run)
        self.table, self.labels = learner.table, learner.table.keys.labels
        self.theta = weights["theta"].numpy()

    def _recent(self, context: Context) -> tuple[int, ...]:
        return windows.last(context.ids, self.table.keys.length, self.vocabulary.start)

    def _spans(self, context: Context) -> list[slice]:
        """For each template, the features that could fire after this context."""
        ids = np.array([*self._recent(context), 0], np.int32)
        sentence = Sentences(ids, np.array([0, len(ids)]), [""], [context.label])
        return [self.table.span(rows[-1]) for rows in self.table.look_up(sentence)]

    def logits(self, context: Context) -> Floats:
        logits = np.zeros(len(self.vocabulary))
        for span in self._spans(context):
            logits[self.table.words[span]] += self.theta[span]
        return logits

    def _described(self, context: Context) -> list[tuple[str, str, slice]]:
        """For each template that applies: its name, what it says of the context, its weights."""
        spelled = [s.replace(" ", "␣") for s in self.vocabulary.spell(self._recent(context))]
        return [
            (template.name, template.describe(spelled, context.label), span)
            for template, span in zip(self.table.keys.templates, self._spans(context), strict=True)
            if not template.labelled or context.label in self.labels
        ]

    def features(self, context: Context, word: int) -> tuple[Feature, ...]:
        features = []
        for template, description, span in self._described(context):
            found = np.flatnonzero(self.table.words[span] == word)
            index = int(span.start + found[0]) if len(found) else None
            weight = None if index is None else float(self.theta[index])
            features.append(Feature(template, description, 1.0, weight, index))
        return tuple(features)

    def active_features(self, context: Context) -> list[ActiveFeature]:
        return [
            ActiveFeature(description, self.table.words[span], np.arange(span.start, span.stop))
            for _, description, span in self._described(context)
        ]

    def with_theta(self, theta: Floats) -> Self:
        return type(self)(self.learner, {"theta": torch.from_numpy(theta)}, self.run)

    @cached_property
    def _expected(self) -> Floats:
        tree = self.learner.tree(self.learner.dataset.train)
        return tree.expected_counts(self.weights["theta"]).numpy()

    def feature_counts(self, indices: Ints, progress: Progress = SILENT) -> tuple[Floats, Floats]:
        self.learner.tree(self.learner.dataset.train, progress)
        return self.table.observed[indices], self._expected[indices]

    def _logit_step(self, context: Context, word: int) -> Step:
        features, total = self.features(context, word), ZERO
        weighted = [feature for feature in features if feature.weight is not None]
        for number, feature in enumerate(weighted, 1):
            meaning = f"the weight of the {feature.template} feature: {feature.description}"
            total = total + Term(feature.weight, f"θ_{number}", meaning)
        if len(weighted) < 2:
            total = total + Term(0.0, "θ_unseen", "features never seen with this word add nothing")
        words = (
            f"Of the {len(features)} features of this context, {len(weighted)} learned a weight "
            "for this word. Its logit is their sum."
        )
        return Step("logit", total.named("z_w", "the word's logit"), words)
