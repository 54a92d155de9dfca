"""A kind of model: its name, its settings and how to fit it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from lmstudio.models.base import Model, State
from lmstudio.models.history import Controls
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Settings
from lmstudio.text.dataset import Dataset


@dataclass(frozen=True)
class Fitting:
    """All that `fit` is given beside its settings."""

    dataset: Dataset
    #: The models that this one builds on.
    bases: tuple[Model, ...] = ()
    progress: Progress = SILENT
    controls: Controls = field(default_factory=Controls)
    #: Receives immutable snapshots during a long run. None when nobody is watching.
    publish: Callable[[Model], None] | None = None
    #: An earlier model of the same settings to go on from: to the end of its budget if it was
    #: stopped, or for another budget if it had finished.
    start_from: Model | None = None


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    #: One line on what it is.
    summary: str
    settings: type[Settings]
    fit: Callable[[Any, Fitting], Model]
    #: The heading that it is listed under.
    family: str = "N-gram"
    #: The setting that a closed card shows as a slider.
    main_setting: str | None = None
    #: How many other models it builds on.
    bases: Literal["none", "one", "many"] = "none"
    #: Rebuilds a model from `Model.state()`. Kinds that have this are trained step by step, one
    #: run at a time; the others fit in moments, and are fitted again when a file is opened.
    restore: Callable[[Any, Dataset, State], Model] | None = None
    #: What a fit would come to, before it is run: each automatic setting's value, and the
    #: number of "parameters".
    preview: Callable[[Any, Dataset], dict[str, Any]] | None = None
    #: For models' names, where the title is too long for a card.
    short_title: str = ""

    @property
    def trains_in_steps(self) -> bool:
        return self.restore is not None
