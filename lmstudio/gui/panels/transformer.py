"""A transformer's whole pass as a diagram, whose parts open into their numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.inside.parts import PARTS, open_output, open_part
from lmstudio.analysis.inside.sentence_pass import pass_over
from lmstudio.analysis.networks.forward_pass import NumberBlock, softmax_steps
from lmstudio.analysis.notation import Notation
from lmstudio.analysis.table import Record
from lmstudio.arrays import largest
from lmstudio.gui.transformer_view import HeadView
from lmstudio.gui.widgets.basics import Label
from lmstudio.gui.widgets.number_blocks import NumberBlocks, Place
from lmstudio.gui.widgets.transformer_diagram import Drawn, TransformerDiagram
from lmstudio.models.base import Model
from lmstudio.models.transformer_pass import HasTransformerPass
from lmstudio.progress import Progress
from lmstudio.workspace.options import ATTENTION_KEY

_CLOSED, _WORDS_DRAWN = "none", 10
_INTRODUCTION = (
    "Each strip is a vector: orange above 0, blue below. Click a part for its numbers, or a weight "
    "for its arithmetic."
)


class TransformerPanel(HeadView):
    view_state = ("_subject", "blocks.selected")

    def build(self) -> None:
        super().build()
        self.part = self.choice("part", {_CLOSED: "Diagram only"} | PARTS)
        self.part.setAccessibleName("The part whose numbers are open")
        self.controls.addWidget(self.part)
        self.add_toy_button()
        self.diagram = TransformerDiagram("The transformer")
        self.diagram.clicked.connect(self._click)
        self.blocks = NumberBlocks("The part's numbers")
        self.blocks.clicked.connect(self._open_number)
        self.working = Label(role="muted", wrap=True)
        self.body.addWidget(self.diagram, 1)
        self.body.addWidget(self.blocks, 1)
        self.body.addWidget(self.working)
        self._words = ""
        self._subject: object = None

    def refresh(self) -> None:
        found = self.transformer("A transformer's way from a sentence to its next token")
        self.offer_toy()
        self.part.setVisible(found is not None)
        if found is None or not self.prediction(found[0]):
            return
        entry, shape = found
        about = entry.model, self.selection.focus, *self.chosen_head(shape), self.part.currentData()
        self.ask(_follow, *about, entry.color, self.notation, then=self._show)

    def records(self) -> Iterator[Record]:
        if drawn := self.diagram.drawn:
            for symbol, name in drawn.names.items():
                p = drawn.softmax.exps[symbol] / drawn.softmax.total
                yield {"part": "Next token", "row": name, "number": "probability", "value": p}
        for block in self.blocks.blocks:
            for name, values in zip(block.rows, block.values.tolist(), strict=True):
                for unit, value in enumerate(values):
                    column = block.columns[unit] if block.columns else str(unit + 1)
                    yield {"part": block.title, "row": name, "number": column, "value": value}

    def _show(self, answer: tuple[Drawn, str, list[NumberBlock], str]) -> None:
        drawn, part, blocks, self._words = answer
        subject = drawn.passed.names, drawn.passed.row, part, [b.values.shape for b in blocks]
        if subject != self._subject:
            self._subject, self.blocks.selected = subject, None
            self.diagram.cover.hide_again()
            self.blocks.cover.hide_again()
        self.diagram.show_pass(drawn, part)
        self.blocks.show_blocks(blocks)
        self.blocks.setVisible(bool(blocks))
        self._open_number(self.blocks.selected)

    def _open_number(self, place: Place | None) -> None:
        self.blocks.selected = place
        self.blocks.update()
        self.working.setText(
            self.blocks.blocks[place[0]].working(*place[1:]) if place else self._words
        )

    def _click(self, target: tuple[str, Any]) -> None:
        drawn = self.diagram.drawn
        assert drawn is not None
        match target:
            case ("part", part):
                self._open(_CLOSED if part == self.part.currentData() else part)
            case ("strip", (part, row)):
                self._open(part)
                self.go_to(drawn.passed.focuses[row])
            case ("row", row):
                self.go_to(drawn.passed.focuses[row])
            case ("layer", layer):
                self.choose_head(layer, drawn.head)
            case ("key", key):
                self.selection.set_option(ATTENTION_KEY, key)
                self.command.emit("show_attention")
            case ("word", symbol) if self.depicted:
                entry = self.depicted[0]
                self.selection.select_word(entry.model.vocabulary.symbol(symbol), None, entry.id)

    def _open(self, part: str) -> None:
        self.part.setCurrentIndex(self.part.findData(part))


def _follow(
    model: Model,
    focus: Focus,
    layer: int,
    head: int,
    part: str,
    color: int,
    notation: Notation,
    progress: Progress,
) -> tuple[Drawn, str, list[NumberBlock], str]:
    assert isinstance(model, HasTransformerPass)
    passed = pass_over(model, focus, notation)
    word = passed.targets[passed.row]
    logits = model.logits_from(passed.recorded.blocks[-1].residual_out[passed.row])
    listed = tuple(dict.fromkeys([*largest(logits, _WORDS_DRAWN).tolist(), word]))
    softmax = replace(softmax_steps(logits, word), listed=listed)
    names = {symbol: notation.symbol(model.vocabulary, symbol) for symbol in listed}
    blocks: list[NumberBlock] = []
    words = _INTRODUCTION
    if part == "output":
        blocks, words = open_output(softmax, names)
    elif part != _CLOSED:
        blocks, words = open_part(passed, part, layer, head)
    return Drawn(passed, layer, head, softmax, names, color), part, blocks, words
