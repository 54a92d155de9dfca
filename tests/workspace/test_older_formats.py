"""Files that releases wrote open whole. The JSON beside each holds what it gave at the time."""

import shutil
from dataclasses import astuple

import numpy as np
import pytest

import lmstudio
from lmstudio.cli import run
from lmstudio.models.training import presets
from lmstudio.workspace.panel_tree import EMPTY, Split, Tabs
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage import format_3
from tests.workspace.saving import (
    INPUTS,
    assert_scores,
    edited_manifest,
    figures_of,
    manifest_of,
    scores,
)

WHOLE = INPUTS / "version-1-whole.lmstudio"


def named(workspace, name):
    return next(entry for entry in workspace.models if entry.name == name)


def copy_of(path, tmp_path):
    return shutil.copyfile(path, tmp_path / path.name)


@pytest.mark.parametrize("name", sorted(path.stem for path in INPUTS.glob("*.json")))
def test_the_scores_are_those_of_the_release(workspaces, name):
    workspace, written = workspaces(INPUTS / f"{name}.lmstudio"), figures_of(name)
    assert scores(workspace, written["sentences"]).keys() == written["log_probs"].keys()
    assert_scores(workspace, written["sentences"], written["log_probs"])


def test_a_count_model_of_format_1_by_hand(workspaces):
    workspace = workspaces(INPUTS / "version-1.lmstudio")
    # V = 6. Of 3 sentences 2 begin with "owls", and 1 of its 2 is followed by "hunt", which ends 2.
    found = scores(workspace, ["owls hunt"])["Add one"]
    assert np.exp(found) == pytest.approx([3 / 9, 2 / 8, 3 / 8])
    assert workspace.selection.focus.sentence == "owls hunt"


def test_the_lecture_keeps_its_perplexity(workspaces):
    (entry,) = workspaces(INPUTS / "lecture.lmstudio").models
    assert entry.perplexity == pytest.approx(216.7928364690285)


def test_curves_open_and_an_unfinished_run_goes_on_as_it_would_have(workspaces):
    workspace, written = workspaces(WHOLE), figures_of("version-1-whole")
    for name, curves in written["curves"].items():
        for part, points in curves.items():
            found = [(p.step, p.loss) for p in getattr(named(workspace, name).history, part)]
            assert np.array(found) == pytest.approx(np.array(points), abs=1e-5), (name, part)
    assert named(workspace, "Not started").status == "idle"
    unfinished = named(workspace, "Unfinished")
    assert not unfinished.history.finished
    workspace.train(unfinished.id)
    workspace.jobs.wait()
    found = scores(workspace, written["sentences"])["Unfinished"]
    assert found == pytest.approx(written["resumed"], abs=0.01)


def test_the_options_of_format_1_each_find_their_home():
    work = storage.read(WHOLE)
    view, right = work.view, Tabs(("worksheet", "count_table"), "count_table")
    assert view.arrangements == {
        "Corpus": EMPTY,
        "Smoothing": Split("row", (Tabs(("words",), "words"), right), (2, 3)),
    }
    assert work.added_texts == {"Mine": "owls watch moths\nbats hunt"}
    assert view.panel_state["sweep.setting"] == "amount"
    assert view.panel_state["generated.temperature"] == 0.5
    assert not [key for key in view.panel_state if key.startswith(("layout", "lessons", "other"))]
    # It was at character 10 of the normalised "owls hunt mice".
    assert view.focus.sentence[view.focus.position :] == "mice"
    before, after = work.lessons["Week 1"]
    assert (before.title, after.title, after.text) == ("Before", "After", "A note, größe <b>")
    assert before.scene.plan.model(before.view.model_id).name == "Feedforward"
    assert before.scene.plan.dataset(before.view.dataset_id).settings.tokens == "word"


def test_a_dataset_of_format_1_keeps_its_random_split():
    work = storage.read(WHOLE)
    scenes = [work.scene, *(step.scene for step in work.lessons["Week 1"])]
    assert {text.settings.split for scene in scenes for text in scene.plan.datasets} == {"random"}


@pytest.mark.parametrize("name", ["version-1-whole", "version-2"])
def test_a_network_keeps_its_optimiser_when_the_preset_takes_another(name, monkeypatch):
    def optimisers():
        scene = storage.read(INPUTS / f"{name}.lmstudio").scene
        networks = [m for m in scene.plan.models if m.spec.kind.name == "ffnn"]
        trained = [m for m in networks if m.id in scene.networks]
        assert {scene.networks[m.id][0].resolved["optimiser"] for m in trained} == {"adamw"}
        return {m.spec.settings.optimiser for m in trained}

    assert optimisers() == {None}
    monkeypatch.setattr(presets, "_optimiser", lambda *_: "muon")
    assert optimisers() == {"adamw"}


@pytest.mark.parametrize("name", ["version-1-whole", "version-2", "version-3"])
def test_a_network_goes_on_without_a_regulariser_that_the_preset_has_gained(name, monkeypatch):
    row = presets._row
    monkeypatch.setattr(
        presets, "_row", lambda *given: row(*given)._replace(variational=True, context_noise=0.5)
    )
    networks = [
        (scene.plan.model(model_id).spec.settings, model.learner.settings)
        for scene in scenes_of(storage.read(INPUTS / f"{name}.lmstudio"))
        for model_id, (model, _) in scene.networks.items()
        if scene.plan.model(model_id).spec.kind.name in ("ffnn", "rnn", "gru", "lstm")
    ]
    assert networks
    for planned, trained in networks:
        gained = "context_noise" if hasattr(planned, "order") else "variational"
        assert getattr(planned, gained) == getattr(trained, gained) == 0


def test_so_does_a_run_of_an_experiment():
    models = ["lstm:preset=best,seed=1", "gru", "ffnn:seed=2", "maxent"]
    runs = [{"model": model, "stored": {"resolved": {}}} for model in models]
    format_3.migrate({"scene": {"runs": [{"runs": [*runs, {"model": "ffnn", "stored": None}]}]}})
    off = [{"variational": False}, {"variational": False}, {"context_noise": 0}, {}]
    assert [run["stored"]["resolved"] for run in runs] == off


@pytest.mark.parametrize("name", ["version-2", "version-3", "version-4"])
def test_a_file_keeps_checkpoints_sweeps_and_lessons(name, workspaces):
    # The files of formats 3 and 4 are that of format 2, saved again.
    path, written = INPUTS / f"{name}.lmstudio", figures_of("version-2")
    workspace = workspaces(path)
    network = named(workspace, "Rewound")
    assert network.step == written["rewound"]
    assert [c.history.step for c in workspace.checkpoints(network.id)] == written["checkpoints"]
    points = workspace.sweeps.points(network.request, "order")
    assert [list(astuple(point)) for point in points] == written["sweep"]
    (step,) = storage.read(path).lessons["Week 2"]
    workspace.adopt(step.scene)
    workspace.jobs.wait()
    assert_scores(workspace, written["sentences"], written["log_probs"])


def test_nonsense_among_the_options_of_format_1_costs_nothing_else(tmp_path):
    path = copy_of(WHOLE, tmp_path)
    with edited_manifest(path) as manifest:
        options = manifest["selection"]["options"]
        options |= {"layout.Corpus": {"row": 3}, "other_texts": [3], "rank.view": {"a": 1}}
        options["lessons.own"][0]["steps"][0]["texts"] = {"text1": {"file": "../corpora.toml"}}
        options["lessons.own"] += [7, {"title": "No steps"}]
    work = storage.read(path)
    assert list(work.view.arrangements) == ["Smoothing"] and not work.added_texts
    ((damaged, intact),) = work.lessons.values()
    assert (damaged.title, damaged.scene) == ("Before", None) and intact.scene


@pytest.mark.parametrize("name", ["version-1", "version-1-whole", "lecture", "version-2"])
def test_a_command_saves_it_again_and_loses_nothing(tmp_path, name):
    path = copy_of(INPUTS / f"{name}.lmstudio", tmp_path)
    old, written = storage.read(path), tmp_path / "rewritten.lmstudio"
    storage.write(old, written)
    names = [model.name for model in lmstudio.load(path)]
    assert run(["compare", "--open", str(path), "--model", "uniform", "--save", str(path)]) == 0

    assert [model.name for model in lmstudio.load(path)][:-1] == names
    new, before, after = storage.read(path), manifest_of(written), manifest_of(path)
    assert (new.view, new.added_texts) == (old.view, old.added_texts)
    assert after["scene"]["models"][:-1] == before["scene"]["models"]
    assert after["scene"]["sweeps"] == before["scene"]["sweeps"]
    assert after["lessons"] == before["lessons"]
    for was, now in zip(scenes_of(old), scenes_of(new), strict=True):
        assert now.networks.keys() == was.networks.keys()
        for model_id, (model, _) in was.networks.items():
            np.testing.assert_equal(now.networks[model_id][0].state(), model.state())


def scenes_of(work):
    return [work.scene, *(step.scene for steps in work.lessons.values() for step in steps)]
