from types import SimpleNamespace

import pytest
import torch

from lmstudio.models.registry import Spec


def resolved(spec, unit, tokens=1_000_000):
    """A preset looks at nothing but the text's length and kind of token."""
    text = SimpleNamespace(
        train=SimpleNamespace(ids=range(tokens)),
        vocabulary=range(10_000 if unit == "word" else 60),
        tokenizer=SimpleNamespace(unit=unit),
    )
    parsed = Spec.parse(spec)
    return parsed.kind.preview(parsed.settings, text)


@pytest.mark.parametrize(
    ("spec", "unit", "optimiser"),
    [
        ("ffnn", "character", "muon"),
        ("ffnn:hidden=none", "character", "muon"),
        ("ffnn:optimiser=sgd", "character", "sgd"),
        ("ffnn:batch_size=64", "character", "adamw"),
        ("ffnn:hidden=4096/64", "character", "adamw"),
        ("ffnn:preset=textbook", "character", "adamw"),
        ("ffnn", "word", "adamw"),
        ("lstm:preset=best", "word", "muon"),
        ("rnn:preset=best", "word", "adamw"),
    ],
)
def test_a_preset_chooses_muon_only_where_it_pays(spec, unit, optimiser):
    assert resolved(spec, unit)["optimiser"] == optimiser
    assert resolved(spec, unit, tokens=10_000)["optimiser"] != "muon"


@pytest.mark.parametrize(
    ("kind", "matrices"),
    [
        ("ffnn", {"layers.0.weight", "projection.weight"}),
        ("lstm", {"layers.0.weight", "layers.0.state_weight", "projection.weight"}),
    ],
)
def test_muon_steps_the_inner_matrices_and_adamw_the_rest(kind, matrices, animals, fit):
    spec = f"{kind}:optimiser=muon,embedding=6,hidden=10,weight_decay=0,epochs=3"
    model = fit(spec, animals)
    assert model.history.validation[-1].loss < model.history.validation[0].loss - 0.2

    def filled_with(make):
        return {name: make(shape) for name, shape in model.learner.shapes.items()}

    generator = torch.Generator().manual_seed(0)
    gradients = filled_with(lambda shape: torch.randn(shape, generator=generator))
    weights = filled_with(torch.zeros)
    moments = {"mean": filled_with(torch.zeros), "square": filled_with(torch.zeros)}
    model.learner.optimiser_with(moments).step(weights, gradients, 1.0, 0)
    # Adam's first step moves every number equally far.
    uneven = {name for name, weight in weights.items() if weight.abs().std() > 1e-3}
    assert uneven == matrices
