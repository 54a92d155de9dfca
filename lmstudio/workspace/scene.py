"""A plan with the results that would be slow to make again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from lmstudio.analysis.experiments.runs import Outcomes
from lmstudio.arrays import Floats
from lmstudio.models.base import Model
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.plan import Plan


@dataclass(frozen=True)
class StoredSweep:
    """The points of a sweep that have been measured."""

    #: The id of the dataset.
    dataset: int
    #: What was swept: a spec, with those of the models that it builds on.
    model: str
    #: The setting that varies, or the amount of text.
    axis: str
    #: Each is the value, the training perplexity and the validation perplexity. A perplexity may
    #: be infinite, or NaN where the fit failed. The last is None without validation text.
    points: tuple[tuple[float, float, float | None], ...]


@dataclass(frozen=True, eq=False)
class Provenance:
    """What a file keeps of a model that is downloaded, in place of its weights."""

    #: With the exact revision.
    spec: Spec
    #: Its scores on the dataset's `tuning_part`. None if it has not been measured.
    log_probs: Floats | None

    @staticmethod
    def of(spec: Spec, model: Model, log_probs: Floats | None) -> Provenance:
        exact = {name: model.resolved[name] for name in ("name", "revision")}
        return Provenance(spec.replace(**exact), log_probs)


@dataclass(frozen=True)
class Scene:
    """Immutable, so any thread may read it. Models that fit in moments are only planned."""

    plan: Plan = field(default_factory=Plan)
    #: The datasets that are built, by id.
    datasets: Mapping[int, Dataset] = field(default_factory=dict)
    #: The fitted models whose kind `keeps_its_fit`, by id, each with the seconds it took.
    networks: Mapping[int, tuple[Model, float]] = field(default_factory=dict)
    #: For each of `networks`, the snapshots of its run that the user can go back to, oldest first.
    checkpoints: Mapping[int, tuple[Model, ...]] = field(default_factory=dict)
    #: For the networks that are shown at an earlier step, that one of their `checkpoints`.
    rewound: Mapping[int, Model] = field(default_factory=dict)
    #: The sweeps whose points are training runs.
    sweeps: tuple[StoredSweep, ...] = ()
    #: For the models whose kind has a `download`, by id.
    provenance: Mapping[int, Provenance] = field(default_factory=dict)
    #: The experiments' runs that have ended, for those corpora of the plan that have any.
    runs: Mapping[Corpus, Outcomes] = field(default_factory=dict)
