"""The texts and trained models that the steps of the user's own lessons were recorded with.

They are out of sight and out of the reach of edits, so a step outlives the removal or the
retraining of what it shows. A saved file lists them with the rest, and tells them by their ids.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from lmstudio.models.base import Model
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.plan import DatasetPlan, ModelPlan
from lmstudio.workspace.scene import Scene

#: Ids from here on belong to what is kept.
FIRST_ID = 2**29


@dataclass(frozen=True)
class Kept(Scene):
    @classmethod
    def of(cls, scene: Scene) -> Kept:
        return cls(scene.plan, scene.datasets, scene.networks)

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

    @property
    def _free_id(self) -> int:
        return max(self.ids, default=FIRST_ID - 1) + 1
