import numpy as np
import pytest
import torch

from lmstudio.analysis.networks.layer_health import warnings
from lmstudio.errors import InputError
from lmstudio.models.registry import Spec
from lmstudio.models.training import layer_watch


@pytest.mark.parametrize("text", ["ffnn:epochs=2,negatives=6", "gru:epochs=2", "maxent:epochs=9"])
def test_watching_changes_no_weight_and_is_saved(text, animals, fit, monkeypatch):
    watched, spec = fit(text, animals), Spec.parse(text)
    state = dict(watched.state())
    assert len({point.step for point in watched.history.layers}) > 3
    assert spec.kind.restore(spec.settings, animals, state).history.layers == watched.history.layers
    state["layers"][0, 1] = 99
    with pytest.raises(InputError, match="layers"):
        spec.kind.restore(spec.settings, animals, state)
    monkeypatch.setattr(layer_watch, "is_due", lambda *_: False)
    unwatched = fit(text, animals)
    assert not unwatched.history.layers
    assert all(torch.equal(w, unwatched.weights[name]) for name, w in watched.weights.items())


def test_one_plain_step_is_measured_as_it_was_taken(toy, fit):
    model = fit("ffnn:order=2,optimiser=sgd,learning_rate=0.5,schedule=constant,epochs=1", toy())
    old = {name: weight.numpy() for name, weight in model.learner.initial_weights().items()}
    change = model.weights["layers.0.weight"].numpy() - old["layers.0.weight"]
    (hidden,) = (point for point in model.history.layers if point.layer == "hidden")
    size = np.linalg.norm(change) / np.linalg.norm(old["layers.0.weight"])
    assert hidden.update == pytest.approx(size, rel=1e-4)
    assert hidden.gradient == pytest.approx(np.sqrt(np.mean(change**2)) / 0.5, rel=1e-4)
    ids, vocabulary = model.dataset.train.ids, model.vocabulary
    read = np.where(ids == vocabulary.end, vocabulary.start, ids)
    h = np.tanh(old["embedding.weight"][read] @ old["layers.0.weight"].T)
    assert hidden.activation == pytest.approx(np.sqrt(np.mean(h**2)), rel=1e-4)


def test_saturated_and_dead_units_are_counted():
    outputs = torch.tensor([[0.99, 0.0, -0.98, 0.5], [0.01, 0.0, 0.0, 0.0]])
    assert layer_watch.saturated_share(outputs, "tanh") == 2 / 8
    assert layer_watch.saturated_share(outputs, "relu") == 2 / 4
    assert layer_watch.saturated_share(outputs.abs(), "sigmoid") == 6 / 8


@pytest.mark.parametrize(("rate", "words"), [(0.005, None), (1e-6, "too low"), (0.5, "too high")])
def test_a_bad_learning_rate_shows(rate, words, animals, fit):
    model = fit(f"ffnn:preset=textbook,epochs=2,learning_rate={rate}", animals)
    said = " ".join(warnings(model.history.layers))
    assert words in said if words else not said


def test_large_weights_saturate_a_layer(toy, fit):
    model = fit("ffnn:learning_rate=0.3,epochs=100", toy())
    assert "“hidden” is" in " ".join(warnings(model.history.layers))


def test_the_textbook_preset_is_bengios_plain_network(animals, fit):
    model = fit("ffnn:preset=textbook,epochs=0.1", animals)
    plain = {"activation": "tanh", "tied": False, "dropout": 0, "average": False, "negatives": 0}
    assert plain.items() <= model.resolved.items()
    symbols = len(animals.vocabulary)
    assert model.size == (symbols + 1) * 30 + 50 * (3 * 30 + 1) + symbols * (50 + 1)
