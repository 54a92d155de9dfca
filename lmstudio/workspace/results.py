"""Keeping datasets and models up to date with a plan, through jobs."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from lmstudio.analysis.evaluation.evaluate import Evaluation, evaluate, part_for
from lmstudio.models.base import Model
from lmstudio.models.history import Controls
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset
from lmstudio.workspace.entries import Status
from lmstudio.workspace.jobs import JobProgress, Jobs, Lane
from lmstudio.workspace.plan import DatasetPlan, ModelPlan, Plan

#: How many snapshots of a run the user can go back through.
MOMENTS = 14
#: How many replaced or removed networks undo can bring back without training them again.
SHELVED_NETWORKS = 6

Source = tuple[Corpus, DatasetSettings]


@dataclass(frozen=True)
class Recipe:
    """Everything that decides what a model comes to."""

    spec: Spec
    source: Source | None
    bases: tuple[Model | None, ...]
    run: int


@dataclass(frozen=True)
class Fit:
    recipe: Recipe
    model: Model
    dataset: Dataset | None
    seconds: float
    size: int
    evaluation: Evaluation | None = None


@dataclass
class DatasetState:
    wanted: Source | None = None
    dataset: Dataset | None = None
    error: str = ""

    @property
    def current(self) -> Dataset | None:
        built = self.dataset
        return built if built and (built.corpus, built.settings) == self.wanted else None


@dataclass
class ModelState:
    wanted: Recipe | None = None
    fit: Fit | None = None
    status: Status = "waiting"
    error: str = ""
    #: The user has yet to start it.
    held: bool = False
    controls: Controls = field(default_factory=Controls)
    moments: list[Model] = field(default_factory=list)
    rewound: Model | None = None

    @property
    def current(self) -> Fit | None:
        return self.fit if self.fit and self.fit.recipe == self.wanted else None


class Results:
    """`follow` starts whatever a plan still needs. `changed` is called as results arrive."""

    def __init__(self, jobs: Jobs, changed: Callable[[], None]) -> None:
        self._jobs = jobs
        self._changed = changed
        self.datasets: dict[int, DatasetState] = {}
        self.models: dict[int, ModelState] = {}
        self._shelf: dict[tuple[int, Recipe], Fit] = {}
        #: Goes up whenever a network has learned something.
        self.learned = 0

    def follow(self, plan: Plan) -> None:
        for gone in self.datasets.keys() - {dataset.id for dataset in plan.datasets}:
            self._jobs.cancel(("dataset", gone))
            del self.datasets[gone]
        for gone in self.models.keys() - {model.id for model in plan.models}:
            self._jobs.cancel(("model", gone))
            self._shelve(gone, self.models.pop(gone))
        for dataset in plan.datasets:
            self._follow_dataset(dataset)
        for model in plan.models:
            self._follow_model(model)

    def clear(self) -> None:
        self.follow(Plan())
        self._shelf.clear()

    def provide_dataset(self, dataset_id: int, dataset: Dataset) -> None:
        """Use a dataset that is already built."""
        self._jobs.cancel(("dataset", dataset_id))
        self.datasets[dataset_id] = DatasetState((dataset.corpus, dataset.settings), dataset)

    def provide_network(self, plan: ModelPlan, model: Model, seconds: float) -> None:
        """Use a network that is already trained."""
        assert model.dataset is not None
        recipe = Recipe(plan.spec, (model.dataset.corpus, model.dataset.settings), (), plan.run)
        self._shelf[plan.id, recipe] = Fit(recipe, model, model.dataset, seconds, model.size)

    def state(self, model_id: int) -> ModelState:
        return self.models.setdefault(model_id, ModelState())

    def start(self, plan: ModelPlan) -> None:
        """Start a model that is idle or has failed, or train a network further."""
        state = self.state(plan.id)
        state.held = False
        if state.current and state.status == "ready":
            self._submit(plan, state, state.current.dataset, further=True)
        elif state.status != "working":
            state.status = "waiting"

    def cancel(self, model_id: int) -> None:
        """Stop at once. A network keeps its last snapshot."""
        self._jobs.cancel(("model", model_id))
        state = self.state(model_id)
        state.status, state.held = ("ready", False) if state.current else ("idle", True)

    def _follow_dataset(self, plan: DatasetPlan) -> None:
        state = self.datasets.setdefault(plan.id, DatasetState())
        source = (plan.corpus, plan.settings)
        if source == state.wanted:
            return
        state.wanted, state.error = source, ""
        if state.current:
            self._jobs.cancel(("dataset", plan.id))
            return

        def built(dataset: Dataset) -> None:
            state.dataset = dataset
            self._changed()

        def failed(message: str) -> None:
            state.error = message
            self._changed()

        self._jobs.submit(
            ("dataset", plan.id), "fit", partial(build_dataset, *source), built, failed
        )

    def _follow_model(self, plan: ModelPlan) -> None:
        state = self.state(plan.id)
        text = None if plan.dataset is None else self.datasets[plan.dataset]
        bases = [self.models[base] for base in plan.bases]
        base_models = (
            b.current.model if b.current and b.status == "ready" else None for b in bases
        )
        recipe = Recipe(plan.spec, text.wanted if text else None, tuple(base_models), plan.run)
        if recipe != state.wanted:
            self._change_recipe(plan, state, recipe)
        if state.status not in ("idle", "waiting"):
            return
        state.status = "idle" if state.held else "waiting"
        if not state.held and None not in recipe.bases and (text is None or text.current):
            self._submit(plan, state, text.current if text else None)

    def _change_recipe(self, plan: ModelPlan, state: ModelState, recipe: Recipe) -> None:
        state.wanted, state.status, state.error = recipe, "waiting", ""
        if plan.spec.kind.trains_in_steps:
            self._jobs.cancel(("model", plan.id))
            shelved = self._shelf.pop((plan.id, recipe), None)
            self._shelve(plan.id, state)
            state.moments, state.rewound = [], None
            if shelved:
                state.fit, state.status, state.held = shelved, "ready", False
                if shelved.evaluation is None:
                    self._queue(plan.id, state, "slow", partial(_evaluated, shelved))

    def _shelve(self, model_id: int, state: ModelState) -> None:
        if state.fit and state.fit.model.history:
            self._shelf[model_id, state.fit.recipe] = state.fit
            if len(self._shelf) > SHELVED_NETWORKS + len(self.models):
                del self._shelf[next(iter(self._shelf))]

    def _submit(
        self, plan: ModelPlan, state: ModelState, dataset: Dataset | None, further: bool = False
    ) -> None:
        assert state.wanted is not None
        state.status, state.error, state.rewound = "working", "", None
        state.controls = Controls()
        earlier = state.current if further else None
        work = partial(_fit, state.wanted, dataset, plan.imported, state.controls, earlier)
        stepwise = plan.spec.kind.trains_in_steps
        self._queue(plan.id, state, "train" if stepwise else "fit", work)

    def _queue(
        self, model_id: int, state: ModelState, lane: Lane, work: Callable[[JobProgress], Fit]
    ) -> None:
        recipe = state.wanted

        def arrived(fit: Fit) -> None:
            state.fit = fit
            if lane == "train":
                self.learned += 1
                state.moments = _with_moment(state.moments, fit.model)
            self._changed()

        def done(fit: Fit) -> None:
            if recipe == state.wanted:
                state.status = "ready"
            arrived(fit)

        def failed(message: str) -> None:
            if recipe == state.wanted:
                state.status, state.error = "failed", message
                state.fit = state.current
                self._changed()

        key = ("model", model_id)
        self._jobs.submit(key, lane, work, done, failed, arrived, interrupt=lane != "fit")


def _fit(
    recipe: Recipe,
    dataset: Dataset | None,
    imported: Model | None,
    controls: Controls,
    earlier: Fit | None,
    progress: JobProgress,
) -> Fit:
    started = time.perf_counter()

    def fit_of(model: Model) -> Fit:
        points = model.history.training if model.history else ()
        seconds = points[-1].seconds if points else time.perf_counter() - started
        return Fit(recipe, model, dataset, seconds, model.size)

    fitting = Fitting(
        dataset,
        tuple(base for base in recipe.bases if base),
        progress,
        controls,
        lambda snapshot: progress.post(fit_of(snapshot)),
        earlier.model if earlier else imported,
    )
    fit = fit_of(recipe.spec.fit(fitting))
    if fit.model.history:
        progress.post(fit)
    return _evaluated(fit, progress)


def _evaluated(fit: Fit, progress: JobProgress) -> Fit:
    if fit.dataset is None:
        return fit
    sentences = part_for(fit.model, fit.dataset, fit.dataset.tuning_part, progress)
    return replace(fit, evaluation=evaluate(fit.model, sentences, progress))


def step_of(model: Model) -> int:
    """How many steps a network had taken."""
    history = model.history
    points = history.training[-1:] + history.validation[-1:] if history else ()
    return max((point.step for point in points), default=0)


def _with_moment(moments: list[Model], model: Model) -> list[Model]:
    """Most happens early in a run, so the moments kept are spread evenly over the root of time."""
    moments = [*(m for m in moments if step_of(m) < step_of(model)), model]
    if len(moments) > MOMENTS:
        places = [step_of(moment) ** 0.4 for moment in moments]
        del moments[min(range(1, MOMENTS), key=lambda i: places[i + 1] - places[i - 1])]
    return moments
