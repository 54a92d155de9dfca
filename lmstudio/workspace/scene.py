"""A plan with the results that would be slow to make again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from lmstudio.models.base import Model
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
