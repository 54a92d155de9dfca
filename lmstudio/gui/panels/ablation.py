"""Switch heads or layers of a transformer off, and see the sentence's probabilities move."""

from __future__ import annotations

import math
from dataclasses import replace

from PySide6.QtWidgets import QCheckBox

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.inside.ablation import added_surprise, each_head, score_without
from lmstudio.analysis.notation import Notation, number, probability, visible
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui.transformer_view import TransformerView
from lmstudio.gui.widgets.basics import Label, button, column, row, tooltip
from lmstudio.gui.widgets.head_grid import HeadSwitches
from lmstudio.gui.widgets.surprise_shifts import SurpriseShifts
from lmstudio.models.base import Model
from lmstudio.models.transformer_pass import Ablation, Architecture
from lmstudio.workspace.jobs import JobProgress
from lmstudio.workspace.options import Option

#: What is off, counted from 1: pairs of a layer and a head, and whole layers.
_HEADS = Option[tuple[tuple[int, int], ...]]("ablation.heads", tuple[tuple[int, int], ...], ())
_LAYERS = Option[tuple[int, ...]]("ablation.layers", tuple[int, ...], ())
Effects = dict[tuple[int, int], float]


class AblationPanel(TransformerView):
    def build(self) -> None:
        super().build()
        self.each = self.option("each", QCheckBox("Measure each head alone"), "Each head")
        tip = "Shade each head by the surprise that the sentence gains when it alone is off."
        self.each.setToolTip(tooltip(tip))
        self.reset = button("Switch all on", lambda: self._store(Ablation()), "link")
        self.controls.addWidget(self.reset)
        self.switches = HeadSwitches("Heads and layers")
        self.switches.clicked.connect(self._toggle)
        self.shifts = SurpriseShifts("The sentence, before and after")
        self.shifts.clicked.connect(self._choose)
        self.shifts.cover.changed.connect(self._say_verdict)
        self.verdict = Label(wrap=True)
        sides = row(spacing=14)
        sides.addWidget(self.switches, 1)
        sides.addLayout(column(self.verdict, self.shifts, stretch=1), 2)
        self.body.addLayout(sides, 1)
        self._verdict = ""

    def refresh(self) -> None:
        found = self.transformer("A switch for each head and layer of a transformer")
        self.each.setVisible(found is not None)
        self.reset.hide()
        if found is None:
            return
        (entry, shape), switches = found, self.switches
        switches.layers, switches.heads, switches.off = shape.layers, shape.heads, self._off(shape)
        switches.unit = self.notation.unit_name
        self.reset.setVisible(bool(switches.off))
        about = entry.model, replace(self.selection.focus, position=0, probe=None), self.notation
        self.ask(_compare, *about, switches.off, then=self._show)
        if self.each.isChecked():
            self.ask(
                _effects,
                *about,
                then=self._show_effects,
                lane="slow",
                name="each",
                partial_results=True,
                interrupt=not entry.trains_in_steps,
                dims=False,
            )
        else:
            self.forget(keep=lambda name: name is None)
            switches.effects = {}
        switches.update()

    def _off(self, shape: Architecture) -> Ablation:
        """What the options name, less the parts that this model lacks."""
        layers, heads = range(shape.layers), range(shape.heads)
        pairs = [(layer - 1, head - 1) for layer, head in self.selection.option(_HEADS)]
        return Ablation(
            frozenset((layer, head) for layer, head in pairs if layer in layers and head in heads),
            frozenset(n - 1 for n in self.selection.option(_LAYERS) if n - 1 in layers),
        )

    def _store(self, off: Ablation) -> None:
        heads = tuple(sorted((layer + 1, head + 1) for layer, head in off.heads))
        self.selection.set_option(_HEADS, heads)
        self.selection.set_option(_LAYERS, tuple(sorted(layer + 1 for layer in off.layers)))
        self.switches.off = off

    def _toggle(self, place: tuple[int, int | None]) -> None:
        (layer, head), off = place, self.switches.off
        if head is None or layer in off.layers:
            self._store(replace(off, layers=off.layers ^ {layer}))
        else:
            self._store(replace(off, heads=off.heads ^ {(layer, head)}))

    def _choose(self, position: int) -> None:
        self.selection.select_token(position, self.models.currentData())

    def _show(self, answer: tuple[Table, str]) -> None:
        table, self._verdict = answer
        if [cells[2].text for cells in table.rows] != [c[2].text for c in self.plotted.rows]:
            self.shifts.cover.hide_again()
        self.plotted = table
        self.shifts.show_table(table)
        self._say_verdict()

    def _say_verdict(self) -> None:
        hidden = self.shifts.cover.hides() and self.switches.off
        self.verdict.setText("How will the probabilities move?" if hidden else self._verdict)

    def _show_effects(self, effects: Effects) -> None:
        self.switches.effects = effects
        self.switches.update()


def _compare(
    model: Model, focus: Focus, notation: Notation, off: Ablation, progress: JobProgress
) -> tuple[Table, str]:
    whole = score_without(model, Ablation(), focus, progress)
    ablated = score_without(model, off, focus, progress) if off else whole
    unit, rows = notation.unit_name, []
    for token, span, before, after in zip(
        whole.tokens, focus.spans(model), whole.log_probs, ablated.log_probs, strict=True
    ):
        change = notation.from_nats(float(before - after)) if math.isfinite(before) else 0.0
        ps = [Cell(probability(p), p) for p in (math.exp(before), math.exp(after))]
        name = notation.end if span[0] >= len(focus.sentence) else visible(token)
        rows.append([Cell(name, target=span[0]), *ps, Cell(f"{change:+z.1f}", change)])
    figures = ("all on", "switched off", f"added surprise ({unit})")
    columns = [Column("token"), *(Column(title, numeric=True) for title in figures)]
    verdict = f"The sentence's surprise is {notation.surprise(whole.total)}"
    if off:
        added = notation.from_nats(added_surprise(whole, ablated))
        way = "more" if added >= 0 else "less"
        verdict += f" with all on, and {number(abs(added))} {way} with these off. Lower is better."
    else:
        verdict += ". Click a head, or a layer's number, to switch it off here."
    return Table(columns, rows, "Switched off"), verdict


def _effects(model: Model, focus: Focus, notation: Notation, progress: JobProgress) -> Effects:
    effects: Effects = {}
    progress.post({})
    for head, nats in each_head(model, focus, progress):
        effects[head] = notation.from_nats(nats)
        progress.post(dict(effects))
    return effects
