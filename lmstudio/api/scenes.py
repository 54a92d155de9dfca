"""Between the API's lists of models and the scenes that a workspace file holds."""

from __future__ import annotations

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lmstudio.analysis.evaluation.evaluate import part_for
from lmstudio.api.models import TrainedModel
from lmstudio.errors import InputError
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset, build_dataset
from lmstudio.workspace.fits import take_saved_scores
from lmstudio.workspace.plan import DatasetKey, DatasetPlan, ModelPlan
from lmstudio.workspace.scene import Provenance, Scene


def models_of(
    scene: Scene, device: str, progress: Progress, left_out: list[str]
) -> dict[int, TrainedModel]:
    """By id, each as the window shows it. Nothing is trained in steps, and nothing is downloaded.

    A note on each model whose weights are missing joins `left_out`.
    """
    plans, names = scene.plan.models, scene.plan.loaded_names()
    datasets, made = dict(scene.datasets), dict[int, TrainedModel]()
    for index, plan in enumerate(plans):
        kind = plan.spec.kind
        unstarted = kind.trains_in_steps and plan.id not in scene.networks
        lacks_bases = kind.bases != "none" and not (plan.bases and made.keys() >= set(plan.bases))
        if plan.placeholder or unstarted or lacks_bases:
            continue
        if plan.dataset is not None and plan.dataset not in datasets:
            text = scene.plan.dataset(plan.dataset)
            datasets[text.id] = build_dataset(text.corpus, text.settings, progress)
        dataset = None if plan.dataset is None else datasets[plan.dataset]
        bases, notes = tuple(made[base] for base in plan.bases), []
        if plan.id in scene.networks:
            model, seconds = scene.networks[plan.id]
            if (earlier := scene.rewound.get(plan.id)) and earlier.history:
                model = earlier
                notes.append(f"It was saved showing step {earlier.history.step:,} of its run.")
        else:
            below = tuple(base._request for base in bases)
            stage = progress.part(index / len(plans), (index + 1) / len(plans))
            started = time.perf_counter()
            try:
                model = fit(FitRequest(plan.spec, dataset, below, device, plan.imported), stage)
            except InputError as error:
                if not kind.download:
                    raise
                left_out.append(f"{error} It is left out. Its spec is {plan.spec}")
                continue
            if dataset and (kept := scene.provenance.get(plan.id)) and kept.log_probs is not None:
                take_saved_scores(model, dataset, kept.log_probs, stage)
            seconds = 0.0 if kind.from_file else time.perf_counter() - started
        made[plan.id] = TrainedModel(
            names[plan.id],
            None if kind.from_file else str(plan.spec),
            seconds,
            model,
            dataset,
            bases,
            _named=bool(plan.name),
            _adopted=plan.adopted,
            _notes=tuple(notes),
        )
    return made


def notes_on_missing_kinds(scene: Scene) -> list[str]:
    placeholders = filter(None, (plan.placeholder for plan in scene.plan.models))
    notes = (
        f"{one.kind} is left out. {one.message} Use --plugin, or plugins= in Python."
        if one.plugin_path
        else one.message
        for one in placeholders
    )
    return list(dict.fromkeys(notes))


def with_models(
    scene: Scene, chosen: Sequence[TrainedModel], held: Mapping[object, int], pack: bool = False
) -> tuple[Scene, list[int]]:
    """The scene with these models added, and their ids. What they build on is added hidden.

    `held` gives the id of each fitted model that the scene has already.
    """
    ids = dict(held)
    plan, datasets, networks = scene.plan, dict(scene.datasets), dict(scene.networks)
    taken = [one.id for one in plan.datasets] + [one.id for one in plan.models]
    new_ids = itertools.count(max(taken, default=0) + 1)
    first_dataset = next((one._dataset for one in chosen if one._dataset), None)

    def dataset_id(dataset: Dataset) -> int:
        nonlocal plan
        for text in plan.datasets:
            # A saved dataset keeps its split, so only the very same one will do.
            if text.key == DatasetKey.of(dataset) and datasets.get(text.id, dataset) is dataset:
                datasets[text.id] = dataset
                return text.id
        text = DatasetPlan(next(new_ids), dataset.corpus, dataset.settings)
        plan, datasets[text.id] = replace(plan, datasets=(*plan.datasets, text)), dataset
        return text.id

    def model_id(one: TrainedModel) -> int:
        nonlocal plan
        if one._model in ids:
            return ids[one._model]
        bases = tuple(map(model_id, one.bases))
        spec, dataset = one._request.spec, one._dataset or first_dataset
        added = ModelPlan(
            ids.setdefault(one._model, next(new_ids)),
            spec,
            dataset_id(dataset) if dataset else None,
            color=plan.free_color(),
            name=one.name if one._named else "",
            visible=any(one._model is other._model for other in chosen),
            bases=bases,
            imported=one._model if spec.kind.from_file else None,
            adopted=one._adopted,
        )
        plan = replace(plan, models=(*plan.models, added))
        if spec.kind.keeps_its_fit:
            networks[added.id] = (one._model, one.seconds)
        return added.id

    chosen_ids, provenance = [model_id(one) for one in chosen], dict(scene.provenance)
    for one in _with_bases(chosen):
        if (spec := one._request.spec).kind.download:
            added = plan.model(ids[one._model])
            text = datasets.get(added.dataset or 0)
            measured = text and part_for(one._model, text, text.tuning_part)
            scores = one._model.known_log_probs(measured) if measured else None
            provenance[added.id] = Provenance.of(spec, one._model, scores)
            plan = plan.with_model(added.id, packed=pack or added.packed)
    whole = replace(scene, plan=plan, datasets=datasets, networks=networks, provenance=provenance)
    return whole, chosen_ids


def _with_bases(models: Sequence[TrainedModel]) -> list[TrainedModel]:
    return [each for one in models for each in (one, *_with_bases(one.bases))]
