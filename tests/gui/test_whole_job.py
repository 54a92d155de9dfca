"""From a file to four views, through the widgets that a user would use."""

import math
import random
import threading

import pytest
from PySide6.QtCore import QSettings, Qt

from lmstudio.gui.importing.dialog import ImportDialog
from lmstudio.gui.launch import launch
from lmstudio.models.ngram.add_k import AddK
from tests.needing_torch import needs_torch


def add(studio, kind):
    menu = studio.window.sidebar.kinds
    studio.run("add_model")
    action = next(action for action in menu.actions() if action.data() == kind)
    studio.qtbot.mouseClick(
        menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center()
    )
    studio.wait_until(lambda: studio.selection.model_id in studio.window.sidebar.model_cards)
    return studio.window.sidebar.model_cards[studio.selection.model_id]


def choose(card, text):
    card.menu.aboutToShow.emit()
    next(action for action in card.menu.actions() if action.text() == text).trigger()


@needs_torch
def test_the_whole_job(studio, tmp_path):
    # Every sentence is "the", one of two animals, and one of two verbs that only it has: a perfect
    # model pays 2 bits for 4 predictions, which is a perplexity of √2.
    draw, verbs = random.Random(0), {"dog": ["barks", "digs"], "bird": ["sings", "flies"]}
    animals = draw.choices(list(verbs), k=1500)
    (tmp_path / "animals.txt").write_text(
        "\n".join(f"the {animal} {draw.choice(verbs[animal])}" for animal in animals)
    )
    workspace, window = studio.workspace, studio.window
    window.files.open_paths([tmp_path / "animals.txt"])
    studio.wait_until(lambda: window.findChild(ImportDialog))
    dialog = window.findChild(ImportDialog)
    studio.wait_until(dialog.isVisible)
    studio.wait_until(lambda: dialog.up_to_date)
    studio.click(dialog.confirm)
    studio.wait_until(lambda: workspace.models)
    studio.type(window.sentence_bar.field, "the dog barks")
    studio.settle(180_000)
    assert [entry.spec.kind.name for entry in workspace.shown] == ["mle", "addk", "mkn", "ffnn"]

    train = workspace.dataset.train.texts
    dogs, barks = sum("dog" in text for text in train), sum("barks" in text for text in train)
    counted = [1, dogs / len(train), barks / dogs, 1]
    scores = studio.panel("words").grid.sentences[0].scores
    assert [math.exp(p) for p in scores[0].log_probs] == pytest.approx(counted)
    assert [math.exp(p) for p in scores[3].log_probs] == pytest.approx(counted, abs=0.1)

    bars = next(row for row in studio.panel("smoothing").chart.rows if row.label == "barks")
    assert bars.reference.value == pytest.approx(barks / dogs)
    assert bars.bars[1].value == pytest.approx((barks + 0.01) / (dogs + 0.01 * 9))
    perplexities = [row[1].value for row in studio.panel("summary").table.table.rows]
    assert perplexities == pytest.approx([2**0.5] * 4, abs=0.05)

    plot = studio.panel("loss").plot
    assert [level[0] for level in plot.levels] == pytest.approx([0.5] * 3, abs=0.03)
    validation = plot.series[1].y
    assert validation[0] > 2 and min(validation) == pytest.approx(0.5, abs=0.05)

    generated = studio.panel("generated")
    studio.type(generated.prompt, "the bird")
    studio.settle()
    assert generated.view.cards[0][1][0].sample.text in ("the bird sings", "the bird flies")

    card = add(studio, "ffnn")
    studio.type(card.form.editors["epochs"].field, "1000", enter=True)
    studio.wait_until(card.run.train.isVisible)
    studio.click(card.run.train)
    studio.wait_until(lambda: workspace.entry(card.id).history and card.progress.isVisible())
    studio.click(card.progress.cancel)
    studio.settle()
    assert not workspace.entry(card.id).history.finished

    studio.click(card.run.train)
    studio.wait_until(lambda: (progress := workspace.progress(card.id)) and progress.started)
    window.shut_down()
    assert not [thread for thread in threading.enumerate() if "lmstudio" in thread.name]


def test_models_are_renamed_duplicated_hidden_and_removed(studio):
    (model,) = studio.start("a b", "mle:order=2", sentence="a b")
    card, grid = studio.window.sidebar.model_cards[model], studio.panel("words").grid

    def rows():
        studio.settle()
        return [(model_row.name, model_row.color) for model_row in grid.model_rows]

    choose(card, "Rename")
    studio.type(card.new_name, "<b>Mine", enter=True)
    choose(card, "Duplicate")
    assert rows() == [("<b>Mine", 0), ("<b>Mine (2)", 1)]
    choose(card, "Hide")
    assert rows() == [("<b>Mine (2)", 1)]
    choose(card, "Remove")
    studio.run("undo")
    studio.run("undo")
    assert rows() == [("<b>Mine", 0), ("<b>Mine (2)", 1)]


def test_a_setting_that_is_half_typed_goes_with_its_model(studio):
    (model,) = studio.start("a b", "addk")
    field = studio.window.sidebar.model_cards[model].form.editors["k"].field
    studio.type(field, "0.5")
    studio.wait_until(field.hasFocus)
    studio.workspace.remove_model(model)
    studio.settle()
    studio.workspace.undo()
    assert studio.workspace.entry(model).spec.settings.k == 1


def test_a_card_goes_with_its_model_before_any_other_event(studio):
    (model,) = studio.start("a b", "addk")
    card = studio.window.sidebar.model_cards[model]
    studio.workspace.remove_model(model)
    assert not card.isVisible()


def test_an_error_in_a_job_shows_on_that_model_and_the_rest_go_on(studio, monkeypatch):
    def run_out(*_):
        raise MemoryError

    monkeypatch.setattr(AddK, "estimate", run_out)
    broken, sound = studio.start("a b", "addk", "uniform", sentence="a")
    cards = studio.window.sidebar.model_cards
    assert "memory" in cards[broken].error.text() and cards[sound].figure.text() == "4"
    monkeypatch.undo()
    choose(cards[broken], "Fit again")
    assert len(studio.panel("words").grid.model_rows) == 2


@needs_torch
def test_first_launch_scores_a_sentence_while_a_network_trains(qtbot, tmp_path):
    window = launch(None, QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat))
    qtbot.addWidget(window, before_close_func=lambda window: window.shut_down())
    grid, plot = window.area.panel("words").grid, window.area.panel("loss").plot
    qtbot.waitUntil(lambda: len(grid.model_rows) == 4 and len(plot.series) > 1, timeout=180_000)
    assert sum(len(window.workspace.dataset.part(p).ids) for p in ("train", "valid")) > 900_000
    assert [score.zeros for score in grid.sentences[0].scores] == [1, 0, 0, 0]
    assert window.workspace.models[-1].status == "working"
