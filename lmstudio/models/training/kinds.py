"""Makes a `Kind` of a learner, which imports torch only when it is first fitted or restored."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from lmstudio.models.base import Model, State
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.neural import shapes
from lmstudio.models.training import presets
from lmstudio.models.training.libraries import load_libraries
from lmstudio.models.training.options import NetworkSettings, Training
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset

if TYPE_CHECKING:
    from lmstudio.models.training.learner import Learner


def trained_kind(
    name: str,
    title: str,
    summary: str,
    settings: type[Training],
    resolve: Callable[[Any, Dataset], Training],
    parameters: Callable[[Any, Dataset], int],
    learner: Callable[[Any, Dataset, Progress], Learner],
    family: str = "Neural",
) -> Kind:
    """`parameters` and `learner` are given the settings as `resolve` fills them in."""

    def fit(given: Training, fitting: Fitting) -> Model:
        fitting.progress.report(0, "Starting")
        load_libraries()
        from lmstudio.models.training.trainer import train

        dataset = fitting.dataset
        return train(learner(resolve(given, dataset), dataset, fitting.progress), fitting)

    def restore(given: Training, dataset: Dataset, state: State) -> Model:
        load_libraries()
        from lmstudio.models.training.run import from_state

        built = learner(resolve(given, dataset), dataset, SILENT)
        return built.model(*from_state(built, state))

    def preview(given: Training, dataset: Dataset) -> dict[str, Any]:
        resolved = resolve(given, dataset)
        values = {name: value for name, value in resolved.values().items() if value is not None}
        return values | {"parameters": parameters(resolved, dataset)}

    return Kind(
        name,
        title,
        summary,
        settings,
        fit,
        family,
        trains_in_steps=True,
        stored_as="arrays",
        restore=restore,
        preview=preview,
    )


def recurrent_kind(cell: str, title: str, summary: str) -> Kind:
    def parameters(settings: NetworkSettings, dataset: Dataset) -> int:
        return shapes.count(shapes.recurrent(cell, settings, len(dataset.vocabulary)))

    def learner(settings: NetworkSettings, dataset: Dataset, progress: Progress) -> Learner:
        from lmstudio.models.neural.recurrent import Recurrent

        return Recurrent(cell, settings, dataset)

    resolve = partial(presets.recurrent, cell)
    return trained_kind(cell, title, summary, NetworkSettings, resolve, parameters, learner)
