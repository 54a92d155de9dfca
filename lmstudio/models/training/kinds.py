"""Makes a `Kind` of a learner, which imports torch only when it is first fitted or restored."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from lmstudio.models.base import Model, State
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.training.availability import require_torch
from lmstudio.models.training.options import Training
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset

if TYPE_CHECKING:
    from lmstudio.models.training.learner import Learner
    from lmstudio.models.training.softmax_model import SoftmaxModel

S = TypeVar("S", bound=Training)
#: A learner, and the class of the models that it makes.
Parts: TypeAlias = "tuple[Learner, type[SoftmaxModel]]"


def trained_kind(
    name: str,
    title: str,
    summary: str,
    settings: type[S],
    resolve: Callable[[S, Dataset], S],
    parameters: Callable[[S, Dataset], int],
    parts: Callable[[S, Dataset, Progress], Parts],
    family: str = "Neural",
) -> Kind:
    """`parameters` and `parts` are given the settings as `resolve` fills them in."""
    # The checkpoints of a run share a learner, which can be large and slow to build.
    restored: WeakValueDictionary[tuple[S, int], SoftmaxModel] = WeakValueDictionary()

    def fit(given: S, fitting: Fitting) -> Model:
        fitting.progress.report(0, "Starting")
        require_torch()
        from lmstudio.models.training.trainer import train

        dataset = fitting.dataset
        return train(*parts(resolve(given, dataset), dataset, fitting.progress), fitting)

    def restore(given: S, dataset: Dataset, state: State) -> Model:
        require_torch()
        from lmstudio.models.training.saved_run import from_state

        if earlier := restored.get((given, id(dataset))):
            learner, model_class = earlier.learner, type(earlier)
        else:
            learner, model_class = parts(resolve(given, dataset), dataset, SILENT)
        model = restored[given, id(dataset)] = model_class(learner, *from_state(learner, state))
        return model

    def preview(given: S, dataset: Dataset) -> dict[str, Any]:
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
        basic_settings=("preset", "order", "hidden", "epochs", "learning_rate"),
        trains_in_steps=True,
        stored_as="arrays",
        restore=restore,
        preview=preview,
    )
