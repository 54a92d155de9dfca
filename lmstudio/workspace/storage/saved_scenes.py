"""Plans, datasets and trained models in a saved file: the work's own, and each recorded step's."""

from __future__ import annotations

import itertools
from dataclasses import replace

import msgspec
import numpy as np
from msgspec.structs import replace as edited

from lmstudio.arrays import Floats
from lmstudio.models.base import Model, State
from lmstudio.models.kind import DEVICES
from lmstudio.models.placeholder import Placeholder
from lmstudio.models.registry import Spec, has_kind, kind_named
from lmstudio.models.training.availability import why_no_torch
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.workspace.plan import DatasetKey, DatasetPlan, ModelPlan, Plan
from lmstudio.workspace.scene import Provenance, Scene, StoredSweep
from lmstudio.workspace.storage import saved_texts
from lmstudio.workspace.storage.archive import Damaged, Reader, TooLarge, Writer, require
from lmstudio.workspace.storage.saved_checkpoints import checkpoints_to_save
from lmstudio.workspace.storage.saved_plugins import plugin_record
from lmstudio.workspace.storage.saved_runs import read_runs, write_runs
from lmstudio.workspace.storage.saved_weights import WeightsReader, WeightsWriter
from lmstudio.workspace.storage.schema import (
    BuiltRecord,
    CorpusRecord,
    DatasetRecord,
    ModelRecord,
    RunsRecord,
    SceneRecord,
    StoredRecord,
    SweepRecord,
    as_json_figure,
)

#: The most models, and the most datasets, that a scene may hold.
MAX_ENTRIES = 1000


class SceneWriter:
    """Writes each corpus, dataset and model once, however many scenes hold it."""

    def __init__(self, writer: Writer, with_weights: bool = True) -> None:
        self._writer = writer
        self._weights = WeightsWriter(writer) if with_weights else None
        self.corpora: dict[Corpus, CorpusRecord] = {}
        self._built: dict[Dataset, BuiltRecord] = {}
        self._run_folders = (f"runs/{number}" for number in itertools.count())
        self._folders: dict[Model | Provenance | tuple[Placeholder, str], str] = {}

    def dataset(self, scene: Scene, plan: DatasetPlan) -> DatasetRecord:
        if plan.corpus not in self.corpora:
            folder = f"corpora/{len(self.corpora)}"
            self.corpora[plan.corpus] = saved_texts.write_corpus(self._writer, folder, plan.corpus)
        # Undo can bring a placeholder's text back before it is built again.
        kept = (
            _trained_on(scene, model) for model in scene.plan.models if model.dataset == plan.id
        )
        dataset = next(filter(None, kept), scene.datasets.get(plan.id))
        if dataset and dataset not in self._built:
            folder = f"datasets/{len(self._built)}"
            self._built[dataset] = saved_texts.write_dataset(self._writer, folder, dataset)
        return DatasetRecord(
            id=plan.id,
            corpus=list(self.corpora).index(plan.corpus),
            settings=plan.settings.values(),
            built=self._built[dataset] if dataset else None,
        )

    def model(self, scene: Scene, plan: ModelPlan) -> ModelRecord:
        record = ModelRecord(
            id=plan.id,
            kind=plan.spec.kind.name,
            settings=plan.spec.settings.values(),
            dataset=plan.dataset,
            bases=plan.bases,
            name=plan.name,
            color=plan.color,
            visible=plan.visible,
            device=plan.device,
            adopted=plan.adopted,
            plugin=plugin_record(scene, plan),
        )
        if plan.placeholder:
            return self._as_it_was(scene, plan, record)
        if plan.imported:
            return edited(record, stored=self._stored(plan.imported))
        if plan.spec.kind.download:
            kept = scene.provenance.get(plan.id, Provenance(plan.spec, None))
            return self._downloaded(edited(record, packed=plan.packed), kept)
        if plan.id not in scene.networks:
            return record
        model, seconds = scene.networks[plan.id]
        checkpoints, rewound = checkpoints_to_save(scene, plan.id), scene.rewound.get(plan.id)
        return edited(
            record,
            stored=self._stored(model),
            seconds=seconds,
            checkpoints=tuple(map(self._stored, checkpoints)),
            rewound=checkpoints.index(rewound) if rewound and rewound in checkpoints else None,
        )

    def runs(self, scene: Scene) -> tuple[RunsRecord, ...]:
        """After its datasets, which write the corpora."""
        return tuple(
            write_runs(self._writer, next(self._run_folders), place, scene.runs[corpus])
            for place, corpus in enumerate(self.corpora)
            if corpus in scene.runs
        )

    def _downloaded(self, record: ModelRecord, kept: Provenance) -> ModelRecord:
        if kept.log_probs is not None and kept not in self._folders:
            folder = self._folders[kept] = f"models/{len(self._folders)}"
            self._writer.arrays(folder, {"log_probs": kept.log_probs})
        return edited(
            record,
            settings=kept.spec.settings.values(),
            scores=self._folders.get(kept),
            weights=self._weights.pack(kept.spec) if self._weights and record.packed else None,
        )

    def _stored(self, model: Model) -> StoredRecord:
        if model not in self._folders:
            folder = self._folders[model] = f"models/{len(self._folders)}"
            # Weights hardly shrink.
            self._writer.arrays(folder, model.state(), compress=model.history is None)
        folder = self._folders[model]
        return StoredRecord(folder=folder, resolved=dict(model.resolved), notes=model.notes)

    def _as_it_was(self, scene: Scene, plan: ModelPlan, record: ModelRecord) -> ModelRecord:
        """Only what the user can edit, such as its name, is from `record`."""
        placeholder = plan.placeholder
        assert placeholder is not None

        def copied(stored: StoredRecord) -> StoredRecord:
            if (key := (placeholder, stored.folder)) not in self._folders:
                folder = self._folders[key] = f"models/{len(self._folders)}"
                self._writer.arrays(folder, placeholder.arrays[stored.folder], compress=False)
            return edited(stored, folder=self._folders[key])

        old = msgspec.convert(placeholder.record, ModelRecord)
        if placeholder.trained_on and not _trained_on(scene, plan):
            # As for any network whose text has been changed, the weights no longer fit.
            return edited(record, settings=old.settings)
        return edited(
            record,
            settings=old.settings,
            plugin=old.plugin,
            stored=copied(old.stored) if old.stored else None,
            seconds=old.seconds,
            checkpoints=tuple(map(copied, old.checkpoints)),
            rewound=old.rewound,
        )


class SceneReader:
    """Reads each folder once, so what scenes shared when they were saved, they share again."""

    def __init__(self, reader: Reader, corpora: tuple[CorpusRecord, ...]) -> None:
        self._reader = reader
        require(len({record.folder for record in corpora}) == len(corpora), "corpora")
        self._corpora = [saved_texts.read_corpus(reader, record) for record in corpora]
        self._built: dict[str, Dataset] = {}
        self._models: dict[str, Model] = {}
        self._unknown: dict[str, State] = {}
        self._weights = WeightsReader(reader)

    def scene(self, record: SceneRecord) -> Scene:
        if max(len(record.datasets), len(record.models)) > MAX_ENTRIES:
            raise TooLarge
        ids = [text.id for text in record.datasets] + [model.id for model in record.models]
        require(len(set(ids)) == len(ids), "id")
        texts = {text.id: self._dataset_plan(text) for text in record.datasets}
        datasets = {
            text.id: self._dataset(text.built, texts[text.id])
            for text in record.datasets
            if text.built
        }
        plans: dict[int, ModelPlan] = {}
        networks, checkpoints, rewound, provenance = {}, {}, {}, {}
        for model in record.models:
            plan = self._model_plan(model, datasets.get(model.dataset or 0))
            kind = plan.spec.kind
            has_no_text = model.dataset is None and not kind.needs_dataset
            require(model.dataset in texts or has_no_text, "dataset")
            require(plans.keys() >= set(model.bases), "bases")
            require(not model.bases or kind.bases != "none", "bases")
            require(model.stored or not kind.from_file, "stored")
            if model.stored and not plan.placeholder:
                dataset = datasets.get(model.dataset or 0) if kind.needs_dataset else None
                latest = self._stored(model.stored, plan.spec, dataset)
                if kind.from_file:
                    plan = replace(plan, imported=latest)
                else:
                    networks[plan.id] = (latest, model.seconds)
                    earlier = tuple(self._stored(c, plan.spec, dataset) for c in model.checkpoints)
                    checkpoints[plan.id] = earlier
                    if model.rewound is not None and model.rewound < len(earlier):
                        rewound[plan.id] = earlier[model.rewound]
                    plan = replace(plan, spec=_spec_as_trained(plan.spec, model.stored, dataset))
            if kind.download:
                plan = replace(plan, spec=self._weights.located(plan.spec, model.weights))
                provenance[plan.id] = Provenance(plan.spec, self._scores(model.scores))
            plans[plan.id] = plan
        whole = Plan(tuple(texts.values()), tuple(plans.values()))
        sweeps = tuple(_read_sweep(sweep) for sweep in record.sweeps if sweep.dataset in texts)
        require(all(one.corpus < len(self._corpora) for one in record.runs), "corpus")
        runs = {self._corpora[one.corpus]: read_runs(self._reader, one) for one in record.runs}
        return Scene(whole, datasets, networks, checkpoints, rewound, sweeps, provenance, runs)

    def _scores(self, folder: str | None) -> Floats | None:
        if folder is None:
            return None
        scores = self._reader.arrays(folder)["log_probs"]
        require(scores.ndim == 1 and len(scores) and (scores <= 1e-3).all(), "scores")
        return scores.astype(np.float64)

    def _dataset_plan(self, record: DatasetRecord) -> DatasetPlan:
        require(record.corpus < len(self._corpora), "corpus")
        settings = DatasetSettings().replace(**record.settings)
        return DatasetPlan(record.id, self._corpora[record.corpus], settings)

    def _dataset(self, record: BuiltRecord, plan: DatasetPlan) -> Dataset:
        if record.folder not in self._built:
            dataset = saved_texts.read_dataset(self._reader, record, plan.corpus, plan.settings)
            self._built[record.folder] = dataset
        dataset = self._built[record.folder]
        require((dataset.corpus, dataset.settings) == (plan.corpus, plan.settings), "built")
        return dataset

    def _model_plan(self, record: ModelRecord, dataset: Dataset | None) -> ModelPlan:
        # A plug-in waits to be asked for, even if a file of its name has been loaded already.
        is_known = has_kind(record.kind) and not (record.plugin or kind_named(record.kind).plugin)
        placeholder = None if is_known else self._placeholder(record)
        is_network = is_known and record.stored and kind_named(record.kind).trains_in_steps
        if is_network and (cause := why_no_torch()):
            placeholder = replace(self._placeholder(record), cause=cause, trained_on=dataset)
        return ModelPlan(
            record.id,
            placeholder.spec if placeholder else Spec.of(record.kind, record.settings),
            record.dataset,
            record.color,
            record.name,
            record.visible,
            record.bases,
            device=record.device if record.device in DEVICES else "auto",
            adopted=record.adopted,
            packed=record.packed,
            placeholder=placeholder,
        )

    def _placeholder(self, record: ModelRecord) -> Placeholder:
        folders = {stored.folder for stored in (record.stored, *record.checkpoints) if stored}
        for folder in folders - self._unknown.keys():
            self._unknown[folder] = self._reader.arrays(folder)
        arrays = {folder: self._unknown[folder] for folder in folders}
        return Placeholder(record.kind, msgspec.to_builtins(record), arrays)

    def _stored(self, record: StoredRecord, spec: Spec, dataset: Dataset | None) -> Model:
        if spec.kind.restore is None or (spec.kind.needs_dataset and dataset is None):
            raise Damaged("stored")
        if record.folder not in self._models:
            settings = spec.settings.replace(**record.resolved)
            model = spec.kind.restore(settings, dataset, self._reader.arrays(record.folder))
            model.notes = record.notes or model.notes
            self._models[record.folder] = model
        return self._models[record.folder]


def _trained_on(scene: Scene, plan: ModelPlan) -> Dataset | None:
    """The dataset of a placeholder's weights, unless the user has changed its text since."""
    dataset = plan.placeholder.trained_on if plan.placeholder else None
    return dataset if dataset and DatasetKey.of(dataset) == scene.plan.key_of(plan).text else None


def sweep_record(sweep: StoredSweep) -> SweepRecord:
    points = tuple(
        (float(value), as_json_figure(train), None if valid is None else as_json_figure(valid))
        for value, train, valid in sweep.points
    )
    return SweepRecord(dataset=sweep.dataset, model=sweep.model, axis=sweep.axis, points=points)


def _read_sweep(record: SweepRecord) -> StoredSweep:
    points = tuple(
        (value, float(training), None if validation is None else float(validation))
        for value, training, validation in record.points
    )
    return StoredSweep(record.dataset, record.model, record.axis, points)


def _spec_as_trained(spec: Spec, record: StoredRecord, dataset: Dataset | None) -> Spec:
    """The plan leaves settings to the preset only while the preset still chooses the same."""
    pinned, preview = spec.replace(**record.resolved), spec.kind.preview
    if preview and dataset and preview(spec.settings, dataset) == preview(pinned.settings, dataset):
        return spec
    return pinned
