"""Training, driven through the model's card."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from lmstudio.text.corpus import Corpus, Document
from lmstudio.workspace.checkpoints import step_of
from lmstudio.workspace.panel_tree import EMPTY

TOY = "red fox runs\nred hen sits\nthe fox sits"
SMALL = "order=2,embedding=2,hidden=3,tied=false"
ENDLESS = f"ffnn:{SMALL},epochs=100000,schedule=constant"


def card_of(studio, model_id):
    studio.selection.set(model_id=model_id)
    cards = studio.window.sidebar.model_cards
    studio.wait_until(lambda: model_id in cards and cards[model_id].property("selected"))
    return cards[model_id]


def press(studio, button, text=None):
    studio.wait_until(lambda: button.isVisible() and text in (None, button.text()))
    studio.click(button)


def steps(studio, model_id):
    model = studio.workspace.latest(model_id)
    return step_of(model) if model else 0


def pause(studio, card):
    """Returns the step at which the run came to rest."""
    press(studio, card.run.pause, "Pause")
    studio.wait_until(lambda: "paused" in card.progress.words.text())
    while True:
        seen = studio.workspace.latest(card.id)
        studio.qtbot.wait(400)
        if seen is studio.workspace.latest(card.id):
            return steps(studio, card.id)


@pytest.fixture(autouse=True)
def no_panels(studio):
    studio.selection.set(arrangements={"Overview": EMPTY})


@pytest.fixture
def running(studio):
    studio.start(TOY)
    card = card_of(studio, studio.workspace.add_model(ENDLESS))
    studio.wait_until(lambda: steps(studio, card.id))
    return card


def split_corpus(train, valid):
    return Corpus("split", (Document("a", train, part="train"), Document("b", valid, part="valid")))


def test_a_network_waits_with_its_parameter_count_until_train_is_pressed(studio):
    studio.start("\n".join([TOY] * 200))
    card = card_of(studio, studio.workspace.add_model(f"ffnn:{SMALL},epochs=1", start=False))
    # 8 symbols and <s>: embeddings 9 × 2, hidden 3 × 2 + 3, output 8 × 3 + 8.
    studio.wait_until(lambda: card.facts.text() == "59 parameters")
    studio.type(card.form.editors["hidden"].field, "4", enter=True)
    studio.wait_until(lambda: card.facts.text() == f"{18 + 12 + 40} parameters")
    assert studio.workspace.entry(card.id).status == "idle"
    press(studio, card.run.train, "▶ Train")
    studio.settle()
    device = studio.workspace.entry(card.id).history.device
    assert card.facts.text() == f"70 parameters · trained on {device}"


def test_pause_step_resume_and_stop(studio, running):
    workspace, card = studio.workspace, running
    studio.wait_until(lambda: workspace.entry(card.id).history.device in card.progress.words.text())
    at = pause(studio, card)
    for more in (1, 2):
        press(studio, card.run.step)
        studio.wait_until(lambda more=more: steps(studio, card.id) >= at + more)
        assert steps(studio, card.id) == at + more
    press(studio, card.run.pause, "Resume")
    studio.wait_until(lambda: steps(studio, card.id) > at + 2)
    press(studio, card.run.stop)
    studio.settle()
    entry, stopped = workspace.entry(card.id), steps(studio, card.id)
    assert entry.status == "ready" and entry.perplexity < 4
    press(studio, card.run.train, "Go on")
    studio.wait_until(lambda: steps(studio, card.id) > stopped)


def test_the_learning_rate_changes_without_restarting_the_run(studio, running):
    at = pause(studio, running)
    assert not running.form.editors["learning_rate"].isVisible()
    studio.type(running.run.rate.field, "1e-8", enter=True)
    before = studio.workspace.latest(running.id).embeddings()
    press(studio, running.run.step)
    studio.wait_until(lambda: steps(studio, running.id) == at + 1)
    assert np.abs(studio.workspace.latest(running.id).embeddings() - before).max() < 1e-6
    press(studio, running.run.stop)
    press(studio, running.run.train, "Go on")
    studio.wait_until(running.run.rate.isVisible)
    assert float(running.run.rate.field.text()) == 1e-8


def test_train_further_goes_on_and_reset_starts_again(studio):
    (model_id,) = studio.start(TOY, f"ffnn:{SMALL},epochs=20")
    card, first = card_of(studio, model_id), studio.workspace.entry(model_id)
    press(studio, card.run.train, "Train further")
    studio.settle()
    assert steps(studio, model_id) == 40
    assert studio.workspace.entry(model_id).perplexity < first.perplexity
    press(studio, card.run.reset)
    studio.settle()
    assert steps(studio, model_id) == 20
    assert studio.workspace.entry(model_id).perplexity == pytest.approx(first.perplexity)
    studio.run("undo")
    assert steps(studio, model_id) == 40


def test_a_second_run_waits_its_turn(studio, running):
    second = card_of(studio, studio.workspace.add_model("gru:embedding=2,hidden=2,epochs=5"))
    studio.wait_until(lambda: second.progress.words.text() == "In the queue")
    assert not second.run.pause.isVisible() and second.progress.cancel.isVisible()
    press(studio, running.run.stop)
    studio.settle()
    assert studio.workspace.entry(second.id).history.finished


def test_divergence_gives_advice_and_keeps_good_weights(studio, running):
    pause(studio, running)
    studio.type(running.run.rate.field, "100", enter=True)
    press(studio, running.run.pause, "Resume")
    studio.selection.set(model_id=None)
    studio.settle()
    assert running.notes.isVisible() and "learning rate well below 100" in running.notes.text()
    assert studio.workspace.entry(running.id).perplexity < 8  # Uniform over the 8 symbols.
    press(studio, running.run.train, "Go on")
    studio.wait_until(lambda: not running.notes.isVisible())


def test_ticking_a_template_adds_its_features(studio):
    (model_id,) = studio.start("a b c\nc b a", "maxent:order=3,epochs=3")
    card = card_of(studio, model_id)

    def templates():
        model = studio.workspace.entry(model_id).model
        return [feature.template for feature in model.features(model.context("a b"), 0)]

    assert templates() == ["unigram", "bigram", "trigram"]
    studio.click(card.fold)
    box = card.form.editors["skip_grams"].boxes["skip-grams"]
    studio.qtbot.keyClick(box, Qt.Key.Key_Space)
    studio.settle()
    assert box.isChecked() and [name for name in templates() if "skip" in name]


def test_a_mixture_is_fitted_by_em_or_set_on_sliders(studio):
    # The unigram gives a 1 and b 0, and uniform gives each 1/2. On a a a b the likelihood is
    # ((1 + λ) / 2)³ (1 − λ) / 2, which peaks at λ = 1/2.
    corpus, specs = split_corpus("a a a a", "a a a b"), ("mle:order=1", "uniform", "mix")
    *bases, mix = studio.start(corpus, *specs, end_symbol=False)
    card, workspace = card_of(studio, mix), studio.workspace
    first, second = card.form.editors["weights"].items
    assert [item.label.text() for item in (first, second)] == [
        workspace.entry(base).name for base in bases
    ]
    first.slider.setValue(80)
    studio.settle()
    assert second.field.text() == "0.2"
    assert workspace.entry(mix).perplexity == pytest.approx((0.9**3 * 0.1) ** -0.25)
    studio.click(first.automatic)
    studio.settle()
    assert float(first.field.placeholderText()) == pytest.approx(0.5, abs=0.01)


def test_a_model_joins_a_mixture_whose_weights_were_set_by_hand(studio):
    *bases, mix = studio.start(TOY, "mle:order=1", "uniform", "addk", "mix:weights=0.3/0.7")
    card = card_of(studio, mix)
    (left_out,) = set(bases) - set(studio.workspace.entry(mix).bases)
    studio.qtbot.keyClick(card.bases[left_out], Qt.Key.Key_Space)
    studio.settle()
    assert not card.error.text() and len(card.form.editors["weights"].items) == 3


def test_a_cache_follows_its_weight_slider(studio):
    _, cache = studio.start(split_corpus("a", "a a a"), "uniform", "cache", end_symbol=False)
    weight = card_of(studio, cache).form.editors["weight"]
    assert float(weight.field.placeholderText()) > 0.99
    weight.slider.setValue(50)
    studio.settle()
    assert studio.workspace.entry(cache).perplexity == pytest.approx((0.5 * 0.75**2) ** (-1 / 3))
