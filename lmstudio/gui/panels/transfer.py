"""A matrix of what models were trained on against what they are tested on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.leaderboard import Leaderboard, Standing
from lmstudio.analysis.evaluation.transfer import Transfer, across_datasets, across_labels, transfer
from lmstudio.analysis.notation import number
from lmstudio.gui import comparing
from lmstudio.gui.comparing import estimate_cell, percent
from lmstudio.gui.panel import Panel
from lmstudio.gui.text_choice import AddTextButton, ShowTestButton
from lmstudio.gui.widgets.basics import Label, holder, row, scrolling
from lmstudio.gui.widgets.matrix import Box, Heading, Matrix
from lmstudio.gui.widgets.option_chooser import OptionChooser
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress
from lmstudio.text.corpus import PART_NAMES, Part
from lmstudio.text.dataset import Dataset
from lmstudio.workspace import other_texts
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.other_texts import TextToMeasure

_MEASURES = {"bits_per_character": "bits per character", "perplexity": "perplexity"}
_ROWS = {
    "models": "every model",
    "texts": "one model, trained on each dataset",
    "labels": "one model, trained on each label",
}


def _models(
    contenders: Sequence[Contender], sources: Sequence[TextToMeasure], progress: Progress
) -> Transfer:
    return transfer(contenders, [source.passage() for source in sources], progress)


def _texts(
    spec: Spec,
    named: Sequence[tuple[str, Dataset]],
    sources: Sequence[TextToMeasure],
    device: str,
    progress: Progress,
) -> Transfer:
    passages = [source.passage() for source in sources]
    return across_datasets(spec, dict(named), passages, progress, device)


def _labels(
    spec: Spec,
    dataset: Dataset,
    part: Part,
    sources: Sequence[TextToMeasure],
    device: str,
    progress: Progress,
) -> Transfer:
    passages = [source.passage() for source in sources]
    return across_labels(spec, dataset, part, passages, progress, device)


class TransferPanel(Panel):
    view_state = ("_requested",)

    def build(self) -> None:
        self.rows = OptionChooser(self.selection, "transfer.rows", "Rows")
        self.controls.addWidget(holder(row(Label("rows", "muted"), self.rows)))
        self.model = comparing.selected_model_chooser(self)
        self.measure = self.choice("measure", _MEASURES, "in")
        self.add = AddTextButton(self.workspace, lambda key: None)
        self.test = ShowTestButton(self.workspace)
        self.controls.addWidget(self.add)
        self.controls.addWidget(self.test)
        self.matrix = Matrix("Trained on against tested on", 64, 190)
        self.matrix.clicked.connect(lambda target: self.selection.set(model_id=target[0]))
        self.note, self.warning = Label(role="muted", wrap=True), Label(role="warning", wrap=True)
        self.body.addWidget(scrolling(self.matrix), 1)
        self.body.addWidget(self.warning)
        self.body.addWidget(self.note)
        self._result: tuple[Sequence[ModelEntry], str, Transfer] | None = None
        #: The question about networks that the user has asked for, since each row is a run.
        self._requested: object = None

    def refresh(self) -> None:
        self.test.follow()
        if self.needs_models("Each model's cost on each text"):
            return
        workspace = self.workspace
        sources = tuple(other_texts.sources(workspace, everyday_only=True).values())
        entry = self.model.offer(workspace.shown, self.selection.model_id)
        assert entry is not None
        labelled = len(entry.dataset.labels) > 1 if entry.dataset else False
        quick = entry.spec.kind.needs_dataset and not entry.bases and not entry.trains_in_steps
        default = "labels" if labelled and quick and len(sources) == 1 else "models"
        rows = self.rows.offer(_ROWS, default)
        self.model.setVisible(rows != "models")
        if not sources:
            self.hint("The matrix needs a text to measure on.", "Open a text", "open_text")
        elif rows != "models":
            self._retrain(entry, rows, sources)
        elif not comparing.needs_steady_models(self, "Each model's cost on each text"):
            entries = comparing.steady(workspace)
            then = partial(self._take, entries, "model")
            self.ask(_models, comparing.contenders(entries), sources, then=then, lane="slow")
        self._show()

    def _retrain(self, entry: ModelEntry, rows: str, sources: Sequence[TextToMeasure]) -> None:
        spec, dataset = entry.spec, entry.dataset
        if not spec.kind.needs_dataset or dataset is None or spec.kind.bases != "none":
            self.hint(f"{entry.name} cannot be trained afresh by itself. Choose another model.")
            return
        if rows == "labels":
            part = other_texts.everyday_part(dataset, self.selection.show_test)
            others = tuple(
                s for s in sources if not s.dataset or s.dataset.corpus != dataset.corpus
            )
            question: tuple[object, ...] = (spec, dataset, part, others, entry.device)
            corner = f"trained on ↓   {PART_NAMES[part]} text →"
        else:
            named = tuple((e.name, e.dataset) for e in self.workspace.datasets if e.dataset)
            question, corner = (spec, named, sources, entry.device), "trained on ↓   tested on →"
        slow = spec.kind.trains_in_steps
        if slow and question != self._requested:
            words = f"Each row is a new training run of {spec.title}, so the matrix waits for you."
            self.hint(words, "Train", partial(self._request, question))
            return
        work, then = _labels if rows == "labels" else _texts, partial(self._take, (), corner)
        self.ask(work, *question, then=then, lane="train" if slow else "slow", interrupt=True)

    def _request(self, question: object) -> None:
        self._requested = question
        self.refresh_now()

    def _take(self, entries: Sequence[ModelEntry], corner: str, result: Transfer) -> None:
        self._result = entries, corner, result
        self._show()

    def _show(self) -> None:
        if not self._result or self.hint_text:
            return
        entries, corner, result = self._result
        rows = [Heading(name, e.color) for name, e in zip(result.names, entries, strict=False)]
        self.matrix.show_boxes(
            corner,
            rows or [Heading(name) for name in result.names],
            [Heading(board.passage.name) for board in result.columns],
            list(zip(*(self._boxes(board, entries) for board in result.columns), strict=True)),
        )
        self.set_subtitle(f"{self.measure.currentText()} · lower is better")
        in_perplexity = self.measure.currentData() == "perplexity"
        reasons = [b.ruling.reason for b in result.columns if in_perplexity or not b.ruling.measure]
        warnings = [board.ruling.warnings for board in result.columns]
        reasons += [w for w in warnings[0] if all(w in others for others in warnings)]
        self.warning.say(" ".join(dict.fromkeys(filter(None, reasons))))
        notes = [
            "Compare down a column, since some texts are easier than others. ★ marks the best."
        ]
        if len(result.columns) == 1:
            notes.append("Add a text to see how the models fare away from home.")
        if entries:
            notes.append(comparing.not_yet_steady(self.workspace))
        self.note.setText(" ".join(filter(None, notes)))

    def _boxes(self, board: Leaderboard, entries: Sequence[ModelEntry]) -> list[Box]:
        in_perplexity = self.measure.currentData() == "perplexity"
        fair = not (in_perplexity and board.ruling.reason)
        standings = board.as_given
        cells = [
            estimate_cell(
                s.measurement.perplexity if in_perplexity else s.measurement.bits_per_char
            )
            for s in standings
        ]
        costs = [standing.measurement.bits.sum() for standing in standings]
        if not board.ruling.reason:
            costs = [standing.measurement.nats.sum() for standing in standings]
        best = min((c for c, s in zip(costs, standings, strict=True) if s.rank), default=0)
        boxes = []
        for standing, cell, cost in zip(standings, cells, costs, strict=True):
            rank = standing.rank if fair and cell.value != math.inf else None
            strength = (0.7 if rank == 1 else 0.45 * float(best / cost) ** 2) if rank else 0
            tip = f"{standing.name} on {board.passage.name}\n{cell.tooltip}\n{standing.exclusion}"
            target = (entries[standing.index].id, board.passage.name) if entries else None
            fixed = cell.value is not None and math.isfinite(cell.value) and not in_perplexity
            figure = f"{cell.value:.3f}" if fixed else number(cell.value)
            if board.passage.sample:
                figure = f"≈ {figure}"
            text = f"★ {figure}" if rank == 1 else figure
            note = _note(standing)
            boxes.append(Box(text, note, strength, tip.strip(), target, rank == 1, cell.value))
        return boxes


def _note(standing: Standing) -> str:
    measured = standing.measurement
    if not measured.model.is_distribution:
        return "scores"
    if standing.contender.stale or not standing.contender.is_normalised:
        return "not ranked"
    if standing.overlap is None:
        return "overlap unknown"
    if standing.exclusion:
        return f"{percent(standing.overlap)} seen"
    return f"{percent(measured.unknown_rate)} <unk>" if measured.unknown_rate >= 0.001 else ""
