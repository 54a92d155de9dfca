"""Datasets and models as views see them: immutable, and safe to hand to a worker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lmstudio.analysis.evaluation.evaluate import Evaluation
from lmstudio.analysis.score import perplexity_of
from lmstudio.models.base import Model
from lmstudio.models.history import History
from lmstudio.models.registry import Spec, ngram_name
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings

#: "idle" waits for the user to start it; "waiting" for its dataset or the models it builds on.
Status = Literal["idle", "waiting", "working", "ready", "failed"]


@dataclass(frozen=True)
class DatasetEntry:
    id: int
    name: str
    corpus: Corpus
    settings: DatasetSettings
    #: The last one that was built. While `stale`, it is from an earlier text or settings.
    dataset: Dataset | None
    stale: bool
    error: str


@dataclass(frozen=True)
class ModelEntry:
    id: int
    name: str
    color: int
    spec: Spec
    dataset_id: int | None
    visible: bool
    bases: tuple[int, ...]
    status: Status
    error: str
    #: The last fit, a snapshot of a run, or the earlier moment that the user went back to.
    fitted: Model | None
    #: Whether `fitted` and its figures are from earlier settings or text. Views dim them.
    stale: bool
    #: The dataset that it was trained on, or that an imported model is evaluated on.
    dataset: Dataset | None
    #: On the dataset's `tuning_part`. None while a network trains.
    evaluation: Evaluation | None
    #: The whole run so far, even when `fitted` is an earlier moment.
    history: History | None
    seconds: float
    size: int

    @property
    def model(self) -> Model:
        """`fitted`, for the entries of `Workspace.shown`, which all have one."""
        assert self.fitted is not None
        return self.fitted

    @property
    def name_at_any_order(self) -> str:
        """Its name less a word such as "trigram", for views that refit it at other orders."""
        return self.name.replace(f" {ngram_name(self.model.order or 1)}", "")

    @property
    def trains_in_steps(self) -> bool:
        return self.spec.kind.trains_in_steps

    @property
    def cross_entropy(self) -> float | None:
        """Nats per token: the exact figure, or else the latest point of the curve."""
        if self.evaluation:
            return self.evaluation.cross_entropy
        history = self.fitted.history if self.fitted else None
        points = (history.validation or history.training) if history else ()
        return points[-1].loss if points else None

    @property
    def perplexity(self) -> float | None:
        return None if self.cross_entropy is None else perplexity_of(self.cross_entropy)
