"""Every number on the way from the selected context to the probability of its word."""

from __future__ import annotations

import math

import numpy as np

from lmstudio.analysis.focus import Prediction
from lmstudio.analysis.networks.forward_pass import Block, Softmax, walk_through
from lmstudio.analysis.notation import Notation, number, probability
from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import terms, theme
from lmstudio.gui.inside_panel import InsidePanel
from lmstudio.gui.widgets.basics import ElidedLabel, Label, button, column, row, scrolling
from lmstudio.gui.widgets.number_blocks import NumberBlocks, Place
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasFeatures
from lmstudio.progress import Progress

_TINY_NAME = "Tiny network"
_TINY = "ffnn:order=3,embedding=2,hidden=3,activation=tanh,tied=false"
_LOGARITHMS = {"bits": "log₂", "nats": "ln", "log10": "log₁₀"}
_COLUMNS = (
    Column("word"),
    Column("logit", "θ_w · f(context): how well the word suits the context.", True),
    Column("exp", "exp(logit), which is always positive.", True),
    Column("probability", "The word's exp, divided by the sum for all words.", True),
)


class ForwardPassPanel(InsidePanel):
    def build(self) -> None:
        super().build()
        self.tiny = button(
            "Add a tiny network",
            lambda: self.add(_TINY, _TINY_NAME),
            "link",
            "A network small enough that every weight is written out.",
        )
        self.controls.addWidget(self.tiny)
        self.blocks = NumberBlocks("Layers")
        self.blocks.clicked.connect(self._open)
        self.working = Label(role="muted", wrap=True)
        self.softmax = TableView("Softmax")
        self.softmax.chosen.connect(self._choose)
        self.form = ElidedLabel(role="strong")
        self.loss = Label(wrap=True, tip=terms.SURPRISE)
        sides = row(spacing=12)
        sides.addLayout(column(scrolling(self.blocks), self.working, spacing=2, stretch=0), 2)
        sides.addLayout(column(self.form, self.softmax, self.loss, spacing=2, stretch=1), 1)
        self.body.addLayout(sides)
        self._asked: object = None

    def refresh(self) -> None:
        entry = self.model_with(HasFeatures, "A network's way from a context to a probability")
        added = any(other.name == _TINY_NAME for other in self.workspace.models)
        self.tiny.setVisible(self.workspace.dataset is not None and not added)
        if not entry or not (chosen := self.prediction(entry)):
            return
        self.softmax.setMinimumWidth(theme.current().px(310))
        conceal = self.cover.on
        if self._asked != (asked := (entry.id, entry.spec, chosen, conceal)):
            self._asked, self.blocks.selected = asked, None
            self.blocks.cover.hide_again()
        arguments = entry.model, chosen, self.notation, conceal
        self.ask(_walk, *arguments, then=self._show, lane="quick")

    def tables(self) -> list[Table]:
        return [*super().tables(), *map(_block_table, self.blocks.blocks)]

    def _show(self, answer: tuple[list[Block], Table, str]) -> None:
        blocks, table, loss = answer
        if [b.values.shape for b in blocks] != [b.values.shape for b in self.blocks.blocks]:
            self.blocks.selected = None
        self.blocks.show_blocks(blocks)
        self.form.setText(f"{len(blocks) + 1}. softmax(θ_w · f(context))")
        self.softmax.show_table(table)
        self.loss.setText(loss)
        self._open(self.blocks.selected)

    def _open(self, place: Place | None) -> None:
        view = self.blocks
        view.selected = place
        self.working.setText(
            view.blocks[place[0]].working(*place[1:])
            if place
            else "Orange is above 0 and blue below. Click a number or a strip for its arithmetic."
        )
        view.update()

    def _choose(self, word: str) -> None:
        self.selection.select_word(word, model_id=self.models.currentData())


def _walk(
    model: Model, chosen: Prediction, notation: Notation, conceal: bool, progress: Progress
) -> tuple[list[Block], Table, str]:
    blocks, softmax = walk_through(model, chosen.context, chosen.word, notation)
    word = notation.symbol(model.vocabulary, chosen.word)
    p, cost = probability(math.exp(softmax.log_prob), 4), notation.surprise(softmax.log_prob)
    logarithm = _LOGARITHMS[notation.unit]
    loss = f"−{logarithm} of its probability" if conceal else f"−{logarithm} {p} = {cost}"
    division = f"P = {number(softmax.exps[chosen.word], 4)} / {number(softmax.total, 4)} = {p}\n"
    words = f"{division * (not conceal)}Cross-entropy for “{word}”: {loss}"
    return blocks, _softmax_table(model, softmax, notation), words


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


def _block_table(block: Block) -> Table:
    if not block.columns:
        columns = [Column(name or block.title, numeric=True) for name in block.rows]
        return Table(columns, [list(map(_exact, r)) for r in block.values.T.tolist()], block.title)
    named = zip(block.rows, block.values.tolist(), strict=True)
    columns = [Column(block.title), *(Column(name, numeric=True) for name in block.columns)]
    return Table(columns, [[Cell(name), *map(_exact, r)] for name, r in named], block.title)


def _exact(value: float) -> Cell:
    return Cell("") if math.isnan(value) else Cell(number(value), value)
