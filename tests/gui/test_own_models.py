import pytest
from PySide6.QtWidgets import QFileDialog

from lmstudio.analysis.evaluation.check import practice_dataset
from lmstudio.gui.plugins.check_dialog import CheckDialog
from lmstudio.models.plugins.templates import TEMPLATES, template
from lmstudio.workspace.storage import file as storage
from tests.plugin_files import ADD_K, NETWORK, TOO_LITTLE

OWLS = "owls hunt\nowls sleep\nbats hunt"


def choose(studio, path):
    dialog = next(one for one in studio.window.findChildren(QFileDialog) if one.isVisible())
    dialog.fileSelected.emit(str(path))
    dialog.reject()
    studio.settle()


def card(studio):
    return studio.window.sidebar.model_cards[studio.workspace.models[-1].id]


def test_a_model_follows_its_file_through_an_error(studio, plugin_file, tmp_path):
    workspace = studio.workspace
    studio.start(OWLS, "addk:order=2,k=2")
    studio.run("new_plugin_smoother")
    choose(studio, tmp_path / "mine.py")
    assert (tmp_path / "mine.py").read_bytes() == template("smoother")
    assert card(studio).form.editors["m"].slider.isVisible() and card(studio).figure.text()

    def save(source):
        """As most editors do: a new file takes the place of the old."""
        plan = workspace.plan
        plugin_file(source, "new.tmp").replace(tmp_path / "mine.py")
        studio.wait_until(lambda: workspace.plan is not plan)
        studio.settle()

    save(ADD_K)
    workspace.edit_model(workspace.models[-1].id, k=2.0)
    save(ADD_K + "oops(")
    assert "mine.py, line 3: SyntaxError" in card(studio).error.text()
    assert not card(studio).figure.text()
    save(ADD_K + "# mended")
    built_in, own = workspace.models
    assert own.perplexity == pytest.approx(built_in.perplexity) and not own.error

    studio.click(card(studio).plugin.links["check"])
    dialog = studio.window.findChild(CheckDialog)
    studio.wait_until(lambda: dialog.verdict.text() == "Every check passed")
    save(TOO_LITTLE)
    studio.wait_until(lambda: dialog.verdict.text() == "Failed: sums to 1")
    assert "does not sum to 1" in card(studio).notes.text()
    dialog.reject()


def test_a_saved_network_waits_to_be_loaded_and_has_its_weights(studio, plugin_file, tmp_path):
    workspace, saved = studio.workspace, tmp_path / "a.lmstudio"
    studio.start(OWLS)
    studio.run("load_plugin")
    choose(studio, plugin_file(NETWORK))
    (before,) = workspace.models
    for _ in range(2):
        storage.write(storage.snapshot(workspace), saved)
        storage.restore(workspace, storage.read(saved))
        studio.settle()
        assert not workspace.shown and "runs no code" in card(studio).error.text()
    plugin_file("oops")
    studio.click(card(studio).plugin.links["load"])
    studio.settle()
    assert "line 1: NameError" in card(studio).error.text()
    plugin_file(NETWORK)
    studio.click(card(studio).plugin.links["load"])
    studio.settle()
    (after,) = workspace.models
    assert (after.perplexity, after.seconds) == (before.perplexity, before.seconds)


def test_the_views_take_every_sort(studio, plugin_file):
    studio.start(practice_dataset().corpus, "wb", sentence="the cat saw a fox", sentences="lines")
    for name in TEMPLATES:
        studio.window.own_models.plugins.add(plugin_file(template(name).decode(), f"{name}.py"))
        studio.settle()
    assert len(studio.workspace.shown) == 4
    for name in ("why", "worksheet", "mass", "effective_counts", "leaderboard", "fill_gap"):
        studio.panel(name)
    for entry in studio.workspace.models[1:]:
        studio.selection.set(model_id=entry.id)
        studio.settle()
    assert not any(
        entry.error or entry.model.guard.failure for entry in studio.workspace.models[1:]
    )


def test_the_menu_writes_the_split(studio, tmp_path):
    studio.start(OWLS)
    studio.run("export_split")
    choose(studio, tmp_path / "class")
    assert (tmp_path / "class" / "train.txt").read_text() == OWLS + "\n"
    assert "--train train.txt" in studio.workspace.notice
