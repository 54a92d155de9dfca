"""The kind `ffnn`. Its network is in feedforward.py."""

from __future__ import annotations

from lmstudio.models.neural.config import FeedforwardConfig
from lmstudio.models.training import presets
from lmstudio.models.training.kinds import Parts, trained_kind
from lmstudio.models.training.options import FeedforwardSettings
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset


def _config(settings: FeedforwardSettings, dataset: Dataset) -> FeedforwardConfig:
    return FeedforwardConfig.of(settings, len(dataset.vocabulary))


def _parts(settings: FeedforwardSettings, dataset: Dataset, progress: Progress) -> Parts:
    from lmstudio.models.neural.learners import FeedforwardLearner
    from lmstudio.models.neural.model import NetworkModel

    return FeedforwardLearner(settings, _config(settings, dataset), dataset), NetworkModel


KIND = trained_kind(
    "ffnn",
    "Feedforward",
    "Learns an embedding for each token, and predicts from those of the last few.",
    FeedforwardSettings,
    presets.feedforward,
    lambda settings, dataset: _config(settings, dataset).parameters,
    _parts,
)
