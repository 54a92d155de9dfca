"""Lessons never lose the user's work, and the user's own lessons travel in the saved file."""

import math
import zipfile

import numpy as np
import pytest

from lmstudio.analysis.score import score
from lmstudio.errors import InputError
from lmstudio.lessons.built_in import built_in, tree_of
from lmstudio.lessons.numbers import value_of
from lmstudio.lessons.own import playable, record_step, with_steps
from lmstudio.lessons.player import Player
from lmstudio.models.arpa import read_arpa, write_arpa
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.panel_tree import Split, Tabs
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.workspace import Workspace
from tests.workspace.saving import edited_manifest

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
    lessons = workspace.document.lessons
    steps = [*lessons.get("Mine", ()), record_step(workspace)]
    workspace.document.set_lessons(with_steps(lessons, "Mine", steps))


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
    play(other, playable(other.document.lessons, "Mine"))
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
    play(other, playable(other.document.lessons, "Mine"))
    assert scores(other) == expected


def test_the_work_and_its_steps_store_a_text_and_a_network_once(make, tmp_path):
    workspace = make(NETWORK)
    record(workspace)
    record(workspace)
    other = reopened(workspace, make(), tmp_path / "lesson.lmstudio")
    scenes = [step.scene for step in other.document.lessons["Mine"]] + [other.scene()]
    assert len({dataset for scene in scenes for dataset in scene.datasets.values()}) == 1
    assert len({model for scene in scenes for model, _ in scene.networks.values()}) == 1
    with zipfile.ZipFile(tmp_path / "lesson.lmstudio") as packed:
        assert sum(name.endswith("vocabulary.txt") for name in packed.namelist()) == 1


def test_a_text_added_during_a_lesson_joins_the_users_work(make):
    workspace = make("mle")
    play(workspace, built_in()[0])
    workspace.selection.set(added_texts={"Mine": "a b"})
    workspace.player.go(1)
    workspace.player.leave()
    assert workspace.document.snapshot().added_texts == {"Mine": "a b"}


def test_a_step_recorded_in_a_built_in_lesson_joins_the_users_work(make, tmp_path):
    workspace = make("mle")
    play(workspace, built_in()[0])
    record(workspace)
    other = reopened(workspace, make(), tmp_path / "lesson.lmstudio")
    play(other, playable(other.document.lessons, "Mine"))
    assert other.active.name == "Everyday English"


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("datasets", {"corpus": 7}),
        ("datasets", {"built": {"folder": "../corpora", "layout": "lines"}}),
        ("models", {"settings": {"order": 900}}),
        ("models", {"dataset": 77}),
        ("models", {"visible": "yes"}),
    ],
)
def test_a_damaged_step_is_refused_by_name_and_the_rest_opens(make, tmp_path, part, damage):
    workspace, other, path = make("mle"), make(), tmp_path / "lesson.lmstudio"
    record(workspace)
    record(workspace)
    storage.write(workspace.document.snapshot(), path)
    with edited_manifest(path) as manifest:
        manifest["lessons"][0]["steps"][1]["scene"][part][0] |= damage
    other.document.open(path)
    other.jobs.wait()
    assert scores(other) == scores(workspace)
    with pytest.raises(InputError, match="Mine cannot be played: step 2 is damaged"):
        playable(other.document.lessons, "Mine")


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
    column = Split("column", (Tabs(("words",), "words"), Tabs(("mass", "sweep"), "mass")), (1, 2))
    expected = Split("row", (column, Tabs(("why",), "why")), (3, 1))
    assert tree_of("words / mass,sweep 2 (3) | why") == expected
