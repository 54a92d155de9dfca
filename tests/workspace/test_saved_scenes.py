"""Checkpoints, sweeps, unknown kinds and unsound arrays in a saved file."""

import math
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from lmstudio.errors import InputError
from lmstudio.workspace.checkpoints import step_of
from lmstudio.workspace.scene import StoredSweep
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage import saved_checkpoints
from tests.models.making import dataset_of, zipfian
from tests.workspace.saving import (
    INPUTS,
    edited_manifest,
    manifest_of,
    rewrite,
    save,
    scores,
)


@pytest.fixture
def trained(workspaces):
    workspace = workspaces()
    workspace.put_dataset(dataset_of(zipfian(0, 40, 9), zipfian(1, 10, 9)))
    network = workspace.add_model("ffnn:epochs=2,early_stopping=false")
    workspace.jobs.wait()
    for _ in range(5):
        workspace.train(network)
        workspace.jobs.wait()
    assert len(workspace.checkpoints(network)) > 5
    return workspace, network


def steps(workspace, network):
    return [step_of(model) for model in workspace.checkpoints(network)]


def test_every_checkpoint_and_the_rewound_step_reopen(trained, workspaces, tmp_path):
    first, network = trained
    first.rewind(network, first.checkpoints(network)[2])
    again = workspaces(save(first, tmp_path / "run.lmstudio"))
    assert steps(again, network) == steps(first, network)
    assert again.entry(network).step == first.entry(network).step
    assert scores(again) == scores(first)
    for index in range(len(steps(first, network))):
        for workspace in (first, again):
            workspace.rewind(network, workspace.checkpoints(network)[index])
        assert scores(again) == scores(first)


@pytest.mark.parametrize("room", [0, 3])
def test_checkpoints_are_thinned_to_their_size(trained, workspaces, tmp_path, monkeypatch, room):
    first, network = trained
    checkpoints = first.checkpoints(network)
    size = max(sum(array.nbytes for array in c.state().values()) for c in checkpoints[:-1])
    monkeypatch.setattr(saved_checkpoints, "NETWORK_BYTES", room * size)
    first.rewind(network, checkpoints[1])
    again = workspaces(save(first, tmp_path / "run.lmstudio"))
    # The one on screen and the latest are always there.
    assert len(steps(again, network)) == room + 2
    assert {step_of(checkpoints[1]), step_of(checkpoints[-1])} <= set(steps(again, network))
    assert scores(again) == scores(first)


def test_sweeps_and_where_a_setting_came_from_reopen(saved):
    work = storage.read(saved)
    (text,), (model,) = work.scene.plan.datasets, work.scene.plan.models
    points = ((1, 4.5, 6.25), (2, 3, math.inf), (3, math.nan, None))
    scene = replace(
        work.scene,
        plan=work.scene.plan.with_model(model.id, adopted=True, device="cpu"),
        sweeps=(StoredSweep(text.id, "ffnn", "order", points),),
    )
    storage.write(replace(work, scene=scene), saved)
    again = storage.read(saved).scene
    (sweep,) = again.sweeps
    assert (sweep.dataset, sweep.model, sweep.axis) == (text.id, "ffnn", "order")
    np.testing.assert_equal(sweep.points, points)
    assert (again.plan.models[0].adopted, again.plan.models[0].device) == (True, "cpu")


def test_an_unknown_kind_is_saved_again_untouched(trained, workspaces, tmp_path):
    first, network = trained
    first.add_model("kn")
    first.add_model("mix")
    first.rewind(network, first.checkpoints(network)[1])
    path = save(first, tmp_path / "plugin.lmstudio")
    with edited_manifest(path) as manifest:
        manifest["scene"]["models"][0]["kind"] = "future"
    without = workspaces(path)
    assert "'future' is missing" in without.entry(network).error
    assert without.models[1].status == "ready"

    copy = save(without, tmp_path / "again.lmstudio")
    assert manifest_of(copy)["scene"] == manifest["scene"]
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy) as new:
        arrays = [name for name in old.namelist() if name.startswith("models/")]
        assert arrays and all(new.read(name) == old.read(name) for name in arrays)
    with edited_manifest(copy) as manifest:
        manifest["scene"]["models"][0]["kind"] = "ffnn"
    assert scores(workspaces(copy)) == scores(first)


@pytest.mark.parametrize(
    ("kind", "array", "place", "value"),
    [
        ("arpa", "probability.1", 0, math.nan),
        ("arpa", "probability.3", 0, math.nan),
        ("arpa", "probability.2", -1, math.nan),
        ("arpa", "probability.1", 0, 0.5),
        ("arpa", "probability.2", 0, math.inf),
        ("arpa", "backoff.1", 0, math.nan),
        ("arpa", "backoff.2", 0, math.inf),
        ("arpa", "keys.2", 0, -1),
        ("arpa", "keys.3", 0, 10_000),
        ("ffnn", "weights.embedding", 0, math.nan),
        ("maxent", "weights.", 0, math.inf),
    ],
)
def test_numbers_that_no_model_has_are_damage(tmp_path, kind, array, place, value):
    """Its ARPA model has a backoff weight above 1, logs of 0 and -inf, and an unlisted context."""
    path = tmp_path / "unsound.lmstudio"
    storage.write(storage.read(INPUTS / "version-1-whole.lmstudio"), path)
    model = next(model for model in manifest_of(path)["scene"]["models"] if model["kind"] == kind)

    def spoil(data):
        arrays = {name: held.copy() for name, held in safetensors.numpy.load(data).items()}
        arrays[min(name for name in arrays if name.startswith(array))][place] = value
        return safetensors.numpy.save(arrays)

    rewrite(path, f"{model['stored']['folder']}.0.safetensors", spoil)
    with pytest.raises(InputError, match=r"unsound\.lmstudio is damaged"):
        storage.read(path)


def test_a_command_that_opens_no_file_does_not_load_the_schemas(tmp_path):
    (tmp_path / "owls.txt").write_text("owls hunt\nowls sleep\n")
    script = """if True:
        import sys
        from lmstudio.cli import run
        assert run(["compare", "--train", sys.argv[1], "--model", "kn"]) == 0
        assert "msgspec" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script, tmp_path / "owls.txt"], check=True)
