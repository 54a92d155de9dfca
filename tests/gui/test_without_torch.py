"""A computer whose torch is missing, or does not load."""

import json
import os
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import lmstudio
from lmstudio import cli
from lmstudio.errors import SEE_DOCTOR
from lmstudio.models.training import availability
from lmstudio.workspace.storage import file as storage
from tests.needing_torch import needs_torch

SAVED = Path(__file__).parents[1] / "workspace" / "inputs"
TEXT = "owls hunt\nowls sleep\nbats hunt"


@contextmanager
def torch_broken():
    def load_torch():
        raise OSError("c10.dll failed to start")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(availability, "load_torch", load_torch)
        availability.why_no_torch.cache_clear()
        try:
            yield
        finally:
            availability.why_no_torch.cache_clear()


@pytest.fixture
def without_torch():
    with torch_broken():
        yield


@pytest.mark.parametrize("spec", ["lstm", "maxent", "transformer", "pretrained:name=tiny/gpt2"])
def test_a_card_and_a_command_say_the_same(spec, studio, without_torch, capsys):
    counted, network = studio.start(TEXT, "kn", spec)
    card = studio.window.sidebar.model_cards[network]
    assert studio.workspace.entry(counted).perplexity
    assert "needs PyTorch" in card.error.text() and card.error.text().endswith(SEE_DOCTOR)
    assert card.mend.isVisible() and not card.download.isVisible()
    assert cli.run(["compare", "--corpus", "harbour", "--model", spec]) == 2
    assert card.error.text() in capsys.readouterr().err


def weights_in(path):
    with zipfile.ZipFile(path) as file:
        return sorted(file.read(name) for name in file.namelist() if name.startswith("models/"))


def scores(path):
    rows = lmstudio.score(lmstudio.load(path), "the owls hunt")["models"]
    return [(row["name"], row["spec"], row["sentences"][0]["log10"]) for row in rows]


@pytest.fixture(scope="module")
def with_network(tmp_path_factory):
    path, data = tmp_path_factory.mktemp("saved") / "a.lmstudio", lmstudio.dataset(toy=TEXT)
    models = [lmstudio.train(data, spec) for spec in ("kn", "ffnn:epochs=2,hidden=4")]
    lmstudio.save(lmstudio.train(data, "mix", models), path)
    return path


@needs_torch
@pytest.mark.parametrize("name", [None, "version-1-whole.lmstudio"])
def test_a_file_with_networks_is_saved_again_whole(name, studio, with_network, tmp_path):
    path, again = SAVED / name if name else with_network, tmp_path / "again.lmstudio"
    storage.write(storage.read(path), usual := tmp_path / "usual.lmstudio")
    with torch_broken():
        studio.window.saved.open(path)
        studio.settle()
        assert any(entry.lacks_torch for entry in studio.workspace.models)
        assert any(entry.perplexity for entry in studio.workspace.models)
        storage.write(studio.window.saved.document.snapshot(), again)
    assert scores(again) == scores(path)
    assert name or weights_in(again) == weights_in(usual)


@needs_torch
def test_weights_go_with_their_text_as_they_do_with_torch(studio, with_network, tmp_path):
    edited, undone = tmp_path / "edited.lmstudio", tmp_path / "undone.lmstudio"
    workspace, document = studio.workspace, studio.window.saved.document
    with torch_broken():
        studio.window.saved.open(with_network)
        studio.settle()
        workspace.edit_dataset(workspace.active.id, min_count=2)
        studio.settle()
        storage.write(document.snapshot(), edited)
        workspace.undo()
        storage.write(document.snapshot(), undone)
    scene = storage.read(edited).scene
    assert not scene.networks and scene.plan.models[1].spec.settings.epochs == 2
    assert scores(undone) == scores(with_network)


FIRST_SCREEN = """
import json, sys, time
if sys.argv[1] == "missing":
    sys.modules["torch"] = None
from PySide6.QtCore import QSettings
from lmstudio.gui.launch import launch, start_qt
from lmstudio.lessons.built_in import built_in
from lmstudio.text import library

library.DEFAULT_CORPUS = "harbour"
app = start_qt("")
window = launch(None, QSettings(sys.argv[2], QSettings.Format.IniFormat))
workspace, player = window.workspace, window.teaching.player

def settle():
    while workspace.jobs.busy or not window.up_to_date:
        app.processEvents()
        time.sleep(0.005)

settle()
seen = {
    "models": [entry.error or entry.status for entry in workspace.models],
    "panels": [tile.current for tile in window.area.tiles],
}
player.start(built_in()[1])
settle()
print(json.dumps(seen | {"lesson": player.in_date and not player.words.broken}))
window.shut_down()
"""


@pytest.mark.parametrize("state", ["missing", "broken"])
def test_the_window_opens_and_plays_a_lesson(state, tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('c10.dll failed to start')")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    ran = subprocess.run(
        [sys.executable, "-c", FIRST_SCREEN, state, tmp_path / "preferences.ini"],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0 and "Traceback" not in ran.stderr, ran.stderr
    seen = json.loads(ran.stdout)
    assert seen["models"][:3] == ["ready"] * 3 and seen["lesson"]
    if state == "missing":
        assert len(seen["models"]) == 3 and "loss" not in seen["panels"]
    else:
        assert "PyTorch, which cannot be loaded" in seen["models"][3]
