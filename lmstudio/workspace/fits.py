"""A fitted model with its figures, and the work that makes one on a worker thread."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from lmstudio.analysis.evaluation.evaluate import Evaluation, evaluate_on, part_for
from lmstudio.analysis.evaluation.passage import Passage, affordable_to_all
from lmstudio.arrays import Floats
from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.history import Controls
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.jobs import JobProgress
from lmstudio.workspace.plan import ModelKey

#: In seconds.
_HEAD_START = 0.02
_TOKENS_CHECKED = 50
_NATS_BETWEEN_PROCESSORS = 0.02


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
    #: The scores behind `evaluation`.
    log_probs: Floats | None = field(default=None, compare=False)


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


def fitted(
    key: ModelKey, request: FitRequest, controls: QueuedControls, progress: JobProgress
) -> Fit:
    """Not measured yet. A run posts its snapshots on the way."""
    started, controls.job = time.perf_counter(), progress
    # A fit that held the model it went on from would keep every earlier one in memory.
    plain = request.with_spec(request.spec)

    def fit_of(model: Model) -> Fit:
        points = model.history.training if model.history else ()
        seconds = points[-1].seconds if points else time.perf_counter() - started
        return Fit(key, plain, model, seconds, model.size)

    def publish(snapshot: Model) -> None:
        progress.post(fit_of(snapshot))

    return fit_of(fit(request, progress, controls, publish))


def fit_and_evaluate(
    key: ModelKey, request: FitRequest, controls: QueuedControls, progress: JobProgress
) -> Fit:
    """A costly model is left to be measured on demand."""
    made = fitted(key, request, controls, progress)
    if request.is_measured_on_demand or controls.moving:
        return made
    if made.model.history:
        progress.post(made)
    return evaluated(made, progress)


def evaluated(made: Fit, progress: Progress) -> Fit:
    dataset = made.request.dataset
    if dataset is None:
        return made
    model, whole = made.model, Passage.of(dataset, dataset.tuning_part)
    evaluation = evaluate_on(model, affordable_to_all([model], whole, progress), progress)
    log_probs = model.known_log_probs(whole.sentences_for(model))
    return replace(made, evaluation=evaluation, log_probs=log_probs)


def evaluated_after_a_moment(made: Fit, progress: Progress) -> Fit:
    """For a refit. Its sentence is painted first, since threads take turns at the interpreter."""
    progress.pause(_HEAD_START)
    return evaluated(made, progress)


def after_download(spec: Spec, work: Callable[[JobProgress], Fit], progress: JobProgress) -> Fit:
    """A download can take minutes, which other models must not wait for."""
    progress.leave_lane()
    if spec.kind.download:
        spec.kind.download(spec.settings, progress)
    return work(progress)


def with_saved_scores(
    log_probs: Floats, work: Callable[[JobProgress], Fit], progress: JobProgress
) -> Fit:
    made = work(progress)
    dataset = made.request.dataset
    if dataset and take_saved_scores(made.model, dataset, log_probs, progress):
        return evaluated(made, progress)
    return made


def take_saved_scores(
    model: Model, dataset: Dataset, log_probs: Floats, progress: Progress
) -> bool:
    """Spare the model a measuring, unless its first scores show that it is another model today."""
    sentences = part_for(model, dataset, dataset.tuning_part, progress)
    if len(sentences.ids) != len(log_probs):
        return False
    sample = model.log_probs(sentences.select_stretches([0]), progress)[:_TOKENS_CHECKED]
    if is_same := np.allclose(sample, log_probs[: len(sample)], atol=_NATS_BETWEEN_PROCESSORS):
        model.remember(sentences, log_probs)
    return is_same
