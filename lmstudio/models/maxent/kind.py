"""The kind `maxent`. Its features are in templates.py, and its arithmetic in log_linear.py."""

from __future__ import annotations

from lmstudio.models.maxent.templates import count_features
from lmstudio.models.training import presets
from lmstudio.models.training.kinds import Parts, trained_kind
from lmstudio.models.training.options import MaxentSettings
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset


def _parts(settings: MaxentSettings, dataset: Dataset, progress: Progress) -> Parts:
    from lmstudio.models.maxent.log_linear import LogLinear, MaxentModel

    return LogLinear(settings, dataset, progress), MaxentModel


KIND = trained_kind(
    "maxent",
    "Maximum entropy",
    "Learns a weight for each hand-made feature of the context, and can condition on a label.",
    MaxentSettings,
    presets.maxent,
    count_features,
    _parts,
    family="Log-linear",
)
