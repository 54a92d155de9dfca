"""Saving over an opened file, from a command or the API, loses nothing that it held."""

from pathlib import Path

import pytest

import lmstudio
from lmstudio.models import registry
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import build_dataset
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.workspace import Workspace

FILE = Path("work.lmstudio")


@pytest.fixture
def saved(texts, toy_kinds):
    """A hidden model, a rewound and swept network, and one that was never started."""
    workspace = Workspace()
    workspace.put_dataset(build_dataset(Corpus.toy("a a b\n" * 600)))
    workspace.set_model(workspace.add_model("kn"), visible=False)
    walk = workspace.add_model("walk")
    workspace.add_model("lstm", start=False)
    workspace.add_model("oracle")
    workspace.jobs.wait()
    workspace.rewind(walk, workspace.checkpoints(walk)[1])
    workspace.sweeps.start(workspace.entry(walk).request, "steps")
    workspace.jobs.wait()
    storage.write(storage.Work(scene=workspace.scene()), FILE)
    workspace.close()


def contents(path=FILE):
    scene = storage.read(path).scene
    return {
        "models": [(str(model.spec), model.visible) for model in scene.plan.models],
        "datasets": len(scene.plan.datasets),
        "checkpoints": [m.history.step for kept in scene.checkpoints.values() for m in kept],
        "rewound": [model.history.step for model in scene.rewound.values()],
        "sweeps": [len(sweep.points) for sweep in scene.sweeps],
    }


MODELS = [("kn:order=3", False), ("walk", True), ("lstm", True), ("oracle", True)]
HELD = {
    "models": MODELS,
    "datasets": 1,
    "checkpoints": [0, 1, 2, 3, 4],
    "rewound": [1],
    "sweeps": [5],
}


@pytest.mark.parametrize("only", ["", "--only wb", "--only 1 --only wb"])
def test_a_command_adds_its_model_to_all_that_the_file_held(command, saved, only):
    assert command(f"compare --open {FILE} --model wb --save {FILE} {only}") == 0, command.err
    assert contents() == HELD | {"models": [*MODELS, ("wb:order=3", True)]}


def test_loading_and_saving_changes_nothing(saved):
    models = lmstudio.load(FILE)
    lmstudio.save(models[0], FILE)
    lmstudio.save(models, "copy.lmstudio")
    assert contents() == contents(Path("copy.lmstudio")) == HELD


def test_one_model_saved_elsewhere_takes_nothing_else_with_it(saved):
    lmstudio.save(lmstudio.load(FILE)[0], "one.lmstudio")
    assert contents(Path("one.lmstudio"))["models"] == [("kn:order=3", True)]


def test_a_rewound_network_gives_the_figure_of_the_step_on_show(command, saved):
    (row,) = command.models(f"compare --open {FILE} --only walk")
    assert row["perplexity"] == pytest.approx(3)
    assert "step 1 " in row["notes"][0]


def test_a_model_of_an_unknown_kind_is_noted_and_saved_again(command, saved, monkeypatch):
    with monkeypatch.context() as without_plugins:
        without_plugins.setattr(registry, "_registered", {})
        assert command(f"compare --open {FILE} --model wb --save {FILE}") == 0, command.err
    assert "kind 'walk' is missing" in command.err
    assert contents() == HELD | {"models": [*MODELS, ("wb:order=3", True)]}


def test_the_lessons_and_the_view_of_a_released_file_stay(command, shared):
    FILE.write_bytes((shared / "inputs" / "saved" / "lecture.lmstudio").read_bytes())
    before = storage.read(FILE)
    assert command(f"compare --open {FILE} --model wb --only wb --save {FILE}") == 0, command.err
    after = storage.read(FILE)
    assert before.lessons and after.view == before.view
    for title, steps in before.lessons.items():
        assert [step.text for step in after.lessons[title]] == [step.text for step in steps]
    kept = [(model.spec, model.name, model.visible) for model in after.scene.plan.models[:-1]]
    assert kept == [(model.spec, model.name, model.visible) for model in before.scene.plan.models]


def test_the_device_reaches_the_run(command, toy_kinds):
    assert command("compare --train train.txt --model walk --device cuda --save", FILE) == 0
    assert lmstudio.load(FILE)[0]._model.devices == "gggg"
    table = "--corpus animals.csv --text-column said --label-column home"
    assert command(f"classify {table} --model walk --device mps") != 0
    assert "no such device" in command.err
