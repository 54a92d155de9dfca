"""What keeps the window quick. How quick it is, benchmarks/window.py shows."""

import builtins
import sys
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QApplication

from lmstudio.analysis.alignment import align
from lmstudio.analysis.notation import Notation
from lmstudio.analysis.score import ScoredPage
from lmstudio.gui import window
from lmstudio.gui.interpreter import switch_interval, tune_interpreter
from lmstudio.gui.widgets.word_grid import WordGrid
from lmstudio.workspace import fits

TEXT = "a b c\nc b a\na c"


def test_a_thread_on_windows_waits_for_a_whole_millisecond():
    assert int(switch_interval("win32") * 1000) == 1
    assert switch_interval("linux") == switch_interval("darwin") < 0.001


def test_an_import_does_not_read_its_source_for_pyside(monkeypatch, tmp_path):
    monkeypatch.setattr(builtins, "__import__", builtins.__import__)
    monkeypatch.setattr(sys, "setswitchinterval", lambda seconds: None)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "a_new_module.py").write_text("VALUE = 1\n")
    read = []
    monkeypatch.setattr("inspect.getsource", lambda module: read.append(module) or "")
    tune_interpreter()
    assert __import__("a_new_module").VALUE == 1 and not read
    del sys.modules["a_new_module"]


@pytest.mark.parametrize("moved", [0, 1, 2])
def test_one_changed_row_is_repainted_alone_and_leaves_the_same_picture(studio, moved):
    ids = studio.start(TEXT, "addk", "kn", "stupid", sentence="b b a")
    studio.selection.set(model_id=ids[moved])
    grid, painted = studio.panel("words").grid, set()
    page, rows = ScoredPage(["b b a"]), list(grid.model_rows)

    def show():
        grid.show_sentences(tuple(rows), align([(r.model, None) for r in rows], page), Notation())
        QApplication.processEvents()

    def note(painter, cell, place, token):
        painted.add(place.row)
        WordGrid._draw_cell(grid, painter, cell, place, token)

    show()
    grid.repaint()
    grid._draw_cell, before = note, [mark.tip for mark in grid.marks]
    rows[moved] = replace(rows[moved], model=rows[moved - 1].model)
    show()
    assert painted == {moved}

    marks = {(mark.area.getRect(), mark.tip) for mark in grid.marks}
    corner = grid.mapTo(studio.window, grid.rect().topLeft())
    on_screen = grid.screen().grabWindow(studio.window.winId()).toImage()
    afresh = studio.window.grab().toImage().convertToFormat(on_screen.format())
    area = grid.rect().translated(corner)
    assert on_screen.copy(area) == afresh.copy(area)
    assert marks == {(mark.area.getRect(), mark.tip) for mark in grid.marks}
    assert [mark.tip for mark in grid.marks] != before


def test_a_refit_shows_its_row_before_its_perplexity_and_its_card_keeps_still(studio, monkeypatch):
    (model,) = studio.start(TEXT, "addk:order=1,k=1", sentence="a", end_symbol=False)
    studio.selection.set(model_id=model)
    grid, card = studio.panel("words").grid, studio.window.sidebar.model_cards[model]
    old, facts = studio.workspace.entry(model), card.facts.text()
    monkeypatch.setattr(fits, "_HEAD_START", 600)
    studio.workspace.edit_model(model, k=2)
    studio.wait_until(lambda: grid.model_rows[0].model is not old.model)
    assert grid.model_rows[0].model.settings.k == 2 and not grid.model_rows[0].stale
    assert studio.workspace.entry(model).perplexity == old.perplexity
    assert facts and card.facts.text() == facts and not card.figure.isEnabled()


def test_a_refit_recolours_the_sentence_in_one_turn_and_ahead_of_other_questions(
    studio, monkeypatch
):
    (model,) = studio.start(TEXT, "addk:order=1,k=1", sentence="a")
    grid, jobs, others = studio.panel("words").grid, studio.workspace.jobs, []
    monkeypatch.setattr(window, "_SHORT_WAIT", 30)
    jobs.submit("long", "quick", lambda progress: progress.pause(600), others.append, pytest.fail)
    jobs.submit("ready", "views", lambda progress: "answer", others.append, pytest.fail)
    studio.workspace.edit_model(model, k=2)
    studio.window._catch_up()
    assert grid.model_rows[0].model.settings.k == 2 and others == []
    jobs.cancel("long")
    studio.wait_until(lambda: others == ["answer"])
