"""Keeping datasets and models up to date with a plan, through jobs."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from lmstudio.arrays import Floats
from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest
from lmstudio.text.dataset import Dataset, build_dataset
from lmstudio.workspace.checkpoints import with_checkpoint
from lmstudio.workspace.entries import Status
from lmstudio.workspace.experiments import Experiments
from lmstudio.workspace.fits import (
    Fit,
    QueuedControls,
    after_download,
    evaluated,
    evaluated_after_a_moment,
    fit_and_evaluate,
    fitted,
    with_saved_scores,
)
from lmstudio.workspace.jobs import JobProgress, Jobs, Lane
from lmstudio.workspace.past_runs import PastRun, PastRuns
from lmstudio.workspace.plan import DatasetKey, DatasetPlan, ModelKey, ModelPlan, Plan
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.sweeps import Sweeps


@dataclass
class DatasetState:
    wanted: DatasetKey | None = None
    dataset: Dataset | None = None
    error: str = ""

    @property
    def current(self) -> Dataset | None:
        built = self.dataset
        return built if built and DatasetKey.of(built) == self.wanted else None


@dataclass
class ModelState:
    wanted: ModelKey | None = None
    device: str = "auto"
    #: The newest fit. It is from earlier settings until one for `wanted` arrives.
    fit: Fit | None = None
    #: A still newer fit of a cheap model, until it is measured and so becomes `fit`.
    unmeasured: Fit | None = None
    status: Status = "waiting"
    error: str = ""
    #: The user has yet to start it.
    held: bool = False
    controls: QueuedControls = field(default_factory=QueuedControls)
    checkpoints: tuple[Model, ...] = ()
    #: The checkpoint that is shown in place of `fit`.
    rewound: Fit | None = None
    #: The user has asked for its weights, so its next fit fetches them.
    downloads: bool = False
    #: The scores that a file kept, and what they were the scores of.
    saved: tuple[ModelKey, Floats] | None = None

    @property
    def saved_log_probs(self) -> Floats | None:
        return self.saved[1] if self.saved and self.saved[0] == self.wanted else None

    @property
    def current(self) -> Fit | None:
        return self.fit if self.fit and self.fit.key == self.wanted else None

    @property
    def shown(self) -> Fit | None:
        return self.rewound or self.fit


class Results:
    """`follow` starts whatever a plan still needs. `changed` is called as results arrive."""

    def __init__(self, jobs: Jobs, changed: Callable[[], None]) -> None:
        self._jobs = jobs
        self._changed = changed
        self.datasets: dict[int, DatasetState] = {}
        self.models: dict[int, ModelState] = {}
        self.past_runs = PastRuns()
        self.experiments = Experiments(jobs, changed)
        self.sweeps = Sweeps(jobs, changed, self.experiments)
        #: Goes up whenever a network has learned something.
        self.learned = 0

    def follow(self, plan: Plan) -> None:
        for gone in self.datasets.keys() - {dataset.id for dataset in plan.datasets}:
            self._jobs.cancel((self, "dataset", gone))
            del self.datasets[gone]
        for gone in self.models.keys() - {model.id for model in plan.models}:
            self._cancel_jobs(gone)
            self._put_away(gone, self.models.pop(gone))
        self.sweeps.follow(plan)
        self.experiments.follow(plan)
        for dataset in plan.datasets:
            self._follow_dataset(dataset)
        for model in plan.models:
            self._follow_model(model, plan.key_of(model))

    def clear(self) -> None:
        self.follow(Plan())
        self.past_runs, self.experiments = PastRuns(), Experiments(self._jobs, self._changed)
        self.sweeps = Sweeps(self._jobs, self._changed, self.experiments)

    def state(self, model_id: int) -> ModelState:
        return self.models.setdefault(model_id, ModelState())

    def progress(
        self, job: Literal["dataset", "model", "evaluation"], of: int
    ) -> JobProgress | None:
        """A job's key begins with its `Results`, so that several of them can share one `Jobs`."""
        return self._jobs.progress((self, job, of))

    def provide_dataset(self, dataset_id: int, dataset: Dataset) -> None:
        """Use a dataset that is already built."""
        self._jobs.cancel((self, "dataset", dataset_id))
        self.datasets[dataset_id] = DatasetState(DatasetKey.of(dataset), dataset)

    def provide(self, scene: Scene) -> None:
        """Use what the scene has ready, once its plan is followed."""
        for dataset_id, dataset in scene.datasets.items():
            self.provide_dataset(dataset_id, dataset)
        for model_id, (model, seconds) in scene.networks.items():
            plan = scene.plan.model(model_id)
            text = model.dataset or scene.datasets.get(plan.dataset or 0)
            request = FitRequest(plan.spec, text, device=plan.device)
            fit = Fit(scene.plan.key_of(plan), request, model, seconds, model.size)
            earlier = scene.rewound.get(model_id)
            rewound = replace(fit, model=earlier) if earlier else None
            checkpoints = with_checkpoint(scene.checkpoints.get(model_id, ()), model)
            self.past_runs.put(model_id, PastRun(fit, checkpoints, rewound))
        for model_id, kept in scene.provenance.items():
            if kept.log_probs is not None:
                key = scene.plan.key_of(scene.plan.model(model_id))
                self.state(model_id).saved = key, kept.log_probs
        self.sweeps.provide(scene.plan, scene.sweeps)
        self.experiments.provide(scene.runs)

    # Runs

    def start(self, model_id: int) -> None:
        """Have the next `follow` fit the model. A network goes on from where it is."""
        state = self.state(model_id)
        if state.status != "working":
            state.held, state.status, state.controls = False, "waiting", QueuedControls()

    def download(self, model_id: int) -> None:
        """As `start`, and the fit first fetches the weights."""
        self._cancel_jobs(model_id)
        state = self.state(model_id)
        state.downloads, state.held, state.status = True, False, "waiting"

    def branch(self, model_id: int, run: int) -> None:
        """Go on with a network under a new run number. It stays as it is under the old one."""
        state = self.state(model_id)
        assert state.fit is not None
        self._put_away(model_id, state)
        state.wanted = replace(state.fit.key, run=run)
        state.fit = replace(state.fit, key=state.wanted)
        self.start(model_id)

    def cancel(self, model_id: int) -> None:
        """Stop at once. A network keeps its last snapshot."""
        self._cancel_jobs(model_id)
        state = self.state(model_id)
        state.status, state.held = ("ready", False) if state.current else ("idle", True)
        self._evaluate_if_cheap(model_id, state)

    def rewind(self, model_id: int, checkpoint: Model | None) -> None:
        state = self.state(model_id)
        if checkpoint is (state.rewound.model if state.rewound else None):
            return
        state.rewound = None
        if state.current and checkpoint and checkpoint is not state.current.model:
            state.rewound = replace(state.current, model=checkpoint, evaluation=None)
        self._jobs.cancel((self, "evaluation", model_id))
        self._evaluate_if_cheap(model_id, state)

    def evaluate(self, model_id: int) -> None:
        """Measure the model that is shown on the tuning text. An estimate may have become exact."""
        state = self.state(model_id)
        if (shown := state.shown) is None or (shown.evaluation and not shown.evaluation.estimate):
            return

        def done(measured: Fit) -> None:
            if state.rewound is shown:
                state.rewound = measured
            elif state.fit is shown:
                state.fit = measured
            self._changed()

        def failed(message: str) -> None:
            state.error = message
            self._changed()

        lane: Lane = "costly" if shown.request.is_costly else "slow"
        self._jobs.submit(
            (self, "evaluation", model_id), lane, partial(evaluated, shown), done, failed
        )

    def _evaluate_if_cheap(self, model_id: int, state: ModelState) -> None:
        at_rest = state.rewound or (state.current and state.status != "working")
        if at_rest and state.shown and not state.shown.request.is_costly:
            self.evaluate(model_id)

    def _cancel_jobs(self, model_id: int) -> None:
        self._jobs.cancel((self, "model", model_id))
        self._jobs.cancel((self, "evaluation", model_id))
        self.state(model_id).unmeasured = None

    # Following the plan

    def _follow_dataset(self, plan: DatasetPlan) -> None:
        state = self.datasets.setdefault(plan.id, DatasetState())
        if plan.key == state.wanted:
            return
        state.wanted, state.error = plan.key, ""
        if state.current:
            self._jobs.cancel((self, "dataset", plan.id))
            return

        def built(dataset: Dataset) -> None:
            state.dataset = dataset
            self._changed()

        def failed(message: str) -> None:
            state.error = message
            self._changed()

        work = partial(build_dataset, plan.corpus, plan.settings)
        self._jobs.submit((self, "dataset", plan.id), "fit", work, built, failed)

    def _follow_model(self, plan: ModelPlan, key: ModelKey) -> None:
        state = self.state(plan.id)
        bases = [self.models[base] for base in plan.bases]
        ready = [base.current for base in bases if base.current and base.status == "ready"]
        key = replace(key, bases=tuple(fit.model for fit in ready))
        # A key that no fit has, so that the last fit counts as stale while a base is missing.
        key = key if len(ready) == len(bases) else replace(key, bases=None)
        if key != state.wanted:
            self._change_key(plan, state, key)
        elif plan.device != state.device:
            self._change_device(plan, state)
        state.device = plan.device
        if state.status not in ("idle", "waiting"):
            return
        state.status = "idle" if state.held else "waiting"
        text = None if plan.dataset is None else self.datasets[plan.dataset]
        if not state.held and key.bases is not None and (text is None or text.current):
            self._submit(plan, state, _request(plan, state, text.current if text else None, ready))

    def _change_key(self, plan: ModelPlan, state: ModelState, key: ModelKey) -> None:
        # What the user asked to download was the model of the earlier settings.
        state.downloads &= state.wanted is not None and state.wanted.spec == key.spec
        state.wanted, state.status, state.error = key, "waiting", ""
        state.controls = QueuedControls()
        self._jobs.cancel((self, "evaluation", plan.id))
        if not plan.spec.kind.keeps_its_fit:
            return
        self._cancel_jobs(plan.id)
        self._put_away(plan.id, state)
        state.checkpoints, state.rewound = (), None
        if past := self.past_runs.take(plan.id, key):
            state.fit, state.checkpoints, state.rewound = past.fit, past.checkpoints, past.rewound
            state.status, state.held = "ready", False
            self._evaluate_if_cheap(plan.id, state)

    def _change_device(self, plan: ModelPlan, state: ModelState) -> None:
        """A run stops where it is, and goes on from there. A trained model stays as it is."""
        controls = state.controls
        if state.status == "working" and plan.spec.kind.trains_in_steps:
            if not controls.stopping:
                controls.moving = True
                controls.stop()
        elif state.status == "failed" or (state.status == "ready" and plan.spec.kind.download):
            self.start(plan.id)

    def _put_away(self, model_id: int, state: ModelState) -> None:
        fit = state.fit
        # A stale fit was put away when it became stale, with the checkpoints that it had then.
        if fit and fit.key.spec.kind.keeps_its_fit and not self.past_runs.has(model_id, fit.key):
            self.past_runs.put(model_id, PastRun(fit, state.checkpoints, state.rewound))

    def _submit(self, plan: ModelPlan, state: ModelState, request: FitRequest) -> None:
        key, controls, stepwise = state.wanted, state.controls, plan.spec.kind.trains_in_steps
        assert key is not None
        state.status, state.error, state.rewound = "working", "", None
        self._jobs.cancel((self, "evaluation", plan.id))

        def arrived(fit: Fit) -> None:
            state.fit = fit
            if plan.spec.kind.keeps_its_fit:
                self.learned += 1
            if stepwise:
                state.checkpoints = with_checkpoint(state.checkpoints, fit.model)
            self._changed()

        def done(fit: Fit) -> None:
            if key == state.wanted:
                state.status, state.fit = "ready", fit
                if controls.moving:
                    self._finish_moving(plan.id, state)
            arrived(fit)

        def failed(message: str) -> None:
            if key == state.wanted:
                state.status, state.error, state.fit = "failed", message, state.current
                state.unmeasured = None
                self._evaluate_if_cheap(plan.id, state)
                self._changed()

        job = self, "model", plan.id
        if not (stepwise or request.is_costly):
            work = partial(fitted, key, request, controls)
            measure = partial(self._measure, job, state, done, failed)
            self._jobs.submit(job, "fit", work, measure, failed, interrupt=False)
            return
        lane: Lane = "costly" if request.is_measured_on_demand else "plug-ins"
        work = partial(fit_and_evaluate, key, request, controls)
        if (saved := state.saved_log_probs) is not None:
            work = partial(with_saved_scores, saved, work)
        if state.downloads:
            state.downloads, work = False, partial(after_download, plan.spec, work)
        state.unmeasured = None
        self._jobs.submit(job, "train" if stepwise else lane, work, done, failed, arrived)

    def _measure(
        self,
        job: Hashable,
        state: ModelState,
        done: Callable[[Fit], None],
        failed: Callable[[str], None],
        fit: Fit,
    ) -> None:
        """In a lane of its own, so that a slider's next fit does not wait for a perplexity."""

        def measured(measured_fit: Fit) -> None:
            if state.unmeasured is fit:
                state.unmeasured = None
            # Later settings may have been refused meanwhile.
            if state.status != "failed":
                done(measured_fit)

        state.unmeasured = fit
        work = partial(evaluated_after_a_moment if state.fit else evaluated, fit)
        self._jobs.add(job, "measure", work, measured, failed)
        self._changed()

    def _finish_moving(self, model_id: int, state: ModelState) -> None:
        history, old = state.fit.model.history if state.fit else None, state.controls
        if history and history.finished:
            self._evaluate_if_cheap(model_id, state)
            return
        self.start(model_id)
        state.controls.paused, state.controls.learning_rate = old.paused, old.learning_rate


def _request(
    plan: ModelPlan, state: ModelState, dataset: Dataset | None, bases: list[Fit]
) -> FitRequest:
    kind, last = plan.spec.kind, state.fit
    below = tuple(replace(base.request, fitted=base.model) for base in bases)
    going_on = state.current.model if state.current and kind.trains_in_steps else None
    request = FitRequest(plan.spec, dataset, below, plan.device, going_on or plan.imported)
    # A model that is only measured on the dataset is not loaded again for another one. One that is
    # downloaded keeps its weights by itself, and reads the new text in that text's own manner.
    ready_made = not (kind.needs_dataset or kind.trains_in_steps or kind.download or bases)
    if ready_made and last and last.key.spec == plan.spec:
        return replace(request, fitted=last.model)
    return request
