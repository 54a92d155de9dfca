"""Lessons never lose the user's work, and the user's own lessons travel in the saved file."""

import copy
import math

import numpy as np
import pytest

from lmstudio.analysis.score import score
from lmstudio.errors import InputError
from lmstudio.lessons.lesson import built_in, tree_of
from lmstudio.lessons.numbers import value_of
from lmstudio.lessons.own import KEY, WORDS, Shelf, record_scene
from lmstudio.lessons.player import Player
from lmstudio.models.arpa import read_arpa, write_arpa
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.workspace import Workspace

NETWORK = "ffnn:epochs=20"


class Classroom(Workspace):
    """A workspace with the document and the player that a window would put above it."""

    def __init__(self):
        super().__init__()
        self.document = WorkDocument(self)
        self.player = Player(self.document)


@pytest.fixture
def make():
    made = []

    def workspace(*specs):
        made.append(workspace := Classroom())
        if specs:
            workspace.put_dataset(build_dataset(Corpus.toy("a b\na c\nb c"), DatasetSettings()))
        for spec in specs:
            workspace.add_model(spec)
            workspace.jobs.wait()
        return workspace

    yield workspace
    for each in made:
        each.close()


def play(workspace, lesson, index=0):
    workspace.player.start(lesson, index)
    workspace.jobs.wait()
    assert workspace.player.lesson is lesson


def scores(workspace):
    return [score(entry.model, ["a b c"])[0].log_probs.tolist() for entry in workspace.models]


def record(workspace):
    scene, kept = record_scene(workspace.document)
    shelf, step = Shelf.of(workspace.document), dict.fromkeys(WORDS, "") | scene
    shelf.with_steps("Mine", [*shelf.steps("Mine"), step], kept).put(workspace.document)


def reopened(workspace, other, path):
    storage.write(workspace.document.snapshot(), path)
    other.document.open(path)
    other.jobs.wait()
    return other


def test_leaving_brings_back_the_very_same_work(make):
    workspace = make("kn:order=2", NETWORK)
    workspace.selection.select_sentence("a b", 2)
    models, past = [e.model for e in workspace.models], list(workspace.undo_stack.past)
    play(workspace, built_in()[0])
    assert [entry.name for entry in workspace.models] == ["Bigram"]
    play(workspace, built_in()[1], 1)
    workspace.player.leave()
    assert [entry.model for entry in workspace.models] == models
    assert workspace.undo_stack.past == past
    assert (workspace.selection.focus.sentence, workspace.selection.focus.position) == ("a b", 2)


def test_a_network_in_training_waits_and_then_goes_on(make):
    workspace = make("mle")
    network = workspace.add_model("ffnn:epochs=100000")
    while not workspace.latest(network):
        workspace.jobs.drain(0.1)
    play(workspace, built_in()[0])
    assert network in workspace.document.snapshot().scene.networks
    workspace.player.leave()
    assert workspace.entry(network).status == "working" and workspace.entry(network).fitted


def test_saving_in_a_lesson_saves_the_users_work(make, tmp_path):
    workspace = make("kn:order=2", NETWORK)
    expected, document = scores(workspace), workspace.document
    play(workspace, built_in()[0])
    assert document.modified
    document.save(tmp_path / "work.lmstudio")
    workspace.jobs.wait()
    workspace.player.go(2)
    assert not document.modified

    document.open(tmp_path / "work.lmstudio")
    workspace.jobs.wait()
    assert workspace.player.lesson is None
    assert scores(workspace) == expected


def test_a_lessons_models_can_be_kept(make):
    workspace = make("mle")
    play(workspace, built_in()[0], 2)
    workspace.player.leave(keep=True)
    workspace.jobs.wait()
    assert [entry.name for entry in workspace.shown][1:] == ["Unigram", "Bigram"]
    assert len({entry.color for entry in workspace.models}) == 3
    workspace.undo()
    assert len(workspace.models) == len(workspace.datasets) == 1


def test_own_steps_outlive_their_models_and_survive_a_saved_file(make, tmp_path):
    workspace = make("kn:order=2", NETWORK, "mix")
    first = scores(workspace)
    record(workspace)
    # Training further gives weights that no fresh run of these settings would.
    workspace.train(workspace.models[1].id)
    workspace.jobs.wait()
    second = scores(workspace)
    assert not np.allclose(first[1], second[1])
    record(workspace)
    workspace.remove_dataset(workspace.active.id)

    other = reopened(workspace, make(), tmp_path / "lesson.lmstudio")
    assert not other.models and not other.datasets
    play(other, Shelf.of(other.document).lesson("Mine"))
    assert scores(other) == first
    other.player.forward()
    other.jobs.wait()
    assert scores(other) == second


def test_an_imported_model_travels_in_a_step(make, tmp_path):
    workspace = make("kn:order=2")
    write_arpa(workspace.models[0].model, tmp_path / "model.arpa")
    workspace.add_imported(read_arpa(tmp_path / "model.arpa"), "Imported")
    workspace.jobs.wait()
    expected = scores(workspace)
    record(workspace)
    workspace.remove_dataset(workspace.active.id)
    other = reopened(workspace, make(), tmp_path / "lesson.lmstudio")
    play(other, Shelf.of(other.document).lesson("Mine"))
    assert scores(other) == expected


def test_steps_share_what_they_keep_and_drop_it_with_the_last(make):
    workspace = make(NETWORK)
    record(workspace)
    record(workspace)
    assert len(workspace.document.lessons.datasets) == len(workspace.document.lessons.networks) == 1
    Shelf.of(workspace.document).with_steps("Mine", []).put(workspace.document)
    assert not workspace.document.lessons.datasets and not Shelf.of(workspace.document).titles


def test_a_step_recorded_in_a_built_in_lesson_joins_the_users_work(make, tmp_path):
    workspace = make("mle")
    play(workspace, built_in()[0])
    record(workspace)
    other = reopened(workspace, make(), tmp_path / "lesson.lmstudio")
    play(other, Shelf.of(other.document).lesson("Mine"))
    assert other.active.name == "Everyday English"


@pytest.mark.parametrize(
    "damage",
    [
        {"texts": {"text1": {"file": "../corpora.toml"}}},
        {"texts": {"text1": {"library": "shakespeare"}}},
        {"models": {"model2": {"spec": "nonsense"}}},
        {"models": {"model2": {"kept": 5}}},
        {"show": ["nobody"]},
        {"view": {"options": 3}},
        {"view": None},
    ],
)
def test_a_damaged_step_is_refused_by_name(make, damage):
    workspace = make("mle")
    record(workspace)
    (lesson,) = copy.deepcopy(workspace.selection.options[KEY])
    lesson["steps"][0] |= damage
    workspace.selection.set_option(KEY, [lesson, 7, {"title": "No steps"}])
    assert Shelf.of(workspace.document).titles == ["Mine"]
    with pytest.raises(InputError, match="Mine cannot be played"):
        Shelf.of(workspace.document).lesson("Mine")


def test_expressions_are_worked_out():
    named = {"x": 8}.__getitem__
    assert value_of("-log2(1 / x) + 2 ** 3 * 2", named) == 19
    assert value_of("exp(1)", named) == math.e
    assert value_of("1 < x == 8 > 7", named)
    assert not value_of("1 < x < 8", named)
    assert not value_of("x == 8.001", named)


@pytest.mark.parametrize("expression", ["x.real", "open('f')", "[x for x in 'a']", "lambda: 1"])
def test_expressions_run_no_code(expression):
    with pytest.raises((ValueError, KeyError)):
        value_of(expression, {"x": 8}.__getitem__)


def test_panels_are_read_as_columns_rows_and_tabs():
    words, why = ({"tabs": [name], "current": name} for name in ("words", "why"))
    tabs = {"tabs": ["mass", "sweep"], "current": "mass"}
    assert tree_of("words / mass,sweep 2 (3) | why") == {
        "row": [{"column": [words, tabs], "sizes": [1, 2]}, why],
        "sizes": [3, 1],
    }
