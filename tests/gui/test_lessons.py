"""Every step of every built-in lesson, presented on a 1280x720 projector with a clicker."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from lmstudio import hub
from lmstudio.gui import theme
from lmstudio.gui.transformer_view import HeadView
from lmstudio.lessons.built_in import built_in, lesson_of
from lmstudio.lessons.numbers import PLACE
from lmstudio.workspace import layouts
from scripts.projector import faults, present, says


def start(studio, number):
    studio.selection.set(layout="Lessons")
    studio.click(studio.panel("lessons").starts[number - 1])
    studio.window.activateWindow()
    studio.settle()
    return studio.window.teaching.player, studio.window.teaching.bar


def press(studio, key):
    studio.qtbot.keyClick(studio.window.sentence_bar.field, key)
    studio.settle(timeout=240_000)


def check_words(label, words):
    assert label.isVisible() and not PLACE.search(label.text())
    assert label.text().count("…") == words.count("…")


def check_views(studio, step, tree, wanted):
    tiles = studio.window.area.tiles
    assert [tile.current for tile in tiles] == [tile.current for tile in layouts.tiles(tree)]
    assert [tile.panel.hint_text for tile in tiles] == [""] * len(tiles)
    assert [entry.status for entry in studio.workspace.models] == ["ready"] * len(
        step.scene.plan.models
    )
    # A control that has no such name or no such choice would ignore the step in silence.
    shown = {key: control.value() for tile in tiles for key, control in tile.panel.options.items()}
    if panel := studio.window.area.panels.get("generated"):
        shown |= {f"generated.{name}": value for name, value in panel.sampling.values().items()}
    if panel := studio.window.area.panels.get("sweep"):
        shown["sweep.setting"] = panel.axes.currentData()
    for tile in tiles:
        if isinstance(tile.panel, HeadView):
            shown["attention.layer"] = tile.panel.layer.currentData()
            shown["attention.head"] = tile.panel.head.currentData()
    if panel := studio.window.area.panels.get("attention"):
        shown["attention.key"] = panel.map.key
    if panel := studio.window.area.panels.get("ablation"):
        off = sorted(panel.switches.off.heads)
        shown["ablation.heads"] = [[layer + 1, head + 1] for layer, head in off]
    assert {key: shown.get(key) for key in wanted} == wanted


def skip_without_weights(lesson):
    specs = {model.spec for step in lesson.steps for model in step.scene.plan.models}
    for name in {spec.settings.name for spec in specs if spec.kind.download}:
        try:
            hub.find(name)
        except hub.NotDownloaded as missing:
            pytest.skip(str(missing))


def test_the_manual_lists_every_lesson():
    manual = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| (\d+) \| (.+?) \|", manual, re.MULTILINE)
    assert listed == [(str(n), lesson.title) for n, lesson in enumerate(built_in(), 1)]


@pytest.mark.parametrize("number", range(1, len(built_in()) + 1))
def test_every_step_holds_what_it_claims_and_can_be_read_in_a_hall(studio, number):
    skip_without_weights(built_in()[number - 1])
    player, bar = start(studio, number)
    present(studio.window)
    studio.settle(timeout=240_000)
    for index, step in enumerate(built_in()[number - 1].steps):
        assert player.step is step, index
        assert step.claims and step.evidence and step.ask and step.answer
        assert player.in_date and faults(studio.window) == [], step.title
        assert not bar.answer.isVisible()
        check_words(bar.text, step.text)
        check_words(bar.ask, step.ask)
        check_views(studio, step, step.view.arrangements["Lessons"], step.view.panel_state)

        press(studio, Qt.Key.Key_PageDown)
        assert player.in_date and faults(studio.window) == [], step.title
        assert not studio.selection.conceal
        check_words(bar.answer, step.answer)
        tree = step.reveal.view.get("arrangements", step.view.arrangements)["Lessons"]
        check_views(studio, step, tree, step.reveal.options)
        assert not studio.workspace.notice
        press(studio, Qt.Key.Key_PageDown)
    assert bar.next.text() == "Finish"
    studio.click(bar.next)
    studio.settle()
    assert not bar.isVisible() and studio.window.area.panel("lessons").isVisible()


def test_the_numbers_are_those_worked_by_hand(studio):
    # Three of five sentences begin with "we", two of those go on with "make", one with "tea".
    _, bar = start(studio, 2)
    press(studio, Qt.Key.Key_PageDown)
    assert bar.answer.text().startswith("3/5 × 2/3 × 1/2 × 1 = 1/5.")


def test_the_numbers_follow_the_learner_and_say_when_the_words_no_longer_fit(studio):
    player, bar = start(studio, 2)
    press(studio, Qt.Key.Key_PageDown)
    (card,) = studio.window.sidebar.dataset_cards.values()
    card.editor.appendPlainText("we make tea")
    studio.settle()
    assert bar.answer.text().startswith("2/3 × 3/4 × 2/3 × 1 = 1/3.")
    assert bar.changed.isVisible()

    studio.workspace.remove_model(studio.workspace.models[0].id)
    studio.settle()
    assert bar.answer.text().startswith("? × ? × ? × ? = ?.")

    studio.click(bar.reset)
    studio.settle()
    assert not bar.changed.isVisible() and player.words.answer.startswith("3/5 ×")


def test_the_first_lessons_advice_makes_the_mat_win(studio):
    player, bar = start(studio, 1)
    player.go(5)
    studio.settle()
    assert "on the mat 0." not in bar.text.text()
    press(studio, Qt.Key.Key_PageDown)
    (card,) = studio.window.sidebar.dataset_cards.values()
    assert card.editor.toPlainText().startswith("the mat sat by the cat\n")
    assert "on the mat 0." in bar.text.text()


def test_the_projector_check_finds_what_a_class_could_not_read(studio):
    lesson = lesson_of("""
        title = "Crowded"
        texts.kettle = { name = "Tea", typed = "kettle.txt" }
        models.bigram = { spec = "mle:order=2", name = "A name that is far too long for its place" }
        [[steps]]
        title = "All at once"
        answer = "So."
        show = ["bigram"]
        sentence = "we make tea"
        total = true
        panels = "words / why"
        evidence = ["3/5", "'perplexity'", "'Log sum'", "'Lower is better'", "0.123"]
    """)
    present(studio.window)
    studio.window.teaching.player.start(lesson)
    studio.settle()
    press(studio, Qt.Key.Key_PageDown)
    cut, *missing = faults(studio.window)
    assert cut.startswith("cut short: A name")
    assert missing == [
        "not in view: 'Lower is better', which is Lower is better",
        "not in view: 0.123, which is 0.123",
    ]
    studio.window.set_theme(replace(theme.current(), zoom=1.2))
    studio.settle()
    assert any(" pixels: " in fault for fault in faults(studio.window))


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("0.67", 2 / 3, 0.68),
        ("2/3", 2 / 3, 0.67),
        ("1,215 ± 106", 1215.4, 1216),
        ("99.6%", 0.996, 99.6),
        ("1.6e-5", 0.0000163, 0.000017),
        ("1 in 300", 0.0033, 0.0044),
        ("−0.25", -0.25, 0.25),
        ("0", 0, 0.003),
        ("0.6", 0.6, 0.63),
        ("some bread", "bread", "read"),
    ],
)
def test_evidence_counts_to_the_last_digit_shown(text, right, wrong):
    assert says(text, right) and not says(text, wrong)


def test_the_training_step_can_be_wound_back_to_a_network_that_knows_no_context(studio):
    player, _ = start(studio, 11)
    player.go(2)
    studio.settle()
    (entry,) = studio.workspace.models
    first = studio.workspace.checkpoints(entry.id)[0]
    likeliest = first.distribution(first.context("sells bread on")).argmax()
    assert first.vocabulary.symbol(likeliest) in ("the", "</s>")


def test_a_sidebar_that_would_give_the_answer_away_waits_for_it(studio):
    player, _ = start(studio, 7)
    player.go(1)
    studio.settle()
    assert not studio.window.sidebar.isVisible()
    press(studio, Qt.Key.Key_PageDown)
    assert studio.window.sidebar.isVisible()
