import pytest
from PySide6.QtCore import QPointF, Qt

from lmstudio.text.corpus import Corpus, Document

PANELS = [
    "zipf",
    "growth",
    "counts_of_counts",
    "sparsity",
    "unknown_rate",
    "tokenizers",
    "concordance",
]
#: a 3 times, b twice, c once.
SPLIT = Corpus(
    "Split",
    (
        Document("train", "a b a\na b c", part="train"),
        Document("valid", "a b c d", part="valid"),
        Document("test", "a b c\nb b", part="test"),
    ),
)


def values(panel):
    return [[cell.value for cell in row] for row in panel.tables()[0].rows]


def click_point(studio, plot, series, index):
    plot.grab()
    points = plot.series[series]
    place = plot.item.vb.mapViewToScene(QPointF(points.x[index], points.y[index]))
    position = plot.view.mapFromScene(place)
    studio.qtbot.mouseClick(plot.view.viewport(), Qt.MouseButton.LeftButton, pos=position)
    studio.settle()


@pytest.fixture(autouse=True)
def corpus_layout(studio):
    studio.selection.set(layout="Corpus")


def test_each_panel_asks_for_a_text_and_then_shows_the_smallest(studio):
    for name in PANELS:
        assert "will appear here" in studio.panel(name).hint_text
    for settings in {}, {"end_symbol": False, "unknown_word": False}, {"max_vocab": 0}:
        studio.start("a", sentence="b", **settings)
        for name in PANELS:
            panel = studio.panel(name)
            assert not panel.hint_text, name
            assert not panel.grab().isNull()


def test_zipf_fits_the_law_and_a_click_looks_the_word_up(studio):
    studio.start("a " * 12 + "b " * 6 + "c " * 4 + "d " * 3)
    zipf = studio.panel("zipf")
    assert zipf.subtitle == "slope -1.00"
    assert "count ≈ 12 / rank^1.00" in zipf.caption.text()
    assert [(row[0], row[2]) for row in values(zipf)] == [(1, 12), (2, 6), (3, 4), (4, 3)]
    click_point(studio, zipf.plot, 0, 2)
    concordance = studio.panel("concordance")
    assert (concordance.phrase.text(), concordance.subtitle) == ("c", "4 in training")


def test_growth_counts_the_distinct_words_so_far(studio):
    studio.start(SPLIT)
    assert values(studio.panel("growth")) == [[1, 1], [2, 2], [3, 2], [4, 2], [5, 2], [6, 3]]


def test_growth_fits_heaps_law(studio):
    # The first n words hold about 3 * sqrt(n) distinct ones.
    studio.start(" ".join(f"w{int(3 * n**0.5)}" for n in range(10_000)))
    assert "read^0.5" in (caption := studio.panel("growth").caption.text())
    assert float(caption.split("read^")[1][:4]) == pytest.approx(0.5, abs=0.021)


def test_counts_of_counts_follow_the_order(studio):
    studio.start(SPLIT)
    panel = studio.panel("counts_of_counts")
    # Twice: <s> a, a b. Once: b a, a </s>, b c, c </s>.
    assert values(panel) == [[1, 4], [2, 2]]
    assert "4 of the 8 running 2-grams" in panel.caption.text()
    panel.order.setValue(1)
    studio.settle()
    assert values(panel) == [[1, 1], [2, 2], [3, 1]]
    panel.order.setValue(10)
    studio.settle()
    assert panel.caption.text() == "No sentence is long enough to hold 10-grams."


def test_sparsity_per_order(studio):
    studio.start(SPLIT)
    unigrams, bigrams, *higher = (row[1:] for row in values(studio.panel("sparsity")))
    assert unigrams == [5, 4, 1, 0]
    # New among the 7 bigrams of the test text: <s> b, b b, b </s>.
    assert bigrams == pytest.approx([25, 6, 4, 100 * 3 / 7])
    assert len(higher) == 3


def test_test_sentences_that_occur_in_training_are_warned_of_and_listed(studio):
    studio.start(SPLIT)
    panel = studio.panel("sparsity")
    assert panel.overlap.text().startswith("1 of 2 test sentences also occurs in the training")
    assert panel.overlap.property("role") == "warning"
    studio.click(panel.listing)
    studio.settle()
    assert [row[0].text for row in panel.tables()[0].rows] == ["a b c"]
    cell = panel.repeated.visualRect(panel.repeated.model().index(0, 0))
    studio.qtbot.mouseClick(panel.repeated.viewport(), Qt.MouseButton.LeftButton, pos=cell.center())
    assert studio.selection.focus.sentence == "a b c"
    studio.start("a b")
    assert panel.overlap.text() == "There is no test text."
    assert panel.orders.isVisible() and not panel.listing.isVisible()


def test_unknown_rates_and_a_click_sets_the_minimum_count(studio):
    studio.start(SPLIT)
    panel = studio.panel("unknown_rate")
    expected = [[1, 3, 0, 25], [2, 2, 100 / 6, 50], [3, 1, 50, 75], [4, 0, 100, 100]]
    assert values(panel)[:4] == [pytest.approx(row) for row in expected]
    click_point(studio, panel.plot, 1, 2)
    assert list(studio.workspace.dataset.vocabulary.words) == ["a"]
    assert "minimum count of 3 leaves 75% of the validation text unknown" in panel.caption.text()


def test_the_sentence_under_each_tokenizer(studio):
    studio.start("abab abab abab", sentence="abab, ba")
    rows = studio.panel("tokenizers").rows
    assert [list(row.tokens) for row in rows.rows] == [
        ["abab,", "ba"],
        ["abab", ",", "ba"],
        ["▁abab", ",", "▁", "b", "a"],
        list("abab, ba"),
    ]
    assert rows.rows[1].unknown == [False, True, True]
    studio.click_mark(rows, lambda mark: mark.tip == "Token 8: a")
    studio.settle()
    assert [row.selected for row in rows.rows] == [1, 2, 4, 7]


def test_the_concordance_follows_the_selection_sorts_and_opens_a_line(studio):
    studio.start("we sail west\nthey sail east\nwe row", sentence="sail on")
    studio.selection.select_token(0)
    panel = studio.panel("concordance")
    assert [hit.after for hit in panel.lines.hits] == [" west", " east"]
    panel.order.setCurrentText("by what follows")
    studio.settle()
    assert [hit.after for hit in panel.lines.hits] == [" east", " west"]
    studio.click_mark(panel.lines, lambda mark: True)
    focus = studio.selection.focus
    assert (focus.sentence, focus.position) == ("they sail east", 5)
    studio.type(panel.phrase, "we row")
    studio.settle()
    assert [hit.match for hit in panel.lines.hits] == ["we row"]
    studio.type(panel.phrase, "we swim")
    studio.settle()
    assert panel.nothing.text() == "“we swim” does not occur in the training text."


@pytest.mark.parametrize(
    ("sentence", "last", "side"),
    [("البحر هادئ جدا اليوم", "اليوم", "right"), ("今天的海面很平静", "静", "left")],
    ids=["arabic", "chinese"],
)
def test_what_precedes_a_word_stands_on_the_side_that_its_script_starts(
    studio, sentence, last, side
):
    studio.start(sentence)
    studio.set_option("concordance.phrase", last)
    lines = studio.panel("concordance").lines
    assert [hit.match for hit in lines.hits] == [last]
    picture = lines.grab().toImage()
    middle, blank = picture.width() // 2, picture.pixel(0, 0)
    inked = {
        "left" if x < middle else "right"
        for x in range(picture.width())
        if abs(x - middle) > 30 and any(picture.pixel(x, y) != blank for y in range(21))
    }
    assert inked == {side}


@pytest.mark.parametrize(("tokens", "position", "total"), [("bpe:4", 2, 6), ("char", 4, 2)])
def test_a_piece_inside_a_word_or_a_space_is_looked_up_as_itself(studio, tokens, position, total):
    studio.start("abab abab abab", sentence="abab ab", tokens=tokens)
    studio.selection.select_token(position)
    assert studio.panel("concordance").subtitle == f"{total} in training"
