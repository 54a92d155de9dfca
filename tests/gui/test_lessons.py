"""Every step of every built-in lesson, played through the real window with a clicker."""

import pytest
from PySide6.QtCore import Qt

from lmstudio.lessons.built_in import built_in
from lmstudio.lessons.numbers import PLACE
from lmstudio.workspace import layouts


def start(studio, number):
    studio.selection.set(layout="Lessons")
    studio.click(studio.panel("lessons").starts[number - 1])
    studio.window.activateWindow()
    studio.settle()
    return studio.window.teaching.player, studio.window.teaching.bar


def press(studio, key):
    studio.qtbot.keyClick(studio.window.sentence_bar.field, key)
    studio.settle(timeout=240_000)


def check_views(studio, step):
    tree = step.view.arrangements["Lessons"]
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
    wanted = step.view.panel_state
    assert {key: shown.get(key) for key in wanted} == wanted


def test_there_are_twelve():
    assert len(built_in()) == 12


@pytest.mark.parametrize("number", range(1, 13))
def test_every_step_holds_what_it_claims(studio, number):
    player, bar = start(studio, number)
    for index, step in enumerate(built_in()[number - 1].steps):
        assert player.step is step, index
        assert step.claims and step.ask and step.answer
        assert player.in_date and player.words.broken == (), step.title
        assert not bar.answer.isVisible()
        check_views(studio, step)

        press(studio, Qt.Key.Key_PageDown)
        assert bar.answer.isVisible() and not studio.selection.conceal
        for label, words in ((bar.text, step.text), (bar.ask, step.ask), (bar.answer, step.answer)):
            assert label.text() and not PLACE.search(label.text())
            assert label.text().count("…") == words.count("…")
        assert not bar.page.verticalScrollBar().maximum(), step.title
        assert studio.window.size().toTuple() == (1280, 720)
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
    (card,) = studio.window.sidebar.dataset_cards.values()
    card.editor.appendPlainText("the mat sat by the door\nhe trod on the cat\n" * 5)
    studio.settle()
    assert "on the mat 0." in bar.text.text()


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
