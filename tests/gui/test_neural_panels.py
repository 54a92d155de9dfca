import itertools
import math

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from lmstudio.text.corpus import Corpus, Document

TOY = "red fox runs\nred hen sits\nthe fox sits"
TINY = "ffnn:order=3,embedding=2,hidden=3,activation=tanh,tied=false,epochs=15"


def start(studio, *specs, corpus=TOY, **settings):
    studio.selection.set(layout="Neural")
    studio.set_option("forward_pass.part", "all")
    ids = studio.start(corpus, *specs, **settings)
    studio.selection.select_sentence("red fox runs", 8, ids[0] if ids else None)
    return ids


def scored(studio, model_id):
    """P(runs | red fox) by the batch scorer, which shares no arithmetic with the views."""
    model = studio.workspace.entry(model_id).model
    return math.exp(model.log_probs(model.encode(["red fox runs"]))[2])


def values(table):
    return {cells[0].text: [cell.value for cell in cells[1:]] for cells in table.rows}


def test_a_tiny_network_can_be_recomputed_from_the_numbers_on_screen(studio):
    (model_id,) = start(studio, TINY)
    panel = studio.panel("forward_pass")
    one_hot, embedding, x, hidden, output = panel.blocks.blocks
    assert [one_hot.columns[n] for n in one_hot.values.argmax(1)] == ["red", "fox"]
    assert x.values.ravel().tolist() == embedding.values.ravel().tolist()
    h = np.tanh(hidden.values[:, :4] @ x.values[0] + hidden.values[:, 4])
    assert hidden.values[:, -1] == pytest.approx(h, abs=1e-5)
    exps = np.exp(output.values[:, :3] @ h + output.values[:, 3])
    p = exps[output.rows.index("runs")] / exps.sum()
    assert p == pytest.approx(scored(studio, model_id), rel=1e-4)
    shown = values(panel.softmax.table)
    assert shown["runs"][2] == pytest.approx(p, rel=1e-4)
    assert shown["sum"][1:] == pytest.approx([exps.sum(), 1], rel=1e-4)
    assert panel.loss.text().endswith(f"{-math.log2(p):.3g} bits")
    studio.click_mark(panel.blocks, lambda mark: mark.target == (3, 0, 6))
    assert panel.working.text().count("×") == 4 and "tanh(" in panel.working.text()
    assert len(panel.tables()) == 6


@pytest.mark.parametrize(
    ("spec", "title"),
    [
        ("ffnn:embedding=20,hidden=40/30,direct=true", "hidden layer 2"),
        ("ffnn:order=1", "output"),
        ("rnn", "new state"),
        ("gru:hidden=20", "reset gate"),
        ("lstm:hidden=2,embedding=2", "cell"),
        ("maxent:order=3", "features"),
    ],
)
def test_every_trained_kind_ends_in_the_same_softmax(studio, spec, title):
    (model_id,) = start(studio, f"{spec}{',' if ':' in spec else ':'}epochs=3")
    panel, p = studio.panel("forward_pass"), scored(studio, model_id)
    assert title in [block.title for block in panel.blocks.blocks]
    assert values(panel.softmax.table)["runs"][2] == pytest.approx(p, rel=1e-4)
    logit = values(panel.softmax.table)["runs"][0]
    panel.blocks.grab()
    assert len(panel.blocks.marks) > 5
    terms = values(studio.panel("features").table.table).values()
    assert sum(term[2] for term in terms) == pytest.approx(logit, abs=1e-4)


def test_a_click_on_a_strip_names_the_unit_under_the_pointer(studio):
    start(studio, "ffnn:embedding=2,hidden=40,epochs=1")
    panel = studio.panel("forward_pass")
    panel.blocks.grab()
    strip = next(m.area for m in panel.blocks.marks if m.target and m.target[0] == 3)
    place = QPoint(int(strip.left() + strip.width() * 9.5 / 40), int(strip.center().y()))
    studio.qtbot.mouseClick(panel.blocks, Qt.MouseButton.LeftButton, pos=place)
    assert panel.working.text().startswith("hidden, unit 10 of 40")


def test_a_softmax_row_selects_its_word_and_conceal_hides_results(studio):
    start(studio, TINY)
    panel = studio.panel("forward_pass")
    row = list(values(panel.softmax.table)).index("hen")
    place = panel.softmax.visualRect(panel.softmax.model().index(row, 0)).center()
    studio.qtbot.mouseClick(panel.softmax.viewport(), Qt.MouseButton.LeftButton, pos=place)
    studio.selection.set(conceal=True)
    studio.settle()
    assert panel.subtitle == "P(hen | red fox)"
    assert panel.softmax.text(row, 3) == "?" and "bits" not in panel.loss.text()
    studio.click_mark(panel.blocks, lambda mark: mark.tip == "Click to reveal")
    assert panel.blocks.cover.revealed == [(3, 0, 5)]


def test_hidden_values_hide_heat_strips(studio):
    def strips():
        blocks.grab()
        return sum(
            mark.tip.startswith("The values that get the strongest") for mark in blocks.marks
        )

    studio.start("red fox runs", "ffnn:epochs=1,embedding=32,hidden=64", sentence="red fox")
    studio.set_option("forward_pass.part", "all")
    blocks = studio.panel("forward_pass").blocks
    assert strips() > 1
    studio.run("conceal")
    studio.settle()
    assert strips() == 0
    studio.click_mark(blocks, lambda mark: mark.tip == "Click to reveal")
    assert strips() == 1


def test_empty_panels_offer_a_network_and_a_new_word_is_explained(studio):
    start(studio, "mle", unknown_word=False)
    for name in ("embeddings", "features", "forward_pass"):
        panel = studio.panel(name)
        assert "will appear here" in panel.hint_text
    studio.click(panel.tiny)
    studio.settle()
    assert not panel.hint_text and all(block.columns for block in panel.blocks.blocks)
    studio.selection.select_sentence("red zebra", 5)
    studio.settle()
    assert "“zebra” is not in the vocabulary" in panel.hint_text
    assert "not in the vocabulary" in studio.panel("embeddings").heading.text()


def test_neurons_are_typed_and_stepped_through(studio):
    panel = studio.panel("neuron")
    studio.type(panel.inputs, "0.05, 0.1")
    studio.type(panel.weights, "0.15 0.2 -0.35", enter=True)
    studio.qtbot.keyClicks(panel.weights, "0.25 0.3 -0.35")
    studio.settle()
    studio.click(panel.again)
    for figure in ("−0.3225", "0.4201", "−0.3075", "0.4237"):
        studio.settle()
        assert figure not in panel.working.accessibleDescription()
        studio.click(panel.next)
        studio.settle()
        assert panel.working.accessibleDescription().endswith(figure)
    assert not panel.next.isEnabled()
    assert studio.selection.panel_state["neuron.inputs"] == "0.05, 0.1"


def test_options_set_the_neurons_and_a_mistake_is_named(studio):
    panel = studio.panel("neuron")
    given = {"inputs": "2 3", "weights": "1 -1 4\n\n2 0", "activation": "relu"}
    studio.selection.set(panel_state={f"neuron.{key}": value for key, value in given.items()})
    studio.selection.set(layout="Neural")
    panel = studio.panel("neuron")
    assert values(panel.tables()[0]) == {"h1": [3, 3], "y1": [6, 6]}
    studio.click_mark(panel.diagram, lambda mark: mark.tip.startswith("h1"))
    studio.settle()
    assert panel.working.accessibleDescription() == "h_1 = max(0, z) = max(0, 3) = 3"
    studio.type(panel.inputs, "2")
    studio.settle()
    assert panel.error.text().startswith("Line 1 needs 2 numbers, not 3")


def test_the_map_finds_a_word_and_zooming_makes_room_for_labels(studio):
    words = [a + b + "word" for a, b in itertools.product("abcdefghijklmn", repeat=2)]
    (model_id,) = start(studio, "ffnn:embedding=6,hidden=4,epochs=1", corpus=" ".join(words))
    panel, model = studio.panel("embeddings"), studio.workspace.entry(model_id).model
    studio.type(panel.search, "CDw")
    panel.method.setCurrentText("t-SNE")
    studio.settle()
    assert panel.heading.text() == "Nearest to “cdword”"
    vectors = dict(zip(model.vocabulary.symbols, model.embeddings(), strict=True))
    own = vectors.pop("cdword")
    cosines = {w: v @ own / math.hypot(*v) / math.hypot(*own) for w, v in vectors.items()}
    nearest = max(cosines, key=cosines.get)
    assert panel.neighbours.text(0, 0) == nearest
    assert panel.neighbours.table.rows[0][1].value == pytest.approx(cosines[nearest], abs=1e-5)

    def labelled_share():
        panel.view.grab()
        labels = panel.view.labels
        assert "cdword" in labels
        assert not any(a.intersects(b) for a, b in itertools.combinations(labels.values(), 2))
        return len(labels) / len({mark.target for mark in panel.view.marks})

    studio.qtbot.wait(500)
    crowded = labelled_share()
    for _ in range(3):
        studio.click(panel.zoom_in)
    assert labelled_share() > crowded
    place = panel.view.labels["cdword"].center().toPoint()
    studio.qtbot.mouseClick(panel.view, Qt.MouseButton.LeftButton, pos=place)
    assert studio.selection.focus.probe.word == "cdword"


def test_the_map_moves_as_training_goes(studio):
    (model_id,) = start(studio, TINY)
    panel = studio.panel("embeddings")
    before = panel.view.map
    studio.workspace.train(model_id)
    studio.settle()
    assert not np.allclose(panel.view.map.points, before.points)


def test_features_show_observed_against_expected_counts(studio):
    start(studio, "maxent:order=2,l2=0,epochs=200", corpus=f"{TOY}\nthe fox runs")
    shown = values(studio.panel("features").table.table)
    assert list(shown) == ["unigram: always", "bigram: after “fox”"]
    for *_, observed, expected in shown.values():
        assert observed == 2 and expected == pytest.approx(2, abs=0.05)


def test_why_it_wins_splits_the_loss_by_training_count(studio):
    parts = (Document("t", "a a a b", part="train"), Document("v", "a b a", part="valid"))
    specs = "uniform", "mle:order=1", "stupid"
    _, unigram, _ = start(studio, *specs, corpus=Corpus("ab", parts), end_symbol=False)
    panel = studio.panel("why_it_wins")
    panel.order.setValue(2)
    studio.settle()
    # "<s> a" and "a b" were seen once and "b a" never. The unigram gives a 3/4 and b 1/4.
    a, b, uniform = math.log2(4 / 3), 2, math.log2(3)
    assert values(panel.tables()[0]) == {
        "never": pytest.approx([1, uniform, a]),
        "once": pytest.approx([2, uniform, (a + b) / 2]),
    }
    assert "by 0.64 bits" in panel.verdict.text()
    assert "never +0.39, once +0.25" in panel.verdict.text()
    assert "Stupid" in panel.left_out.text()
    studio.click_mark(panel.by_ngram, lambda mark: mark.target[0] == unigram)
    assert (studio.selection.focus.sentence, studio.selection.focus.position) == ("a b a", 4)
    assert studio.selection.model_id == unigram
