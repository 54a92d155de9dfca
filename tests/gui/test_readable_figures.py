"""Labels, ticks and cells that can be read."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import text_width
from lmstudio.gui.widgets.plot import Plot
from lmstudio.text.corpus import Corpus, Document

TOY = "the cat saw a mouse\nthe dog saw the cat\na mouse ran"


def ticks(plot, side):
    plot.grab()  # An automatic range is worked out as the plot is painted.
    axis = plot.item.getAxis(side)
    return [value for _, values in axis.tickValues(*axis.range, 500) for value in values]


def sweep_of(studio, setting, *specs):
    documents = Document("t", TOY, part="train"), Document("v", "the cat ran", part="valid")
    studio.start(Corpus("cats", documents), *specs, sentences="lines")
    studio.set_option("sweep.setting", setting)
    return studio.panel("sweep")


@pytest.mark.parametrize("zoom", [1, 1.6])
def test_a_run_is_named_at_its_own_end_and_no_name_covers_a_curve(studio, qtbot, zoom):
    studio.window.set_theme(replace(theme.current(), zoom=zoom))
    plot = Plot("Loss")
    qtbot.addWidget(plot)
    plot.resize(620, 330)
    plot.reset("epochs", "loss")
    curves = []
    for color, (name, epochs) in enumerate({"Long": 16, "Short": 8}.items()):
        x = np.linspace(0, epochs, 200)
        curves.append((x, y := 6 + color + 4 * np.exp(-x / 2)))
        plot.line(x, y, color, str)
        plot.label(x[-1], y[-1], color, name)
    for color, level in enumerate((9, 8.9, 7.6), 2):
        plot.level(level, color, f"Baseline {color}")
    plot.show()
    qtbot.wait(50)
    plot.grab()
    names, to_scene = plot._overlay.names, plot.item.vb.mapViewToScene
    assert len(names) == 5
    end = to_scene(QPointF(8, curves[1][1][-1]))
    assert (
        0 < names["Short"].left() - end.x() < 20 and abs(names["Short"].center().y() - end.y()) < 5
    )
    points = [to_scene(QPointF(*point)) for x, y in curves for point in zip(x, y, strict=True)]
    assert not any(place.contains(point) for place in names.values() for point in points)
    assert not any(one.intersects(other) for one, other in combinations(names.values(), 2))


def test_a_sweep_of_the_order_has_whole_ticks_a_title_and_a_row_for_each_order(studio):
    panel = sweep_of(studio, "order", "wb", "kn", "addk")
    assert ticks(panel.plot, "bottom") == [1, 2, 3, 4, 5, 6]
    assert panel.title == "Perplexity against order"
    (table,) = panel.tables()
    assert [row[0].value for row in table.rows] == [1, 2, 3, 4, 5, 6]
    assert len(table.columns) == 1 + 3 * 2


def test_a_far_worse_curve_does_not_squeeze_the_good_ones(studio):
    panel = sweep_of(studio, "order", "wb", "kn", "addk:k=0.000001")
    heights = [point.validation for curve in panel.curves.values() for point in curve]
    low, high = 10 ** np.array(panel.plot.item.vb.viewRange()[1])
    assert low < min(heights) and high < 4 * min(heights) < max(heights)
    studio.set_option("sweep.range", "all")
    studio.settle()
    studio.wait_until(lambda: 10 ** panel.plot.item.vb.viewRange()[1][1] > max(heights))


def test_an_empty_plot_numbers_no_axis(studio):
    plot = Plot("Sweep")
    studio.qtbot.addWidget(plot)
    plot.reset("size", "perplexity", True, True)
    assert ticks(plot, "bottom") == ticks(plot, "left") == []
    plot.line([1, 10], [1, 10], 0, str)
    assert ticks(plot, "bottom") and ticks(plot, "left")


@pytest.mark.parametrize(("repeats", "fractions"), [(164, True), (400, False)])
def test_a_count_table_is_all_fractions_or_all_decimals_and_cuts_none(studio, repeats, fractions):
    letters = " ".join("cdefghijklmnopqrstuvw")
    studio.start("a b\n" * repeats + "a c\n" * 700 + letters, "mle:order=2")
    studio.set_option("count_table.scope", "corpus")
    view = studio.panel("count_table").map
    texts = [view.grid.text(*cell) for cell in np.argwhere(view.grid.values > 0)]
    assert {"/" in text for text in texts} == {fractions}
    assert ("164/864" if fractions else "0.36") in texts
    view.grab()
    width = min(mark.area.width() for mark in view.marks if mark.target)
    assert all(text_width(text, 11) <= width for text in texts)


def test_rank_says_which_words_are_unknown(studio):
    studio.start(TOY, "addk:order=2")
    studio.set_option("rank.candidates", "the ox saw the hen\nthe hen saw the ox\nthe cat ran")
    panel = studio.panel("rank")
    assert panel.unknown.isVisible() and "'ox', 'hen'" in panel.unknown.text()
    assert [box.note.endswith("2 <unk>") for (box,) in panel.matrix.boxes] == [True, True, False]
    studio.set_option("rank.candidates", "the cat ran")
    studio.settle()
    assert not panel.unknown.isVisible()
