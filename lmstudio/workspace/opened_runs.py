"""A run of an experiment, as a model in a workspace."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from lmstudio.analysis.experiments.runner import Runner
from lmstudio.analysis.experiments.runs import Outcome, Run
from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.options import Option
from lmstudio.workspace.plan import DatasetKey, DatasetPlan, ModelPlan
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.workspace import Workspace


class GridChoice(msgspec.Struct, frozen=True):
    """The grid that the Experiment panel shows."""

    #: The ids of its models. None for all that are visible.
    models: tuple[int, ...] | None = None
    #: See `Grid`.
    vary: tuple[tuple[str, str], ...] = ()
    seeds: int = 1


GRID = Option("experiment.grid", GridChoice, GridChoice())


@dataclass(frozen=True)
class OpenedRun:
    run: Run
    dataset: Dataset
    #: The trained network and its seconds, where its weights were kept.
    network: tuple[Model, float] | None = None


def opened(run: Run, outcome: Outcome | None, dataset: Dataset) -> OpenedRun:
    """`dataset` is the one that the run was fitted on."""
    spec = run.request.spec
    if not (outcome and outcome.weights and spec.kind.restore):
        return OpenedRun(run, dataset)
    settings = spec.settings.replace(**outcome.weights.resolved)
    model = spec.kind.restore(settings, dataset, outcome.weights.arrays)
    return OpenedRun(run, dataset, (model, outcome.seconds))


def with_run(scene: Scene, one: OpenedRun, new_id: Callable[[], int]) -> tuple[Scene, int]:
    """The scene with the run's model, and that model's id. What it builds on is added hidden."""
    plan, key = scene.plan, DatasetKey.of(one.dataset)
    text = next((text for text in plan.datasets if text.key == key), None)
    if text is None:
        text = DatasetPlan(new_id(), key.corpus, key.settings)
        plan = replace(plan, datasets=(*plan.datasets, text))
        scene = replace(scene, datasets={**scene.datasets, text.id: one.dataset})

    def model_id(request: FitRequest, is_base: bool) -> int:
        nonlocal plan
        bases = tuple(model_id(base, True) for base in request.bases)
        # A network that is there already may have been trained further, or not at all.
        for model in () if request.spec.kind.trains_in_steps else plan.models:
            if (model.spec, model.dataset, model.bases) == (request.spec, text.id, bases):
                if not is_base:
                    plan = plan.with_model(model.id, visible=True, adopted=True)
                return model.id
        added = ModelPlan(new_id(), request.spec, text.id, plan.free_color(), bases=bases)
        added = replace(added, visible=not is_base, device=request.device, adopted=True)
        plan = replace(plan, models=(*plan.models, added))
        return added.id

    top = model_id(one.run.request, False)
    networks = {**scene.networks, top: one.network} if one.network else scene.networks
    return replace(scene, plan=plan, networks=networks), top


def open_run(workspace: Workspace, run: Run) -> None:
    """Add the run's model, as one edit, and select it."""

    def add(one: OpenedRun) -> None:
        scene, model_id = with_run(Scene(workspace.plan), one, workspace.new_id)
        workspace.extend(scene, f"Open {run.request.spec.title} from the experiment")
        workspace.selection.set(model_id=model_id)

    outcome = workspace.experiments.outcomes(run.source.corpus).get(run.key)
    built = [entry.dataset for entry in workspace.datasets if entry.dataset]
    work = partial(_open, run, outcome, built)
    workspace.jobs.submit("opening a run", "files", work, add, workspace.tell)


def _open(run: Run, outcome: Outcome | None, built: list[Dataset], progress: Progress) -> OpenedRun:
    same = (d for d in built if DatasetKey.of(d) == DatasetKey(run.source.corpus, run.data))
    return opened(run, outcome, next(same, None) or Runner().dataset(run, progress))
