"""The kind `ffnn`. Its arithmetic is in feedforward.py."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lmstudio.models.neural import shapes
from lmstudio.models.training import presets
from lmstudio.models.training.kinds import trained_kind
from lmstudio.models.training.options import FeedforwardSettings
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset

if TYPE_CHECKING:
    from lmstudio.models.training.learner import Learner


def _learner(settings: FeedforwardSettings, dataset: Dataset, progress: Progress) -> Learner:
    from lmstudio.models.neural.feedforward import Feedforward

    return Feedforward(settings, dataset)


KIND = trained_kind(
    "ffnn",
    "Feedforward",
    "Learns an embedding for each token, and predicts from those of the last few.",
    FeedforwardSettings,
    presets.feedforward,
    lambda settings, dataset: shapes.count(shapes.feedforward(settings, len(dataset.vocabulary))),
    _learner,
)
