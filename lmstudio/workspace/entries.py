"""Datasets and models as views see them: immutable, and safe to hand to a worker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lmstudio.analysis.evaluation.bootstrap import Estimate
from lmstudio.analysis.evaluation.evaluate import Evaluation
from lmstudio.analysis.score import perplexity_of
from lmstudio.hub import is_hub_name
from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest
from lmstudio.models.history import History, LossPoint
from lmstudio.models.registry import Spec, ngram_name
from lmstudio.models.training.availability import NEEDS_TORCH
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
    #: The last fit, a snapshot of a run, or the checkpoint that the user went back to.
    fitted: Model | None
    #: Whether `fitted` and its figures are from earlier settings or text. Views dim them.
    stale: bool
    #: The dataset that it was trained on, or that an imported model is evaluated on.
    dataset: Dataset | None
    #: Of `fitted`, on the dataset's `tuning_part`. None while a network trains, and for a costly
    #: model until the user has it measured.
    evaluation: Evaluation | None
    #: The whole run so far, even when `fitted` is an earlier checkpoint.
    history: History | None
    seconds: float
    size: int
    #: What `fitted` was fitted from, for views that fit it again on other text or settings.
    request: FitRequest | None = None
    #: Whether `fitted` is an earlier checkpoint.
    rewound: bool = False
    #: See `ModelPlan`.
    device: str = "auto"
    adopted: bool = False
    packed: bool = False
    #: The figure that a file kept, while the model itself is missing.
    saved_cross_entropy: float | None = None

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
    def is_costly(self) -> bool:
        return self.request.is_costly if self.request else self.spec.kind.cost == "costly"

    @property
    def can_download(self) -> bool:
        """Whether `Workspace.download` may be what it needs."""
        is_stuck = self.spec.kind.download is not None and self.status in ("idle", "failed")
        is_on_hub = is_hub_name(getattr(self.spec.settings, "name", ""))
        return is_stuck and is_on_hub and not self.lacks_torch

    @property
    def lacks_torch(self) -> bool:
        return self.error.startswith(NEEDS_TORCH)

    @property
    def waits_to_be_measured(self) -> bool:
        """A costly model scores whole texts only once the user has asked for that."""
        return self.is_costly and self.dataset is not None and self.evaluation is None

    @property
    def step(self) -> int | None:
        """The step that the weights on show are from, if it has a run."""
        return self.fitted.history.step if self.fitted and self.fitted.history else None

    @property
    def is_estimate(self) -> bool:
        """Whether `cross_entropy` is from only a sample of the text, or from an earlier step."""
        if self.evaluation:
            return self.evaluation.estimate is not None
        return (point := self._point) is not None and (point.estimate or point.step != self.step)

    @property
    def estimate(self) -> Estimate | None:
        """`cross_entropy` with its interval, if it is from a sample."""
        if self.evaluation:
            return self.evaluation.estimate
        if (point := self._point) is None or point.margin is None:
            return None
        return Estimate(point.loss, (point.loss - point.margin, point.loss + point.margin), True)

    @property
    def caption(self) -> str:
        """What must be said beside its figures, such as "step 120, estimate". Mostly empty."""
        words = [f"step {self.step:,}"] if self.rewound else []
        if self.is_estimate:
            words.append("estimate")
        return ", ".join(words)

    @property
    def _point(self) -> LossPoint | None:
        """The last measurement up to the step on show."""
        if self.fitted is None or (history := self.fitted.history) is None:
            return None
        points = [p for p in history.validation or history.training if p.step <= (self.step or 0)]
        return history.exact or (points[-1] if points else None)

    @property
    def cross_entropy(self) -> float | None:
        """Nats per token: the exact figure, or else the latest point of the curve."""
        if self.evaluation:
            return self.evaluation.cross_entropy
        return self._point.loss if self._point else self.saved_cross_entropy

    @property
    def perplexity(self) -> float | None:
        return None if self.cross_entropy is None else perplexity_of(self.cross_entropy)
