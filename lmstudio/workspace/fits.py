"""A fitted model with its figures, and the work that makes one on a worker thread."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace

from lmstudio.analysis.evaluation.evaluate import Evaluation, evaluate, part_for
from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.history import Controls
from lmstudio.progress import Progress
from lmstudio.workspace.jobs import JobProgress
from lmstudio.workspace.plan import ModelKey


@dataclass(frozen=True)
class Fit:
    key: ModelKey
    #: What it was fitted from. Its dataset is also the one that it is measured on.
    request: FitRequest
    model: Model
    seconds: float
    size: int
    #: On the dataset's `tuning_part`. None until it is measured.
    evaluation: Evaluation | None = None


class QueuedControls(Controls):
    """The controls of a run that other runs may be waiting behind."""

    def __init__(self) -> None:
        super().__init__()
        self.job: JobProgress | None = None
        #: The run is stopping only in order to go on, on another device.
        self.moving = False

    def wait_for_turn(self, progress: Progress) -> None:
        if self.paused and self.job:
            self.job.leave_lane()
        super().wait_for_turn(progress)


def fit_and_evaluate(
    key: ModelKey, request: FitRequest, controls: QueuedControls, progress: JobProgress
) -> Fit:
    """A run posts its snapshots on the way. A costly model is left to be measured on demand."""
    started, controls.job = time.perf_counter(), progress
    # A fit that held the model it went on from would keep every earlier one in memory.
    plain = request.with_spec(request.spec)

    def fit_of(model: Model) -> Fit:
        points = model.history.training if model.history else ()
        seconds = points[-1].seconds if points else time.perf_counter() - started
        return Fit(key, plain, model, seconds, model.size)

    def publish(snapshot: Model) -> None:
        progress.post(fit_of(snapshot))

    made = fit_of(fit(request, progress, controls, publish))
    if request.is_costly or controls.moving:
        return made
    if made.model.history:
        progress.post(made)
    return evaluated(made, progress)


def evaluated(made: Fit, progress: Progress) -> Fit:
    dataset = made.request.dataset
    if dataset is None:
        return made
    sentences = part_for(made.model, dataset, dataset.tuning_part, progress)
    return replace(made, evaluation=evaluate(made.model, sentences, progress))
