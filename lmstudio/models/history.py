"""What passes between a run in training and whoever is watching it."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field

from lmstudio.progress import Progress


@dataclass(frozen=True)
class LossPoint:
    """One measurement of a run."""

    step: int
    epoch: float
    seconds: float
    #: Cross-entropy in nats per token, under the exact softmax.
    loss: float
    #: Whether it was measured on a sample of the text, which can be off by several percent.
    estimate: bool = False
    #: Half the width of an estimate's 95% interval. A file does not keep it.
    margin: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class LayerPoint:
    """One layer during one step of a run. A figure that the layer does not have is None."""

    step: int
    layer: str
    #: The root mean square of its outputs, and the share of them that are saturated or dead.
    activation: float | None
    saturated: float | None
    #: The root mean square of its weights' gradients.
    gradient: float | None
    #: The size of the step's change to its weights, over the size of the weights.
    update: float | None


@dataclass(frozen=True)
class History:
    training: tuple[LossPoint, ...] = ()
    #: Empty where the dataset has no validation text.
    validation: tuple[LossPoint, ...] = ()
    #: Such as "CPU" or "CUDA".
    device: str = "CPU"
    learning_rate: float = 0.0
    #: False for a snapshot, and for a run that was stopped before its budget was spent.
    finished: bool = False
    #: The step that the model's weights are from. A snapshot can lie between two measurements.
    step: int = 0
    #: The loss of a finished run on the whole validation text, where the curve is of estimates.
    exact: LossPoint | None = None
    layers: tuple[LayerPoint, ...] = ()

    @property
    def best(self) -> LossPoint | None:
        return min(self.validation, key=lambda point: point.loss, default=None)


class Controls:
    """The buttons of a run. Any thread presses them; the trainer looks before each step."""

    def __init__(self) -> None:
        self._pressed = threading.Event()
        self._steps = threading.Semaphore(0)
        self.paused = False
        #: End the run now, and keep what it has learned.
        self.stopping = False
        #: Replaces the run's peak learning rate from the next step on.
        self.learning_rate: float | None = None

    def pause(self) -> None:
        self.paused = True

    def resume(self) -> None:
        while self._steps.acquire(blocking=False):
            pass
        self.paused = False
        self._pressed.set()

    def step(self) -> None:
        """Take one more step, and stay paused."""
        self.paused = True
        self._steps.release()
        self._pressed.set()

    def stop(self) -> None:
        self.stopping = True
        self._pressed.set()

    def wait_for_turn(self, progress: Progress) -> None:
        """For the trainer: return when the next step may be taken, or the run is to stop."""
        while self.paused and not self.stopping and not self._steps.acquire(blocking=False):
            self._pressed.wait(0.05)
            self._pressed.clear()
            progress.check()
