"""The one way in which the window, the commands, the API and the analyses get a model fitted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from lmstudio.errors import InputError
from lmstudio.models.base import Model, State
from lmstudio.models.history import Controls
from lmstudio.models.kind import DEVICES, Fitting
from lmstudio.models.registry import Spec
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset


@dataclass(frozen=True)
class FitRequest:
    """A model to fit, as plain data: it can be pickled, and fitted in another process."""

    spec: Spec
    #: None only for a kind that needs no dataset.
    dataset: Dataset | None
    #: The models that it builds on.
    bases: tuple[FitRequest, ...] = ()
    device: str = field(default="auto", compare=False)
    #: See `Fitting.start_from`.
    start_from: Model | None = None
    #: The model itself, where it has been fitted already.
    fitted: Model | None = None

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise InputError(f"device must be one of {', '.join(DEVICES)}, not {self.device!r}.")
        if self.bases and self.spec.kind.bases == "none":
            raise InputError(f"{self.spec.kind.name} builds on no other model, so takes no bases.")

    @property
    def is_costly(self) -> bool:
        """Whether the model is slow to ask, as one that builds on a costly model is too."""
        return self.spec.kind.cost == "costly" or any(base.is_costly for base in self.bases)

    @property
    def is_measured_on_demand(self) -> bool:
        kind = self.spec.kind
        own = kind.cost == "costly" and not kind.measured_unasked
        return own or any(base.is_measured_on_demand for base in self.bases)

    @property
    def is_slow(self) -> bool:
        """Whether fitting it is more than counting, so that views wait to be asked."""
        if self.fitted:
            return False
        training = self.spec.kind.trains_in_steps or any(base.is_slow for base in self.bases)
        return training or self.is_costly

    @property
    def needs_dataset(self) -> bool:
        """Whether it, and all that it builds on, is trained here."""
        return self.spec.kind.needs_dataset and all(base.needs_dataset for base in self.bases)

    def afresh(self) -> FitRequest:
        """With nothing fitted yet, as it would be on any other text. See `on`."""
        if not self.spec.kind.needs_dataset:
            return self
        bases = tuple(base.afresh() for base in self.bases)
        return FitRequest(self.spec, self.dataset, bases, self.device)

    def with_spec(self, spec: Spec) -> FitRequest:
        """A fresh fit with other settings, on the same bases."""
        imported = self.start_from if spec.kind.from_file else None
        return replace(self, spec=spec, start_from=imported, fitted=None)

    def on(self, dataset: Dataset) -> FitRequest:
        """A fresh fit on another dataset, of its bases too. What needs no dataset is kept."""
        if dataset is self.dataset or not self.spec.kind.needs_dataset:
            return self
        bases = tuple(base.on(dataset) for base in self.bases)
        return FitRequest(self.spec, dataset, bases, self.device)

    def __reduce__(self) -> tuple[Any, ...]:
        """A model travels as a saved one does: as its arrays, or to be fitted again."""
        arrays = [
            model.state() if model and self.spec.kind.stored_as == "arrays" else None
            for model in (self.start_from, self.fitted)
        ]
        return _received, (self.spec, self.dataset, self.bases, self.device, *arrays)


def fit(
    request: FitRequest,
    progress: Progress = SILENT,
    controls: Controls | None = None,
    publish: Callable[[Model], None] | None = None,
) -> Model:
    """Fit the model, after those of its bases that are not fitted yet."""
    if request.fitted:
        return request.fitted
    fitting = Fitting(
        request.dataset,
        tuple(fit(base, progress) for base in request.bases),
        progress,
        controls or Controls(),
        publish,
        request.start_from,
        request.device,
    )
    return request.spec.fit(fitting)


def _received(
    spec: Spec,
    dataset: Dataset | None,
    bases: tuple[FitRequest, ...],
    device: str,
    *arrays: State | None,
) -> FitRequest:
    restore = spec.kind.restore
    start_from, fitted = (
        restore(spec.settings, dataset, state) if restore and state is not None else None
        for state in arrays
    )
    return FitRequest(spec, dataset, bases, device, start_from, fitted)
