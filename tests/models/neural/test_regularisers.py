import numpy as np
import pytest
import torch

from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.training.device import CPU
from lmstudio.progress import SILENT


def regulariser_of(model, targets=4000):
    weights = {name: weight.clone() for name, weight in model.weights.items()}
    network = model.learner.network().holding(weights)
    return network, model.learner.regulariser(network, targets, CPU.where)


def test_context_noise_swaps_the_older_tokens_of_a_share_of_contexts(animals, fit):
    _, regulariser = regulariser_of(fit("ffnn:order=5,context_noise=0.3,epochs=0.01", animals))
    # Each context holds its own number, four times.
    read = torch.arange(4000).unsqueeze(1).repeat(1, 4)
    noisy, _ = regulariser.for_step(read, np.random.default_rng(0))
    swapped = (noisy != read).int()
    assert (swapped.diff(dim=1) <= 0).all()
    shares = torch.bincount(swapped.sum(1), minlength=5) / 4000
    assert shares.tolist() == pytest.approx([0.7, 0.1, 0.1, 0.1, 0], abs=0.02)


@pytest.mark.parametrize("order", [1, 2])
def test_context_noise_smooths_the_targets_by_hand(order, toy, fit):
    text = toy("a " * 16 + "b", end_symbol=False, unknown_word=False)
    model = fit(f"ffnn:order={order},context_noise=0.5,epochs=1", text)
    zeros = {name: torch.zeros(shape) for name, shape in model.learner.shapes.items()}
    gradients = model.learner.objective(zeros, CPU, SILENT).gradients(0, {})
    # 0.015 of each target is shared as 16^0.75 to 1, which is 8 to 1. Zeros predict a half each.
    wanted = 0.985 * 16 / 17 + 0.015 * 8 / 9
    assert gradients["output.bias"].tolist() == pytest.approx([0.5 - wanted, wanted - 0.5])


def test_variational_dropout_silences_the_same_units_and_words_at_every_time(animals, fit):
    model = fit("lstm:variational=true,dropout=0.4,embedding=50,hidden=60,epochs=0.01", animals)
    (network, regulariser), symbols = regulariser_of(model), len(animals.vocabulary)
    read = torch.arange(symbols).unsqueeze(1).repeat(1, 40)  # Each stream reads every word in turn.
    words_dropped = []
    for step in range(50):
        _, hooks = regulariser.for_step(read, np.random.default_rng(step))
        x = hooks("embedded", torch.ones(symbols, 40, 50))
        h = hooks("layers.0", torch.ones(symbols, 40, 60))
        is_dropped = (x == 0).all(2)
        assert (is_dropped == is_dropped[:, :1]).all()
        kept = x[~is_dropped[:, 0]]
        assert (kept == kept[0]).all() and (h == h[0]).all()
        words_dropped.append(is_dropped.float().mean())
    masks = kept, h, network.layers[0].state_mask
    assert [float((mask == 0).float().mean()) for mask in masks] == pytest.approx(
        [0.34, 0.4, 0.28], abs=0.04
    )
    assert np.mean(words_dropped) == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("kind", ["rnn", "gru", "lstm"])
@pytest.mark.parametrize("fused", [True, False])
def test_a_dropped_recurrent_weight_gets_no_gradient(kind, fused, animals, fit):
    model = fit(f"{kind}:variational=true,dropout=0.5,hidden=7,epochs=0.01", animals)
    network, regulariser = regulariser_of(model)
    read, layer = torch.arange(12).view(6, 2), network.layers[0]
    regulariser.for_step(read, np.random.default_rng(0))
    network(read, (), Hooks(record=not fused))[0].square().sum().backward()
    assert torch.equal(layer.state_weight.grad == 0, layer.state_mask == 0)
    assert 0 < layer.state_mask.count_nonzero() < layer.state_mask.numel()


@pytest.mark.parametrize("optimiser", ["sgd", "muon"])
def test_variational_vectors_have_a_penalty_in_place_of_decay(optimiser, animals, fit):
    spec = f"lstm:variational=true,tied=false,weight_decay=0.5,epochs=0.01,optimiser={optimiser}"
    model = fit(spec, animals)

    def filled_with(number):
        return {name: torch.full(shape, number) for name, shape in model.learner.shapes.items()}

    weights, moments = filled_with(1.0), {"mean": filled_with(0.0), "square": filled_with(0.0)}
    model.learner.optimiser_with(moments).step(weights, filled_with(0.0), 0.1, 0)
    shrunk = {name for name, weight in weights.items() if (weight < 1).all()}
    assert shrunk == {"layers.0.weight", "layers.0.state_weight"}

    gradients = filled_with(0.0)
    regulariser_of(model)[1].add_penalty(gradients, training_tokens=11)
    assert {name for name, gradient in gradients.items() if gradient.any()} == {
        "embedding.weight",
        "output.weight",
    }
    # The gradient of 5.5 / 2 · Σ θ², for each of 11 tokens.
    assert torch.allclose(gradients["output.weight"], model.weights["output.weight"] / 2)
