"""The one forward pass: what it records, what can be replaced, and its gradients."""

import numpy as np
import pytest
import torch

from lmstudio.models.neural.hooks import Hooks

SPECS = [
    "ffnn:epochs=2,embedding=3,hidden=5/4,direct=true",
    "rnn:epochs=2,embedding=3,hidden=5/4",
    "gru:epochs=2,embedding=3,hidden=5/4",
    "lstm:epochs=2,embedding=3,hidden=5/4,tied=false",
]


@pytest.fixture(scope="module", params=SPECS)
def model(request, animals, fit):
    return fit(request.param, animals)


@pytest.mark.parametrize("kind", ["rnn", "gru", "lstm"])
def test_the_formulas_step_by_step_equal_the_fused_kernel(kind, animals, fit):
    network = fit(f"{kind}:epochs=2,embedding=3,hidden=5/4", animals).network
    ids = torch.randint(20, (9, 3), generator=torch.Generator().manual_seed(0))
    results = []
    for hooks in (Hooks(), Hooks(record=True)):
        logits, memory = network(ids, (), hooks)
        gradients = torch.autograd.grad(logits.square().mean(), list(network.parameters()))
        results.append([logits, *(part for state in memory for part in state), *gradients])
    torch.testing.assert_close(results[0], results[1], atol=1e-5, rtol=1e-4)
    assert len(hooks.recorded["layers.1.new_state"]) == 9


def test_each_layer_shown_adds_up(model):
    context = model.context("a hen eats")
    passed = model.forward_pass(context)
    for layer in passed.layers:
        if layer.sums is not None:
            bias = 0 if layer.bias is None else layer.bias
            assert layer.weights @ layer.inputs + bias == pytest.approx(layer.sums, abs=1e-5)
    by_hand = passed.output_weights @ passed.features + passed.output_bias
    assert by_hand == pytest.approx(model.logits(context), abs=1e-5)
    assert passed.logits == pytest.approx(by_hand, abs=1e-5)


def test_features_replaced_by_zeros_leave_the_biases(model):
    hooks = model.record(model.context("a hen"), replace={"features": torch.zeros_like})
    assert np.array_equal(hooks["logits"].detach().flatten(), model.state()["weights.output_bias"])


def test_a_gate_can_be_shut(animals, fit):
    network = fit("lstm:epochs=1,hidden=4,tied=false", animals).network
    shut = Hooks(replace={"layers.0.output_gate": torch.zeros_like})
    logits, _ = network(torch.tensor([[1], [2]]), (), shut)
    assert torch.equal(logits[-1, 0], network.output.bias)


def test_the_gradient_at_a_recorded_point_equals_a_finite_difference(model):
    context, word = model.context("a hen"), model.vocabulary.id_of("eats")

    def loss(hooks):
        return -hooks["logits"].flatten().double().log_softmax(0)[word]

    hooks = model.record(context)
    at_point, at_bias = torch.autograd.grad(
        loss(hooks), [hooks["layers.0"], model.network.output.bias]
    )
    up, down = (
        loss(model.record(context, {"layers.0": lambda h, by=by: h + by})).item()
        for by in (0.01, -0.01)
    )
    assert at_point.sum().item() == pytest.approx((up - down) / 0.02, abs=1e-3)
    # At the output's bias, the gradient is the distribution less the one-hot target.
    target = np.arange(len(model.vocabulary)) == word
    assert at_bias.numpy() == pytest.approx(model.distribution(context) - target, abs=1e-5)
