"""Models trained on one text and tested on another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.leaderboard import Leaderboard, leaderboard
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.tasks.classify import members_by_label, train_classifier
from lmstudio.errors import InputError
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.registry import Spec
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import PART_NAMES, Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences

MOST_LABELS = 50


@dataclass(frozen=True)
class Transfer:
    """A row for each model. Each column is a leaderboard, because only a column shares a text."""

    names: tuple[str, ...]
    columns: tuple[Leaderboard, ...]


def transfer(
    contenders: Sequence[Contender],
    passages: Sequence[Passage],
    progress: Progress = SILENT,
) -> Transfer:
    count = len(passages)
    columns = (
        leaderboard(contenders, passage, progress.part(i / count, (i + 1) / count))
        for i, passage in enumerate(passages)
    )
    return Transfer(tuple(contender.name for contender in contenders), tuple(columns))


def across_datasets(
    spec: Spec,
    datasets: Mapping[str, Dataset],
    passages: Sequence[Passage],
    progress: Progress = SILENT,
    device: str = "auto",
) -> Transfer:
    """One kind of model with one set of settings, trained on each of the named datasets."""
    share = 0.5 / len(datasets)
    models = [
        fit(FitRequest(spec, dataset, device=device), progress.part(i * share, (i + 1) * share))
        for i, dataset in enumerate(datasets.values())
    ]
    return transfer(list(map(Contender, datasets, models)), passages, progress.part(0.5, 1))


def across_labels(
    spec: Spec,
    dataset: Dataset,
    part: Part,
    others: Sequence[Passage] = (),
    progress: Progress = SILENT,
    device: str = "auto",
) -> Transfer:
    """The same, trained on each label's sentences and tested on each label's share of a part."""
    if len(dataset.labels) > MOST_LABELS:
        raise InputError(f"A matrix shows at most {MOST_LABELS} labels, and this text has more.")
    classifier = train_classifier(spec, dataset, progress.part(0, 0.4), device=device)
    held_out = dataset.part(part).stretches
    passages = [
        _passage_of(label, held_out.select(members), dataset.layout)
        for label, members in members_by_label(held_out, classifier.labels).items()
        if members
    ]
    passages += others
    if not passages:
        raise InputError(f"No {PART_NAMES[part]} sentence has a label. Add a text to measure on.")
    contenders = list(map(Contender, classifier.labels, classifier.models))
    return transfer(contenders, passages, progress.part(0.4, 1))


def _passage_of(label: str, sentences: Sentences, layout: str) -> Passage:
    return Passage(label, sentences.texts, layout=layout, document_numbers=sentences.documents)
