"""What the panels that measure models on a whole text have in common."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PySide6.QtWidgets import QBoxLayout, QWidget

from lmstudio.analysis.evaluation.bootstrap import FEWEST_SENTENCES, Estimate
from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label
from lmstudio.gui.widgets.model_chooser import ModelChooser
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.options import Option
from lmstudio.workspace.workspace import Workspace

BITS_PER_CHARACTER = (
    "Bits per character: the cost of the whole text, with unknown words spelled out, divided by "
    "its length. It compares any two tokenizers or vocabularies. Lower is better."
)


def steady(workspace: Workspace) -> tuple[ModelEntry, ...]:
    """The shown models, less networks that are training and costly ones not yet measured."""
    settled = {entry.id for entry in workspace.settled}
    still = (e for e in workspace.shown if e.id in settled or workspace.controls(e.id).paused)
    return tuple(entry for entry in still if not entry.waits_to_be_measured)


def contenders(entries: Sequence[ModelEntry]) -> tuple[Contender, ...]:
    """The models as the rules of fairness see them."""
    return tuple(Contender(ranked_name(e), e.model, _stays_stale(e), e.adopted) for e in entries)


def ranked_name(entry: ModelEntry) -> str:
    """The name beside a figure, which for an earlier checkpoint must say its step."""
    return f"{entry.name} (step {entry.step:,})" if entry.rewound else entry.name


def _stays_stale(entry: ModelEntry) -> bool:
    """A count model is stale between any two moves of its slider, and keeps its rank meanwhile."""
    return entry.stale and (entry.trains_in_steps or entry.status != "working")


def needs_steady_models(panel: Panel, what: str) -> bool:
    if panel.needs_models(what):
        return True
    if not steady(panel.workspace):
        panel.hint(f"{what} will appear here. {not_yet_steady(panel.workspace)}")
    return not steady(panel.workspace)


def not_yet_steady(workspace: Workspace) -> str:
    """Words on the models that `steady` leaves out, or nothing."""
    ready = {entry.id for entry in steady(workspace)}
    left_out = [entry for entry in workspace.shown if entry.id not in ready]
    notes = []
    if training := [entry.name for entry in left_out if not entry.waits_to_be_measured]:
        notes.append(f"{', '.join(training)} will join once training is paused or over.")
    if costly := [entry.name for entry in left_out if entry.waits_to_be_measured]:
        notes.append(f"{', '.join(costly)} will join once measured from the card.")
    return " ".join(notes)


def selected_model_chooser(panel: Panel) -> ModelChooser:
    """A chooser among the panel's controls that sets the selected model."""
    chooser, selection = ModelChooser(), panel.selection
    chooser.chosen.connect(lambda model_id: selection.set(model_id=model_id))
    panel.controls.addWidget(chooser)
    return chooser


def put_above_body(panel: Panel, widget: QWidget) -> None:
    """For a full-width input, which must stay in view while a hint replaces the body."""
    layout = panel.layout()
    assert isinstance(layout, QBoxLayout)
    layout.insertWidget(1, widget)


class Pair:
    """Two models to compare, kept by id or name in the options "panel.first" and "panel.second"."""

    def __init__(self, panel: Panel) -> None:
        self._selection, self._prefix = panel.selection, panel.name
        self.first, self.second = ModelChooser("First model"), ModelChooser("Second model")
        self.first.activated.connect(lambda: self._keep("first", self.first))
        self.second.activated.connect(lambda: self._keep("second", self.second))
        self.against = Label("against", "muted")

    def offer(self, entries: Sequence[ModelEntry]) -> tuple[ModelEntry, ModelEntry]:
        """The chosen two, or else the first two of `entries`."""
        first = self.first.offer(entries, self._wanted("first", entries))
        others = [entry for entry in entries if entry is not first] or entries
        second = self.second.offer(others, self._wanted("second", others))
        assert first and second
        return first, second

    def _option(self, side: str) -> Option[int | str | None]:
        return Option(f"{self._prefix}.{side}", int | str | None, None)

    def _wanted(self, side: str, entries: Sequence[ModelEntry]) -> int | None:
        kept = self._selection.option(self._option(side))
        return next((entry.id for entry in entries if kept in (entry.id, entry.name)), None)

    def _keep(self, side: str, chooser: ModelChooser) -> None:
        self._selection.set_option(self._option(side), chooser.currentData())


def percent(share: float) -> str:
    """Only nothing reads as 0%, and only everything as 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1 - 1e-12:
        return ">99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def estimate_cell(
    estimate: Estimate | None, scale: float = 1, suffix: str = "", remark: str = ""
) -> Cell:
    """Such as "139 ± 4", with as many decimals as the interval supports."""
    if estimate is None:
        return Cell("–", tooltip=remark, dim=True)
    value, mark = estimate.value * scale, "≈ " if estimate.sampled else ""
    if estimate.sampled:
        remark = f"An estimate, from a sample of the text.\n{remark}".strip()
    if not estimate.interval:
        few = f"An interval needs {FEWEST_SENTENCES} sentences." if math.isfinite(value) else ""
        tip = "\n".join(filter(None, [number(value, 8) + suffix, few, remark]))
        return Cell(mark + number(value) + suffix, value, tip)
    low, high = (end * scale for end in estimate.interval)
    half = (high - low) / 2
    decimals = min(max(1 - math.floor(math.log10(half * 2.5)), 0), 3) if half > 0 else 1
    tip = f"{number(value, 8)}{suffix}\n95% interval: {number(low, 5)} to {number(high, 5)}{suffix}"
    text = f"{mark}{value:,.{decimals}f}{suffix} ± {half:,.{decimals}f}"
    return Cell(text, value, f"{tip}\n{remark}".strip())
