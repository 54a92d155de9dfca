import math

import pytest
from PySide6.QtCore import Qt

from lmstudio.analysis.focus import Probe
from lmstudio.text.corpus import Corpus, Document

# As bigrams: "the" is followed by cat 3/4 and dog 1/4; "cat" by sat 1/3 and ran 2/3; "dog" by sat.
PETS = "the cat sat\nthe cat ran\nthe cat ran\nthe dog sat"
BIGRAM = "mle:order=2"
WEATHER = [
    ("sun sun rain", "dry", "train"),
    ("sun sun rain", "dry", "train"),
    ("rain rain sun", "wet", "train"),
    ("sun", "dry", "valid"),
    ("rain rain", "wet", "valid"),
    ("sun sun", "wet", "valid"),
    ("sun", "dry", "test"),
]
LABELLED = Corpus("Weather", tuple(Document("", *document) for document in WEATHER))


def start(studio, name, *specs, corpus=PETS, **settings):
    studio.selection.set(layout="Evaluate" if name == "classify" else "Generate")
    ids = studio.start(corpus, *specs, sentences="lines", **settings)
    return studio.panel(name), ids


def click(studio, widget):
    studio.click(widget)
    studio.settle()


def test_typed_candidates_are_ranked_and_a_click_opens_one(studio):
    panel, (bigram, _) = start(studio, "rank", BIGRAM, "uniform")
    studio.set_option("rank.candidates", "the dog sat\n\nthe cat ran\nsat the cat")
    studio.settle()
    first, second = zip(*panel.matrix.boxes, strict=True)
    assert [box.text for box in first] == ["#2", "#1", "zero"]
    assert [box.value for box in first] == pytest.approx([1 / 3, 2 / 3, 0])
    assert [box.text for box in second] == ["#1"] * 3
    studio.click_mark(panel.matrix, lambda mark: mark.target == ("the cat ran", bigram))
    selection = studio.selection
    assert (selection.focus.sentence, selection.model_id) == ("the cat ran", bigram)
    assert selection.total


def test_the_sentence_is_shuffled_and_stays_put_when_a_shuffle_is_opened(studio):
    panel, _ = start(studio, "rank", BIGRAM, sentence="the cat ran")
    before = [row.text for row in panel.matrix.rows]
    assert sorted(before) == ["cat the ran", "the cat ran", "the ran cat"]
    studio.click_mark(panel.matrix, lambda mark: mark.target and mark.target[0] == before[1])
    studio.settle()
    assert [row.text for row in panel.matrix.rows] == before
    click(studio, panel.shuffle)
    lines = studio.selection.panel_state["rank.candidates"].splitlines()
    assert len(set(lines)) == 4
    assert all(sorted(line.split()) == ["cat", "ran", "the"] for line in lines)


def test_too_many_candidates_are_refused_with_the_field_still_there(studio):
    panel, _ = start(studio, "rank", BIGRAM)
    panel.candidates.setPlainText("\n".join(map(str, range(51))))
    studio.settle()
    assert "up to 50 lines" in panel.hint_text and panel.candidates.isVisible()
    panel.candidates.setPlainText("the cat ran")
    studio.settle()
    assert not panel.hint_text


def test_ranking_accuracy_stands_beside_the_perplexity(studio):
    panel, _ = start(studio, "rank", BIGRAM, "uniform")
    studio.set_option("rank.view", "shuffle")
    studio.settle()
    bigram, uniform = ([cell.value for cell in row[1:3]] for row in panel.table.table.rows)
    # The four sentences have probabilities 1/4, 1/2, 1/2 and 1/4, over 16 predictions.
    assert bigram == pytest.approx([100, 64 ** (1 / 16)])
    assert uniform == pytest.approx([20, 7])
    assert "Guessing gets 20%" in panel.note.text()


def test_the_right_side_changes_the_best_word_for_a_gap(studio):
    panel, (bigram,) = start(studio, "fill_gap", "mle:order=2", corpus=PETS + "\nthe dog sat")
    studio.type(panel.text, "the ___ sat")
    studio.settle()
    # cat: 3/5 · 1/3. dog: 2/5 · 1.
    (boxes,) = panel.matrix.boxes
    assert [box.text for box in boxes] == ["dog", "cat"]
    assert [box.value for box in boxes] == pytest.approx([2 / 3, 1 / 3])
    assert "left side alone: 0.4" in boxes[0].tip
    studio.click_mark(panel.matrix, lambda mark: mark.target == ("the dog sat", 4, bigram))
    assert (studio.selection.focus.sentence, studio.selection.focus.position) == ("the dog sat", 4)
    studio.type(panel.text, "the ___ ___")
    studio.settle()
    assert "more than one gap" in panel.hint_text and panel.text.isVisible()


def test_the_gap_follows_the_selected_word_for_word_and_character_models(studio):
    start(studio, "fill_gap", BIGRAM, sentence="the dog ran")
    panel, _ = start(studio, "fill_gap", "mle:order=5", tokens="char")
    studio.selection.select_token(5)
    studio.settle()
    assert panel.text.placeholderText() == "the ___ ran"
    assert [[box.text for box in row] for row in panel.matrix.boxes] == [["cat"], ["cat"]]


def test_concealed_boxes_are_revealed_one_by_one(studio):
    studio.selection.set(conceal=True)
    panel, _ = start(studio, "fill_gap", BIGRAM, sentence="the cat sat")
    studio.click_mark(panel.matrix, lambda mark: mark.tip == "Click to reveal")
    panel.matrix.grab()
    assert [mark.target[0] for mark in panel.matrix.marks if "both" in mark.tip] == ["the cat sat"]


def test_the_classifier_shows_its_confusions_and_what_tipped_a_text(studio):
    panel, _ = start(studio, "classify", "mle:order=1", corpus=LABELLED)
    assert [[box.value for box in row] for row in panel.matrix.boxes] == [[1, 0], [1, 1]]
    assert panel.accuracy.text() == "Accuracy 66.7% on 3 validation sentences"
    assert [cell.text for cell in panel.sentences.table.rows[0]] == ["sun sun", "wet", "dry"]
    studio.click_mark(panel.matrix, lambda mark: mark.target == (1, 1))
    studio.settle()
    assert [row[0].text for row in panel.sentences.table.rows] == ["rain rain"]

    studio.type(panel.text, "rain rain rain sun")
    studio.settle()
    # The prior is 1 to 2 against wet. Each "rain" doubles its odds, and "sun" halves them.
    assert [item.weight for item in panel.strip.items] == pytest.approx([-1, 1, 1, 1, -1, 0])
    assert panel.verdict.text().split() == ["wet", "66.7%", "dry", "33.3%"]
    studio.click_mark(panel.strip, lambda mark: mark.tip.startswith("sun"))
    assert studio.selection.focus.position == 15
    click(studio, panel.test)
    assert panel.accuracy.text() == "Accuracy 100% on 1 test sentences"


def test_one_maxent_model_classifies_once_it_is_asked_to_train(studio):
    panel, _ = start(studio, "classify", "maxent", corpus=LABELLED)
    assert "must be trained again" in panel.hint_text
    click(studio, panel._hint_button)
    assert panel.method.text().startswith("One model that is told the label")
    assert sum(box.value for row in panel.matrix.boxes for box in row) == 3


def test_classifying_without_labels_says_what_to_open(studio):
    panel, _ = start(studio, "classify", BIGRAM)
    assert "two or more labels" in panel.hint_text


def test_a_sentence_is_built_from_draws_and_choices(studio):
    panel, (bigram,) = start(studio, "stepwise", BIGRAM)
    studio.type(panel.prompt, "the")
    studio.settle()
    assert studio.selection.panel_state["generated.prompt"] == "the"
    assert [(row.label, row.bars[0].value) for row in panel.bars.rows] == [
        ("cat", 0.75),
        ("dog", 0.25),
    ]
    first = panel.line.shown.random_number
    click(studio, panel.again)
    assert panel.line.shown.random_number != first
    drawn = "cat" if panel.line.shown.random_number < 0.75 else "dog"
    click(studio, panel.take)
    assert panel.tokens.rows[0].tokens == ["the", drawn]
    click(studio, panel.back)
    studio.click_mark(panel.bars, lambda mark: mark.tip.startswith("dog"))
    studio.settle()
    assert studio.selection.focus.probe == Probe("dog", ("the",))
    assert studio.selection.model_id == bigram
    click(studio, panel.finish)
    assert panel.note.text() == "Ended: the dog sat" and not panel.take.isEnabled()
    click(studio, panel.clear)
    studio.set_option("stepwise.temperature", 0.5)
    studio.settle()
    assert [row.bars[0].value for row in panel.bars.rows] == pytest.approx([0.9, 0.1])


def test_a_context_that_was_never_seen_offers_nothing(studio):
    studio.set_option("generated.prompt", "zebra")
    panel, _ = start(studio, "stepwise", BIGRAM)
    assert "no token to offer" in panel.note.text() and not panel.take.isEnabled()
    assert "no token to offer" in studio.panel("beam").results.text(0, 0)


def test_a_wider_beam_finds_the_sentence_that_greed_misses(studio):
    # "a" is the likelier start, at 3/5, but its three continuations get 1/5 each. "b w" gets 2/5.
    panel, (bigram,) = start(studio, "beam", BIGRAM, corpus="a x\na y\na z\nb w\nb w")
    assert panel.results.text(0, 0) == "b w"
    assert panel.results.table.rows[0][1].value == pytest.approx(math.log2(5 / 2))
    studio.click_mark(panel.lattice, lambda mark: mark.tip.startswith("… b w\n"))
    assert studio.selection.focus.probe == Probe("w", ("b",))
    panel.beam_width.setValue(1)
    studio.settle()
    ((sentence, cost, _),) = panel.results.table.rows
    assert sentence.text.startswith("a ") and cost.value == pytest.approx(math.log2(5))
    panel.results.selectRow(0)
    studio.qtbot.keyClick(panel.results, Qt.Key.Key_Return)
    assert (studio.selection.focus.sentence, studio.selection.model_id) == (sentence.text, bigram)


def test_long_candidates_are_shown_from_where_they_differ(studio):
    opening = "the cat sat " * 10
    studio.set_option("rank.candidates", f"{opening}the cat\n{opening}the dog")
    panel, _ = start(studio, "rank", "uniform")
    assert panel.matrix.rows[1].excerpt == "… the cat sat the dog"
