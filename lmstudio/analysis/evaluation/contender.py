"""A model in a comparison, and what may have given it a head start on a text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.models.base import Model
from lmstudio.text.dataset import Dataset
from lmstudio.text.normalising import normalise
from lmstudio.text.statistics import repeats


@dataclass(frozen=True)
class Contender:
    """A mixture or a cache inherits the head starts of the models that it builds on."""

    name: str
    model: Model
    #: Whether its text or settings have changed since it was trained.
    stale: bool = False
    #: Whether one of its settings was adopted from a sweep over its validation text.
    adopted: bool = False

    @property
    def is_normalised(self) -> bool:
        return all(model.is_normalised for model in with_bases(self.model))

    @property
    def depends_on_seed(self) -> bool:
        return any(model.history is not None for model in with_bases(self.model))

    def overlap(self, passage: Passage) -> float | None:
        """The share of the passage that it was trained on. None where that is not known."""
        models = list(with_bases(self.model))
        if any(model.dataset is None for model in models):
            return None
        return max(passage.seen_by(model) for model in models)

    def tuning_overlap(self, passage: Passage) -> float:
        """The share of the passage that chose its weights, its settings or its last step."""
        tuned = [model for model in with_bases(self.model) if model.is_tuned or self.adopted]
        datasets = {model.dataset for model in tuned if model.dataset}
        return max((_share_in_validation(passage, dataset) for dataset in datasets), default=0.0)


def with_bases(model: Model) -> Iterator[Model]:
    """The model, and all that it builds on."""
    yield model
    for base in model.bases:
        yield from with_bases(base)


def _share_in_validation(passage: Passage, dataset: Dataset) -> float:
    if not len(passage) or not len(dataset.valid):
        return 0.0
    own = passage.dataset
    # Cut into other sentences, the same text would not match sentence by sentence.
    recut = (
        own and own.layout != dataset.layout and own.corpus.documents == dataset.corpus.documents
    )
    if own is dataset or recut:
        return 1.0 if passage.part == "valid" else 0.0
    validation = set(map(normalise, dataset.valid.stretches.texts))
    shared = repeats([normalise(text) for text in passage.texts], validation, passage.running)
    return passage.share_from(dataset, "valid", shared)
