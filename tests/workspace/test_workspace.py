import pytest

from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.workspace import layouts
from lmstudio.workspace.panel_tree import EMPTY, Tabs
from lmstudio.workspace.workspace import Workspace


@pytest.fixture
def workspace():
    """On "a a b": with the end and the unknown word, V is 4 and there are 4 predictions."""
    made = Workspace()
    made.put_dataset(build_dataset(Corpus.toy("a a b"), DatasetSettings()))
    yield made
    made.close()


def p_of_a(workspace, model_id):
    workspace.jobs.wait()
    model = workspace.entry(model_id).model
    return model.distribution(model.context(""))[model.vocabulary.id_of("a")]


def test_an_edit_leaves_the_old_result_stale_until_the_new_one_arrives(workspace):
    model = workspace.add_model("addk:order=1,k=1")
    assert p_of_a(workspace, model) == pytest.approx(3 / 8)
    workspace.edit_model(model, k=2)
    assert workspace.entry(model).stale and workspace.entry(model).fitted
    assert p_of_a(workspace, model) == pytest.approx(4 / 12)
    assert not workspace.entry(model).stale


def test_a_drag_is_undone_as_one_edit(workspace):
    model = workspace.add_model("addk:order=1,k=1")
    for k in (1.5, 2, 3):
        workspace.edit_model(model, k=k)
    workspace.undo()
    assert p_of_a(workspace, model) == pytest.approx(3 / 8)
    workspace.redo()
    assert p_of_a(workspace, model) == pytest.approx(5 / 16)


def test_models_follow_an_edit_of_their_text(workspace):
    model = workspace.add_model("mle:order=1")
    workspace.edit_dataset(workspace.active.id, Corpus.toy("a a a a"))
    assert p_of_a(workspace, model) == pytest.approx(4 / 5)
    workspace.undo()
    assert p_of_a(workspace, model) == pytest.approx(2 / 4)


def test_a_mixture_follows_the_models_that_it_builds_on(workspace):
    bases = [workspace.add_model("uniform"), workspace.add_model("addk:order=1,k=1")]
    mix = workspace.add_model("mix:weights=0.5/0.5", bases=bases)
    assert p_of_a(workspace, mix) == pytest.approx((1 / 4 + 3 / 8) / 2)
    workspace.edit_model(bases[1], k=2)
    assert p_of_a(workspace, mix) == pytest.approx((1 / 4 + 4 / 12) / 2)


def test_undo_brings_a_removed_network_back_without_training_it_again(workspace):
    network = workspace.add_model("ffnn:epochs=1")
    workspace.jobs.wait()
    trained = workspace.entry(network).model
    workspace.remove_model(network)
    workspace.undo()
    assert workspace.entry(network).model is trained


def test_removing_a_text_takes_its_models_and_undo_restores_both(workspace):
    model = workspace.add_model("mle:order=1")
    workspace.remove_dataset(workspace.active.id)
    assert not workspace.models and not workspace.datasets
    workspace.undo()
    assert p_of_a(workspace, model) == pytest.approx(2 / 4)


def test_twins_get_distinct_names_and_colours(workspace):
    workspace.duplicate_model(workspace.add_model("mle:order=2"))
    assert [e.name for e in workspace.models] == ["Unsmoothed bigram", "Unsmoothed bigram (2)"]
    assert [e.color for e in workspace.models] == [0, 1]


def test_panels_close_move_and_come_back():
    tree = layouts.split("row", (2, layouts.tabs("a", "b")), (1, layouts.tabs("c")))
    assert layouts.without(tree, "c") == layouts.tabs("a", "b")
    assert layouts.moved(tree, "c", "a", "centre") == Tabs(("a", "b", "c"), "c")
    below = layouts.moved(tree, "b", "c", "bottom")
    assert below.parts[1] == layouts.split("column", (1, layouts.tabs("c")), (1, layouts.tabs("b")))
    assert layouts.showing(EMPTY, "a") == layouts.tabs("a")
