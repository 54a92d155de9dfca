"""A run of an experiment, as a model in a workspace."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from lmstudio.analysis.experiments.runner import Runner
from lmstudio.analysis.experiments.runs import GridRun, Outcomes, with_its_bases
from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest
from lmstudio.models.registry import Spec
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
    run: GridRun
    dataset: Dataset
    #: For its model and those that it builds on, the networks whose weights were kept, and their
    #: seconds.
    networks: Mapping[Spec, tuple[Model, float]]


def opened(run: GridRun, outcomes: Outcomes, dataset: Dataset) -> OpenedRun:
    """`dataset` is the one that the run was fitted on."""
    networks = {}
    for request in with_its_bases(run.request):
        spec, outcome = request.spec, outcomes.get(replace(run, request=request).key)
        if outcome and outcome.weights and spec.kind.restore:
            settings = spec.settings.replace(**outcome.weights.resolved)
            model = spec.kind.restore(settings, dataset, outcome.weights.arrays)
            networks[spec] = model, outcome.seconds
    return OpenedRun(run, dataset, networks)


def with_text(scene: Scene, dataset: Dataset, new_id: Callable[[], int]) -> tuple[Scene, int]:
    """The scene with this dataset, unless it has it already, and the dataset's id."""
    plan, key = scene.plan, DatasetKey.of(dataset)
    text = next((text for text in plan.datasets if text.key == key), None)
    if text is None:
        text = DatasetPlan(new_id(), key.corpus, key.settings)
        plan = replace(plan, datasets=(*plan.datasets, text))
    return replace(scene, plan=plan, datasets={text.id: dataset, **scene.datasets}), text.id


def with_run(
    scene: Scene, one: OpenedRun, new_id: Callable[[], int], device: str
) -> tuple[Scene, int]:
    """The scene with the run's model, and that model's id. What it builds on is added hidden."""
    scene, text_id = with_text(scene, one.dataset, new_id)
    plan, networks = scene.plan, dict(scene.networks)

    def model_id(request: FitRequest, is_base: bool) -> int:
        nonlocal plan
        spec, bases = request.spec, tuple(model_id(base, True) for base in request.bases)
        for model in plan.models:
            # A network on a card may have been trained further than the run, or not at all.
            will_do = not spec.kind.trains_in_steps or (model.adopted and model.id in networks)
            if will_do and (model.spec, model.dataset, model.bases) == (spec, text_id, bases):
                if not is_base:
                    plan = plan.with_model(model.id, visible=True, adopted=True)
                return model.id
        added = ModelPlan(new_id(), spec, text_id, plan.free_color(), bases=bases)
        added = replace(added, visible=not is_base, device=device, adopted=True)
        plan = replace(plan, models=(*plan.models, added))
        if spec in one.networks:
            networks[added.id] = one.networks[spec]
        return added.id

    top = model_id(one.run.request, False)
    return replace(scene, plan=plan, networks=networks), top


def open_run(workspace: Workspace, run: GridRun) -> None:
    """Add the run's model, as one edit, and select it."""

    def add(one: OpenedRun) -> None:
        scene, model_id = with_run(Scene(workspace.plan), one, workspace.new_id, run.request.device)
        workspace.extend(scene, f"Open {run.request.spec.title} from the experiment")
        workspace.selection.set(model_id=model_id)

    outcomes = workspace.experiments.outcomes(run.source.corpus)
    built = [entry.dataset for entry in workspace.datasets if entry.dataset]
    work = partial(_open, run, outcomes, built)
    workspace.jobs.submit("opening a run", "files", work, add, workspace.tell)


def _open(run: GridRun, outcomes: Outcomes, built: list[Dataset], progress: Progress) -> OpenedRun:
    same = (d for d in built if DatasetKey.of(d) == DatasetKey(run.source.corpus, run.data))
    return opened(run, outcomes, next(same, None) or Runner().dataset(run, progress))
