"""What the trainer needs to know of a model's arithmetic."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from torch import Tensor

from lmstudio.arrays import Floats
from lmstudio.models.neural.shapes import Shapes
from lmstudio.models.training.device import Device, best_device
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

if TYPE_CHECKING:
    from lmstudio.models.training.run import Run
    from lmstudio.models.training.trained import TrainedModel

Weights = dict[str, Tensor]


class Objective(Protocol):
    """The training text, ready on a device."""

    steps_per_epoch: int

    def gradients(self, weights: Weights, step: int) -> Weights:
        """The gradient of the loss on this step's batch."""


class Learner(ABC):
    """A model without its weights. It never changes, so a run and its snapshots share one."""

    shapes: Shapes
    optimiser: str
    weight_decay = 0.0
    averages = False
    notes: tuple[str, ...] = ()

    def __init__(self, settings: Any, dataset: Dataset) -> None:
        #: With the preset's values filled in.
        self.settings = settings
        self.dataset = dataset
        self.symbols = len(dataset.vocabulary)
        #: How often each symbol occurs in training.
        self.counts = np.bincount(dataset.train.ids, minlength=self.symbols)

    def device(self) -> Device:
        return best_device()

    def completed(self, weights: Weights) -> Weights:
        """`weights`, changed in place to fill in what training cannot learn."""
        return weights

    @abstractmethod
    def initial_weights(self) -> Weights: ...

    @abstractmethod
    def objective(self, device: Device, progress: Progress) -> Objective: ...

    @abstractmethod
    def log_probs(self, weights: Weights, sentences: Sentences, progress: Progress) -> Floats:
        """Under the exact softmax, on the device where the weights are."""

    @abstractmethod
    def model(self, weights: Weights, run: Run) -> TrainedModel: ...
