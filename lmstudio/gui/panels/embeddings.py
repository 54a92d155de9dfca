"""A map of a network's embeddings, and one word's nearest neighbours."""

from __future__ import annotations

from collections.abc import Iterator

from PySide6.QtWidgets import QLineEdit, QSpinBox

from lmstudio.analysis.networks.embedding_map import METHODS, EmbeddingMap, embedding_map, find
from lmstudio.analysis.table import Cell, Column, Record, Table
from lmstudio.gui import theme
from lmstudio.gui.inside_panel import InsidePanel
from lmstudio.gui.widgets.basics import Label, button, column, holder, row, tooltip
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.gui.widgets.word_map import WordMap
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasEmbeddings
from lmstudio.progress import Progress

_ABOUT_METHODS = (
    "PCA keeps the two directions in which the embeddings differ most. "
    "t-SNE keeps neighbours together, but its long distances mean little."
)
_COSINE = "The cosine of the angle between two embeddings: 1 where they point the same way."


class EmbeddingsPanel(InsidePanel):
    view_state = ("_asked", "_earlier", "view.zoom", "view._middle")

    def build(self) -> None:
        super().build()
        self.method = self.choice("method", METHODS, "map")
        self.method.setToolTip(tooltip(_ABOUT_METHODS))
        count = QSpinBox(minimum=10, maximum=1000, value=300, singleStep=100)
        count.setKeyboardTracking(False)
        self.count = self.option("count", count, "most frequent")
        search = QLineEdit(placeholderText="the selected word", clearButtonEnabled=True)
        self.search = self.option("search", search, "find")
        self.view = WordMap()
        self.view.clicked.connect(self._choose)
        self.zoom_in = button("Zoom in", lambda: self.view.zoom_by(2), "link", "Or turn the wheel.")
        self.controls.addWidget(self.zoom_in)
        self.controls.addWidget(button("Show all", self.view.show_all, "link"))
        self.heading = Label(role="strong", wrap=True)
        self.neighbours = TableView("Nearest neighbours")
        self.neighbours.chosen.connect(self._choose)
        self._side = holder(column(self.heading, self.neighbours, spacing=2, stretch=1))
        self.body.addLayout(row(self.view, self._side, spacing=12, stretch=0))
        self._asked: object = None
        self._earlier: EmbeddingMap | None = None

    def refresh(self) -> None:
        self._side.setFixedWidth(theme.current().px(190))
        if not (entry := self.model_with(HasEmbeddings, "A map of a network's embeddings")):
            return
        model = entry.model
        wanted = self.search.text() or self.selection.focus.prediction(model).word
        asked = model, self.method.currentData(), self.count.value(), wanted, entry.color
        if asked != self._asked:
            self._asked, self._earlier = asked, self.view.map
        self.ask(_map, *asked, self._earlier, then=self._show, dims=entry.status != "working")

    def records(self) -> Iterator[Record]:
        if shown := self.view.map:
            for word, (x, y) in zip(shown.ids.tolist(), shown.points.tolist(), strict=True):
                yield {"word": shown.vocabulary.symbol(word), "x": x, "y": -y}

    def _show(self, answer: tuple[EmbeddingMap, int]) -> None:
        shown, color = answer

        def name(word: int) -> str:
            return self.notation.symbol(shown.vocabulary, word)

        self.view.show_map(shown, [name(word) for word in shown.ids.tolist()], color)
        self.heading.setText(
            "That word is not in the vocabulary."
            if shown.word is None
            else f"Nearest to “{name(shown.word)}”"
        )
        rows = [[Cell(name(n), target=n), Cell(f"{c:.3f}", c)] for n, c in shown.neighbours]
        columns = [Column("word"), Column("cosine", _COSINE, True)]
        self.neighbours.show_table(Table(columns, rows, "Nearest neighbours"))
        self.set_subtitle(
            "only nearness has a meaning"
            if shown.variance is None
            else f"shows {shown.variance:.0%} of the variance"
        )

    def _choose(self, word: int) -> None:
        assert self.view.map is not None
        self.search.clear()
        symbol = self.view.map.vocabulary.symbol(word)
        self.selection.select_word(symbol, model_id=self.models.currentData())


def _map(
    model: Model,
    method: str,
    count: int,
    wanted: str | int,
    color: int,
    earlier: EmbeddingMap | None,
    progress: Progress,
) -> tuple[EmbeddingMap, int]:
    word = find(model.vocabulary, wanted) if isinstance(wanted, str) else wanted
    word = None if word == model.vocabulary.outside else word
    return embedding_map(model, method, count, word, earlier, progress), color
