"""What the kinds `rnn`, `gru` and `lstm` share. Their network is in recurrent.py."""

from __future__ import annotations

from functools import partial

from lmstudio.models.kind import Kind
from lmstudio.models.neural.config import Cell, RecurrentConfig
from lmstudio.models.training import presets
from lmstudio.models.training.kinds import Parts, trained_kind
from lmstudio.models.training.options import RecurrentSettings
from lmstudio.progress import Progress
from lmstudio.text.dataset import Dataset


def recurrent_kind(cell: Cell, title: str, summary: str) -> Kind:
    def config(settings: RecurrentSettings, dataset: Dataset) -> RecurrentConfig:
        return RecurrentConfig.of(cell, settings, len(dataset.vocabulary))

    def parameters(settings: RecurrentSettings, dataset: Dataset) -> int:
        return config(settings, dataset).parameters

    def parts(settings: RecurrentSettings, dataset: Dataset, progress: Progress) -> Parts:
        from lmstudio.models.neural.learners import RecurrentLearner
        from lmstudio.models.neural.model import RecurrentModel

        return RecurrentLearner(settings, config(settings, dataset), dataset), RecurrentModel

    resolve = partial(presets.recurrent, cell)
    return trained_kind(cell, title, summary, RecurrentSettings, resolve, parameters, parts)
