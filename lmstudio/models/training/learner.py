"""What the trainer needs to know of a model's arithmetic."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
from torch import Tensor

from lmstudio.arrays import Floats
from lmstudio.models.held_out_sample import sample_size
from lmstudio.models.trace import Stage
from lmstudio.models.training.device import Device, device_named
from lmstudio.models.training.optimiser import Optimiser, Weights
from lmstudio.models.training.options import Training
from lmstudio.models.training.probe import probes
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

Shapes = dict[str, tuple[int, ...]]


class Objective(Protocol):
    """The training text and the weights that learn from it, ready on a device."""

    steps_per_epoch: int

    def gradients(self, step: int, carried: Weights) -> Weights:
        """The gradient of the loss on this step's batch.

        `carried` holds whatever the step before left for this one, and is brought up to date.
        """


class Learner(ABC):
    """A model without its weights. It never changes, so a run and its snapshots share one."""

    shapes: Shapes
    #: The layers that are watched during a run.
    stages: tuple[Stage, ...] = ()
    optimiser: str
    weight_decay = 0.0
    averages = False
    notes: tuple[str, ...] = ()
    #: The most tokens of a long validation text that a point of the curve is measured on.
    probe_tokens = 6000

    def __init__(self, settings: Training, dataset: Dataset) -> None:
        #: With the preset's values filled in.
        self.settings = settings
        self.dataset = dataset
        self.symbols = len(dataset.vocabulary)
        #: How often each symbol occurs in training.
        self.counts = np.zeros(self.symbols, np.int64)
        # Piece by piece, because `bincount` copies what it is given, at eight bytes an id.
        for piece in np.array_split(dataset.train.ids, 1 + len(dataset.train.ids) // 10**7):
            self.counts += np.bincount(piece, minlength=self.symbols)
        self.training_probe, self.validation_probe = probes(dataset, self.probe_tokens)

    def device(self, name: str) -> Device:
        return device_named(name, self.suits_mps())

    def suits_mps(self) -> bool:
        """Whether "auto" may choose an Apple GPU.

        That compiles and keeps a graph for every shape of batch, so sentences of many lengths are
        better off on the CPU. So are recurrent layers, which are several times slower there.
        """
        return False

    def affordable_tokens(self, epochs: float) -> float:
        """How many tokens can be scored with the work of training for so long."""
        return math.inf

    def can_score_validation(self, epochs: float) -> bool:
        """Whether to score all of the validation text, after training for so long."""
        return not sample_size(self.dataset.valid, self.symbols, self.affordable_tokens(epochs))

    def optimiser_with(self, moments: dict[str, Weights]) -> Optimiser:
        return Optimiser(self.optimiser, self.weight_decay, moments)

    def completed(self, weights: Weights) -> Weights:
        """`weights`, changed in place to fill in what training cannot learn."""
        return weights

    def penalty(self, weights: Weights) -> float:
        """What training minimises beside the cross-entropy, for each token."""
        return 0.0

    def activations(self, weights: Weights) -> dict[str, Tensor]:
        """By the point of each stage: (tokens, units) on a fixed sample, without dropout."""
        return {}

    def carried_shapes(self) -> Shapes:
        """Those of the tensors that one step leaves for the next."""
        return {}

    @abstractmethod
    def check_memory(self, device: Device) -> None:
        """Refuse a run that is too large, before it takes the memory."""

    @abstractmethod
    def initial_weights(self) -> Weights: ...

    @abstractmethod
    def objective(self, weights: Weights, device: Device, progress: Progress) -> Objective:
        """For these very tensors, which the optimiser goes on to change in place."""

    @abstractmethod
    def log_probs(self, weights: Weights, sentences: Sentences, progress: Progress) -> Floats:
        """Under the exact softmax, on the device where the weights are."""
