"""The open work: a plan, what has been computed from it, and the selection."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lmstudio.models.base import Model
from lmstudio.models.history import Controls
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset
from lmstudio.workspace.checkpoints import including
from lmstudio.workspace.entries import DatasetEntry, ModelEntry
from lmstudio.workspace.experiments import Experiments
from lmstudio.workspace.jobs import JobProgress, Jobs
from lmstudio.workspace.plan import DatasetPlan, ModelPlan, Plan, UndoStack
from lmstudio.workspace.results import Results
from lmstudio.workspace.scene import Provenance, Scene
from lmstudio.workspace.selection import Selection
from lmstudio.workspace.signal import Signal
from lmstudio.workspace.sweeps import Sweeps

#: The key of the job that reads a file or a corpus.
LOADING = "loading"
#: The key of the jobs that write exports.
WRITING = "writing"
#: The key of the jobs that save the workspace.
SAVING = "saving"
#: On a text of fewer tokens a network trains in moments, so it does not wait to be started.
TOY_TOKENS = 2000


@dataclass(frozen=True)
class Suspended:
    """Work that `Workspace.suspend` took off the screen, with all that `resume` needs."""

    scene: Scene
    revision: object
    undo_stack: UndoStack
    results: Results
    #: The ids of the networks that were training.
    interrupted: tuple[int, ...]


class Workspace:
    """Use it from one thread, and call `jobs.drain` (or `jobs.wait`) there to receive results."""

    def __init__(self) -> None:
        self.jobs = Jobs()
        self.selection = Selection()
        self.changed = Signal()
        self.plan = Plan()
        self.undo_stack = UndoStack()
        self.datasets: tuple[DatasetEntry, ...] = ()
        self.models: tuple[ModelEntry, ...] = ()
        #: The last thing that went wrong outside any one model or dataset, until it is dismissed.
        self.notice = ""
        self._results = Results(self.jobs, self._update)
        self._last_id = 0

    def close(self) -> None:
        self.changed.disconnect_all()
        self.selection.changed.disconnect_all()
        self.jobs.close()
        self._results.clear()

    # What views ask

    @property
    def shown(self) -> tuple[ModelEntry, ...]:
        """The visible models that can answer questions."""
        return tuple(entry for entry in self.models if entry.visible and entry.fitted)

    @property
    def freshest(self) -> tuple[ModelEntry, ...]:
        """For views of one sentence: `shown`, with each new fit even before it is measured."""
        newest = map(self._with_refit, self.models)
        return tuple(entry for entry in newest if entry.visible and entry.fitted)

    @property
    def settled(self) -> tuple[ModelEntry, ...]:
        """For analyses of whole texts: `shown`, less what trains or waits to be measured."""
        return tuple(
            entry
            for entry in self.shown
            if not (entry.trains_in_steps and entry.status == "working")
            and not entry.waits_to_be_measured
        )

    @property
    def selected(self) -> ModelEntry | None:
        """The selected model if it is shown, or else the first that is."""
        shown = self.shown
        chosen = (entry for entry in shown if entry.id == self.selection.model_id)
        return next(chosen, shown[0] if shown else None)

    @property
    def active(self) -> DatasetEntry | None:
        """The dataset that corpus views show, and that new models train on."""
        chosen = (entry for entry in self.datasets if entry.id == self.selection.dataset_id)
        return next(chosen, self.datasets[0] if self.datasets else None)

    @property
    def dataset(self) -> Dataset | None:
        return self.active.dataset if self.active else None

    @property
    def revision(self) -> tuple[Plan, int]:
        """Differs from an earlier value if there is new work to save."""
        return self.plan, self._results.learned + self.sweeps.measured + self.experiments.measured

    @property
    def sweeps(self) -> Sweeps:
        return self._results.sweeps

    @property
    def experiments(self) -> Experiments:
        return self._results.experiments

    @property
    def loading(self) -> bool:
        return self.jobs.progress(LOADING) is not None

    def entry(self, model_id: int) -> ModelEntry:
        return {entry.id: entry for entry in self.models}[model_id]

    def progress(self, model_id: int) -> JobProgress | None:
        """Of its fit, or of the measuring that a costly model was asked for."""
        fitting = self._results.progress("model", model_id)
        if fitting or not any(e.id == model_id and e.is_costly for e in self.models):
            return fitting
        return self._results.progress("evaluation", model_id)

    def dataset_progress(self, dataset_id: int) -> JobProgress | None:
        return self._results.progress("dataset", dataset_id)

    def tell(self, notice: str) -> None:
        self.notice = notice
        self.changed.emit()

    # Datasets

    def load(
        self,
        read: Callable[[Progress], Corpus],
        settings: DatasetSettings,
        replacing: int | None = None,
        then: Callable[[int], object] | None = None,
    ) -> None:
        """Read and build a dataset on a worker. If that fails, the open work stays as it is."""

        def work(progress: Progress) -> Dataset:
            return build_dataset(read(progress.part(0, 0.2)), settings, progress.part(0.2, 1))

        def done(dataset: Dataset) -> None:
            dataset_id = self.put_dataset(dataset, replacing)
            if then:
                then(dataset_id)

        self.jobs.submit(LOADING, "files", work, done, self.tell)
        self.tell("")

    def cancel_loading(self) -> None:
        for key in (LOADING, SAVING, WRITING):
            self.jobs.cancel(key)
        self.changed.emit()

    def put_dataset(self, dataset: Dataset, replacing: int | None = None) -> int:
        """Add a built dataset, or put it under the models of another."""
        dataset_id, verb = self.new_id(), "Open"
        if replacing is not None and any(d.id == replacing for d in self.plan.datasets):
            dataset_id = replacing
            if self.plan.dataset(replacing).corpus == dataset.corpus:
                verb = "Change the settings of"
            plan = self.plan.with_dataset(
                replacing, corpus=dataset.corpus, settings=dataset.settings
            )
        else:
            added = DatasetPlan(dataset_id, dataset.corpus, dataset.settings)
            adopted = (replace(m, dataset=m.dataset or dataset_id) for m in self.plan.models)
            plan = Plan((*self.plan.datasets, added), tuple(adopted))
        self._results.provide_dataset(dataset_id, dataset)
        self._edit(plan, f"{verb} {dataset.corpus.name}")
        self.selection.set(dataset_id=dataset_id)
        return dataset_id

    def edit_dataset(self, dataset_id: int, corpus: Corpus | None = None, **settings: Any) -> None:
        old = self.plan.dataset(dataset_id)
        plan = self.plan.with_dataset(
            dataset_id, corpus=corpus or old.corpus, settings=old.settings.replace(**settings)
        )
        changed = " and ".join(old.settings.setting(name).label for name in settings)
        name = f"Change {changed} of {old.corpus.name}" if changed else f"Edit {old.corpus.name}"
        self._edit(plan, name, subject=(dataset_id, *settings))

    def remove_dataset(self, dataset_id: int) -> None:
        """Its models go with it."""
        plan = self.plan.without_models({m.id for m in self.plan.models if m.dataset == dataset_id})
        others = tuple(dataset for dataset in plan.datasets if dataset.id != dataset_id)
        name = f"Remove {plan.dataset(dataset_id).corpus.name}"
        self._edit(replace(plan, datasets=others), name)

    # Models

    def add_model(
        self,
        spec: Spec | str,
        dataset_id: int | None = None,
        name: str = "",
        bases: Sequence[int] | None = None,
        start: bool = True,
    ) -> int:
        """Without `start`, a network waits for `train`. `bases` defaults to a sensible choice."""
        spec = Spec.parse(spec) if isinstance(spec, str) else spec
        if dataset_id is None and self.active:
            dataset_id = self.active.id
        assert dataset_id is not None or not spec.kind.needs_dataset, "add a dataset first"
        bases = self._default_bases(spec, dataset_id) if bases is None else tuple(bases)
        model = ModelPlan(
            self.new_id(), spec, dataset_id, self.plan.free_color(), name, True, bases
        )
        return self._add(model, start)

    def add_imported(self, model: Model, name: str) -> int:
        dataset_id = self.active.id if self.active else None
        color = self.plan.free_color()
        spec = Spec.parse("arpa")
        return self._add(ModelPlan(self.new_id(), spec, dataset_id, color, name, imported=model))

    def duplicate_model(self, model_id: int) -> int:
        old = self.plan.model(model_id)
        twin = replace(old, id=self.new_id(), color=self.plan.free_color(), visible=True)
        return self._add(twin, start=False)

    def edit_model(
        self, model_id: int, start: bool = True, adopted: bool = False, **settings: Any
    ) -> None:
        """Change settings. Without `start`, a network then waits for `train`.

        `adopted` says that the values were chosen for their figure on the validation text.
        """
        old = self.plan.model(model_id)
        spec = old.spec.replace(**settings)
        if spec != old.spec:
            self._hold(old, not start)
            plan = self.plan.with_model(model_id, spec=spec, adopted=adopted or old.adopted)
            changed = " and ".join(spec.settings.setting(name).label for name in settings)
            name = f"Change {changed} of {self.entry(model_id).name}"
            self._edit(plan, name, subject=(model_id, *settings))

    def change_kinds(
        self, specs: Mapping[int, Spec], name: str, ready: Scene | None = None
    ) -> None:
        """Give models, by id, specs of other kinds, as one edit. `ready` has any trained ones."""
        plan = self.plan
        for model_id, spec in specs.items():
            if spec != plan.model(model_id).spec:
                plan = plan.with_model(model_id, spec=spec, placeholder=None)
                self._hold(plan.model(model_id), True)
        if ready:
            self._results.provide(ready)
        self._edit(plan, name)

    def show_error(self, model_id: int, message: str) -> None:
        """On the model's card, until it is next fitted."""
        if any(model.id == model_id for model in self.plan.models):
            self._results.state(model_id).error = message
            self._update()

    def set_model(self, model_id: int, **changes: Any) -> None:
        """Change its `name`, `visible`, `bases`, `dataset`, `device` or `packed`."""
        verbs = {
            "name": "Rename",
            "visible": "Show" if changes.get("visible") else "Hide",
            "bases": "Change the bases of",
            "dataset": "Change the text of",
            "device": "Change the device of",
            "packed": "Pack the weights of"
            if changes.get("packed")
            else "Leave out the weights of",
        }
        name = f"{verbs[next(iter(changes))]} {self.entry(model_id).name}"
        self._edit(self.plan.with_model(model_id, **changes), name)

    def remove_model(self, model_id: int) -> None:
        self._edit(self.plan.without_models({model_id}), f"Remove {self.entry(model_id).name}")

    # Undo

    @property
    def undo_name(self) -> str:
        """The action that `undo` takes back. Empty if there is none."""
        return self.undo_stack.past[-1].name if self.undo_stack.past else ""

    @property
    def redo_name(self) -> str:
        return self.undo_stack.future[-1].name if self.undo_stack.future else ""

    def undo(self) -> None:
        self._return_to(self.undo_stack.undo(self.plan))

    def redo(self) -> None:
        self._return_to(self.undo_stack.redo(self.plan))

    def _return_to(self, plan: Plan) -> None:
        """A network comes back as it was left. One that had not begun waits for `train`."""
        now = {model.id: self.plan.key_of(model) for model in self.plan.models}
        for model in plan.models:
            if now.get(model.id) != plan.key_of(model):
                self._hold(model, True)
        self.plan = plan
        self._update()

    # All the work at once

    def scene(self) -> Scene:
        """The plan, with the datasets that are built and the results that were slow to make."""
        datasets = {e.id: e.dataset for e in self.datasets if e.dataset and not e.stale}
        networks, checkpoints, rewound = {}, {}, {}
        for model in self.plan.models:
            state = self._results.state(model.id)
            if model.spec.kind.keeps_its_fit and (fit := state.current):
                networks[model.id] = (fit.model, fit.seconds)
                checkpoints[model.id] = state.checkpoints
                if state.rewound:
                    rewound[model.id] = state.rewound.model
                    checkpoints[model.id] = including(state.checkpoints, state.rewound.model)
                # Undo can bring a network back before its dataset is built again.
                if model.dataset is not None and fit.request.dataset:
                    datasets.setdefault(model.dataset, fit.request.dataset)
        sweeps, runs = self.sweeps.stored(self.plan), self.experiments.stored(self.plan)
        return Scene(
            self.plan, datasets, networks, checkpoints, rewound, sweeps, self.provenance(), runs
        )

    def provenance(self) -> dict[int, Provenance]:
        """See `Scene.provenance`."""
        found = {}
        for model in (model for model in self.plan.models if model.spec.kind.download):
            state = self._results.state(model.id)
            if fit := state.current:
                found[model.id] = Provenance.of(model.spec, fit.model, fit.log_probs)
            else:
                found[model.id] = Provenance(model.spec, state.saved_log_probs)
        return found

    def adopt(self, scene: Scene) -> None:
        """Replace all the work, and forget the undo history. Networks wait for `train`."""
        self.jobs.cancel(LOADING)
        self._results.clear()
        plan = scene.plan
        self.plan, self.undo_stack, self.notice = plan, UndoStack(), ""
        ids = [dataset.id for dataset in plan.datasets] + [model.id for model in plan.models]
        self._last_id = max(ids, default=0)
        self._results.provide(scene)
        for model in plan.models:
            self._results.state(model.id).held = model.spec.kind.trains_in_steps
        self._update()

    def stage(self, scene: Scene, name: str = "Change texts and models") -> None:
        """Replace the plan, as one edit. What is not ready-made starts to fit."""
        self._results.provide(scene)
        for model in scene.plan.models:
            self._results.state(model.id).held = False
        if self.plan == Plan():
            self.plan = scene.plan
        self._edit(scene.plan, name)

    def include(self, scene: Scene) -> None:
        """Add texts and models whose ids are from `new_id`, as one edit."""
        self._results.provide(scene)
        plan = replace(self.plan, datasets=self.plan.datasets + scene.plan.datasets)
        for model in scene.plan.models:
            plan = replace(plan, models=(*plan.models, replace(model, color=plan.free_color())))
        self._edit(plan, "Add texts and models")

    def extend(self, scene: Scene, name: str) -> None:
        """Go to a plan that has grown out of this one, with what the scene has ready for it."""
        self._results.provide(scene)
        self._edit(scene.plan, name)

    def clear(self) -> None:
        """Drop all the work and its undo history. No id is used again."""
        self._results.clear()
        self.plan, self.undo_stack = Plan(), UndoStack()
        self._update()

    def suspend(self) -> Suspended:
        """Hand over all the work, and go on empty. Networks stop at their last snapshot."""
        training = [e for e in self.models if e.trains_in_steps and e.status == "working"]
        interrupted = tuple(
            entry.id
            for entry in training
            if not (entry.history and entry.history.finished) and not self.controls(entry.id).paused
        )
        for entry in training:
            self._results.cancel(entry.id)
        work = Suspended(self.scene(), self.revision, self.undo_stack, self._results, interrupted)
        self.sweeps.stop()
        self.experiments.stop()
        self._results = Results(self.jobs, self._update)
        self.clear()
        return work

    def resume(self, work: Suspended) -> None:
        """Drop what is here, and go on with the suspended work."""
        self._results.clear()
        self.plan, self.undo_stack, self._results = work.scene.plan, work.undo_stack, work.results
        for model_id in work.interrupted:
            self._results.start(model_id)
        self._update()

    # Runs

    def train(self, model_id: int) -> None:
        """Start a model that is idle or has failed. To go on with a network is an edit."""
        entry = self.entry(model_id)
        if entry.trains_in_steps and not entry.stale and entry.status == "ready":
            run = self.new_id()
            self._results.branch(model_id, run)
            self._edit(self.plan.with_model(model_id, run=run), f"Train {entry.name} further")
        else:
            self._results.start(model_id)
            self._update()

    def download(self, model_id: int) -> None:
        """Fetch a model's weights, unless they are here, and load it. Nothing else fetches them."""
        self._results.download(model_id)
        self._update()

    def evaluate(self, model_id: int) -> None:
        """Measure a costly model on the whole of its validation text."""
        self._results.evaluate(model_id)
        self.changed.emit()

    def cancel(self, model_id: int) -> None:
        self._results.cancel(model_id)
        self._update()

    def reset(self, model_id: int) -> None:
        """Start a network again from fresh weights. Undo brings the trained one back."""
        self._results.state(model_id).held = False
        name = f"Reset {self.entry(model_id).name}"
        self._edit(self.plan.with_model(model_id, run=self.new_id()), name)

    def controls(self, model_id: int) -> Controls:
        """Pause, step, stop or change the learning rate of the current run."""
        return self._results.state(model_id).controls

    def checkpoints(self, model_id: int) -> tuple[Model, ...]:
        """Snapshots of a network's run, oldest first. The last is the newest."""
        return self._results.state(model_id).checkpoints

    def rewind(self, model_id: int, checkpoint: Model | None) -> None:
        """Show an earlier checkpoint in every view, or with None the newest model again."""
        self._results.rewind(model_id, checkpoint)
        self._update()

    def latest(self, model_id: int) -> Model | None:
        """The newest model for the current settings, whatever checkpoint is shown."""
        fit = self._results.state(model_id).current
        return fit.model if fit else None

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def _default_bases(self, spec: Spec, dataset_id: int | None) -> tuple[int, ...]:
        """The best models on the dataset: one for a cache, two for a mixture."""
        usable = [
            e
            for e in self.models
            if e.dataset_id == dataset_id
            and e.spec.kind.needs_dataset
            and not (e.bases or e.is_costly)
        ]
        usable.sort(key=lambda entry: entry.perplexity or float("inf"))
        wanted = {"none": 0, "one": 1, "many": 2}[spec.kind.bases]
        return tuple(sorted(entry.id for entry in usable[:wanted]))

    def _add(self, model: ModelPlan, start: bool = True) -> int:
        self._hold(model, not start)
        plan = replace(self.plan, models=(*self.plan.models, model))
        self._edit(plan, f"Add {plan.model_names()[model.id]}")
        return model.id

    def _hold(self, model: ModelPlan, held: bool) -> None:
        dataset = next((d.dataset for d in self.datasets if d.id == model.dataset), None)
        toy = dataset is not None and len(dataset.train.ids) < TOY_TOKENS
        slow = model.spec.kind.trains_in_steps and not toy
        self._results.state(model.id).held = held and slow

    def _edit(self, plan: Plan, name: str, subject: Hashable = None) -> None:
        """`name` is what Undo and Redo call it. For `subject`, see `UndoStack.record`."""
        if plan != self.plan:
            self.undo_stack.record(self.plan, name, subject)
            self.plan = plan
        self._results.follow(plan)
        in_use = [state.dataset for state in self._results.datasets.values()]
        self._results.past_runs.trim(self.undo_stack, in_use)
        self._update()

    def _update(self) -> None:
        self._results.follow(self.plan)
        tags, names = self.plan.dataset_tags(), self.plan.model_names()
        self.datasets = tuple(self._dataset_entry(d, tags[d.id]) for d in self.plan.datasets)
        self.models = tuple(self._model_entry(m, names[m.id]) for m in self.plan.models)
        self.changed.emit()

    def _with_refit(self, entry: ModelEntry) -> ModelEntry:
        state = self._results.state(entry.id)
        if (fit := state.unmeasured) is None:
            return entry
        return replace(
            entry,
            fitted=fit.model,
            stale=fit.key != state.wanted,
            dataset=fit.request.dataset,
            request=fit.request,
            evaluation=None,
        )

    def _dataset_entry(self, plan: DatasetPlan, tag: str) -> DatasetEntry:
        state, name = self._results.datasets[plan.id], plan.corpus.name
        name = tag if tag.startswith(name) else ", ".join(filter(None, [name, tag]))
        stale = state.current is None
        return DatasetEntry(
            plan.id, name, plan.corpus, plan.settings, state.dataset, stale, state.error
        )

    def _model_entry(self, plan: ModelPlan, name: str) -> ModelEntry:
        state = self._results.state(plan.id)
        fit, shown = state.fit, state.shown
        saved = None if fit else state.saved_log_probs
        return ModelEntry(
            id=plan.id,
            name=name,
            color=plan.color,
            spec=plan.spec,
            dataset_id=plan.dataset,
            visible=plan.visible,
            bases=plan.bases,
            status=state.status,
            error=state.error,
            fitted=shown.model if shown else None,
            stale=state.current is None,
            dataset=fit.request.dataset if fit else None,
            evaluation=shown.evaluation if shown else None,
            history=fit.model.history if fit else None,
            seconds=fit.seconds if fit else 0.0,
            size=fit.size if fit else 0,
            request=fit.request if fit else None,
            rewound=state.rewound is not None,
            device=plan.device,
            adopted=plan.adopted,
            packed=plan.packed,
            saved_cross_entropy=None if saved is None else -float(saved.mean()),
        )
