"""A kind of model: its name, its settings, its traits and how to fit it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from lmstudio.errors import InputError
from lmstudio.models.base import Model, State
from lmstudio.models.history import Controls
from lmstudio.models.plugin_file import PluginFile
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Settings
from lmstudio.text.dataset import Dataset

#: Where a model may be asked to run. "auto" is the fastest one that the computer has.
DEVICES = ("auto", "cpu", "cuda", "mps")


@dataclass(frozen=True)
class Fitting:
    """All that `fit` is given beside its settings."""

    #: None only for a kind that needs no dataset. The other kinds read `dataset`.
    given_dataset: Dataset | None
    #: The models that this one builds on.
    bases: tuple[Model, ...] = ()
    progress: Progress = SILENT
    controls: Controls = field(default_factory=Controls)
    #: Receives immutable snapshots during a long run. None when nobody is watching.
    publish: Callable[[Model], None] | None = None
    #: An earlier model of the same settings to go on from: to the end of its budget if it was
    #: stopped, or for another budget if it had finished. For a kind that is `from_file`, it is
    #: the model as it was read.
    start_from: Model | None = None
    #: One of `DEVICES`. Kinds that only count ignore it.
    device: str = "auto"

    @property
    def dataset(self) -> Dataset:
        if self.given_dataset is None:
            raise InputError("This model needs a text to train on.")
        return self.given_dataset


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
    #: Those that an open card shows beside it, if the kind has them. The rest are folded away.
    basic_settings: tuple[str, ...] = ("order",)
    #: How many other models it builds on.
    bases: Literal["none", "one", "many"] = "none"
    #: False for a model that was trained elsewhere. It is only measured on a dataset.
    needs_dataset: bool = True
    #: Whether it has a loss curve, and runs that can be paused and continued.
    trains_in_steps: bool = False
    #: Whether its models are imported from files, and cannot be made from settings alone.
    from_file: bool = False
    #: What a saved file keeps. From "settings", the model is fitted again when the file is
    #: opened. "arrays" also keeps `Model.state()`, for `restore`.
    stored_as: Literal["settings", "arrays"] = "settings"
    #: A "costly" model is slow to load or to ask. It works on a thread of its own, and scores
    #: the whole validation text only when the user asks for that.
    cost: Literal["cheap", "costly"] = "cheap"
    #: Rebuilds a model from its settings, its dataset (None if it needs none) and its arrays.
    restore: Callable[[Any, Any, State], Model] | None = None
    #: What a fit would come to, before it is run: each automatic setting's value, and the
    #: number of "parameters".
    preview: Callable[[Any, Dataset], dict[str, Any]] | None = None
    #: Fetches the weights of a model that was trained elsewhere, unless they are here. `fit` never
    #: does: it raises `NotDownloaded`. Only the user's own request may call this.
    download: Callable[[Any, Progress], None] | None = None
    #: For models' names, where the title is too long for a card.
    short_title: str = ""
    #: For a costly kind that is still quick enough to score the validation text at each fit.
    measured_unasked: bool = False
    #: The user's file that defines it, and what makes the kind again in another process.
    plugin: PluginFile | None = None
    rebuild: Callable[[], Kind] | None = field(default=None, compare=False)

    @property
    def keeps_its_fit(self) -> bool:
        """Whether a fit is work that would be lost, so that undo and saved files keep it."""
        return self.stored_as == "arrays" and not self.from_file

    def __post_init__(self) -> None:
        if self.stored_as == "arrays" and self.bases != "none":
            raise ValueError(f"{self.name} builds on other models, so it is stored as settings.")
        if (self.stored_as == "arrays") != (self.restore is not None):
            raise ValueError(f"{self.name}: stored_as='arrays' and `restore` go together.")
        if (self.trains_in_steps or self.from_file) and self.stored_as != "arrays":
            raise ValueError(f"{self.name} cannot be fitted again, so it needs stored_as='arrays'.")
