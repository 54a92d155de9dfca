"""Classroom examples with known answers, each put on screen from a fresh start.

Every click, choice and typed field is counted. At five seconds each, a minute allows twelve.
"""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from lmstudio.gui.tile import Tile
from lmstudio.gui.widgets.word_grid import Place
from lmstudio.text import library
from lmstudio.workspace import starter

MOST_ACTIONS = 12
LEFT = Qt.MouseButton.LeftButton


class Lecturer:
    """Uses nothing but the window's own widgets."""

    def __init__(self, studio):
        self.studio, self.window, self.actions = studio, studio.window, 0

    def _acted(self):
        self.actions += 1
        assert self.actions <= MOST_ACTIONS
        self.studio.settle()

    def click(self, widget, at=None):
        assert widget.isVisible()
        self.studio.qtbot.mouseClick(widget, LEFT, pos=at or QPoint(6, widget.height() // 2))
        self._acted()

    def click_mark(self, canvas, wanted):
        self.studio.click_mark(canvas, wanted)
        self._acted()

    def type(self, field, text):
        assert field.isVisible()
        self.studio.type(field, text, enter=hasattr(field, "editingFinished"))
        self._acted()

    def paste(self, editor, text):
        QApplication.clipboard().setText(text)
        editor.selectAll()
        self.studio.qtbot.keyClick(editor, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
        self._acted()

    def choose(self, box, title):
        assert box.isVisible() and box.findText(title) >= 0
        box.setCurrentText(title)
        box.activated.emit(box.currentIndex())
        self._acted()

    def toy(self, path):
        self.studio.run("toy")
        self._acted()
        self.paste(self.text_card.editor, path.read_text())

    def add_model(self, kind):
        menu = self.window.sidebar.kinds
        menu.aboutToShow.emit()
        next(action for action in menu.actions() if action.data() == kind).trigger()
        self._acted()

    def set(self, kind, **settings):
        card = next(c for c in self.window.sidebar.model_cards.values() if c.kind.name == kind)
        if self.studio.selection.model_id != card.id:
            self.click(card.name)
        for name, value in settings.items():
            self.type(card.form.editors[name].field, str(value))

    def open(self, layout, name):
        if self.studio.selection.layout != layout:
            self.click(self.window.top_bar.tabs[layout])
        tile = next(t for t in self.window.findChildren(Tile) if t.isVisible() and name in t.names)
        if tile.current != name:
            self.click(tile.tabs, tile.tabs.tabRect(tile.names.index(name)).center())
        panel = self.window.area.panel(name)
        assert panel.isVisible()
        return panel

    def sentence(self, text):
        self.type(self.window.sentence_bar.field, text)

    @property
    def text_card(self):
        (card,) = self.window.sidebar.dataset_cards.values()
        return card


@pytest.fixture(scope="module")
def speeches():
    corpus = library.load(library.DEFAULT_CORPUS)
    return replace(corpus, documents=corpus.documents[-12:])


@pytest.fixture
def lecturer(studio, speeches, monkeypatch):
    """The first screen. To keep the tests quick it has fewer speeches, and no network."""
    monkeypatch.setattr(library, "load", lambda *_: speeches)
    monkeypatch.setattr(starter, "MODELS", starter.MODELS[:3])
    starter.open_demo(studio.workspace)
    studio.settle()
    return Lecturer(studio)


def cells(panel):
    grid = panel.map.grid
    return {
        context: {w: grid.text(r, c) for c, w in enumerate(grid.column_names) if grid.values[r, c]}
        for r, context in enumerate(grid.row_names)
    }


def probabilities(worksheet):
    view = worksheet.table
    place = next(n for n, c in enumerate(view.table.columns) if c.title.lower().startswith("prob"))
    return [view.text(row, place) for row in range(len(view.table.rows))]


def product(worksheet):
    view = worksheet.table
    return view.text(len(view.table.rows) - 1, len(view.table.columns) - 1)


def test_bigram_counts(lecturer, shared):
    lecturer.toy(shared / "reference" / "toy.txt")
    lecturer.set("mle", order=2)
    table = lecturer.open("Smoothing", "count_table")
    lecturer.choose(table.scope, "the whole corpus")
    assert cells(table) == {
        "<s>": {"the": "3/5", "a": "2/5"},
        "the": {"cat": "2/4", "mouse": "2/4"},
        "a": {"mouse": "2/3", "cat": "1/3"},
        "cat": {"saw": "2/3", "heard": "1/3"},
        "mouse": {"</s>": "2/4", "heard": "1/4", "saw": "1/4"},
        "saw": {"</s>": "2/3", "the": "1/3"},
        "heard": {"a": "1/2", "</s>": "1/2"},
    }
    worksheet = lecturer.open("Smoothing", "worksheet")
    lecturer.sentence("the cat heard")
    assert probabilities(worksheet) == ["3/5", "2/4 = 1/2", "1/3", "1/2", "1/20"]
    lecturer.sentence("the mouse saw the cat")
    assert product(worksheet) == "0"
    # A unigram model takes no notice of order.
    lecturer.set("mle", order=1)
    unigram = product(worksheet)
    lecturer.sentence("cat the saw mouse the")
    assert product(worksheet) == unigram != "0"


def test_add_one(lecturer, shared):
    lecturer.toy(shared / "reference" / "film.txt")
    lecturer.set("addk", k=1)
    assert "V = 16" in lecturer.text_card.figures.text()
    lecturer.sentence("The film , a hit !")
    worksheet = lecturer.open("Smoothing", "worksheet")
    assert probabilities(worksheet)[:7] == ["2/17", "2/17", "1/17", "1/16", "1/16", "1/17", "1/16"]
    words, why = (lecturer.open("Smoothing", name) for name in ("words", "why"))
    for model, perplexity in ((1, "13.59"), (0, "∞")):
        lecturer.click_mark(words.grid, lambda m, n=model: m.target == Place(0, n, None))
        assert why.view.page.remarks[-1].endswith(f"perplexity {perplexity}")
    lecturer.set("addk")
    table = lecturer.open("Smoothing", "count_table")
    lecturer.choose(table.scope, "the whole corpus")
    after = cells(table)["The film"]
    assert after.pop("got") == "2/17" and list(after.values()) == ["1/17"] * 15


def test_add_one_with_no_end_symbol_and_no_unknown_word(lecturer, shared):
    path = shared / "reference" / "film.txt"
    lecturer.toy(path)
    for editor in lecturer.text_card.switches.editors.values():
        lecturer.click(*editor.boxes.values())
    lecturer.set("addk", k=1, order=1)
    assert "V = 14" in lecturer.text_card.figures.text()
    table = lecturer.open("Smoothing", "count_table")
    lecturer.choose(table.scope, "the whole corpus")
    expected = dict.fromkeys(path.read_text().split(), "2/30") | {"film": "3/30", "a": "3/30"}
    assert list(cells(table).values()) == [expected]


def test_cross_entropy_and_perplexity(lecturer):
    panel = lecturer.open("Neural", "softmax")
    lecturer.choose(panel.given, "a distribution")
    lecturer.type(panel.numbers, "0.63")
    assert "−ln 0.63 ≈ 0.462 nats" in panel.working.accessibleDescription()
    lecturer.choose(panel.given, "a cross-entropy or perplexity")
    lecturer.type(panel.numbers, "7.95 bits per word")
    assert panel.working.accessibleDescription().endswith("2^7.95 ≈ 247.3")


def test_uniform_has_perplexity_v(lecturer):
    lecturer.add_model("uniform")
    card = lecturer.window.sidebar.model_cards[lecturer.studio.selection.model_id]
    assert lecturer.text_card.figures.text().endswith(f"V = {card.figure.text()}")


def test_a_forward_pass(lecturer):
    panel = lecturer.open("Neural", "neuron")
    lecturer.type(panel.inputs, "0.05 0.1")
    lecturer.paste(panel.weights, "(0.15, 0.2) -0.35\n(0.25, 0.3) -0.35")
    lecturer.click(panel.again)
    for figure in ("−0.3225", "0.4201", "−0.3075", "0.4237"):
        lecturer.click(panel.next)
        assert panel.working.accessibleDescription().endswith(figure)


def test_simple_good_turing(lecturer):
    from nltk.probability import FreqDist, SimpleGoodTuringProbDist

    lecturer.add_model("gt")
    lecturer.set("gt", order=2)
    dataset = lecturer.studio.workspace.dataset
    ids, offsets = dataset.train.ids.tolist(), dataset.train.offsets.tolist()
    bigrams = Counter(p for a, b in pairwise(offsets) for p in pairwise([-1, *ids[a:b]]))
    peer = SimpleGoodTuringProbDist(FreqDist(bigrams))
    pair = tuple(map(dataset.vocabulary.symbols.index, ("must", "protect")))
    count, effective = bigrams[pair], peer.prob(pair) * len(ids)
    why = lecturer.open("Overview", "why").view.page.working.text()
    assert f"turns a count of {count} into {effective:.3g}." in why
