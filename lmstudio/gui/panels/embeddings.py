"""A map of a network's embeddings, and one word's nearest neighbours."""

from __future__ import annotations

from collections.abc import Iterator

from PySide6.QtWidgets import QLineEdit, QSpinBox

from lmstudio.analysis.networks.analogy import read_analogy
from lmstudio.analysis.networks.embedding_map import METHODS, EmbeddingMap, embedding_map, find
from lmstudio.analysis.table import Cell, Column, Record, Table
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.inside_panel import InsidePanel
from lmstudio.gui.widgets.basics import Label, button, column, holder, row, tooltip
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.gui.widgets.word_map import WordMap
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasEmbeddings
from lmstudio.progress import Progress
from lmstudio.text.vocabulary import Vocabulary

_ABOUT_METHODS = (
    "PCA keeps the two directions in which the embeddings differ most. "
    "t-SNE keeps neighbours together, but its long distances mean little."
)
_ABOUT_ANALOGIES = "Finds the words whose embeddings are nearest to this sum of three."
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
        analogy = QLineEdit(placeholderText="king - man + woman", clearButtonEnabled=True)
        analogy.setToolTip(tooltip(_ABOUT_ANALOGIES))
        self.analogy = self.option("analogy", analogy, "analogy")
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
        self.analogy.setMinimumWidth(theme.current().px(160))
        if not (entry := self.model_with(HasEmbeddings, "A map of a network's embeddings")):
            return
        model = entry.model
        wanted = self.search.text() or self.selection.focus.prediction(model).word
        method, analogy = self.method.currentData(), self.analogy.text().strip()
        asked = model, method, self.count.value(), wanted, analogy, entry.color
        if asked != self._asked:
            self._asked, self._earlier = asked, self.view.map
        self.ask(_map, *asked, self._earlier, then=self._show, dims=entry.status != "working")

    def records(self) -> Iterator[Record]:
        if shown := self.view.map:
            for word, (x, y) in zip(shown.ids.tolist(), shown.points.tolist(), strict=True):
                yield {"word": shown.vocabulary.symbol(word), "x": x, "y": -y}

    def _show(self, answer: tuple[EmbeddingMap, int, str]) -> None:
        shown, color, problem = answer

        def name(word: int) -> str:
            return self.notation.symbol(shown.vocabulary, word)

        self.view.show_map(shown, [name(word) for word in shown.ids.tolist()], color)
        if shown.word is None:
            heading = "That word is not in the vocabulary."
        elif shown.analogy:
            heading = "“{}” is to “{}” as “{}” is to …".format(*map(name, shown.analogy))
        else:
            heading = f"Nearest to “{name(shown.word)}”"
        self.heading.setText(problem or heading)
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
        self.analogy.clear()
        symbol = self.view.map.vocabulary.symbol(word)
        self.selection.select_word(symbol, model_id=self.models.currentData())


def _map(
    model: Model,
    method: str,
    count: int,
    wanted: str | int,
    typed_analogy: str,
    color: int,
    earlier: EmbeddingMap | None,
    progress: Progress,
) -> tuple[EmbeddingMap, int, str]:
    """The last is what is wrong with the analogy, if anything."""
    word = find(model.vocabulary, wanted) if isinstance(wanted, str) else wanted
    word = None if word == model.vocabulary.outside else word
    analogy, problem = None, ""
    if typed_analogy:
        try:
            a, b, c = (_exactly(model.vocabulary, part) for part in read_analogy(typed_analogy))
            analogy = a, b, c
        except InputError as error:
            word, problem = None, str(error)
    return embedding_map(model, method, count, word, earlier, progress, analogy), color, problem


def _exactly(vocabulary: Vocabulary, typed: str) -> int:
    word = find(vocabulary, typed)
    if word is None or len(vocabulary.symbol(word)) != len(typed):
        raise InputError(f"“{typed}” is not in the vocabulary.")
    return word
