"""What happens to a run under undo, the queue, a change of device and a reopening."""

import threading
import time
from dataclasses import replace

import pytest

from lmstudio.models.placeholder import Placeholder
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import build_dataset
from lmstudio.workspace import past_runs
from lmstudio.workspace.plan import ModelPlan
from lmstudio.workspace.workspace import Workspace
from tests.toy_kinds import Oracle, Walk


@pytest.fixture
def workspace(toy_kinds):
    """On a text that is long enough for networks to wait until they are started."""
    made = Workspace()
    made.put_dataset(build_dataset(Corpus.toy("a a b\n" * 600)))
    yield made
    Oracle.awake.set()
    made.close()


def settled(workspace, model_id):
    workspace.jobs.wait()
    return workspace.entry(model_id)


def until(workspace, condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        workspace.jobs.drain(0.01)


def paused_walk(workspace, steps):
    """The id of a walk that rests after so many steps."""
    gate = threading.Event()
    workspace.jobs.submit("gate", "train", lambda _: gate.wait(30), bool, pytest.fail)
    walk = workspace.add_model("walk")
    workspace.controls(walk).pause()
    for _ in range(steps):
        workspace.controls(walk).step()
    gate.set()
    until(workspace, lambda: workspace.entry(walk).step == steps)
    return walk


def test_thirteen_resets_are_undone_without_training_again(workspace):
    walk = workspace.add_model("walk")
    workspace.jobs.wait()
    workspace.train(walk)
    further = settled(workspace, walk).model
    assert further.history.step == 8
    for _ in range(13):
        workspace.reset(walk)
        workspace.jobs.wait()
    for _ in range(13):
        workspace.undo()
    assert settled(workspace, walk).model is further
    assert Walk.fresh_runs == 14
    assert len(workspace.checkpoints(walk)) == 9


def test_undo_never_starts_a_run_that_was_reset_before_it_began(workspace):
    walk = workspace.add_model("walk")
    trained = settled(workspace, walk).model
    workspace.reset(walk)
    workspace.reset(walk)
    workspace.undo()
    assert settled(workspace, walk).status == "idle"
    workspace.undo()
    assert settled(workspace, walk).model is trained


def test_past_the_memory_limit_undo_stops_where_the_kept_runs_end(workspace, monkeypatch):
    # A walk has 10 weights of 4 bytes, so three finished ones fit.
    monkeypatch.setattr(past_runs, "MOST_BYTES", 120)
    walk, runs = workspace.add_model("walk"), []
    for _ in range(6):
        runs.append(settled(workspace, walk).model)
        workspace.reset(walk)
    workspace.jobs.wait()
    back = []
    while workspace.undo_name:
        workspace.undo()
        back.append(settled(workspace, walk).model)
    assert back == runs[:2:-1]
    assert Walk.fresh_runs == 7


def test_training_further_is_an_edit_that_undo_takes_back(workspace):
    walk = workspace.add_model("walk")
    first = settled(workspace, walk).model
    copy = workspace.duplicate_model(walk)
    workspace.train(walk)
    further = settled(workspace, walk).model
    assert workspace.undo_name == "Train Walk further"
    workspace.undo()
    assert settled(workspace, walk).model is first
    assert workspace.entry(copy).status == "idle"
    workspace.undo()
    assert workspace.redo_name == "Add Walk (2)"
    workspace.redo()
    workspace.redo()
    assert settled(workspace, walk).model is further
    assert workspace.entry(copy).status == "idle"
    assert Walk.fresh_runs == 1


def test_undo_brings_back_the_network_of_a_replaced_text(workspace):
    walk = workspace.add_model("walk")
    first = settled(workspace, walk).model
    workspace.put_dataset(build_dataset(Corpus.toy("c d\n" * 900)), workspace.active.id)
    assert settled(workspace, walk).model is not first
    workspace.undo()
    assert settled(workspace, walk).model is first


def test_each_undo_step_is_named_for_its_action(workspace):
    model, names = workspace.add_model("kn"), []
    workspace.edit_model(model, order=2)
    workspace.set_model(model, visible=False)
    workspace.edit_dataset(workspace.active.id, lowercase=True)
    workspace.remove_model(model)
    while workspace.undo_name:
        names.append(workspace.undo_name)
        workspace.undo()
        assert workspace.redo_name == names[-1]
    assert names == [
        "Remove Kneser-Ney bigram",
        "Change lower-case of Toy corpus",
        "Hide Kneser-Ney bigram",
        "Change order of Kneser-Ney trigram",
        "Add Kneser-Ney trigram",
        "Open Toy corpus",
    ]


def test_a_paused_run_lets_the_next_one_train(workspace):
    paused = paused_walk(workspace, 1)
    behind = workspace.add_model("walk:steps=2")
    until(workspace, lambda: workspace.entry(behind).status == "ready")
    assert (workspace.entry(paused).status, workspace.entry(paused).step) == ("working", 1)
    workspace.controls(paused).resume()
    assert settled(workspace, paused).step == 4


def test_a_run_that_is_moved_goes_on_from_where_it_was(workspace):
    walk = paused_walk(workspace, 2)
    before = workspace.controls(walk)
    workspace.set_model(walk, device="cuda")
    until(workspace, lambda: workspace.controls(walk) is not before)
    assert workspace.controls(walk).paused
    workspace.controls(walk).resume()
    assert settled(workspace, walk).model.devices == "aagg"
    workspace.set_model(walk, device="cpu")
    assert settled(workspace, walk).model.devices == "aagg"


def test_a_run_outlives_a_move_to_a_device_that_is_not_there(workspace):
    walk = paused_walk(workspace, 2)
    workspace.set_model(walk, device="mps")
    entry = settled(workspace, walk)
    assert (entry.error, entry.model.devices) == ("There is no such device here.", "aa")
    workspace.set_model(walk, device="cpu")
    assert settled(workspace, walk).model.devices == "aacc"


def test_a_rewound_network_is_an_estimate_until_it_is_measured_and_reopens_so(workspace):
    walk = workspace.add_model("walk")
    assert settled(workspace, walk).caption == ""
    workspace.rewind(walk, workspace.checkpoints(walk)[1])
    entry = workspace.entry(walk)
    assert (entry.caption, entry.perplexity) == ("step 1, estimate", pytest.approx(4))
    workspace.jobs.wait()
    for _ in ("as it is", "reopened"):
        entry = settled(workspace, walk)
        assert (entry.caption, entry.perplexity) == ("step 1", pytest.approx(3))
        assert [model.history.step for model in workspace.checkpoints(walk)] == [0, 1, 2, 3, 4]
        workspace.adopt(workspace.scene())
    workspace.rewind(walk, None)
    assert settled(workspace, walk).perplexity == pytest.approx(6)


def test_a_slow_sweep_is_kept_reopens_and_goes_on_from_its_last_point(workspace):
    request = settled(workspace, workspace.add_model("walk")).request
    workspace.sweeps.start(request, "steps")
    workspace.jobs.wait()
    scene = workspace.scene()
    (stored,) = scene.sweeps
    workspace.adopt(replace(scene, sweeps=(replace(stored, points=stored.points[:3]),), runs={}))
    workspace.sweeps.start(request, "steps")
    workspace.jobs.wait()
    points = workspace.sweeps.points(request, "steps")
    assert [point.training for point in points] == pytest.approx([3, 4, 5, 6, 7])
    assert Walk.fresh_runs == 1 + 5 + 2


def test_a_sweep_ends_when_its_model_is_removed(workspace):
    walk, gate = workspace.add_model("walk"), threading.Event()
    request = settled(workspace, walk).request
    workspace.jobs.submit("gate", "train", lambda _: gate.wait(30), bool, pytest.fail)
    workspace.sweeps.start(request, "steps")
    workspace.remove_model(walk)
    gate.set()
    workspace.jobs.wait()
    assert Walk.fresh_runs == 1


def test_a_costly_model_is_measured_on_demand_and_delays_no_slider(workspace):
    oracle, counted = workspace.add_model("oracle"), workspace.add_model("addk:order=1")
    assert settled(workspace, oracle).perplexity is None
    assert [entry.id for entry in workspace.settled] == [counted]
    Oracle.awake.clear()
    workspace.evaluate(oracle)
    workspace.edit_model(counted, k=2)
    until(workspace, lambda: not workspace.entry(counted).stale)
    assert workspace.progress(oracle)
    Oracle.awake.set()
    assert settled(workspace, oracle).perplexity == pytest.approx(5)


def test_a_model_that_needs_no_dataset_is_loaded_once(workspace):
    oracle = workspace.add_model("oracle")
    workspace.jobs.wait()
    workspace.edit_dataset(workspace.active.id, Corpus.toy("b c"))
    assert not settled(workspace, oracle).stale
    assert Oracle.loads == 1


def test_a_model_that_needs_no_dataset_is_added_before_any_text(workspace):
    workspace.clear()
    assert settled(workspace, workspace.add_model("oracle")).status == "ready"


def test_a_placeholder_says_what_is_missing(workspace):
    missing, scene = Placeholder("ppm", {"depth": 3}), workspace.scene()
    plan = ModelPlan(9, missing.spec, workspace.active.id, 0, placeholder=missing)
    workspace.adopt(replace(scene, plan=replace(scene.plan, models=(plan,))))
    assert "kind 'ppm' is missing" in settled(workspace, 9).error
    assert workspace.scene().plan.model(9).placeholder is missing


def test_a_real_network_that_is_moved_ends_with_the_weights_of_an_unbroken_run(workspace):
    spec, gate = "ffnn:order=2,embedding=2,hidden=3,epochs=1,batch_size=200", threading.Event()
    workspace.jobs.submit("gate", "train", lambda _: gate.wait(30), bool, pytest.fail)
    moved, unbroken = workspace.add_model(spec), workspace.add_model(spec, start=False)
    workspace.set_model(unbroken, device="cpu")
    workspace.controls(moved).pause()
    gate.set()
    until(workspace, lambda: workspace.entry(moved).step == 0)
    before = workspace.controls(moved)
    workspace.set_model(moved, device="cpu")
    until(workspace, lambda: workspace.controls(moved) is not before)
    workspace.controls(moved).step()
    until(workspace, lambda: workspace.entry(moved).step == 1)
    workspace.controls(moved).resume()
    workspace.train(unbroken)
    assert settled(workspace, moved).perplexity == workspace.entry(unbroken).perplexity
