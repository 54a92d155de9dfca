"""The kind `transformer`. Its network is in network.py."""

from __future__ import annotations

from dataclasses import replace

from lmstudio.models.neural.transformer.presets import resolve
from lmstudio.models.neural.transformer.settings import TransformerConfig, TransformerSettings
from lmstudio.models.training.kinds import Parts, trained_kind
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset


def _config(settings: TransformerSettings, dataset: Dataset) -> TransformerConfig:
    return TransformerConfig.of(settings, len(dataset.vocabulary))


def _parts(settings: TransformerSettings, dataset: Dataset, progress: Progress) -> Parts:
    from lmstudio.models.neural.transformer.learner import TransformerLearner
    from lmstudio.models.neural.transformer.model import TransformerModel

    return TransformerLearner(settings, _config(settings, dataset), dataset), TransformerModel


KIND = replace(
    trained_kind(
        "transformer",
        "Transformer",
        "Attends to every earlier token in its context, layer upon layer, as GPT does.",
        TransformerSettings,
        resolve,
        lambda settings, dataset: _config(settings, dataset).parameters,
        _parts,
    ),
    basic_settings=("preset", "layers", "heads", "epochs", "learning_rate"),
)
