"""The smoothing views and ARPA files, through the window. Figures are hand arithmetic."""

import math
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit

from lmstudio.gui.widgets.cover import Hidden
from lmstudio.text.corpus import Corpus, Document

ARPA = Path(__file__).parents[1] / "models" / "ngram" / "inputs"
# 12 tokens with the ends. V = 8: six words, the unknown word and the end.
CATS = "the cat sat\nthe cat ran\na dog sat"
PANELS = ("worksheet", "count_table", "mass", "effective_counts", "sweep", "ngram_list")
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def studio(studio):
    studio.selection.set(layout="Smoothing")
    return studio


def with_validation(valid):
    return Corpus("cats", (Document("a", CATS, part="train"), Document("b", valid, part="valid")))


def column(view, title):
    index = [c.title.rstrip(" ▾▴") for c in view.table.columns].index(title)
    return [view.text(row, index) for row in range(len(view.table.rows))]


def click_cell(studio, view, row, place):
    centre = view.visualRect(view.model().index(row, place)).center()
    studio.qtbot.mouseClick(view.viewport(), LEFT, pos=centre)
    studio.settle()


def pick(studio, combo, text):
    combo.setCurrentText(text)
    combo.activated.emit(combo.currentIndex())
    studio.settle()


def answer(studio):
    return studio.panel("why").view.accessibleDescription()


def cells(heat_map):
    """The text of each cell that is not zero, by context and word."""
    grid = heat_map.grid
    return {
        context: {w: grid.text(r, c) for c, w in enumerate(grid.column_names) if grid.values[r, c]}
        for r, context in enumerate(grid.row_names)
    }


def switch_off(studio, setting):
    (card,) = studio.window.sidebar.dataset_cards.values()
    (box,) = card.switches.editors[setting].boxes.values()
    studio.qtbot.mouseClick(box, LEFT, pos=QPoint(6, box.height() // 2))
    studio.settle()


def choose_file(studio, action, path):
    studio.run(action)
    (dialog,) = (d for d in studio.window.findChildren(QFileDialog) if d.isVisible())
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()
    studio.settle()


def test_empty_panels_say_what_will_appear(studio):
    for name in PANELS:
        assert "will appear here" in studio.panel(name).hint_text


def test_the_worksheet(studio):
    studio.start(CATS, "addk:order=2", sentence="the fox sat")
    panel = studio.panel("worksheet")
    table = panel.table
    assert column(table, "as written") == ["<s> the", "the fox", "fox sat", "sat </s>", "product"]
    assert column(table, "as read")[:3] == ["same", "the <unk>", "<unk> sat"]
    assert column(table, "count")[:4] == ["2", "0", "0", "2"]
    assert column(table, "adjusted count")[:4] == ["3", "1", "1", "3"]
    assert column(table, "normaliser")[:4] == ["11", "10", "8", "10"]
    assert column(table, "probability") == ["3/11", "1/10", "1/8", "3/10", "9/8800"]
    click_cell(studio, table, 4, 5)
    assert answer(studio).startswith("P(the fox sat) = 9/8800")
    click_cell(studio, table, 1, 5)
    pick(studio, panel.rows, "every word after the context")
    assert column(table, "probability") == ["3/10"] + ["1/10"] * 7
    click_cell(studio, table, 0, 5)
    assert answer(studio) == "P(cat | the) = 3/10 = 0.3"


def test_hidden_values_are_revealed_by_a_click(studio):
    (model_id,) = studio.start(CATS, "addk:order=2", sentence="the cat")
    studio.run("conceal")
    table = studio.panel("worksheet").table
    assert column(table, "count") == column(table, "probability") == ["?"] * 4
    click_cell(studio, table, 0, 2)
    assert column(table, "count") == ["2", "2", "0", ""]
    assert column(table, "probability") == ["?"] * 4

    heat_map = studio.panel("count_table").map
    studio.click_mark(heat_map, lambda mark: mark.target == (0, 0))
    heat_map.grab()
    tips = [mark.tip for mark in heat_map.marks if mark.target]
    assert tips == ["P(the | <s>): 0.27272727"] + ["Click to reveal"] * 8

    cards = studio.panel("mass").view
    studio.click_mark(cards, lambda mark: mark.target == Hidden(model_id))
    cards.grab()
    assert (model_id, "the") in [mark.target for mark in cards.marks]


def test_the_end_symbol_and_the_unknown_word_switch_off(studio):
    studio.start(CATS, "addk:order=1", sentence="the cat")
    table = studio.panel("worksheet").table
    assert column(table, "normaliser")[:-1] == ["20"] * 3
    switch_off(studio, "unknown_word")
    assert column(table, "normaliser")[:-1] == ["19"] * 3
    switch_off(studio, "end_symbol")
    assert column(table, "probability") == ["3/15 = 1/5", "3/15 = 1/5", "1/25"]


def test_numbers_follow_a_dragged_discount(studio):
    (model_id,) = studio.start(CATS, "backoff:order=2", sentence="the cat")
    table = studio.panel("worksheet").table
    card = studio.window.sidebar.model_cards[model_id]
    slider, perplexities = card.form.editors["discount"].slider, set()
    start = QPoint(slider.width() // 2, slider.height() // 2)
    studio.qtbot.mousePress(slider, LEFT, pos=start)
    for step in (-20, 10, 25):
        studio.qtbot.mouseMove(slider, start + QPoint(step, 0))
        studio.settle()
        assert float(column(table, "adjusted count")[0]) == pytest.approx(2 - slider.number)
        perplexities.add(card.figure.text())
    studio.qtbot.mouseRelease(slider, LEFT)
    assert len(perplexities) == 3


def test_the_count_table(studio):
    studio.start(CATS, "mle:order=2", sentence="the cat sat")
    panel = studio.panel("count_table")
    assert cells(panel.map)["cat"] == {"sat": "1/2"}
    pick(studio, panel.scope, "the whole corpus")
    assert cells(panel.map)["cat"] == {"sat": "1/2", "ran": "1/2"}
    pick(studio, panel.values, "counts")
    studio.run("start_START")
    studio.settle()
    assert cells(panel.map)["START"] == {"the": "2", "a": "1"}
    studio.click_mark(panel.map, lambda mark: mark.tip.startswith("Count of “END” after “ran”"))
    assert answer(studio) == "P(END | ran) = 1"


def test_where_the_mass_goes(studio):
    _, add_one = studio.start(CATS, "mle:order=2", "addk:order=2", sentence="the cat")
    studio.selection.select_token(4)
    view = studio.panel("mass").view
    assert [card.mass.all_unseen.smoothed for card in view.cards] == pytest.approx([0, 0.7])
    studio.click_mark(
        view, lambda mark: mark.target == (add_one, "cat") and "loses 0.7" in mark.tip
    )
    assert answer(studio) == "P(cat | the) = 3/10 = 0.3"


def test_effective_counts_stand_beside_held_out_text(studio):
    studio.start(with_validation("the cat sat"), "backoff:order=3,discount=0.5")
    table = studio.panel("effective_counts").table
    assert column(table, "raw count") == ["◯ held-out text", "Backoff", "number of n-grams"]
    # Of the held-out bigrams, one is among the six seen once and three are the three seen twice.
    # The training text is three times as long.
    assert column(table, "1") == ["0.5", "0.5", "6"]
    assert column(table, "2") == ["3", "1.5", "3"]


def test_the_list_of_ngrams(studio):
    studio.start(CATS, "mle:order=2")
    panel = studio.panel("ngram_list")
    assert column(panel.table, "count") == ["2"] * 3 + ["1"] * 6
    studio.type(panel.search, "* sat")
    studio.settle()
    header = panel.table.horizontalHeader()
    for expected in (["cat sat", "dog sat"], ["dog sat", "cat sat"]):
        studio.qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(20, 8))
        studio.settle()
        assert column(panel.table, "n-gram") == expected
    click_cell(studio, panel.table, 1, 3)
    assert answer(studio) == "P(sat | cat) = 1/2 = 0.5"
    studio.type(panel.search, "zebra")
    studio.settle()
    assert panel.nothing.text().startswith("No n-gram")


def test_a_sweep_finds_the_best_point_and_adopts_it(studio):
    (model_id,) = studio.start(with_validation("the cat sat\nthe fox"), "addk:order=2")
    panel = studio.panel("sweep")
    (curve,) = panel.curves.values()

    def perplexity(k):
        counts = [(2, 3), (2, 2), (1, 2), (2, 2), (2, 3), (0, 2), (0, 0)]
        return math.prod((c + k) / (total + 8 * k) for c, total in counts) ** (-1 / 7)

    assert [p.validation for p in curve] == pytest.approx([perplexity(p.value) for p in curve])
    best = min((point.value for point in curve), key=perplexity)
    assert panel.buttons[0].text() == f"Use k = {best:g}"
    studio.click(panel.buttons[0])
    studio.settle()
    assert studio.workspace.entry(model_id).perplexity == pytest.approx(perplexity(best))
    assert panel.buttons[0].text() == f"✓ k = {best:g}"

    pick(studio, panel.measure, "cross-entropy")
    for unit, logarithm in (("nats", math.log), ("bits", math.log2)):
        studio.run(f"unit_{unit}")
        studio.settle()
        assert panel.plot.titles == ("k", f"cross-entropy ({unit})")
        assert panel.plot.series[1].y == pytest.approx(
            [logarithm(perplexity(p.value)) for p in curve]
        )


def test_sweeping_the_order_and_the_amount_of_text(studio):
    studio.start(with_validation("the cat sat"), "wb", "kn", "uniform")
    panel = studio.panel("sweep")
    assert [[p.value for p in curve] for curve in panel.curves.values()] == [[1, 2, 3, 4, 5, 6]] * 2
    pick(studio, panel.axes, "amount of training text")
    assert [[p.value for p in curve] for curve in panel.curves.values()] == [[4, 8, 12]] * 3
    # The vocabulary stays that of the whole text.
    assert [p.validation for p in list(panel.curves.values())[2]] == pytest.approx([8] * 3)


def test_an_arpa_model_joins_the_views_that_it_can(studio):
    choose_file(studio, "import_arpa", ARPA / "packed.arpa.gz")
    studio.selection.select_sentence("rain falls")
    decimals = column(studio.panel("worksheet").table, "decimal")
    assert math.log10(float(decimals[-1])) == pytest.approx(-0.505846, abs=1e-4)
    assert cells(studio.panel("count_table").map)["rain"]["falls"] == "0.6"
    for name in ("mass", "effective_counts", "sweep"):
        assert "will appear here" in studio.panel(name).hint_text
    choose_file(studio, "import_arpa", ARPA / "cut-short.arpa")
    assert "ends inside the 2-grams" in studio.window.notice.text()
    assert len(studio.workspace.models) == 1


def test_an_exported_model_comes_back_the_same(studio, tmp_path):
    add_one, smoothed = studio.start(CATS, "addk", "kn", sentence="the dog ran")
    studio.selection.set(model_id=add_one)
    studio.settle()
    export = studio.window.menus.actions["export_arpa"]
    assert not export.isEnabled() and "back off" in export.toolTip()
    studio.selection.set(model_id=smoothed)
    table = studio.panel("worksheet").table
    before = [row[-1].value for row in table.table.rows[:-1]]
    choose_file(studio, "export_arpa", tmp_path / "cats.arpa")
    choose_file(studio, "import_arpa", tmp_path / "cats.arpa")
    assert studio.workspace.selected.name == "cats.arpa"
    assert [row[-1].value for row in table.table.rows[:-1]] == pytest.approx(before, rel=1e-5)


def type_corpus(studio, path, spec, sentence):
    """As a lecturer would: a toy corpus, a model from the menu with its order, and a sentence."""
    studio.start(CATS, "uniform")
    studio.run("toy")
    studio.settle()
    sidebar = studio.window.sidebar
    (card,) = sidebar.dataset_cards.values()
    card.editor.setPlainText(path.read_text())
    kind, order = spec
    sidebar.kinds.aboutToShow.emit()
    next(action for action in sidebar.kinds.actions() if action.data() == kind).trigger()
    studio.settle()
    field = sidebar.model_cards[studio.selection.model_id].form.editors["order"].field
    studio.type(field, order, enter=True)
    studio.type(studio.window.sentence_bar.field, sentence)
    studio.settle()
    return field


def test_the_bigram_lecture(studio, shared):
    type_corpus(studio, shared / "reference" / "toy.txt", ("mle", "2"), "the cat heard")
    table = studio.panel("worksheet").table
    assert column(table, "probability") == ["3/5", "2/4 = 1/2", "1/3", "1/2", "1/20"]
    studio.type(studio.window.sentence_bar.field, "the mouse saw the cat")
    studio.settle()
    assert column(table, "decimal")[-2:] == ["0", "0"]
    panel = studio.panel("count_table")
    pick(studio, panel.scope, "the whole corpus")
    assert cells(panel.map)["mouse"] == {"</s>": "2/4", "heard": "1/4", "saw": "1/4"}
    assert cells(panel.map)["saw"] == {"</s>": "2/3", "the": "1/3"}


def test_the_add_one_lecture(studio, shared):
    film = shared / "reference" / "film.txt"
    order = type_corpus(studio, film, ("addk", "3"), "The film , a hit !")
    table = studio.panel("worksheet").table
    expected = ["2/17", "2/17", "1/17", "1/16", "1/16", "1/17", "1/16"]
    assert column(table, "probability")[:-1] == expected
    click_cell(studio, table, 7, 0)
    assert studio.panel("why").view.page.remarks[0].endswith("perplexity 13.59")
    studio.type(order, "1", enter=True)
    switch_off(studio, "end_symbol")
    switch_off(studio, "unknown_word")
    pick(studio, studio.panel("worksheet").rows, "every word after the context")
    assert column(table, "probability") == ["3/30 = 1/10"] * 2 + ["2/30 = 1/15"] * 12
