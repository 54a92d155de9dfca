"""The third sort of plug-in: an `nn.Module`, which the one trainer trains.

It maps ids of shape (batch, time) to logits of shape (batch, time, vocabulary_size). That size
counts `<s>`, so that one number serves both ends of the network. `<s>` is never predicted, so its
logit is dropped.
"""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmstudio.arrays import Bools, Floats, Ints
from lmstudio.memory import require_memory
from lmstudio.models.base import Context
from lmstudio.models.explanation import Step
from lmstudio.models.neural.transformer.batches import ContextBatches
from lmstudio.models.neural.transformer.windows import last_window, scoring_windows
from lmstudio.models.plugins.guard import SECONDS_TO_LOAD, BadAnswer, Guard
from lmstudio.models.terms import Term
from lmstudio.models.training import randomness, windows
from lmstudio.models.training.device import Device
from lmstudio.models.training.learner import Learner
from lmstudio.models.training.optimiser import Weights
from lmstudio.models.training.run import Run
from lmstudio.models.training.softmax_model import SoftmaxModel
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

PEEKS = (
    "It peeks at later words: a prediction changes when the words after it do. Mask the attention, "
    "or read in one direction only. It is not ranked."
)
#: A user's layers draw from torch's global generator, so only one run at a time may seed it.
_GENERATOR = threading.Lock()


@contextlib.contextmanager
def _seeded(seed: int, where: torch.device) -> Iterator[None]:
    on_gpu = where.type == "cuda"
    with _GENERATOR, torch.random.fork_rng(devices=[where] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        elif where.type == "mps":
            torch.mps.manual_seed(seed)
        yield


class PluginLearner(Learner):
    settings: Any

    def __init__(
        self,
        guard: Guard,
        made: Callable[..., nn.Module],
        keywords: dict[str, Any],
        settings: Any,
        dataset: Dataset,
        progress: Progress,
    ) -> None:
        super().__init__(settings, dataset)
        self.guard = guard
        self.optimiser, self.weight_decay = settings.optimiser, settings.weight_decay

        def build() -> tuple[nn.Module, bool]:
            self._first = network = made(self.symbols + 1, **keywords)
            if not any(parameter.requires_grad for parameter in network.parameters()):
                raise BadAnswer("the network has no weights. Keep its layers as self.something.")
            if any(getattr(layer, "track_running_stats", False) for layer in network.modules()):
                raise BadAnswer("batch normalisation lets a word see later ones. Use nn.LayerNorm.")
            return network, self._peeks()

        with _seeded(settings.seed, torch.device("cpu")):
            self._first, self.peeks = guard.run(build, SECONDS_TO_LOAD, progress)
        self.shapes = {name: tuple(weight.shape) for name, weight in self.initial_weights().items()}
        if self.peeks:
            self.notes = (PEEKS,)

    def initial_weights(self) -> Weights:
        # The optimiser passes over a tensor with no dimensions.
        named = self._first.named_parameters()
        return {name: p.detach().float().reshape(p.shape or (1,)).clone() for name, p in named}

    def holding(self, weights: Weights) -> nn.Module:
        """A copy of the network, ready to predict, whose parameters are these very tensors."""
        where = next(iter(weights.values())).device
        swapped: dict[int, Any] = {id(b): b.to(where, copy=True) for b in self._first.buffers()}
        for name, p in self._first.named_parameters():
            swapped[id(p)] = nn.Parameter(weights[name].view(p.shape), p.requires_grad)
        return copy.deepcopy(self._first, swapped).eval()

    def forward(self, network: nn.Module, ids: Tensor) -> Tensor:
        """(batch, time, symbols). With no `<unk>`, a new word is read as `<s>`."""
        logits = network(ids.long().clamp(max=self.symbols))
        wanted = (*ids.shape, self.symbols + 1)
        if not isinstance(logits, Tensor) or logits.shape != wanted:
            given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise BadAnswer(
                f"forward must return logits of shape (batch, time, vocabulary_size), which is "
                f"{wanted} here, not {given}."
            )
        return logits[..., :-1]

    @torch.no_grad()
    def _peeks(self) -> bool:
        """The weights get some noise, since a layer that starts at zero would hide what it sees."""
        noisy = {name: w + 0.1 * torch.randn_like(w) for name, w in self.initial_weights().items()}
        network, length = self.holding(noisy), min(self.settings.context, 8)
        ids = torch.randint(self.symbols, (3, length))
        whole = self.forward(network, ids)
        if not torch.equal(whole.nan_to_num(), self.forward(network, ids).nan_to_num()):
            raise BadAnswer(
                "it gives other logits each time. Apply dropout only when self.training is true."
            )
        for kept in range(1, length):
            # The other rows change too: a layer may have taken the batch for the time.
            changed = (ids + 1) % self.symbols
            changed[1, :kept] = ids[1, :kept]
            early = self.forward(network, changed)[1, :kept]
            if not torch.allclose(early, whole[1, :kept], 1e-5, 1e-5, equal_nan=True):
                return True
        return False

    def check_memory(self, device: Device) -> None:
        weights = sum(int(np.prod(shape)) for shape in self.shapes.values())
        targets = min(self.settings.batch_size, len(self.dataset.train.ids))
        logits = targets * self.symbols if device.where.type == "cpu" else 0
        require_memory(4 * (10 * weights + 4 * logits))

    def objective(self, weights: Weights, device: Device, progress: Progress) -> _Objective:
        return _Objective(self, weights, device.where, progress)

    def log_probs(self, weights: Weights, sentences: Sentences, progress: Progress) -> Floats:
        ids, places = windows.padded(sentences, 1, self.symbols)
        network = self.guard.run(lambda: self.holding(weights), SECONDS_TO_LOAD)
        where, log_probs = next(iter(weights.values())).device, np.zeros(len(sentences.ids))

        @torch.no_grad()
        def score(window: tuple[Ints, Bools]) -> None:
            grid, scored = window
            read = torch.from_numpy(ids[places[grid] - 1]).to(where)
            words = torch.from_numpy(np.minimum(sentences.ids[grid], self.symbols - 1)).to(where)
            logits = self.forward(network, read).flatten(0, 1)
            losses = functional.cross_entropy(logits, words.long().flatten(), reduction="none")
            log_probs[grid[scored]] = -losses.cpu().numpy()[scored.ravel()]

        tokens = int(np.clip(2**22 // self.symbols, 64, 2048))
        batches = list(scoring_windows(sentences, self.settings.context, tokens))
        self.guard.each(score, batches, progress, seconds=SECONDS_TO_LOAD)
        return log_probs


class _Objective:
    def __init__(
        self, learner: PluginLearner, weights: Weights, where: torch.device, progress: Progress
    ) -> None:
        self._learner, self._weights, self._where = learner, weights, where
        self._progress, settings = progress, learner.settings
        self._network = learner.guard.run(lambda: learner.holding(weights).train(), SECONDS_TO_LOAD)
        text, size = learner.dataset.train, settings.batch_size
        self._batches = ContextBatches(
            text, learner.symbols, settings.context, size, settings.seed, where
        )
        self.steps_per_epoch = self._batches.steps_per_epoch

    def gradients(self, step: int, carried: Weights) -> Weights:
        learner, network, batch = self._learner, self._network, self._batches[step]

        def backward() -> Weights:
            parameters = dict(network.named_parameters())
            for name, parameter in parameters.items():
                # A recurrent layer may have moved its weights into a block of its own.
                parameter.data, parameter.grad = self._weights[name].view(parameter.shape), None
            logits = learner.forward(network, batch.read).flatten(0, 1)
            losses = functional.cross_entropy(logits, batch.targets, reduction="none")
            assert batch.shares is not None
            torch.autograd.backward(losses @ batch.shares)
            nn.utils.clip_grad_norm_(parameters.values(), 1.0)
            learned = ((name, p.grad) for name, p in parameters.items() if p.grad is not None)
            return {name: gradient.reshape(learner.shapes[name]) for name, gradient in learned}

        seed = int(randomness.for_step(learner.settings.seed, step).integers(2**62))
        with _seeded(seed, self._where):
            return learner.guard.run(backward, SECONDS_TO_LOAD, self._progress)


class PluginNetwork(SoftmaxModel):
    learner: PluginLearner

    def __init__(self, learner: PluginLearner, weights: Weights, run: Run) -> None:
        super().__init__(learner, weights, run)
        self.guard, self.order = learner.guard, None
        self.is_distribution = self.is_normalised = not learner.peeks

    @cached_property
    def _network(self) -> nn.Module:
        return self.learner.holding(self.weights)

    def logits(self, context: Context) -> Floats:
        read = last_window((self.vocabulary.start, *context.ids), self.learner.settings.context)

        @torch.no_grad()
        def last() -> Floats:
            logits = self.learner.forward(self._network, torch.tensor([read]))
            return logits[0, -1].double().numpy()

        return self.guard.run(last, SECONDS_TO_LOAD)

    def _logit_step(self, context: Context, word: int) -> Step:
        logit = Term(float(self.logits(context)[word]), "z_w", "the word's logit")
        return Step("logit", logit, "Your network's forward gave this, at the last position.")
