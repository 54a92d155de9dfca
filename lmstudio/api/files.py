"""The part of the Python API that opens and writes files."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path

from lmstudio.api.models import FilePath, Models, TrainedModel, listed
from lmstudio.api.outputs import check_output
from lmstudio.errors import InputError
from lmstudio.models.arpa import read_arpa, write_arpa
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress, Sink
from lmstudio.text.dataset import build_dataset
from lmstudio.workspace.export.report import write_report
from lmstudio.workspace.plan import DatasetPlan, ModelPlan, Plan
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.selection import Selection
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage import saved_selection
from lmstudio.workspace.storage.file import Work


def load(path: FilePath, *, progress: Sink | None = None) -> list[TrainedModel]:
    """The models of a workspace file, or the one model of an ARPA file.

    A network that was never started is left out, and so is whatever builds on it.
    """
    path, stages, started = Path(path), Progress(progress), time.perf_counter()
    if not storage.is_saved_work(path):
        model = read_arpa(path, stages)
        seconds = time.perf_counter() - started
        return [TrainedModel(path.name, None, seconds, model, None, _named=True)]
    work = storage.read(path, stages.part(0, 0.4))
    models = _models_of(work.scene, stages.part(0.4, 1))
    if not models:
        raise InputError(f"{path.name} holds no trained model.")
    return models


def save(models: Models, path: FilePath, *, progress: Sink | None = None) -> None:
    """Write a workspace file with these models, the models they build on, and their texts."""
    check_output(Path(path), "workspace")
    storage.write(_work_of(models), Path(path), Progress(progress))


def export_arpa(model: TrainedModel, path: FilePath, *, progress: Sink | None = None) -> None:
    """Write an ARPA file, gzipped if the name ends in `.gz`, or say why the format cannot."""
    check_output(Path(path), "arpa")
    write_arpa(model._model, Path(path), Progress(progress))


def export_html(models: Models, path: FilePath, *, progress: Sink | None = None) -> None:
    """Write one self-contained page of figures, tables, settings and seeds."""
    check_output(Path(path), "html")
    work = _work_of(models)
    work = replace(work, selection={**work.selection, "show_test": True})
    write_report(work, (), Path(path), Progress(progress))


def _models_of(work: Scene, progress: Progress) -> list[TrainedModel]:
    plans, names = work.plan.models, work.plan.model_names()
    datasets, made = dict(work.datasets), dict[int, TrainedModel]()
    for index, plan in enumerate(plans):
        if not made.keys() >= set(plan.bases):
            continue
        if plan.dataset is not None and plan.dataset not in datasets:
            text = work.plan.dataset(plan.dataset)
            datasets[text.id] = build_dataset(text.corpus, text.settings, progress)
        dataset = None if plan.dataset is None else datasets[plan.dataset]
        bases = tuple(made[base] for base in plan.bases)
        if plan.imported:
            model, seconds = plan.imported, 0.0
        elif plan.id in work.networks:
            model, seconds = work.networks[plan.id]
        elif dataset and not plan.spec.kind.trains_in_steps:
            if plan.spec.kind.bases != "none" and not bases:
                continue
            stage = progress.part(index / len(plans), (index + 1) / len(plans))
            started = time.perf_counter()
            model = plan.spec.fit(Fitting(dataset, tuple(base._model for base in bases), stage))
            seconds = time.perf_counter() - started
        else:
            continue
        spec = None if plan.imported else str(plan.spec)
        made[plan.id] = TrainedModel(
            names[plan.id], spec, seconds, model, dataset, bases, bool(plan.name)
        )
    return list(made.values())


def _work_of(models: Models) -> Work:
    if not (chosen := listed(models)):
        raise InputError("There is no model to write.")
    ids: dict[TrainedModel, int] = {}

    def number(one: TrainedModel) -> None:
        for base in one.bases:
            number(base)
        ids.setdefault(one, len(ids) + 1)

    for one in chosen:
        number(one)
    datasets = dict.fromkeys(one._dataset for one in ids if one._dataset)
    dataset_ids = {dataset: n for n, dataset in enumerate(datasets, len(ids) + 1)}
    first = next(iter(datasets), None)
    plans, networks = [], {}
    for one, model_id in ids.items():
        spec, dataset = Spec.parse(one.spec or "arpa"), one._dataset or first
        plans.append(
            ModelPlan(
                model_id,
                spec,
                dataset_ids[dataset] if dataset else None,
                color=model_id - 1,
                name=one.name if one._named else "",
                visible=one in chosen,
                bases=tuple(ids[base] for base in one.bases),
                imported=one._model if spec.kind.from_file else None,
            )
        )
        if spec.kind.trains_in_steps:
            networks[model_id] = (one._model, one.seconds)
    selection = Selection()
    if first:
        texts = first.part(first.tuning_part).texts[:200]
        sentence = min(texts, key=lambda text: abs(len(text) - 40))
        selection.select_sentence(sentence, len(sentence) // 2, ids[chosen[-1]])
    texts_planned = tuple(DatasetPlan(n, d.corpus, d.settings) for d, n in dataset_ids.items())
    built = {n: dataset for dataset, n in dataset_ids.items()}
    record = saved_selection.record_of(selection)
    return Work(scene=Scene(Plan(texts_planned, tuple(plans)), built, networks), selection=record)
