"""The Experiment panel."""

import threading

import pytest

from lmstudio.text.corpus import Corpus, Document
from lmstudio.workspace.storage import file as storage
from tests.gui.test_smoothing_panels import pick
from tests.toy_kinds import Walk

pytestmark = pytest.mark.usefixtures("toy_kinds")

PARTS = {"train": "a a b", "valid": "b", "test": "a"}
TEXT = Corpus("ab", tuple(Document(p, text, part=p) for p, text in PARTS.items()), layout="lines")


def vary(studio, panel, label, key, values):
    menu = panel.form.vary_menu
    menu.aboutToShow.emit()
    actions = [*menu.actions(), *menu.actions()[-1].menu().actions()]
    next(action for action in actions if action.text() == label).trigger()
    studio.settle()
    studio.type(panel.form.fields[key], values)
    studio.settle()


def press(studio, button):
    studio.click(button)
    studio.settle()


def test_a_grid_is_forecast_run_shown_tested_and_opened(studio):
    studio.start(TEXT, "addk:order=1", "stupid:order=1")
    panel = studio.panel("experiment")
    vary(studio, panel, "k", "k", "1, x")
    assert "k must be a number" in panel.problem.text() and not panel.run.isEnabled()
    studio.type(panel.form.fields["k"], "1, 2")
    vary(studio, panel, "minimum count", "min_count", "1")
    assert panel.forecast.text().startswith("3 runs, about")
    press(studio, panel.run)
    pick(studio, panel.across, "k")
    # b and the end each have (1 + k) / (4 + 4k).
    add_k, stupid = panel.table.table.rows
    assert [cell.value for cell in add_k[1:3]] == pytest.approx([4, 4])
    assert stupid[3].text == "failed" and "no perplexity" in panel.note.text()
    pick(studio, panel.view, "curves")
    assert 10 ** panel.plot.series[0].y == pytest.approx([4, 4])
    pick(studio, panel.view, "best settings, and the gap")
    assert len(panel.table.table.columns) == 3
    press(studio, panel.test)
    # a has 3/8 at k = 1, and the end 2/8.
    assert panel.table.table.rows[0][3].value == pytest.approx((3 / 8 * 2 / 8) ** -0.5)
    pick(studio, panel.view, "heat map")
    studio.click_mark(panel.heat, lambda mark: "Add-k unigram, k 2" in mark.tip)
    press(studio, panel.open)
    assert str(studio.workspace.selected.spec) == "addk:order=1,k=2"
    assert panel.forecast.text() == "3 runs, all done."


def test_runs_are_cancelled_resumed_saved_and_never_repeated(studio, tmp_path):
    studio.start(TEXT, "walk")
    workspace, panel, gate = studio.workspace, studio.panel("experiment"), threading.Event()
    vary(studio, panel, "steps", "steps", "1, 2")
    workspace.jobs.submit("gate", "train", lambda _: gate.wait(30), bool, pytest.fail)
    studio.click(panel.run)
    studio.wait_until(panel.queue.isVisible)
    assert not panel.run.isEnabled()
    studio.click(panel.queue.cancel)
    gate.set()
    studio.settle()
    assert Walk.fresh_runs == 1
    press(studio, panel.run)
    storage.write(storage.snapshot(workspace), tmp_path / "a.lmstudio")
    storage.restore(workspace, storage.read(tmp_path / "a.lmstudio"))
    studio.settle()
    studio.type(panel.form.fields["steps"], "1..3")
    studio.settle()
    assert panel.run.text() == "Run the other 1"
    press(studio, panel.run)
    assert [cell.value for cell in panel.table.table.rows[0][1:]] == pytest.approx([3, 4, 5])
    press(studio, panel.open)
    assert workspace.selected.perplexity == pytest.approx(3) and Walk.fresh_runs == 1 + 3
