"""Runs and costly models, as the cards, the menus and the panels show them."""

import pytest
from PySide6.QtCore import Qt

from lmstudio.models.placeholder import Placeholder
from lmstudio.workspace.plan import ModelPlan, Plan
from lmstudio.workspace.scene import Scene
from tests.gui.test_smoothing_panels import pick
from tests.gui.test_training import card_of, press
from tests.toy_kinds import Oracle, Walk

pytestmark = pytest.mark.usefixtures("toy_kinds")


def test_undo_and_redo_name_their_action(studio):
    (model,) = studio.start("a b", "kn")
    studio.workspace.set_model(model, name="R&D")
    studio.workspace.remove_model(model)
    studio.settle()
    undo, redo = (studio.window.menus.actions[name] for name in ("undo", "redo"))
    assert (undo.text(), redo.text()) == ("&Undo Remove R&&D", "&Redo")
    studio.run("undo")
    studio.settle()
    assert (undo.text(), redo.text()) == ("&Undo Rename Kneser-Ney trigram", "&Redo Remove R&&D")


def test_the_card_chooses_the_device(studio):
    (walk,) = studio.start("a b", "walk")
    card = card_of(studio, walk)
    studio.qtbot.keyClick(card.device.combo, Qt.Key.Key_Down)
    press(studio, card.run.train, "Train further")
    studio.settle()
    assert studio.workspace.entry(walk).model.devices == "aaaacccc"


def test_a_rewound_network_has_one_figure_with_its_step(studio):
    (walk,) = studio.start("a b", "walk")
    card, loss = card_of(studio, walk), studio.panel("loss")
    loss.moment.setValue(1)
    card.follow(studio.workspace.entry(walk), True)
    assert card.figure.text() == "≈ 4"
    studio.settle()
    assert card.figure.text() == "3"
    assert "shown at step 1" in card.facts.text() and loss.when.text() == "step 1"
    for name in ("summary", "leaderboard"):
        (row,) = studio.panel(name).tables()[0].rows
        assert any("step 1" in cell.text for cell in row)
        assert any(cell.value == pytest.approx(3) for cell in row)


def test_a_finished_sweep_stays_when_another_setting_is_varied(studio):
    studio.start("a b", "walk")
    panel = studio.panel("sweep")
    pick(studio, panel.axes, "steps")
    studio.click(panel.buttons[0])
    studio.settle()
    pick(studio, panel.axes, "amount of training text")
    assert not panel.curves
    pick(studio, panel.axes, "steps")
    (curve,) = panel.curves.values()
    assert [point.training for point in curve] == pytest.approx([3, 4, 5, 6, 7])
    assert Walk.fresh_runs == 1 + 5 and not panel.buttons


def test_a_costly_model_holds_up_no_other_row_and_is_measured_by_a_button(studio):
    counted, oracle = studio.start("a b c", "addk:order=1", "oracle", sentence="a b")
    grid = studio.panel("words").grid
    Oracle.awake.clear()
    studio.workspace.edit_model(counted, k=3)
    studio.wait_until(lambda: not studio.workspace.entry(counted).stale)
    refitted = studio.workspace.entry(counted).model
    studio.wait_until(lambda: grid.model_rows[0].model is refitted, timeout=10_000)
    Oracle.awake.set()
    studio.settle()
    assert [row.model_id for row in grid.model_rows] == [counted, oracle]
    card = card_of(studio, oracle)
    assert card.figure.text() == ""
    press(studio, card.measure)
    studio.settle()
    assert card.figure.text() == "5" and not card.measure.isVisible()


def test_the_card_of_an_unknown_kind_says_what_is_missing(studio):
    missing = Placeholder("ppm", {})
    plan = ModelPlan(1, missing.spec, None, 0, placeholder=missing)
    studio.workspace.adopt(Scene(Plan(models=(plan,))))
    studio.settle()
    assert "kind 'ppm' is missing" in card_of(studio, 1).error.text()
