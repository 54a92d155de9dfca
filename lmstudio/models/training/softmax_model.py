"""A learner with its weights: the model that views ask.

Its weights are on the CPU. Only a long text is worth sending to the GPU that it was trained on.
"""

from __future__ import annotations

from abc import abstractmethod
from contextlib import suppress
from dataclasses import replace

from lmstudio.arrays import Floats
from lmstudio.errors import InputError
from lmstudio.models.base import Context, Model, State
from lmstudio.models.capabilities import softmax
from lmstudio.models.explanation import Explanation, Step, explain_softmax
from lmstudio.models.training import windows
from lmstudio.models.training.device import device_named, working_on
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.optimiser import Weights
from lmstudio.models.training.run import Run, copied
from lmstudio.models.training.saved_run import to_state
from lmstudio.progress import Progress
from lmstudio.text.encoded import Sentences

_FEWEST_TOKENS_FOR_A_GPU = 1000


class SoftmaxModel(Model):
    """p(w|h) = exp(z_w) / Z, where z_w is the word's logit and Z = Σ exp(z_v)."""

    #: The scores of the validation text, where training ended by working them out.
    validation_log_probs: Floats | None = None

    def __init__(self, learner: Learner, weights: Weights, run: Run) -> None:
        dataset = learner.dataset
        super().__init__(dataset.tokenizer, dataset)
        self.learner, self.weights, self.run = learner, weights, run
        self.order = getattr(learner.settings, "order", None)
        self.history, self.notes = run.history(), run.notes + learner.notes
        self.is_tuned = learner.settings.early_stopping and len(dataset.valid) > 0
        self.resolved = {n: v for n, v in learner.settings.values().items() if v is not None}

    @property
    def size(self) -> int:
        return sum(weight.numel() for weight in self.weights.values())

    @property
    def affordable_tokens(self) -> float:
        return self.learner.affordable_tokens(self.run.epochs)

    def state(self) -> State:
        return to_state(self.learner, self.weights, self.run)

    def checkpoint(self) -> Model:
        if not self.run.tensors:
            return self
        assert self.history is not None
        # The history also has the points that were measured during a pause.
        training, validation = self.history.training, self.history.validation
        run = replace(self.run, tensors={}, training=training, validation=validation)
        return type(self)(self.learner, self.weights, run)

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
        if self.run.device != "CPU" and len(sentences.ids) >= _FEWEST_TOKENS_FOR_A_GPU:
            # The GPU may be full by now, or in another computer. The CPU gives the same scores.
            with suppress(RuntimeError, InputError):
                where = device_named(self.run.device.lower()).where
                with working_on(where):
                    return self.learner.log_probs(copied(self.weights, where), sentences, progress)
        return self.learner.log_probs(self.weights, sentences, progress)

    def _explain(self, context: Context, word: int) -> Explanation:
        length = len(context.ids) + 1 if self.order is None else self.order - 1
        seen = windows.last(context.ids, length, self.vocabulary.start)
        return explain_softmax(self.logits(context), self._logit_step(context, word), seen, word)
