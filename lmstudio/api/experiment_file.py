"""The workspace file of an experiment: it holds the runs so far, and opens on the grid."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from lmstudio.analysis.experiments.grid import Grid
from lmstudio.analysis.experiments.runner import Runner
from lmstudio.analysis.experiments.runs import Outcomes
from lmstudio.analysis.experiments.summary import Summary
from lmstudio.api.outputs import check_output
from lmstudio.models.fitting import FitRequest
from lmstudio.workspace import layouts
from lmstudio.workspace.opened_runs import GRID, GridChoice, opened, with_run, with_text
from lmstudio.workspace.plan import ModelPlan, Plan
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.work import Work


class ExperimentFile:
    """All that the file held already stays in it."""

    def __init__(self, path: Path, grid: Grid) -> None:
        check_output(path, "workspace")
        self._path, self._grid = path, grid
        self._work = storage.read(path) if path.exists() and path.stat().st_size else Work()
        plan, own = self._work.scene.plan, grid.dataset.corpus
        corpora = (text.corpus for text in plan.datasets)
        same = (c for c in corpora if (c.documents, c.layout) == (own.documents, own.layout))
        #: The file's own copy of the grid's corpus, if it has one.
        self._corpus = next(same, own)
        self.outcomes: Outcomes = self._work.scene.runs.get(self._corpus, {})

    def write(self, outcomes: Outcomes, chosen: Sequence[Summary] = ()) -> None:
        """The chosen settings are its visible models, each with its first seed."""
        scene, grid = self._work.scene, self._grid
        taken = [one.id for one in scene.plan.datasets] + [one.id for one in scene.plan.models]
        new_id = itertools.count(max(taken, default=0) + 1).__next__
        scene, text_id = with_text(scene, replace(grid.dataset, corpus=self._corpus), new_id)
        runner = Runner()
        for run in (best.variant.runs[0] for best in chosen):
            dataset = scene.datasets[text_id]
            if run.data != dataset.settings:
                dataset = replace(runner.dataset(run), corpus=self._corpus)
            scene, _ = with_run(scene, opened(run, outcomes, dataset), new_id, device="auto")
        plan, ids = _with_hidden(scene.plan, grid.models, text_id, new_id)
        scene = replace(scene, plan=plan, runs={**scene.runs, self._corpus: outcomes})
        choice = GridChoice(ids, grid.vary, grid.seeds)
        view = self._work.view
        tree = view.arrangements.get("Evaluate", layouts.LAYOUTS["Evaluate"])
        view = view.replace(
            layout="Evaluate",
            arrangements=view.arrangements | {"Evaluate": layouts.showing(tree, "experiment")},
            dataset_id=text_id,
            panel_state=view.panel_state | {GRID.key: msgspec.to_builtins(choice)},
        )
        storage.write(replace(self._work, scene=scene, view=view), self._path)


def _with_hidden(
    plan: Plan, requests: Sequence[FitRequest], text_id: int, new_id: Callable[[], int]
) -> tuple[Plan, tuple[int, ...]]:
    """The plan with the models that the grid starts from, and their ids."""
    ids: dict[FitRequest, int] = {}
    for request in requests:
        bases = tuple(ids[base] for base in request.bases)
        wanted = request.spec, text_id, bases
        model = next((m for m in plan.models if (m.spec, m.dataset, m.bases) == wanted), None)
        if model is None:
            model = ModelPlan(new_id(), request.spec, text_id, plan.free_color(), bases=bases)
            plan = replace(plan, models=(*plan.models, replace(model, visible=False)))
        ids[request] = model.id
    return plan, tuple(ids.values())
