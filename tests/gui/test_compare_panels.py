import math
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from lmstudio.gui.panels import leaderboard
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import build_dataset
from lmstudio.workspace import other_texts

# Of its 8 predictions, 3 are "a", 2 are "b", 1 is "c" and 2 are the end. With <unk>, V = 5.
TRAIN = "a a b\na b c"
PARTS = {"train": TRAIN, "valid": "a\n" * 12, "test": "b c\n" * 12}
SPLIT = Corpus("Tiny", tuple(Document(part, text, part=part) for part, text in PARTS.items()))
UNIGRAM = "mle:order=1"
# The unigram's perplexities: p(a) p(end) on validation text, and p(b) p(c) p(end) on test text.
ON_VALID, ON_TEST = (3 / 8 * 2 / 8) ** (-1 / 2), (2 / 8 * 1 / 8 * 2 / 8) ** (-1 / 3)


def start(studio, *specs, corpus=SPLIT, **settings):
    studio.selection.set(layout="Evaluate")
    return studio.start(corpus, *specs, sentences="lines", **settings)


def values(view, title):
    (place,) = [i for i, column in enumerate(view.table.columns) if column.title == title]
    return [row[place].value for row in view.table.rows]


def click_row(studio, view, row):
    place = view.visualRect(view.model().index(row, 1)).center()
    studio.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=place)
    studio.settle()


def choose(studio, box, title):
    index = next(i for i in range(box.count()) if title in box.itemText(i))
    box.setCurrentIndex(index)
    box.activated.emit(index)
    studio.settle()


def test_count_models_are_ranked_while_a_network_is_still_being_scored(studio, monkeypatch):
    unigram, network = studio.start(SPLIT, UNIGRAM, "ffnn:epochs=1", sentences="lines")
    scored, rank = threading.Event(), leaderboard.leaderboard

    def slowly(names, *rest, **options):
        scored.wait(30 * (len(names) > 1))
        return rank(names, *rest, **options)

    monkeypatch.setattr(leaderboard, "leaderboard", slowly)
    view = studio.window.area.reveal("leaderboard").table
    studio.wait_until(lambda: view.table.rows)
    early = [row[1].target for row in view.table.rows]
    scored.set()
    studio.settle()
    assert early == [unigram]
    assert {row[1].target for row in view.table.rows} == {unigram, network}


def test_the_leaderboard_ranks_by_perplexity_and_says_that_the_gap_is_real(studio):
    uniform, unigram = start(studio, "uniform", UNIGRAM)
    panel = studio.panel("leaderboard")
    assert [row[1].target for row in panel.table.table.rows] == [unigram, uniform]
    assert values(panel.table, "perplexity") == pytest.approx([ON_VALID, 5])
    # "a" and its end are two characters as well as two tokens.
    assert values(panel.table, "bits per char.") == pytest.approx(
        [math.log2(ON_VALID), math.log2(5)]
    )
    # The unigram always guesses "a". The uniform model shares its guess among a, b, c and the end.
    assert values(panel.table, "accuracy") == pytest.approx([50, 25])
    assert panel.verdict.text().startswith("The gap is real")
    assert studio.workspace.entry(unigram).name in panel.verdict.text()
    assert not panel.reason.isVisible() and panel.chart.isVisible()
    intervals = panel.tables()[1]
    assert [cell.value for cell in intervals.rows[1][2:]] == pytest.approx([ON_VALID] * 3)
    click_row(studio, panel.table, 1)
    assert studio.selection.model_id == uniform


def test_test_figures_wait_for_the_button(studio):
    start(studio, UNIGRAM)
    studio.set_option("leaderboard.text", "test")
    panel = studio.panel("leaderboard")
    assert values(panel.table, "perplexity") == pytest.approx([ON_VALID])
    assert panel.text.chooser.findData("test") == -1
    studio.click(panel.text.test)
    studio.settle()
    assert studio.selection.show_test
    assert values(panel.table, "perplexity") == pytest.approx([ON_TEST])
    studio.click(panel.text.test)
    studio.settle()
    assert values(panel.table, "perplexity") == pytest.approx([ON_VALID])


def test_an_empty_vocabulary_has_the_best_perplexity_and_the_last_place(studio):
    (full,) = start(studio, UNIGRAM)
    (empty,) = start(studio, UNIGRAM, max_vocab=0)
    panel = studio.panel("leaderboard")
    assert [row[1].target for row in panel.table.table.rows] == [full, empty]
    assert values(panel.table, "perplexity") == pytest.approx([ON_VALID, (6 / 8 * 2 / 8) ** -0.5])
    assert "different vocabularies" in panel.reason.text()
    assert "bits per character" in panel.reason.text()
    assert panel.text.chooser.count() == 2, "both datasets have the same sentences"


def test_any_two_models_can_be_paired_whatever_their_tokens(studio):
    start(studio, UNIGRAM, "stupid")
    start(studio, "uniform", tokens="char")
    panel = studio.panel("leaderboard")
    assert "different tokens" in panel.reason.text()
    assert "per character" in panel.grounds.text()
    assert values(panel.table, "#") == [1, 2, None]
    choose(studio, panel.pair.second, "Stupid")
    assert panel.verdict.text() == "These two cannot be compared."
    assert not panel.chart.isVisible()


def test_a_pasted_text_or_a_file_is_measured_and_can_be_removed(studio, tmp_path):
    start(studio, UNIGRAM)
    panel = studio.panel("leaderboard")
    add = panel.text.add

    def run(title):
        add.list_choices()
        next(action for action in add.choices.actions() if action.text() == title).trigger()
        studio.settle()

    QApplication.clipboard().setText("c")
    run("From the clipboard")
    assert values(panel.table, "perplexity") == pytest.approx([32**0.5])
    (tmp_path / "mine.txt").write_text("b\r\n", encoding="utf-16")
    add.add_file(tmp_path / "mine.txt")
    studio.settle()
    assert values(panel.table, "perplexity") == pytest.approx([4])
    run(f"Remove {panel.text.chooser.currentText()}")
    assert list(studio.selection.added_texts) == ["Pasted text"]
    assert values(panel.table, "perplexity") == pytest.approx([ON_VALID])


def test_a_text_that_cannot_be_added_says_why(studio, tmp_path, monkeypatch):
    start(studio, UNIGRAM)
    panel = studio.panel("leaderboard")
    monkeypatch.setattr(other_texts, "MOST_CHARACTERS", 5)
    for text, cause in (("", "empty"), ("a b c a b c", "can have 5 characters")):
        (tmp_path / "bad.txt").write_text(text)
        panel.text.add.add_file(tmp_path / "bad.txt")
        studio.settle()
        assert cause in studio.workspace.notice
    assert not studio.selection.added_texts


def test_concealing_hides_the_order_as_well_as_the_figures(studio):
    uniform, unigram = start(studio, "uniform", UNIGRAM)
    studio.selection.set(conceal=True)
    panel = studio.panel("leaderboard")
    assert panel.table.table.rows[0][1].target == uniform
    assert panel.table.text(0, 3) == "?" and not panel.paired.isVisible()
    studio.click(panel.reveal)
    studio.settle()
    assert panel.table.table.rows[0][1].target == unigram
    assert panel.table.text(0, 3).startswith("3.266") and panel.paired.isVisible()


def test_the_matrix_sets_each_training_text_against_each_tested_one(studio):
    start(studio, UNIGRAM, corpus=Corpus.toy("x x y", "Mostly x"))
    studio.workspace.put_dataset(build_dataset(Corpus.toy("x y y", "Mostly y")))
    studio.selection.set(added_texts={"Just y": "y"})
    panel = studio.panel("transfer")
    choose(studio, panel.rows, "each dataset")
    assert [row.text for row in panel.matrix.rows] == ["Mostly x", "Mostly y"]
    assert panel.matrix.columns[-1].text == "Just y"
    # p(y) p(end) is 1/4 · 1/4 and 2/4 · 1/4, for two characters.
    assert [row[-1].text for row in panel.matrix.boxes] == ["2.000", "★ 1.500"]
    assert "100% seen" in panel.matrix.boxes[1][0].note
    choose(studio, panel.measure, "perplexity")
    assert [row[-1].value for row in panel.matrix.boxes] == pytest.approx([4, 8**0.5])


def test_a_labelled_text_opens_on_a_matrix_of_its_labels(studio):
    documents = [("x x y", "p", "train"), ("x y y", "q", "train"), ("x", "p", "valid")]
    documents.append(("y", "q", "valid"))
    start(studio, UNIGRAM, corpus=Corpus("Two", tuple(Document("", *d) for d in documents)))
    boxes = studio.panel("transfer").matrix.boxes
    assert [[box.text for box in row] for row in boxes] == [
        ["★ 1.500", "2.000"],
        ["2.000", "★ 1.500"],
    ]


def test_a_click_opens_the_sentence_on_which_two_models_disagree(studio):
    unigram, uniform = start(studio, UNIGRAM, "uniform")
    studio.selection.set(added_texts={"Mine": "a\na a a\na c c"})
    studio.set_option("disagreements.text", "other:Mine")
    panel = studio.panel("disagreements")
    left, right = panel.lists
    assert [row[0].text for row in left.table.rows] == ["a a a", "a"]
    assert left.table.rows[0][2].value == pytest.approx(math.log2(3 * 3 * 3 * 2 / 8**4 * 5**4))
    assert [cell.text for cell in right.table.rows[0][:2]] == ["a c c", "c"]
    click_row(studio, right, 0)
    focus = studio.selection.focus
    assert (focus.sentence, focus.position, studio.selection.model_id) == ("a c c", 2, uniform)

    choose(studio, panel.view, "best and worst")
    assert (left.text(0, 0), right.text(0, 0)) == ("a a a", "a c c")
    assert right.table.rows[0][2].value == pytest.approx((3 * 2 / 8**4) ** (-1 / 4))
    click_row(studio, left, 0)
    assert (studio.selection.focus.sentence, studio.selection.model_id) == ("a a a", unigram)


def test_empty_panels_say_what_will_appear_and_nonsense_options_are_ignored(studio):
    names = "leaderboard", "transfer", "disagreements", "classify", "rank", "fill_gap", "stepwise"
    for name in (*names, "beam"):
        assert "will appear here" in studio.panel(name).hint_text
    start(studio, UNIGRAM)
    for key in ("leaderboard.text", "leaderboard.first", "transfer.rows"):
        studio.set_option(key, [3])
    studio.set_option("stepwise.taken", 3)
    for name in ("leaderboard", "transfer", "disagreements", "stepwise"):
        assert not studio.panel(name).hint_text
