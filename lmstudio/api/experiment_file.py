"""The workspace file of an experiment: it holds the runs so far, and opens on the grid."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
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
from lmstudio.workspace.opened_runs import GRID, GridChoice, opened, with_run
from lmstudio.workspace.plan import DatasetPlan, ModelPlan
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
        dataset, plan = replace(grid.dataset, corpus=self._corpus), scene.plan
        text = DatasetPlan(0, self._corpus, dataset.settings)
        text = next((one for one in plan.datasets if one.key == text.key), text)
        if not text.id:
            text = replace(text, id=new_id())
            plan = replace(plan, datasets=(*plan.datasets, text))
        ids: dict[FitRequest, int] = {}
        for request in grid.models:
            bases = tuple(ids[base] for base in request.bases)
            wanted = request.spec, text.id, bases
            model = next((m for m in plan.models if (m.spec, m.dataset, m.bases) == wanted), None)
            if model is None:
                model = ModelPlan(new_id(), request.spec, text.id, plan.free_color(), bases=bases)
                plan = replace(plan, models=(*plan.models, replace(model, visible=False)))
            ids[request] = model.id
        datasets = {text.id: dataset, **scene.datasets}
        runs = {**scene.runs, self._corpus: outcomes}
        scene, runner = replace(scene, plan=plan, datasets=datasets, runs=runs), Runner()
        for run in (best.variant.runs[0] for best in chosen):
            trained = (scene.plan.model(one) for one in scene.networks)
            if any(model.adopted and model.spec == run.request.spec for model in trained):
                continue
            is_source = run.data == dataset.settings
            own = (
                datasets[text.id]
                if is_source
                else replace(runner.dataset(run), corpus=self._corpus)
            )
            # A file opens on any computer, whatever device the runs had.
            run = replace(run, request=replace(run.request, device="auto"))
            scene, _ = with_run(scene, opened(run, outcomes[run.key], own), new_id)
        choice = GridChoice(tuple(ids.values()), grid.vary, grid.seeds)
        view = self._work.view
        tree = view.arrangements.get("Evaluate", layouts.LAYOUTS["Evaluate"])
        view = view.replace(
            layout="Evaluate",
            arrangements=view.arrangements | {"Evaluate": layouts.showing(tree, "experiment")},
            dataset_id=text.id,
            panel_state=view.panel_state | {GRID.key: msgspec.to_builtins(choice)},
        )
        storage.write(replace(self._work, scene=scene, view=view), self._path)
