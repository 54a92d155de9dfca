"""The texts and trained models that the steps of the user's own lessons were recorded with.

They are out of sight and out of the reach of edits, so a step outlives the removal or the
retraining of what it shows. A saved file lists them with the rest, and tells them by their ids.
"""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace

from lmstudio.models.base import Model
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.plan import DatasetPlan, ModelPlan, Plan

#: Ids from here on belong to what is kept.
FIRST_ID = 2**29


@dataclass(frozen=True)
class Kept:
    plan: Plan = field(default_factory=Plan)
    datasets: Mapping[int, Dataset] = field(default_factory=dict)
    #: Each with the seconds that it took to train.
    networks: Mapping[int, tuple[Model, float]] = field(default_factory=dict)

    @property
    def ids(self) -> list[int]:
        return [text.id for text in self.plan.datasets] + [model.id for model in self.plan.models]

    def with_dataset(self, dataset: Dataset) -> tuple[Kept, int]:
        for text in self.plan.datasets:
            if (text.corpus, text.settings) == (dataset.corpus, dataset.settings):
                return self, text.id
        text = DatasetPlan(self._free_id, dataset.corpus, dataset.settings)
        plan = replace(self.plan, datasets=(*self.plan.datasets, text))
        return Kept(plan, {**self.datasets, text.id: dataset}, self.networks), text.id

    def with_model(
        self, plan: ModelPlan, dataset_id: int | None, model: Model, seconds: float
    ) -> tuple[Kept, int]:
        """A network as it is at this moment, or an imported model."""
        for other in self.plan.models:
            if model is (other.imported or self.networks.get(other.id, (None,))[0]):
                return self, other.id
        plan = replace(plan, id=self._free_id, dataset=dataset_id, visible=False, bases=(), run=0)
        networks = self.networks if plan.imported else {**self.networks, plan.id: (model, seconds)}
        models = (*self.plan.models, plan)
        return Kept(replace(self.plan, models=models), self.datasets, networks), plan.id

    def only(self, ids: Container[int]) -> Kept:
        """These, and the datasets that they need."""
        models = tuple(model for model in self.plan.models if model.id in ids)
        needed = {model.dataset for model in models}
        texts = tuple(text for text in self.plan.datasets if text.id in ids or text.id in needed)
        return Kept(
            Plan(texts, models),
            {text.id: self.datasets[text.id] for text in texts if text.id in self.datasets},
            {model.id: self.networks[model.id] for model in models if model.id in self.networks},
        )

    def joined(self, other: Kept) -> Kept:
        plan = Plan(self.plan.datasets + other.plan.datasets, self.plan.models + other.plan.models)
        return Kept(plan, {**self.datasets, **other.datasets}, {**self.networks, **other.networks})

    def parted(self) -> tuple[Kept, Kept]:
        """What a file holds, as the work itself and what its lessons keep."""
        return self.only(range(FIRST_ID)), self.only(range(FIRST_ID, 2 * FIRST_ID))

    @property
    def _free_id(self) -> int:
        return max(self.ids, default=FIRST_ID - 1) + 1
