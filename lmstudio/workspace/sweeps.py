"""The sweeps whose every point is a training run. They outlive the view that asked for them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import partial

from lmstudio.analysis.experiments import sweep
from lmstudio.analysis.experiments.runs import GridRun, Outcome, Outcomes, identify_model
from lmstudio.analysis.experiments.schedule import do_runs, missing
from lmstudio.analysis.experiments.sweep import SweepPoint
from lmstudio.models.fitting import FitRequest
from lmstudio.models.kind import Kind
from lmstudio.workspace.experiments import Experiments
from lmstudio.workspace.jobs import JobProgress, Jobs
from lmstudio.workspace.plan import DatasetKey, Plan
from lmstudio.workspace.scene import StoredSweep

#: The text, the model as `identify_model` writes it, and the axis.
_Key = tuple[DatasetKey, str, str]


class Sweeps:
    def __init__(self, jobs: Jobs, changed: Callable[[], None], experiments: Experiments) -> None:
        """The runs are shared with `experiments`, so that neither repeats the other's."""
        self._jobs, self._changed, self._experiments = jobs, changed, experiments
        self._points: dict[_Key, tuple[SweepPoint, ...]] = {}
        self._started: dict[_Key, Kind] = {}
        #: Why the last sweep ended early, if it did.
        self.error = ""
        #: Goes up with each point that is measured.
        self.measured = 0

    def points(self, request: FitRequest, axis: str) -> tuple[SweepPoint, ...]:
        return self._points.get(_key(request, axis), ())

    def is_running(self, request: FitRequest, axis: str) -> bool:
        return self._jobs.progress((self, _key(request, axis))) is not None

    def progress(self) -> JobProgress | None:
        """Of the sweep that is running, or else of one that waits its turn."""
        running = filter(None, (self._jobs.progress((self, key)) for key in self._started))
        return min(running, key=lambda progress: progress.started is None, default=None)

    def start(self, request: FitRequest, axis: str) -> None:
        """Measure the points that are still missing."""
        key, self.error = _key(request, axis), ""
        self._started[key] = request.spec.kind
        done = len(self._points.setdefault(key, ()))

        def arrived(ended: tuple[GridRun, Outcome, SweepPoint]) -> None:
            run, outcome, point = ended
            if _is_shared(run):
                self._experiments.record(run, outcome)
            self._points[key] += (point,)
            self.measured += 1
            self._changed()

        def ended(error: str) -> None:
            self.error = error
            self._changed()

        work = partial(_measure, request, axis, done, self._experiments.outcomes(key[0].corpus))
        self._jobs.submit((self, key), "train", work, lambda _: ended(""), ended, arrived)
        self._changed()

    def stop(self) -> None:
        """The points so far are kept."""
        for key in self._started:
            self._jobs.cancel((self, key))

    def follow(self, plan: Plan) -> None:
        """Stop a sweep once its text or the last model of its kind is gone."""
        for key, kind in list(self._started.items()):
            if not any(m.spec.kind is kind and plan.key_of(m).text == key[0] for m in plan.models):
                self._jobs.cancel((self, key))
                del self._started[key]

    def stored(self, plan: Plan) -> tuple[StoredSweep, ...]:
        """Those on the plan's datasets."""
        ids = {dataset.key: dataset.id for dataset in plan.datasets}
        return tuple(
            StoredSweep(ids[text], model, axis, tuple(map(astuple, points)))
            for (text, model, axis), points in self._points.items()
            if points and text in ids
        )

    def provide(self, plan: Plan, sweeps: Iterable[StoredSweep]) -> None:
        for one in sweeps:
            key = plan.dataset(one.dataset).key, one.model, one.axis
            self._points[key] = tuple(SweepPoint(*point) for point in one.points)


def _key(request: FitRequest, axis: str) -> _Key:
    assert request.dataset is not None
    return DatasetKey.of(request.dataset), identify_model(sweep.apart_from(request, axis)), axis


def _is_shared(run: GridRun) -> bool:
    """A sweep builds on models as they stand on their cards, and a grid trains them afresh."""
    return not run.request.bases


def _measure(
    request: FitRequest, axis: str, done: int, known: Outcomes, progress: JobProgress
) -> None:
    runs, values = sweep.runs_along(request, axis)[done:], sweep.values_to_try(request, axis)[done:]
    known = {run.key: known[run.key] for run in runs if run.key in known and _is_shared(run)}
    fresh = do_runs(missing(runs, known), "curve", progress=progress)
    for run, value in zip(runs, values, strict=True):
        outcome = known.get(run.key) or next(fresh)[1]
        progress.post((run, outcome, sweep.point_of(run, axis, value, outcome)))
