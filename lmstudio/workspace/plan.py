"""What the user has asked for: the part of a workspace that is edited, undone and saved."""

from __future__ import annotations

import itertools
import time
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from lmstudio.models.base import Model
from lmstudio.models.placeholder import Placeholder
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.workspace import naming


@dataclass(frozen=True)
class DatasetKey:
    """Everything that decides what a dataset comes to."""

    corpus: Corpus
    settings: DatasetSettings

    @staticmethod
    def of(dataset: Dataset) -> DatasetKey:
        return DatasetKey(dataset.corpus, dataset.settings)


@dataclass(frozen=True)
class ModelKey:
    """Everything that decides what a model comes to. It is fitted again when this changes."""

    spec: Spec
    text: DatasetKey | None
    run: int
    #: The fitted models that it builds on. None while one of them is not ready.
    bases: tuple[Model, ...] | None = ()


@dataclass(frozen=True)
class DatasetPlan:
    id: int
    corpus: Corpus
    settings: DatasetSettings

    @property
    def key(self) -> DatasetKey:
        return DatasetKey(self.corpus, self.settings)


@dataclass(frozen=True)
class ModelPlan:
    id: int
    spec: Spec
    #: The dataset that it trains on. A model that needs none is only measured on it.
    dataset: int | None
    #: Its place in the palette.
    color: int
    #: Empty for a name that follows the settings.
    name: str = ""
    visible: bool = True
    #: The models that it builds on, all of them earlier in the plan.
    bases: tuple[int, ...] = ()
    #: The model as it was read, for a kind that is `from_file`.
    imported: Model | None = None
    #: Goes up with each reset and each further training, so that undo brings the earlier run back.
    run: int = 0
    #: One of `DEVICES`. It changes where a model is trained, and not which model is wanted.
    device: str = "auto"
    #: Whether a setting was taken from a sweep's best point, and so tuned on validation text.
    adopted: bool = False
    #: Whether a saved file holds the weights, for a kind that has a `download`.
    packed: bool = False
    #: What a file held of a model whose kind is missing. `spec` is then the placeholder's.
    placeholder: Placeholder | None = None


@dataclass(frozen=True)
class Plan:
    datasets: tuple[DatasetPlan, ...] = ()
    models: tuple[ModelPlan, ...] = ()

    def dataset(self, dataset_id: int) -> DatasetPlan:
        return {dataset.id: dataset for dataset in self.datasets}[dataset_id]

    def model(self, model_id: int) -> ModelPlan:
        return {model.id: model for model in self.models}[model_id]

    def key_of(self, model: ModelPlan) -> ModelKey:
        """Without its bases, which are known only once they are fitted."""
        text = None if model.dataset is None else self.dataset(model.dataset).key
        return ModelKey(model.spec, text, model.run)

    def with_dataset(self, dataset_id: int, **changes: Any) -> Plan:
        edited = (replace(d, **changes) if d.id == dataset_id else d for d in self.datasets)
        return replace(self, datasets=tuple(edited))

    def with_model(self, model_id: int, **changes: Any) -> Plan:
        edited = (replace(m, **changes) if m.id == model_id else m for m in self.models)
        return replace(self, models=tuple(edited))

    def without_models(self, ids: set[int]) -> Plan:
        kept = (
            replace(model, bases=tuple(base for base in model.bases if base not in ids))
            for model in self.models
            if model.id not in ids
        )
        return replace(self, models=tuple(kept))

    def free_color(self) -> int:
        taken = {model.color for model in self.models}
        return next(color for color in itertools.count() if color not in taken)

    def dataset_tags(self) -> dict[int, str]:
        """For each dataset, the few words that tell it from the others."""
        tags = {}
        for dataset in self.datasets:
            twins = [d for d in self.datasets if d.corpus.name == dataset.corpus.name]
            words = [dataset.corpus.name] if len(twins) < len(self.datasets) else []
            for name, value in dataset.settings.values().items():
                if any(getattr(twin.settings, name) != value for twin in twins):
                    described = dataset.settings.setting(name)
                    written = described.write(value)
                    words.append(written if name == "tokens" else f"{described.label} {written}")
                    twins = [twin for twin in twins if getattr(twin.settings, name) == value]
            tags[dataset.id] = ", ".join(words)
        return tags

    def model_names(self) -> dict[int, str]:
        """A distinct name for each model. Those of one title are named by how they differ."""
        families = defaultdict[object, list[ModelPlan]](list)
        for model in self.models:
            if not model.name:
                families[model.spec.title, model.dataset].append(model)
        details = {}
        for twins in families.values():
            phrases = [self._differences(model, twins) for model in twins]
            for model, own in zip(twins, phrases, strict=True):
                details[model.id] = naming.shortened(own, phrases)
        return self._names(details)

    def loaded_names(self) -> dict[int, str]:
        """What `lmstudio.load` and the commands call each model: twins are only numbered."""
        return self._names({})

    def _differences(self, model: ModelPlan, twins: list[ModelPlan]) -> list[str]:
        phrases = naming.differences(model.spec.settings, [twin.spec.settings for twin in twins])
        if model.bases and any(twin.bases != model.bases for twin in twins):
            bases = (base for base in self.models if base.id in model.bases)
            phrases.insert(0, "on " + " + ".join(base.name or base.spec.title for base in bases))
        return phrases

    def _names(self, details: dict[int, list[str]]) -> dict[int, str]:
        tags = self.dataset_tags() if len({m.dataset for m in self.models}) > 1 else {}
        names = {}
        for model in self.models:
            tag = tags.get(model.dataset) if model.dataset is not None else None
            title = ", ".join([model.spec.title, *details.get(model.id, ())])
            names[model.id] = model.name or (f"{title} · {tag}" if tag else title)
        return naming.numbered(names)


@dataclass(frozen=True)
class UndoStep:
    #: The plan that undoing or redoing the step leads to.
    plan: Plan
    #: What the user did, such as "Remove Kneser-Ney trigram".
    name: str


class UndoStack:
    DEPTH = 100
    #: Edits of one thing that follow within this many seconds, like a drag's, are undone as one.
    MERGE_SECONDS = 1.5

    def __init__(self) -> None:
        self.past: list[UndoStep] = []
        self.future: list[UndoStep] = []
        self._last: tuple[Hashable, float] = (None, 0)

    def record(self, before: Plan, name: str, subject: Hashable = None) -> None:
        last_subject, last_time = self._last
        self._last = (subject, now := time.monotonic())
        if subject is None or subject != last_subject or now - last_time > self.MERGE_SECONDS:
            self.past = [*self.past[1 - self.DEPTH :], UndoStep(before, name)]
        self.future.clear()

    def undo(self, current: Plan) -> Plan:
        return self._move(current, self.past, self.future)

    def redo(self, current: Plan) -> Plan:
        return self._move(current, self.future, self.past)

    def _move(self, current: Plan, source: list[UndoStep], target: list[UndoStep]) -> Plan:
        self._last = (None, 0)
        if not source:
            return current
        step = source.pop()
        target.append(UndoStep(current, step.name))
        return step.plan
