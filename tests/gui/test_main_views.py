"""The four linked views. Expected values are counted by hand in TEXT."""

import math

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from lmstudio.gui.widgets.word_grid import Place
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset

# Seven words, the unknown word and the end: V = 9.
TEXT = "the dog runs\nthe dog sleeps\nthe bird sings\na dog runs"


def tips(canvas):
    canvas.grab()
    return {mark.target: mark.tip for mark in canvas.marks if isinstance(mark.target, Place)}


def probabilities(grid, row):
    return [math.exp(p) for p in grid.sentences[0].scores[row].log_probs]


def test_rows_follow_typing(studio):
    studio.start(TEXT, "mle:order=2", "addk:order=2,k=1")
    words = studio.panel("words")
    assert "Type a sentence" in words.hint_text
    studio.type(studio.window.sentence_bar.field, "the dog runs")
    studio.settle()
    assert probabilities(words.grid, 0) == pytest.approx([3 / 4, 2 / 3, 2 / 3, 1])
    assert probabilities(words.grid, 1) == pytest.approx([4 / 13, 3 / 12, 3 / 12, 3 / 11])
    assert f"perplexity {3**0.25:.6g}" in tips(words.grid)[Place(0, 0, None)]


def test_zeros_undefined_contexts_and_unknown_words_are_told_apart(studio):
    studio.start(TEXT, "mle:order=2", sentence="the cat runs")
    words = studio.panel("words")
    said = tips(words.grid)
    assert "cat: 0\nNot in this model's vocabulary" in said[Place(0, 0, 1)]
    assert "runs: undefined" in said[Place(0, 0, 2)]
    assert "2 of 4 tokens got 0" in said[Place(0, 0, None)]
    assert "unknown word" in words.subtitle


def test_a_click_or_an_arrow_key_moves_the_shared_selection(studio):
    first, second = studio.start(TEXT, "mle:order=2", "uniform", sentence="the dog runs")
    grid, selection = studio.panel("words").grid, studio.selection
    studio.click_mark(grid, lambda mark: mark.target == Place(0, 1, 1))
    assert (selection.model_id, selection.focus.position) == (second, 4)
    for key in (Qt.Key.Key_Up, Qt.Key.Key_Right):
        studio.settle()
        studio.qtbot.keyClick(grid, key)
    assert (selection.model_id, selection.focus.position) == (first, 8)
    studio.click_mark(grid, lambda mark: mark.target == Place(0, 0, None))
    assert selection.total


def test_word_and_character_models_line_up(studio):
    studio.start(TEXT, "mle:order=1", sentence="a dog")
    studio.start(TEXT, "mle:order=1", tokens="char")
    words = studio.panel("words")
    words.grid.grab()
    area = {mark.target: mark.area for mark in words.grid.marks}
    dog, space, g = area[Place(0, 0, 1)], area[Place(0, 1, 1)], area[Place(0, 1, 4)]
    assert (dog.left(), dog.right()) == pytest.approx((space.left(), g.right()))
    assert "do not compare" in words.subtitle


def test_right_to_left_text_starts_at_the_right(studio):
    studio.start("هذا بيت كبير", "mle:order=1", sentence="هذا بيت")
    grid = studio.panel("words").grid
    grid.grab()
    area = {mark.target: mark.area for mark in grid.marks}
    assert area[Place(0, 0, 0)].left() > area[Place(0, 0, 1)].left()


def test_sixty_words_and_eight_models_wrap_without_overlap(studio):
    studio.start(TEXT, *(f"addk:k={k}" for k in range(1, 9)), sentence="the bird sleeps " * 20)
    grid = studio.panel("words").grid
    grid.grab()
    cells = [mark.area for mark in grid.marks if mark.target]
    assert cells and all(cell.left() >= 0 and cell.right() <= grid.width() for cell in cells)
    assert not [1 for i, a in enumerate(cells) for b in cells[:i] if a.intersects(b)]
    studio.selection.select_token(10_000)
    studio.settle()
    assert Place(0, 0, 60) in tips(grid)


def test_a_pasted_page_is_scored_sentence_by_sentence(studio):
    studio.start(TEXT, "mle:order=2")
    QApplication.clipboard().setText("the dog runs\nthe bird sings")
    studio.window.sentence_bar.field.paste()
    grid = studio.panel("words").grid
    assert [math.exp(s.scores[0].total) for s in grid.sentences] == pytest.approx([1 / 3, 1 / 4])
    for _ in range(5):
        studio.qtbot.keyClick(grid, Qt.Key.Key_Right)
        studio.settle()
    assert Place(1, 0, 0) in tips(grid)
    assert studio.selection.focus.sentence == "the bird sings"


def test_a_labelled_model_has_a_row_and_a_column_for_each_label(studio):
    documents = (
        Document("1", "woof woof", "dog", "train"),
        Document("2", "tweet", "bird", "train"),
    )
    studio.start(Corpus("Calls", documents), "maxent:label=true", sentence="woof")
    grid = studio.panel("words").grid
    assert [model_row.label for model_row in grid.model_rows] == ["bird", "dog"]
    assert probabilities(grid, 1)[0] > probabilities(grid, 0)[0]
    assert [model_row.label for model_row, _ in studio.panel("generated").view.cards] == [
        "bird",
        "dog",
    ]
    studio.click_mark(grid, lambda mark: mark.target == Place(0, 1, 0))
    assert studio.selection.focus.label == "dog"


def test_concealed_values_show_one_click_at_a_time(studio):
    studio.start(TEXT, "mle:order=2", sentence="the dog")
    studio.run("conceal")
    grid = studio.panel("words").grid
    studio.click_mark(grid, lambda mark: mark.target == Place(0, 0, 0))
    said = tips(grid)
    assert "0.75" in said[Place(0, 0, 0)] and "reveal" in said[Place(0, 0, 1)]


def test_next_words_and_smoothing_follow_the_selected_token(studio):
    _, smoothed = studio.start(TEXT, "mle:order=2", "addk:order=2,k=1", sentence="the bird")
    studio.selection.select_token(4)
    (table,) = studio.panel("next_word").tables()
    listed = [(row[1].text, row[2].value) for row in table.rows]
    assert listed[:4] == [
        ("dog", pytest.approx(2 / 3)),
        ("bird", pytest.approx(1 / 3)),
        ("dog", pytest.approx(3 / 12)),
        ("bird", pytest.approx(2 / 12)),
    ]
    smoothing = studio.panel("smoothing")
    assert [row.reference.value for row in smoothing.chart.rows] == pytest.approx([2 / 3, 1 / 3])
    assert [share for _, share in smoothing.unseen.shares] == pytest.approx([0, 7 / 12])
    studio.click_mark(smoothing.chart, lambda mark: mark.target == (smoothed, "dog"))
    assert (studio.selection.model_id, studio.selection.focus.probe.word) == (smoothed, "dog")


def test_after_an_unseen_context_the_counts_are_those_of_a_shorter_one(studio):
    studio.start(TEXT, "wb:order=3", sentence="a bird sings")
    studio.selection.select_token(7)
    chart = studio.panel("smoothing").chart
    assert "after “bird”" in chart.axis_title
    assert [(row.label, row.reference.value) for row in chart.rows] == [("sings", 1)]


def test_test_perplexity_appears_only_on_request(studio):
    parts = {"train": "a a b", "valid": "a", "test": "b b b"}
    documents = tuple(Document(part, text, part=part) for part, text in parts.items())
    studio.start(Corpus("Parts", documents), "mle:order=1")
    summary = studio.panel("summary")
    assert [c.title for c in summary.table.table.columns] == ["model", "validation", "size", "time"]
    studio.click(summary.test)
    studio.settle()
    assert [cell.value for cell in summary.table.table.rows[0][1:3]] == pytest.approx([8**0.5, 4])


def test_the_loss_view_offers_a_network_and_goes_back_in_time(studio):
    studio.start(TEXT, "uniform", "mle:order=1", sentence="the dog")
    loss = studio.panel("loss")
    studio.click(loss._hint_button)
    studio.settle()
    assert loss.plot.levels[0][:2] == (pytest.approx(math.log2(9)), "Uniform")
    grid = studio.panel("words").grid
    learned = probabilities(grid, 2)[0]
    assert learned == pytest.approx(3 / 4, abs=0.1)
    studio.qtbot.keyClick(loss.moment, Qt.Key.Key_Home)
    studio.settle()
    assert probabilities(grid, 2)[0] < 0.5 and loss.when.text().startswith("step")
    studio.qtbot.keyClick(loss.moment, Qt.Key.Key_End)
    studio.settle()
    assert probabilities(grid, 2)[0] == learned and loss.when.text() == "now"
    loss.measure.setCurrentText("perplexity")
    studio.settle()
    assert 10 ** loss.plot.levels[0][0] == pytest.approx(9)


def test_samples_follow_the_prompt_and_settings_and_lead_to_their_source(studio):
    studio.start(TEXT, "mle:order=2")
    panel = studio.panel("generated")
    studio.click(panel.more)
    studio.qtbot.keyClick(panel.form.editors["greedy"].boxes["greedy"], Qt.Key.Key_Space)
    QApplication.activePopupWidget().close()
    studio.type(panel.prompt, "a")
    studio.settle()
    assert panel.tables()[0].rows[0][1].text == "a dog runs"
    studio.click_mark(panel.view, lambda mark: mark.target and mark.target.copy)
    assert studio.selection.focus.sentence == "a dog runs"
    assert "<b>a dog runs</b>" in panel.source.text() and panel.source.isVisible()
    studio.type(panel.form.editors["max_tokens"].field, "1", enter=True)
    studio.settle()
    assert panel.tables()[0].rows[0][1].text == "a dog"


def test_the_same_seed_gives_the_same_samples(studio):
    studio.start(TEXT, "uniform", "uniform")
    panel = studio.panel("generated")
    first, twin = (samples for _, samples in panel.view.cards)
    studio.click(panel.again)
    studio.settle()
    assert first == twin != panel.view.cards[0][1]


def test_a_model_on_another_vocabulary_is_left_out_of_the_smoothing_chart(studio):
    studio.start(TEXT, "mle:order=2", sentence="the dog")
    studio.workspace.put_dataset(build_dataset(Corpus.toy(TEXT), DatasetSettings("char")))
    studio.workspace.add_model("mle:order=2")
    assert studio.panel("smoothing").subtitle.startswith("1 on another")
