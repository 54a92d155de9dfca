"""A model as a diagram, whose parts open into every number between a context and a probability."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from lmstudio.analysis.focus import Prediction
from lmstudio.analysis.networks.diagram import Diagram, NextWordBar, forward_diagram
from lmstudio.analysis.networks.forward_pass import NumberBlock, Softmax, walk_through
from lmstudio.analysis.notation import Notation, number, probability
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.gui import terms, theme
from lmstudio.gui.inside_panel import InsidePanel
from lmstudio.gui.widgets.basics import Label, button, column, holder, row
from lmstudio.gui.widgets.diagram_canvas import SOFTMAX, Part
from lmstudio.gui.widgets.network_diagram import NetworkDiagram
from lmstudio.gui.widgets.number_blocks import NumberBlocks, Place
from lmstudio.gui.widgets.part_chooser import DIAGRAM, PartChooser
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasFeatures
from lmstudio.models.trace import EMBEDDED, LOGITS, Quantity
from lmstudio.models.transformer_pass import HasTransformerPass
from lmstudio.progress import Progress

_TINY_NAME = "Tiny network"
_TINY = "ffnn:order=3,embedding=2,hidden=3,activation=tanh,tied=false"
_ALL, _FEW_STRIPS = "all", 3
_COLOURS = "Orange is above 0 and blue below."
_LOGARITHMS = {"bits": "log₂", "nats": "ln", "log10": "log₁₀"}
_COLUMNS = (
    Column("word"),
    Column("logit", "θ_w · f(context): how well the word suits the context.", True),
    Column("exp", "exp(logit), which is always positive.", True),
    Column("probability", "The word's exp, divided by the sum for all words.", True),
)


@dataclass(frozen=True, eq=False)
class _ShownPass:
    diagram: Diagram
    color: int
    #: By the point of each stage.
    parts: dict[str, list[NumberBlock]]
    softmax: Table
    loss: str


class ForwardPassPanel(InsidePanel):
    view_state = ("_asked", "_back")

    def build(self) -> None:
        super().build()
        self.parts = PartChooser()
        self.option("part", self.parts.field)
        self.controls.addWidget(self.parts)
        self.tiny = button(
            "Add a tiny network",
            lambda: self.add(_TINY, _TINY_NAME),
            "link",
            "A network small enough that every weight is written out.",
        )
        self.controls.addWidget(self.tiny)
        self.whole_pass = button("See its attention", self._go_to_whole_pass, "link")
        self.controls.addWidget(self.whole_pass)
        self.diagram = NetworkDiagram("The network")
        self.diagram.clicked.connect(self._follow)
        self.blocks = NumberBlocks("Layers")
        self.blocks.setMinimumWidth(200)
        self.blocks.clicked.connect(self._open_number)
        self.working = Label(role="muted", wrap=True)
        self.softmax = TableView("Softmax")
        self.softmax.chosen.connect(self._choose)
        self.loss = Label(wrap=True, tip=terms.SURPRISE)
        self._softmax_side = holder(column(self.softmax, self.loss, spacing=2, stretch=0))
        views = column(self.diagram, self.blocks, stretch=0)
        self.body.addLayout(row(views, self._softmax_side, spacing=12, stretch=0), 1)
        self.blocks.hide()
        self._softmax_side.hide()
        self.body.addWidget(self.working)
        self.shown: _ShownPass | None = None
        self._asked: object = None
        #: In an unrolled network: how far before the last token the open numbers are from.
        self._back = 0
        #: The unit that was clicked in the diagram, until its part has opened.
        self._wanted: Quantity | None = None

    def refresh(self) -> None:
        entry = self.model_with(HasFeatures, "A network's way from a context to a probability")
        added = any(other.name == _TINY_NAME for other in self.workspace.models)
        self.tiny.setVisible(self.workspace.dataset is not None and not added)
        self.whole_pass.setVisible(bool(entry and isinstance(entry.model, HasTransformerPass)))
        if not entry or not (chosen := self.prediction(entry)):
            return
        self._softmax_side.setFixedWidth(theme.current().px(320))
        conceal = self.cover.on
        if self._asked != (asked := (entry.id, entry.spec, chosen, conceal)):
            self._asked, self.blocks.selected, self._back = asked, None, 0
            self.blocks.cover.hide_again()
            self.diagram.canvas.cover.hide_again()
        if self.parts.part in (DIAGRAM, LOGITS, SOFTMAX, _ALL):
            self._back = 0
        arguments = entry.model, chosen, self._back, entry.color, self.notation, conceal
        self.ask(_walk, *arguments, then=self._show, lane="quick")
        self._open_part()

    def _go_to_whole_pass(self) -> None:
        self.selection.set(layout="Transformer", model_id=self.models.currentData())
        self.command.emit("show_transformer")

    def _show(self, shown: _ShownPass) -> None:
        self.shown = shown
        self.diagram.show_diagram(shown.diagram, shown.color)
        self.softmax.show_table(shown.softmax)
        self.plotted = shown.softmax
        self.appendix = [_block_table(block) for part in shown.parts.values() for block in part]
        self.loss.setText(shown.loss)
        self._open_part()

    def _open_part(self) -> None:
        if not (shown := self.shown):
            return
        bands = *shown.diagram.bands, shown.diagram.output
        titles = {b.stage.point: b.stage.title for b in bands if b.stage.point in shown.parts}
        part = self.parts.offer(titles | {SOFTMAX: SOFTMAX, _ALL: "all the numbers"})
        blocks = [b for point, own in shown.parts.items() if part in (point, _ALL) for b in own]
        if [b.values.shape for b in blocks] != [b.values.shape for b in self.blocks.blocks]:
            self.blocks.selected = None
        if self._wanted and self._wanted.name == part:
            self.blocks.selected, self._wanted = _place_of(self._wanted, blocks), None
        self.blocks.show_blocks(blocks)
        # A few strips leave room for the diagram above them.
        strips = sum(len(block.rows) for block in blocks)
        fits_below = strips <= _FEW_STRIPS and not any(block.columns for block in blocks)
        height = theme.current().px(19 * len(blocks) + 20 * strips)
        self.blocks.setMinimumHeight(height if fits_below else 0)
        self.diagram.setVisible(fits_below)
        self.blocks.setVisible(bool(blocks))
        self._softmax_side.setVisible(part in (SOFTMAX, _ALL))
        if blocks:
            self._open_number(self.blocks.selected)
        elif part == DIAGRAM:
            self.working.say(f"{_COLOURS} Click any part for its numbers.")
        else:
            self.working.say("")

    def _open_number(self, place: Place | None) -> None:
        view = self.blocks
        view.selected = place
        text = f"{_COLOURS} Click a number or a strip for its arithmetic."
        if place:
            text = view.blocks[place[0]].working(*place[1:])
        if self._back and self.shown:
            text = f"On reading “{self.shown.diagram.words[-1 - self._back]}”. {text}"
        self.working.say(text)
        view.update()

    def _follow(self, target: Part | Quantity | NextWordBar) -> None:
        assert self.shown is not None
        diagram = self.shown.diagram
        if isinstance(target, NextWordBar):
            self._choose(target.symbol)
            return
        if isinstance(target, Quantity):
            self._wanted = target
            if diagram.unrolls and target.row >= 0:
                self._back = len(diagram.words) - 1 - target.row
                self._wanted = target._replace(row=0)
        point = target.point if isinstance(target, Part) else target.name
        if point not in (SOFTMAX, *self.shown.parts):
            point = _ALL
        self.parts.choose(point)

    def _choose(self, word: str) -> None:
        self.selection.select_word(word, model_id=self.models.currentData())


def _place_of(quantity: Quantity, blocks: list[NumberBlock]) -> Place | None:
    """Where a unit of a stage is among that stage's blocks."""
    if quantity.name == EMBEDDED:
        return 1, quantity.row, quantity.unit
    if quantity.name == LOGITS:
        return None
    if blocks[0].rows == [""]:
        return 0, 0, quantity.unit
    return 0, quantity.unit, len(blocks[0].columns) - 1


def _walk(
    model: Model,
    chosen: Prediction,
    back: int,
    color: int,
    notation: Notation,
    conceal: bool,
    progress: Progress,
) -> _ShownPass:
    context = chosen.context
    parts, softmax = walk_through(model, context, chosen.word, notation)
    if back:
        earlier = replace(context, ids=context.ids[:-back])
        parts = walk_through(model, earlier, chosen.word, notation)[0] | {LOGITS: parts[LOGITS]}
    word = notation.symbol(model.vocabulary, chosen.word)
    p, cost = probability(math.exp(softmax.log_prob), 4), notation.surprise(softmax.log_prob)
    loss = f"Cross-entropy for “{word}”: −{_LOGARITHMS[notation.unit]}"
    if conceal:
        loss += " of its probability"
    else:
        division = f"{number(softmax.exps[chosen.word], 4)} / {number(softmax.total, 4)}"
        loss = f"P = {division} = {p}\n{loss} {p} = {cost}"
    diagram = forward_diagram(model, context, chosen.word, notation)
    return _ShownPass(diagram, color, parts, _softmax_table(model, softmax, notation), loss)


def _softmax_table(model: Model, softmax: Softmax, notation: Notation) -> Table:
    total, rows = softmax.total, []

    def shares(exp: float, strong: bool = False) -> list[Cell]:
        division = f"{exp:.8g} / {total:.8g} = {exp / total:.8g}"
        return [
            Cell(number(exp, 4), exp, strong=strong),
            Cell(probability(exp / total, 3), exp / total, division, strong=strong),
        ]

    for word in softmax.listed:
        name, true = notation.symbol(model.vocabulary, word), word == softmax.word
        logit = float(softmax.logits[word])
        rows.append(
            [
                Cell(name, strong=true, target=model.vocabulary.symbol(word)),
                Cell(f"{logit:.3f}", logit, strong=true),
                *shares(float(softmax.exps[word]), true),
            ]
        )
    if len(others := np.delete(softmax.exps, softmax.listed)):
        rows.append([Cell(f"{len(others):,} more", dim=True), Cell(""), *shares(others.sum())])
    rows.append([Cell("sum", dim=True), Cell(""), *shares(total)])
    columns = list(_COLUMNS)
    if softmax.shift:
        why = "The largest logit is taken off them all, so that exp does not overflow."
        columns[2] = Column("exp(logit − max)", why, True)
    return Table(columns, rows, "Softmax")


def _block_table(block: NumberBlock) -> Table:
    if not block.columns:
        columns = [Column(name or block.title, numeric=True) for name in block.rows]
        rows = LazyRows(
            block.values.shape[1], lambda n: [*map(_exact, block.values[:, n].tolist())]
        )
        return Table(columns, rows, block.title)
    columns = [Column(block.title), *(Column(name, numeric=True) for name in block.columns)]

    def cells(row: int) -> list[Cell]:
        return [Cell(block.rows[row]), *map(_exact, block.values[row].tolist())]

    return Table(columns, LazyRows(len(block.rows), cells), block.title)


def _exact(value: float) -> Cell:
    return Cell("") if math.isnan(value) else Cell(number(value), value)
