"""The figures are those worked out in tests/analysis/test_items.py."""

from math import log2

import pytest

from lmstudio.text.corpus import Corpus, labelled_lines
from lmstudio.workspace.storage import file as storage


def opened(studio, name, path, text):
    path.write_text(text)
    studio.start("a b\na c", "addk:order=2,k=1", "uniform")
    studio.selection.set(layout="Evaluate")
    panel = studio.panel(name)
    assert "will appear here" in panel.hint_text
    panel.open_table(path)
    studio.settle()
    return panel


def choose(studio, chooser, value):
    chooser.activated.emit(chooser.findData(value))
    studio.settle()


def test_surprisal_by_condition_against_a_measure_and_saved(studio, tmp_path):
    text = "id,word,condition,rt\n007,a,x,310\n007,b,y,350\n008,b,y,400\n"
    panel = opened(studio, "surprisal", tmp_path / "items.csv", text)
    assert "group column" in panel.note.text()
    choose(studio, panel.group, "id")
    means = {row.label: row.bars[0].value for row in panel.bars.rows}
    assert means == pytest.approx({"x": log2(7 / 3), "y": (log2(7 / 2) + log2(7)) / 2})
    studio.click_mark(panel.bars, lambda mark: mark.target == (0, 1))
    assert (studio.selection.focus.sentence, studio.selection.focus.position) == ("a b", 2)

    choose(studio, panel.by, "against rt")
    assert list(panel.plot.series[0].x) == [310, 350, 400]
    assert list(panel.plot.series[1].y) == pytest.approx([log2(5)] * 3)
    rows = next(table.rows for table in panel.tables() if table.title == "Surprisal by word")
    assert (len(rows), rows[0][0].text) == (6, "007")
    assert [panel.rows.text(1, at) for at in range(3)] == ["b", "350", "1.807"]

    storage.write(storage.snapshot(studio.workspace), tmp_path / "a.lmstudio")
    studio.selection.set(item_tables=())
    studio.settle()
    assert "will appear here" in panel.hint_text
    storage.restore(studio.workspace, storage.read(tmp_path / "a.lmstudio"))
    studio.settle()
    assert studio.selection.item_tables[0].rows[2] == ["008", "b", "y", "400"]
    assert list(panel.plot.series[0].y) == pytest.approx([log2(7 / 3), log2(7 / 2), log2(7)])


def test_pairs_by_group_and_a_miss_opens(studio, tmp_path):
    text = "first,second,kind\na b,b a,x\na a,a b,y\n"
    panel = opened(studio, "pairs", tmp_path / "pairs.csv", text)
    assert "Choose the columns" in panel.hint_text
    for chooser, heading in ((panel.good, "first"), (panel.bad, "second"), (panel.by, "kind")):
        choose(studio, chooser, heading)
    shares = [[box.value for box in boxes] for boxes in panel.matrix.boxes]
    assert shares == [[0.5, 0.5], [1, 0.5], [0, 0.5]]
    studio.click_mark(panel.matrix, lambda mark: mark.target == (2, studio.workspace.shown[0].id))
    studio.settle()
    ((good, _, gap),) = panel.misses.table.rows
    assert gap.value == pytest.approx(log2((2 / 7 * 2 / 6) / (1 / 7 * 1 / 7)))
    panel.misses.chosen.emit(good.target)
    studio.settle()
    assert studio.selection.focus.position == 2
    assert [s.text for s in studio.panel("words").grid.sentences] == ["a a", "a b"]


def test_classify_takes_a_typed_prior(studio):
    corpus = Corpus.labelled_toy(labelled_lines([("x", "a\na\na"), ("y", "b")]))
    studio.start(corpus, "addk:order=1,k=1", sentence="b")
    panel = studio.panel("classify")
    assert panel.verdict.text().startswith("x 51.9%")  # 3 · 4/100 against 1 · 1/9
    panel.prior.setCurrentIndex(panel.prior.findData("typed"))
    studio.type(panel.weights, "x=1")
    studio.settle()
    assert "no weight for y" in panel.fault.text()
    studio.type(panel.weights, "x=1, y=9")
    panel.pieces.setCurrentIndex(1)
    studio.settle()
    assert panel.verdict.text().startswith("y 96.2%") and not panel.fault.text()
    assert panel.accuracy.text().endswith("documents")
