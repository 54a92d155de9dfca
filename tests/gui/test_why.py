"""The "Why?" panel. Expected figures are hand arithmetic on CATS."""

import math
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from lmstudio.gui.widgets.cover import Hidden
from lmstudio.models.registry import all_kinds

ARPA = Path(__file__).parents[1] / "models" / "ngram" / "inputs"
# 12 tokens with the ends. V = 8: six words, the unknown word and the end.
CATS = "the cat sat\nthe cat ran\na dog sat"


@pytest.fixture
def why(studio):
    studio.selection.set(layout="Smoothing")
    return studio.panel("why")


def headline(why):
    return why.view.accessibleDescription()


def click(studio, why, *target):
    """Click the first mark whose target begins so."""
    studio.click_mark(why.view, lambda mark: (mark.target or ())[: len(target)] == target)
    studio.settle()


def click_count(studio, why, symbol):
    studio.click_mark(why.view, lambda mark: mark.tip.startswith(f"{symbol}:"))
    studio.settle()
    return why.view.sources


def test_it_says_what_it_needs(studio, why):
    assert "will appear here" in why.hint_text
    studio.start(CATS, "mle", sentence="")
    assert why.hint_text.startswith("Type a sentence")


def test_symbols_figures_and_sentences(studio, why):
    studio.start(CATS, "addk:order=2", sentence="the cat sat")
    studio.selection.select_token(8)
    studio.settle()
    assert headline(why) == "P(sat | cat) = 1/5 = 0.2"
    assert [line.sentence for line in why.view.sources.lines] == ["the cat sat"]
    sources = click_count(studio, why, "c(h)")
    assert [(line.left, line.marked, line.right) for line in sources.lines] == [
        ("the ", "cat", " sat"),
        ("the ", "cat", " ran"),
    ]
    click(studio, why, "line", 1)
    click(studio, why, "sentence")
    assert studio.selection.focus.sentence == "the cat ran"
    assert headline(why) == "P(ran | cat) = 1/5 = 0.2"


def test_the_bar_splits_the_probability_by_order(studio, why):
    studio.start(CATS, "jm:order=2,weight=0.5", sentence="the cat sat")
    studio.selection.select_token(8)
    studio.settle()
    # 1/2 · 1/2 + 1/4 · 2/12 + 1/4 · 1/8 = (24 + 4 + 3) / 96
    assert headline(why).startswith("P(sat | cat) = 31/96")
    why.view.grab()
    parts = {m.target[1]: m for m in why.view.marks if m.target and m.target[0] == "part"}
    assert list(parts) == ["bigram", "unigram", "uniform"]
    assert "77.42%" in parts["bigram"].tip and "12.9%" in parts["unigram"].tip
    widths = [part.area.width() for part in parts.values()]
    assert widths[0] / sum(widths) == pytest.approx(24 / 31, abs=0.03)
    click(studio, why, "part", "uniform")
    assert "uniform" in why.view.unfolded.steps


def test_a_continuation_count_lists_the_words_before(studio, why):
    studio.start(CATS, "kn:order=2", sentence="the sat")
    studio.selection.select_token(4)
    studio.settle()
    sources = why.view.sources
    assert sources.title == "2 different tokens before “sat”"
    assert sorted(line.before.strip() for line in sources.lines) == ["cat", "dog"]


def test_a_total_opens_into_product_sum_and_perplexity(studio, why):
    studio.start(CATS, "mle:order=2", sentence="the cat ran")
    studio.selection.select_total()
    studio.settle()
    assert headline(why).startswith("P(the cat ran) = 1/3")
    assert why.view.page.remarks == ("1.585 bits in all · perplexity 1.316",)
    studio.click(why.copy_text)
    assert "2/3 · 2/2 · 1/2 · 1/1" in QApplication.clipboard().text()
    studio.click(why.copy_latex)
    assert r"\frac{2}{3}" in QApplication.clipboard().text()
    click(studio, why, "token", 2)
    assert headline(why) == "P(ran | cat) = 1/2 = 0.5"


def test_zeros_and_unknown_words_are_explained(studio, why):
    studio.start(CATS, "mle:order=2", sentence="the fox sat")
    studio.selection.select_token(4)
    studio.settle()
    assert headline(why) == "P(<unk> | the) = 0"
    assert "“fox” is not in the vocabulary" in why.view.page.remarks[0]
    studio.selection.select_token(8)
    studio.settle()
    assert headline(why) == "P(sat | <unk>) = undefined"


def test_every_kind_opens_and_fits_the_panel(studio, why):
    specs = [
        kind.name + ":epochs=1" * kind.trains_in_steps for kind in all_kinds() if kind.needs_dataset
    ]
    ids = studio.start(CATS, *specs, sentence="the cat sat " * 20)
    studio.window.files.import_arpa(ARPA / "clean.arpa")
    studio.settle()
    for model_id in (*ids, studio.workspace.models[-1].id):
        entry = studio.workspace.entry(model_id)
        studio.selection.select_token(8, model_id)
        studio.settle()
        expected = math.exp(entry.model.log_probs(entry.model.encode(["the cat sat"]))[2])
        assert why.view.page.model_name == entry.name
        assert float(headline(why).split()[-1]) == pytest.approx(expected, rel=1e-3)
        why.view.grab()
        assert max(mark.area.right() for mark in why.view.marks) <= why.view.width() + 3
        studio.selection.select_total()
        studio.settle()
        why.view.grab()
        assert {mark.target for mark in why.view.marks} >= {("token", n) for n in range(61)}
        assert max(mark.area.right() for mark in why.view.marks) <= why.view.width() + 3


def test_a_network_leads_on_to_its_forward_pass(studio, why):
    _, network = studio.start(CATS, "mle", "ffnn:epochs=1", sentence="the cat sat")
    assert not why.inside.isVisible()
    studio.selection.set(model_id=network)
    studio.settle()
    studio.click(why.inside)
    studio.settle()
    assert studio.selection.layout == "Neural"
    assert studio.window.area.panels["forward_pass"].isVisible()


def test_a_mixture_opens_into_its_models(studio, why):
    ids = studio.start(CATS, "uniform", "mle:order=2", sentence="the cat sat")
    mixture = studio.workspace.add_model("mix", bases=ids)
    studio.selection.select_token(8, mixture)
    studio.settle()
    assert headline(why) == "P(sat | cat) = 5/16 = 0.3125"
    click(studio, why, "step", "model 2")
    assert studio.selection.model_id == ids[1]
    assert headline(why) == "P(sat | cat) = 1/2 = 0.5"


def test_the_working_follows_a_drag(studio, why):
    (model_id,) = studio.start(CATS, "addk:order=2", sentence="the cat sat")
    studio.selection.select_token(8, model_id)
    studio.settle()
    slider = studio.window.sidebar.model_cards[model_id].form.editors["k"].slider
    start, tried = QPoint(slider.width() // 2, slider.height() // 2), set()
    studio.qtbot.mousePress(slider, Qt.MouseButton.LeftButton, pos=start)
    for step in (10, 20, 30):
        studio.qtbot.mouseMove(slider, start + QPoint(step, 0))
        studio.settle()
        tried.add(k := slider.number)
        assert slider.isSliderDown()
        assert float(headline(why).split()[-1]) == pytest.approx((1 + k) / (2 + 8 * k), rel=1e-3)
    studio.qtbot.mouseRelease(slider, Qt.MouseButton.LeftButton)
    assert len(tried) == 3


def test_the_notation_switches(studio, why):
    studio.start(CATS, "addk:order=2", sentence="the cat sat")
    assert headline(why).startswith("P(the | <s>) = 3/11")
    assert why.view.page.remarks[0].endswith("1.87 bits")
    for action in ("unit_nats", "start_BOS", "added_λ"):
        studio.run(action)
    studio.settle()
    assert headline(why).startswith("P(the | BOS) = 3/11")
    assert why.view.page.remarks[0].endswith("1.3 nats")
    assert "c(h,w) + λ" in why.view.page.working.text()
    assert why.view.sources.lines[0].marked == "BOS the"


def test_a_hidden_answer_waits_for_a_click(studio, why):
    studio.start(CATS, "mle:order=2", sentence="the cat sat")
    studio.run("conceal")
    studio.settle()
    why.view.grab()
    assert [mark.target for mark in why.view.marks if mark.target] == [Hidden()]
    studio.qtbot.keyClick(why.view, Qt.Key.Key_Down)
    studio.qtbot.keyClick(why.view, Qt.Key.Key_Return)
    assert headline(why).startswith("P(the | <s>) = 2/3")
    studio.selection.select_token(8)
    studio.settle()
    assert headline(why) == "Hidden"


@pytest.mark.parametrize(("words", "on_the_right"), [("אב גד הו זח", True), ("ab cd ef gh", False)])
def test_a_training_sentence_starts_on_the_side_where_its_script_does(studio, words, on_the_right):
    studio.start(words, "mle:order=2", sentence=words)
    view = studio.panel("why").view
    picture = view.grab().toImage()
    (line,) = [mark.area.toRect() for mark in view.marks if mark.target == ("line", 0)]
    inked = [
        x
        for x in range(line.left(), line.right())
        for y in range(line.top(), line.bottom())
        if picture.pixelColor(x, y).lightness() < 170
    ]
    assert inked and {x > line.center().x() for x in inked} == {on_the_right}


def test_a_click_just_after_the_last_model_is_removed_does_nothing(studio, why):
    (model,) = studio.start(CATS, "mkn", sentence="the cat sat")
    studio.workspace.remove_model(model)
    click(studio, why, "step")
    assert "will appear here" in why.hint_text
