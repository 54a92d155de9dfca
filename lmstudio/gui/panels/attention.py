"""Attention at three distances: all heads, one head over the sentence, and one weight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtGui import QResizeEvent

from lmstudio.analysis.focus import Focus
from lmstudio.analysis.inside.attention import OpenedWeight, open_weight, thumbnails
from lmstudio.analysis.inside.sentence_pass import SentencePass, pass_over
from lmstudio.analysis.notation import Notation, number
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.transformer_view import HeadView
from lmstudio.gui.widgets.attention_map import AttentionMap
from lmstudio.gui.widgets.basics import Label, button, column, holder, row
from lmstudio.gui.widgets.head_grid import HeadThumbnails
from lmstudio.gui.widgets.number_blocks import NumberBlocks
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.base import Model
from lmstudio.progress import Progress
from lmstudio.workspace.options import ATTENTION_KEY

#: In a narrower panel, the view of all heads makes way for an opened weight.
_ROOM_FOR_THREE = 900
#: In a lower one, the table of every key makes way for the arithmetic.
_ROOM_FOR_KEYS = 280


@dataclass(frozen=True, eq=False)
class _ShownAttention:
    passed: SentencePass
    thumbnails: Floats
    layer: int
    head: int
    key: int | None
    opened: OpenedWeight | None
    color: int


class AttentionPanel(HeadView):
    def build(self) -> None:
        super().build()
        self.close_weight = button("Close the weight", lambda: self._open(None), "link")
        self.controls.addWidget(self.close_weight)
        self.heads = HeadThumbnails("All heads")
        self.heads.clicked.connect(lambda place: self.choose_head(*place))
        self.map = AttentionMap("One head over the sentence")
        self.map.clicked.connect(self._choose_weight)
        self.products = NumberBlocks("The query and the key")
        self.steps = Label(wrap=True)
        self.keys = TableView("Every key")
        self.keys.chosen.connect(self._open)
        self._weight = holder(column(self.products, self.steps, self.keys, spacing=4))
        sides = row(spacing=14)
        for side, share in ((self.heads, 28), (self.map, 34), (self._weight, 38)):
            sides.addWidget(side, share)
        self.note = Label(role="muted", wrap=True)
        self.body.addLayout(sides, 1)
        self.body.addWidget(self.note)
        self.map.cover.changed.connect(self._arrange)
        self.shown: _ShownAttention | None = None
        self._arrange()

    def refresh(self) -> None:
        if not (found := self.transformer("What each head of a transformer attends to")):
            self.close_weight.hide()
            return
        entry, shape = found
        about = *self.chosen_head(shape), self.selection.option(ATTENTION_KEY), entry.color
        self.ask(_attend, entry.model, self.selection.focus, *about, self.notation, then=self._show)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _show(self, shown: _ShownAttention) -> None:
        passed, before, self.shown = shown.passed, self.shown, shown
        if before and before.passed.names != passed.names:
            for view in (self.heads, self.map, self.products, self.keys):
                view.cover.hide_again()
        weights = passed.recorded.blocks[shown.layer].attention_weights[shown.head]
        self.heads.show_heads(shown.thumbnails, (shown.layer, shown.head), shown.color)
        self.plotted = _weight_grid(passed.names, weights)
        self.map.show_head(passed.names, weights, passed.row, shown.key, shown.color)
        if shown.opened and shown.key is not None:
            self.products.show_blocks([shown.opened.products])
            self.keys.show_table(shown.opened.keys)
            self.keys.scrollTo(self.keys.model().index(shown.key, 0))
        query = passed.names[passed.row]
        self.set_subtitle(f"layer {shown.layer + 1}, head {shown.head + 1}, from “{query}”")
        self._arrange()

    def _arrange(self) -> None:
        px, shown = theme.current().px, self.shown
        opened = shown.opened if shown else None
        is_roomy = self.width() >= px(_ROOM_FOR_THREE)
        has_several = self.heads.layers * self.heads.heads > 1
        self.heads.setVisible(has_several and (is_roomy or not opened))
        self._weight.setVisible(opened is not None)
        self.close_weight.setVisible(opened is not None)
        self.keys.setVisible(self.height() >= px(_ROOM_FOR_KEYS))
        self.products.setFixedHeight(px(86))
        lines = [
            f"{number}. {name}: {'?' if self.map.cover.hides() else arithmetic}"
            for number, (name, arithmetic) in enumerate(opened.steps if opened else (), 1)
        ]
        self.steps.setText("\n".join(lines))
        words = "Each row is a token looking back to predict the next. Its weights add up to 1."
        self.note.say("" if opened else f"{words} Click a weight for its arithmetic.")

    def _choose_weight(self, place: tuple[int, int | None]) -> None:
        assert self.shown is not None
        self._open(place[1])
        self.go_to(self.shown.passed.focuses[place[0]])

    def _open(self, key: int | None) -> None:
        self.selection.set_option(ATTENTION_KEY, key)


def _weight_grid(names: Sequence[str], weights: Floats) -> Table:
    """Queries by keys. A key that comes after its query has no weight."""

    def cells(query: int) -> list[Cell]:
        earlier = (Cell(number(w), w) for w in weights[query, : query + 1].tolist())
        return [Cell(names[query]), *earlier, *(Cell("") for _ in names[query + 1 :])]

    columns = [Column("query"), *(Column(name, numeric=True) for name in names)]
    return Table(columns, LazyRows(len(weights), cells), "Attention weights")


def _attend(
    model: Model,
    focus: Focus,
    layer: int,
    head: int,
    key: int | None,
    color: int,
    notation: Notation,
    progress: Progress,
) -> _ShownAttention:
    passed = pass_over(model, focus, notation)
    if key is not None and not 0 <= key < len(passed.names):
        key = None
    opened = None if key is None else open_weight(passed, layer, head, key)
    return _ShownAttention(passed, thumbnails(passed), layer, head, key, opened, color)
