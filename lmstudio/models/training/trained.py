"""A learner with its weights: the model that views ask. It always scores on the CPU."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.base import Context, Model, State
from lmstudio.models.capabilities import Feature, ForwardPass, softmax
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.neural import shapes
from lmstudio.models.terms import Term, exp
from lmstudio.models.training import windows
from lmstudio.models.training.learner import Learner, Weights
from lmstudio.models.training.run import Run, to_state
from lmstudio.progress import Progress
from lmstudio.text.encoded import Sentences

if TYPE_CHECKING:
    from lmstudio.models.neural.network import Network

#: exp overflows a little above 700.
_LARGEST_LOGIT = 300


class TrainedModel(Model):
    """p(w|h) = exp(z_w) / Z, where z_w is the word's logit and Z = Σ exp(z_v)."""

    #: The scores of the validation text, where training ended by working them out.
    validation_log_probs: Floats | None = None

    def __init__(self, learner: Learner, weights: Weights, run: Run) -> None:
        dataset = learner.dataset
        super().__init__(dataset.vocabulary, dataset.tokenizer, dataset)
        self.learner, self.weights, self.run = learner, weights, run
        self.order = getattr(learner.settings, "order", None)
        self.history, self.notes = run.history(), run.notes + learner.notes
        self.is_tuned = learner.settings.early_stopping and len(dataset.valid) > 0
        self.resolved = {n: v for n, v in learner.settings.values().items() if v is not None}

    @property
    def size(self) -> int:
        return shapes.count(self.learner.shapes)

    def state(self) -> State:
        return to_state(self.weights, self.run)

    def checkpoint(self) -> Model:
        run = replace(self.run, tensors={}, kept_step=self.run.step)
        return self.learner.model(self.weights, run) if self.run.tensors else self

    @abstractmethod
    def logits(self, context: Context) -> Floats: ...

    @abstractmethod
    def _logit_step(self, context: Context, word: int) -> Step:
        """How the word's logit comes about."""

    def distribution(self, context: Context) -> Floats:
        return softmax(self.logits(context))

    def _log_probs(self, sentences: Sentences, progress: Progress) -> Floats:
        if self.validation_log_probs is not None and sentences is self.learner.dataset.valid:
            return self.validation_log_probs.copy()
        return self.learner.log_probs(self.weights, sentences, progress)

    def _explain(self, context: Context, word: int) -> Explanation:
        logits, logit = self.logits(context).astype(np.float64), self._logit_step(context, word)
        # The logit as its own step adds it up, so that the rounding is the same above and below.
        logits[word] = float(logit.term)
        top, exponent = float(logits.max()), logit.term
        if abs(top) > _LARGEST_LOGIT:
            logits -= top
            exponent = exponent - Term(top, "m", "the largest logit, taken off every logit")
        total = Term(
            np.exp(logits).sum(), "Z", f"the sum of exp(logit) over all {len(logits):,} symbols"
        )
        probability = (exp(exponent) / total).named("p(w|h)", "the probability of the word")
        rank = int((logits > logits[word]).sum()) + 1
        words = (
            "The softmax makes every logit positive with exp, and divides by their sum. "
            f"This word's logit ranks {rank:,} of {len(logits):,}."
        )
        length = len(context.ids) + 1 if self.order is None else self.order - 1
        seen = windows.last(context.ids, length, self.vocabulary.start)
        step = Step("softmax", probability, words, float(probability), (*seen, word))
        return Explanation(seen, word, (step, logit))


class NetworkModel(TrainedModel):
    learner: Network
    learns_features = True

    @cached_property
    def _theta(self) -> Floats:
        return self.learner.output_weights(self.weights).numpy()

    def embeddings(self) -> Floats:
        return self.weights["embedding"][:-1].numpy()

    def forward_pass(self, context: Context) -> ForwardPass:
        tokens, embedded, layers, features = self.learner.trace(self.weights, context.ids)
        features, bias = features.astype(np.float32), self.weights["output_bias"].numpy()
        # einsum, unlike @, starts no threads of numpy's own to compete with those of training.
        logits = np.einsum("vf,f->v", self._theta, features) + bias
        remembered = len(context.ids) if self.order is None else 0
        return ForwardPass(
            tokens, embedded, tuple(layers), features, self._theta, bias, logits, remembered
        )

    def logits(self, context: Context) -> Floats:
        return self.forward_pass(context).logits

    def features(self, context: Context, word: int) -> tuple[Feature, ...]:
        passed = self.forward_pass(context)
        pairs = zip(passed.features.tolist(), self._theta[word].tolist(), strict=True)
        units = (Feature("learned", f"unit {n}", *pair) for n, pair in enumerate(pairs, 1))
        return (Feature("bias", "always", 1.0, float(passed.output_bias[word])), *units)

    def _logit_step(self, context: Context, word: int) -> Step:
        passed = self.forward_pass(context)
        size = len(passed.features)
        dot = self._theta[word].astype(np.float64) @ passed.features
        product = Term(dot, "θ_w·f(h)", f"the word's {size} weights times the context's features")
        bias = Term(float(passed.output_bias[word]), "b_w", "the word's bias, whatever the context")
        words = (
            f"The network turns the context into {size} numbers, f(h). The better they line up "
            "with the word's own weights, the higher its logit."
        )
        return Step("logit", (product + bias).named("z_w", "the word's logit"), words)
