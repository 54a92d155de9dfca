"""A model for each label: its accuracy, its confusions, and what tipped a typed text."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QLineEdit

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.notation import number, probability, visible
from lmstudio.analysis.notes import on_cut_documents
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.analysis.tasks.classify import Classifier, Confusion, Verdict, classifier_like
from lmstudio.analysis.tasks.priors import log_prior_of, weights_of
from lmstudio.errors import InputError
from lmstudio.gui import comparing
from lmstudio.gui.comparing import percent
from lmstudio.gui.panel import Panel
from lmstudio.gui.text_choice import ShowTestButton
from lmstudio.gui.widgets.basics import Label, column, row, scrolling
from lmstudio.gui.widgets.evidence_strip import EvidenceStrip, WeighedWord
from lmstudio.gui.widgets.matrix import Box, Heading, Matrix
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.fitting import FitRequest
from lmstudio.progress import Progress
from lmstudio.text.corpus import PART_NAMES, Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.vocabulary import END
from lmstudio.text.words import is_right_to_left
from lmstudio.workspace.jobs import Lane
from lmstudio.workspace.other_texts import everyday_part

LONGEST_TEXT = 2000
#: How many sentences of a document open in the per-word view.
_LONGEST_PAGE = 30
_PRIORS = {"training": "as in training", "equal": "equal", "typed": "typed"}
_PRIOR_WORDS = {"training": "each label's share of the training text", "equal": "an equal prior"}


class _Rule(NamedTuple):
    """How a trained classifier decides."""

    documents: bool
    prior: str

    def applied(self, classifier: Classifier, dataset: Dataset) -> Classifier:
        return replace(classifier, log_prior=log_prior_of(self.prior, dataset, self.documents))


def _confuse(
    classifier: Classifier, dataset: Dataset, part: Part, rule: _Rule, progress: Progress
) -> Confusion | None:
    sentences = dataset.part(part)
    if not any(sentences.labels):
        return None
    return rule.applied(classifier, dataset).confusion(sentences, progress, rule.documents)


def _judge(
    classifier: Classifier, dataset: Dataset, text: str, rule: _Rule, progress: Progress
) -> Verdict:
    return rule.applied(classifier, dataset).verdict(text, progress)


class ClassifyPanel(Panel):
    view_state = ("_requested", "_box", "confusion")

    def build(self) -> None:
        self.model = comparing.selected_model_chooser(self)
        pieces = {"sentences": "sentences", "documents": "whole documents"}
        self.pieces = self.choice("pieces", pieces, "classify")
        self.prior = self.choice("prior", _PRIORS, "prior")
        self.weights = self.option("weights", QLineEdit())
        self.weights.setMinimumWidth(200)
        self.weights.setAccessibleName("A weight for each label")
        self.controls.addWidget(self.weights)
        self.fault = Label(role="error", wrap=True)
        self.body.addWidget(self.fault)
        self.test = ShowTestButton(self.workspace)
        self.controls.addWidget(self.test)
        self.accuracy, self.method = Label(role="strong", wrap=True), Label(role="muted", wrap=True)
        self.matrix = Matrix("Confusion matrix", 34, 110)
        self.matrix.clicked.connect(self._choose_box)
        self.text = QLineEdit(clearButtonEnabled=True, maxLength=LONGEST_TEXT)
        self.text.setAccessibleName("A text to classify")
        self.option("text", self.text)
        self.verdict, self.tipped = Label(role="strong", wrap=True), Label(role="muted", wrap=True)
        self.strip = EvidenceStrip()
        self.strip.clicked.connect(lambda target: self.selection.select_sentence(*target))
        self.sentences = TableView("The sentences of one box")
        self.sentences.chosen.connect(self._open)
        left = column(self.accuracy, self.method, scrolling(self.matrix), spacing=2, stretch=2)
        right = column(self.text, self.verdict, self.tipped, spacing=3)
        right.addWidget(scrolling(self.strip), 1)
        right.addWidget(self.sentences, 1)
        sides = row(spacing=14)
        sides.addLayout(left, 1)
        sides.addLayout(right, 1)
        self.body.addLayout(sides)
        spoilers = self.accuracy, self.verdict, self.tipped, self.strip, self.sentences
        self.reveal = self.reveal_button(*spoilers)
        self.confusion: Confusion | None = None
        self._box: tuple[int, int] | None = None
        self._trained: tuple[FitRequest, Dataset, Classifier] | None = None
        self._requested: object = None

    def refresh(self) -> None:
        self.test.follow()
        self.weights.setVisible(self.prior.currentData() == "typed")
        if self.needs_models("A classifier made of language models"):
            return
        entry = self.model.offer(self.workspace.shown, self.selection.model_id)
        assert entry is not None
        assert entry.request is not None
        request, dataset = replace(entry.request.afresh(), device=entry.device), entry.dataset
        if dataset is None or not request.needs_dataset:
            self.hint("An imported model cannot be trained on each label. Choose another model.")
        elif len(dataset.labels) < 2:
            self.hint(
                f"Classifying needs two or more labels, which {dataset.corpus.name} does not have. "
                "Open a table with a label column or a folder with a file for each label, "
                "or tick “labels” under a toy corpus.",
                "Open a text",
                "open_text",
            )
        elif request.is_slow and self._requested != (request, dataset):
            words = f"To classify, {entry.name} must be trained again, with the labels."
            self.hint(words, "Train", partial(self._request, (request, dataset)))
        else:
            then = partial(self._take, request, dataset)
            lane: Lane = "train" if request.is_slow else "slow"
            self.ask(classifier_like, request, then=then, lane=lane, interrupt=request.is_slow)
            if self._trained and self._trained[:2] == (request, dataset):
                self._use()

    def _request(self, question: object) -> None:
        self._requested = question
        self.refresh_now()

    def _take(self, request: FitRequest, dataset: Dataset, classifier: Classifier) -> None:
        self._trained = request, dataset, classifier
        self._use()

    def _use(self) -> None:
        if not self._trained:
            return
        _, dataset, classifier = self._trained
        part = everyday_part(dataset, self.selection.show_test)
        rule = _Rule(self.pieces.currentData() == "documents", self._chosen_prior(classifier))
        then = partial(self._show_confusion, classifier, dataset, part, rule)
        arguments = classifier, dataset, part, rule
        self.ask(_confuse, *arguments, then=then, lane="slow", name="confusion")
        self.text.setPlaceholderText(self.selection.focus.sentence or "Type a text to classify")
        text = self.text.text().strip() or self.selection.focus.sentence[:LONGEST_TEXT]
        then_verdict = partial(self._show_verdict, classifier)
        self.ask(_judge, classifier, dataset, text, rule, then=then_verdict, name="verdict")
        self._show_figures(part)

    def _chosen_prior(self, classifier: Classifier) -> str:
        """Until the typed weights make sense, the labels are equal."""
        prior: str = self.prior.currentData()
        self.weights.setPlaceholderText(", ".join(f"{label}=1" for label in classifier.labels))
        self.fault.say("")
        if prior != "typed":
            return prior
        typed: str = self.weights.text()
        try:
            weights_of(typed, classifier.labels)
        except InputError as error:
            self.fault.say(f"{error} Meanwhile the prior is equal.")
            return "equal"
        return typed

    def _show_confusion(
        self,
        classifier: Classifier,
        dataset: Dataset,
        part: Part,
        rule: _Rule,
        confusion: Confusion | None,
    ) -> None:
        if not (confusion and self.confusion and confusion.labels == self.confusion.labels):
            self._box = None
        self.confusion = confusion
        how = "One model that is told the label" if classifier.is_one_model else "A model per label"
        notes = [f"{how}, times {_PRIOR_WORDS.get(rule.prior, 'the typed prior')}."]
        notes += on_cut_documents(dataset) if rule.documents else []
        labels = confusion.labels if confusion else ()
        boxes = []
        if confusion:
            for r, counts in enumerate(confusion.counts.tolist()):
                boxes.append([_box(confusion, r, c, counts) for c in range(len(counts))])
            notes.append(f"Always answering the commonest gets {percent(confusion.baseline)}.")
            notes += classifier.notes(confusion)
        else:
            self.accuracy.setText(f"No {PART_NAMES[part]} sentence has a label.")
        if part == "train":
            notes.append("Training text flatters a classifier.")
        self.method.setText(" ".join(notes))
        headings = [Heading(label) for label in labels]
        self.matrix.show_boxes("is ↓   classified as →", headings, headings, boxes)
        self._show_figures(part)

    def _show_figures(self, part: Part) -> None:
        confusion, text = self.confusion, PART_NAMES[part]
        self.matrix.select(self._box)
        if not confusion:
            self.sentences.show_table(Table((), ()))
            return
        accuracy, count = percent(confusion.accuracy), len(confusion.actual)
        self.accuracy.setText(f"Accuracy {accuracy} on {count:,} {text} {confusion.pieces}")
        labels = confusion.labels
        if self._box:
            indices = confusion.sentences(*self._box)
        else:
            indices = np.flatnonzero(confusion.actual != confusion.predicted)

        def cells(place: int) -> list[Cell]:
            index = indices[place]
            page = confusion.documents[index] if confusion.documents else [confusion.texts[index]]
            return [
                Cell(confusion.texts[index][:LONGEST_TEXT], target=tuple(page[:_LONGEST_PAGE])),
                Cell(labels[confusion.actual[index]]),
                Cell(labels[confusion.predicted[index]]),
            ]

        title = f"{'in this box' if self._box else 'mistakes'}: {len(indices):,}"
        columns = [Column(title), Column("is"), Column("classified as")]
        self.sentences.show_table(
            Table(columns, LazyRows(len(indices), cells), confusion.pieces.title())
        )

    def _choose_box(self, box: tuple[int, int]) -> None:
        self._box = None if box == self._box else box
        self.invalidate()

    def _open(self, page: tuple[str, ...]) -> None:
        self.text.clear()
        if len(page) > 1:
            self.selection.select_page(tuple(page))
        else:
            self.selection.select_sentence(page[0])

    def _show_verdict(self, classifier: Classifier, verdict: Verdict) -> None:
        (winner, rival), notation = verdict.labels[:2], self.notation
        # Rounding must not pass for certainty.
        doubt = 1e-9 * np.isfinite(verdict.log_probs).all()
        posterior = np.clip(verdict.posterior, doubt, 1 - doubt)
        likeliest = zip(verdict.labels[:3], posterior.tolist(), strict=False)
        self.verdict.setText("   ".join(f"{label} {percent(p)}" for label, p in likeliest))
        names = ["prior", *(notation.end if t == END else visible(t) for t in verdict.tokens)]
        logs = np.column_stack([verdict.log_prior, verdict.log_probs])[:2].T.tolist()
        nats = [verdict.log_prior[0] - verdict.log_prior[1], *verdict.evidence()]
        spans = Focus(verdict.text).spans(classifier.models[0])
        targets = [None, *((verdict.text, start) for start, _ in spans)]
        items = [
            WeighedWord(
                name,
                notation.from_nats(float(weight)),
                f"{name}\n{winner}: {probability(math.exp(own), 5)}\n"
                f"{rival}: {probability(math.exp(other), 5)}",
                target,
            )
            for name, weight, (own, other), target in zip(names, nats, logs, targets, strict=True)
        ]
        self.strip.show_items(items, is_right_to_left(verdict.text))
        if verdict.undecided:
            self.tipped.setText("Every label gives this text zero, so the prior alone decides.")
            return
        total = number(sum(item.weight for item in items))
        self.tipped.setText(
            f"In {notation.unit_name}, + for {winner} and − for {rival}: {total} in all, most of "
            f"all from “{max(items, key=lambda item: item.weight).text}”."
        )


def _box(confusion: Confusion, row: int, column: int, counts: list[int]) -> Box:
    labels, pieces = confusion.labels, confusion.pieces
    count, share = counts[column], counts[column] / max(sum(counts), 1)
    tip = (
        f"{count:,} of the {sum(counts):,} {pieces} of {labels[row]} ({percent(share)}) are "
        f"classified as {labels[column]}."
    )
    text = f"{count:,}" if count else "·"
    return Box(text, "", share**0.5, tip, (row, column), row == column, count)
