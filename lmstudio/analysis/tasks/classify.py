"""Classifying with language models, by Bayes' rule:

    p(label | text) ∝ p(label) · p(text | label)

A document's probability is the product of its sentences'. Every label has the same vocabulary, so
none gains by reading more words as unknown.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lmstudio.analysis.evaluation.fairness import NOTABLE_OVERLAP
from lmstudio.analysis.score import sentence_totals
from lmstudio.analysis.tasks.priors import log_prior_of, members_by_document
from lmstudio.arrays import Floats, Ints
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.capabilities import softmax
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.registry import Spec
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences
from lmstudio.text.statistics import repeats
from lmstudio.text.vocabulary import END

MOST_LABELS = 200
#: A kind with this setting can condition on the label, so one model serves for all labels.
LABEL_SETTING = "label"


@dataclass(frozen=True, eq=False)
class Confusion:
    """How a classifier did on labelled sentences, or on whole documents."""

    labels: tuple[str, ...]
    texts: Sequence[str]
    #: For each sentence, its place in `labels`.
    actual: Ints
    predicted: Ints
    #: Sentences that scored 0 under every label, so that the prior alone decided.
    undecided: int
    #: The sentences of each of `texts`, where those are documents.
    documents: Sequence[Sequence[str]] = ()
    #: The share of the sentences that are also in the training text.
    overlap: float = 0.0

    @property
    def pieces(self) -> str:
        return "documents" if self.documents else "sentences"

    @property
    def counts(self) -> Ints:
        """A row for each true label, and a column for each predicted one."""
        size = len(self.labels)
        cells = self.actual * size + self.predicted
        return np.bincount(cells, minlength=size * size).reshape(size, size)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.actual == self.predicted))

    @property
    def baseline(self) -> float:
        """The accuracy of always answering with the commonest label of these sentences."""
        return float(np.bincount(self.actual).max() / len(self.actual))

    def sentences(self, actual: int, predicted: int) -> Ints:
        return np.flatnonzero((self.actual == actual) & (self.predicted == predicted))


@dataclass(frozen=True, eq=False)
class Verdict:
    """The label of one text, and why."""

    text: str
    #: As written, with the end.
    tokens: tuple[str, ...]
    #: Likeliest first. The arrays below have a row for each.
    labels: tuple[str, ...]
    posterior: Floats
    log_prior: Floats
    log_probs: Floats

    @property
    def undecided(self) -> bool:
        return bool(np.isneginf(self.log_probs).any(axis=1).all())

    def evidence(self, rival: int = 1) -> Floats:
        """For each token, the nats by which it favours the winner over another label."""
        winner, other = self.log_probs[0], self.log_probs[rival]
        evidence: Floats = np.subtract(
            winner, other, out=np.zeros(len(winner)), where=winner != other
        )
        return evidence


@dataclass(frozen=True, eq=False)
class Classifier:
    labels: tuple[str, ...]
    log_prior: Floats
    #: A fitted one for each label: the same one throughout, if the model conditions on the label.
    requests: tuple[FitRequest, ...]

    @cached_property
    def models(self) -> tuple[Model, ...]:
        return tuple(map(fit, self.requests))

    @property
    def is_one_model(self) -> bool:
        return self.models[0] is self.models[-1]

    def confusion(
        self, sentences: Sentences, progress: Progress = SILENT, documents: bool = False
    ) -> Confusion:
        """Classify each labelled sentence or stretch of running text, or else each document."""
        labelled = [i for i, label in enumerate(sentences.labels) if label is not None]
        if not labelled:
            raise InputError(
                "There are no held-out sentences with a label to measure on. "
                "Give more text, or a test file with labels."
            )
        if len(labelled) < len(sentences):
            sentences = sentences.select(labelled)
        count, totals = len(self.labels), []
        for i in range(count):
            log_probs = self._log_probs(i, sentences, progress.part(i / count, (i + 1) / count))
            totals.append(sentence_totals(log_probs, sentences.stretches))
        sentences = sentences.stretches
        likelihoods, texts, actual = np.array(totals), sentences.texts, sentences.labels
        members = members_by_document(sentences) if documents else []
        pages = [[texts[index] for index in own] for own in members]
        if documents:
            likelihoods = np.column_stack([likelihoods[:, own].sum(axis=1) for own in members])
            texts, actual = [" ".join(page) for page in pages], [actual[own[0]] for own in members]
        undecided = np.isneginf(likelihoods).all(axis=0)
        likelihoods[:, undecided] = 0
        # A label that training never had gets a row, and is never predicted.
        labels = self.labels + tuple(sorted(set(map(str, sentences.labels)) - set(self.labels)))
        numbers = {label: number for number, label in enumerate(labels)}
        return Confusion(
            labels,
            texts,
            actual=np.array([numbers[str(label)] for label in actual]),
            predicted=np.argmax(likelihoods + self.log_prior[:, None], axis=0),
            undecided=int(undecided.sum()),
            documents=pages,
            overlap=self._overlap(sentences.texts),
        )

    def _overlap(self, texts: Sequence[str]) -> float:
        datasets = {model.dataset for model in self.models if model.dataset}
        training = {text for dataset in datasets for text in dataset.train.stretches.texts}
        return float(np.mean(repeats(texts, training, self.models[0].tokenizer.running)))

    def notes(self, confusion: Confusion) -> list[str]:
        """What to know about its fits, and about how it did on these sentences."""
        notes = list(dict.fromkeys(note for model in self.models for note in model.notes))
        if confusion.undecided:
            notes.append(
                f"The prior alone decided {confusion.undecided:,} of {len(confusion.texts):,} "
                f"{confusion.pieces}, which scored 0 under every label."
            )
        if confusion.overlap >= NOTABLE_OVERLAP:
            notes.append(
                f"{confusion.overlap:.0%} of these sentences are also in the training text, which "
                "rewards memorising."
            )
        return notes

    def verdict(self, text: str, progress: Progress = SILENT) -> Verdict:
        model = self.models[0]
        sentence = model.encode_excerpts([text])
        rows = [self._log_probs(i, sentence, progress) for i in range(len(self.labels))]
        log_probs = np.array(rows, np.float64)
        joint = self.log_prior + log_probs.sum(axis=1)
        if np.isneginf(joint).all():
            joint = self.log_prior
        order = np.argsort(-joint, kind="stable")
        end = (END,) if model.ends_excerpts else ()
        return Verdict(
            sentence.texts[0],
            (*model.tokenizer.tokenize(sentence.texts[0]), *end),
            tuple(self.labels[i] for i in order),
            softmax(joint[order]),
            self.log_prior[order],
            log_probs[order],
        )

    def _log_probs(self, label: int, sentences: Sentences, progress: Progress) -> Floats:
        """log p(token | context, label), whatever labels the sentences really have."""
        progress.report(0, f"Scoring as {self.labels[label]}")
        supposed = replace(sentences, labels=[self.labels[label]] * len(sentences))
        return self.models[label].log_probs(supposed, progress)


def train_classifier(
    spec: Spec,
    dataset: Dataset,
    progress: Progress = SILENT,
    bases: Sequence[Classifier] = (),
    device: str = "auto",
) -> Classifier:
    """`bases` are the classifiers whose models a mixture or a cache builds on, label by label."""
    if not spec.kind.needs_dataset:
        raise InputError(f"{spec.kind.name} is not trained here, so it cannot learn each label.")
    check_labels(dataset)
    labels = dataset.labels
    train = members_by_label(dataset.train.stretches, labels)
    valid = members_by_label(dataset.valid, labels)
    if LABEL_SETTING in spec.settings.described():
        request = FitRequest(spec.replace(**{LABEL_SETTING: True}), dataset, device=device)
        requests = [replace(request, fitted=fit(request, progress))] * len(labels)
    else:
        requests = []
        for i, label in enumerate(labels):
            stage = progress.part(i / len(labels), (i + 1) / len(labels))
            stage.report(0, f"Training on {label}")
            own = replace(
                dataset.trained_on(train[label]), valid=dataset.valid.select(valid[label])
            )
            request = FitRequest(spec, own, tuple(base.requests[i] for base in bases), device)
            requests.append(replace(request, fitted=fit(request, stage)))
    return Classifier(labels, log_prior_of("training", dataset), tuple(requests))


def check_labels(dataset: Dataset) -> None:
    labels = dataset.labels
    if len(labels) < 2:
        raise InputError(
            f"Classifying needs two or more labels, and {dataset.corpus.name} has "
            f"{'one' if labels else 'none'}. Give a table with a label column, or a folder "
            "with a file or a folder for each label."
            + "".join(f" {note}" for note in dataset.corpus.notes if "--label" in note)
        )
    if len(labels) > MOST_LABELS:
        raise InputError(
            f"There are {len(labels):,} different labels, and the limit is {MOST_LABELS}. "
            "Check which column holds the labels."
        )


def classifier_like(request: FitRequest, progress: Progress = SILENT) -> Classifier:
    """With a model like this one for each label, on bases like its own."""
    assert request.dataset is not None
    bases = [classifier_like(base.on(request.dataset), progress) for base in request.bases]
    return train_classifier(request.spec, request.dataset, progress, bases, request.device)


def members_by_label(sentences: Sentences, labels: Sequence[str]) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {label: [] for label in labels}
    for index, label in enumerate(sentences.labels):
        if label in members:
            members[label].append(index)
    return members
