"""The networks' numbers, against hand arithmetic."""

import math

import numpy as np
import pytest
import torch

from lmstudio.models.base import Context
from lmstudio.models.neural.objective import sampled_cross_entropy
from lmstudio.models.registry import Spec
from lmstudio.models.training.device import CPU
from lmstudio.models.training.randomness import Candidates, Dropout, inclusion_probabilities


@pytest.fixture(scope="module")
def by_hand(toy, fit):
    """A network over the symbols a and b, with the weights given."""
    text = "ffnn:order=2,embedding=2,hidden=2,activation=sigmoid,tied=false,epochs=1"
    spec, dataset = Spec.parse(text), toy("a a b", unknown_word=False, end_symbol=False)

    def build(**weights):
        state = dict(fit(text, dataset).state())
        state |= {f"weights.{name}": np.array(value, float) for name, value in weights.items()}
        return spec.kind.restore(spec.settings, dataset, state)

    return build


def test_a_forward_pass_and_its_cross_entropy(by_hand):
    model = by_hand(
        embedding=[[0.05, 0.1]] * 3,
        layer0=[[0.15, 0.2], [0.25, 0.3]],
        layer0_bias=[-0.35, -0.35],
        output=[[1, 0], [0, 0]],
        output_bias=[math.log(0.63 / 0.37) - 0.42007, 0],
    )
    (hidden,) = model.forward_pass(Context((0,))).layers
    assert hidden.sums == pytest.approx([-0.3225, -0.3075], abs=1e-6)
    assert hidden.outputs == pytest.approx([0.4201, 0.4237], abs=5e-5)
    assert model.distribution(Context((0,))) == pytest.approx([0.63, 0.37], abs=1e-5)
    assert -model.log_probs(model.encode(["a a"]))[1] == pytest.approx(0.462, abs=5e-4)


def test_logits_too_large_for_exp_are_still_explained(by_hand):
    model = by_hand(output=np.zeros((2, 2)), output_bias=[1001, 1000])
    assert model.explain(Context(), 0).probability == pytest.approx(math.e / (math.e + 1))


def test_features_add_up_to_the_logit(animals, fit):
    for spec in ("ffnn:epochs=1,direct=true", "lstm:epochs=1", "maxent:epochs=1"):
        model = fit(spec, animals)
        context, word = model.context("a hen"), model.vocabulary.id_of("eats")
        total = sum(f.value * (f.weight or 0) for f in model.features(context, word))
        assert total == pytest.approx(model.logits(context)[word], abs=1e-5)


def test_an_unseen_symbol_is_about_as_likely_as_a_word_seen_once(toy, fit):
    model = fit("ffnn:epochs=20", toy("\n".join(f"the w{n}" for n in range(30))))
    after = model.distribution(model.context("the"))
    assert after[model.vocabulary.unknown] == pytest.approx(1 / 31, rel=0.3)


def test_probabilities_of_being_drawn_are_capped_at_one():
    assert inclusion_probabilities(np.array([10.0, 2, 1, 1]), 2) == pytest.approx(
        [1, 0.5, 0.25, 0.25]
    )


def test_words_are_drawn_as_often_as_their_probabilities_say():
    candidates = Candidates(np.array([900, 200, 50, 9, 9, 3, 1, 0]), 3, CPU.where)
    random = np.random.default_rng(0)
    draws = np.array([candidates.draw(random).numpy() for _ in range(4000)])
    assert (np.diff(draws) > 0).all()
    shares = np.bincount(draws.ravel(), minlength=8) / len(draws)
    assert shares == pytest.approx(candidates.log_inclusion.exp().numpy(), abs=0.025)


def test_the_sampled_loss_by_hand():
    # Words 0 and 2 are drawn, with probabilities 1 and 1/2. The logits are ln 1, ln 2 and ln 3.
    words = torch.tensor([1, 2, 0, 2])
    bias = torch.tensor([1.0, 2, 3]).log()[words]
    log_inclusion = torch.tensor([1, 0.5]).log()
    losses = sampled_cross_entropy(torch.ones(2, 1), torch.zeros(4, 1), bias, words, log_inclusion)
    assert losses.tolist() == pytest.approx([-math.log(2 / (2 + 1 + 6)), -math.log(3 / (3 + 1))])


def test_dropout_keeps_the_mean_and_changes_each_time():
    drop, random = Dropout(0.25, 20_000, 0, CPU.where), np.random.default_rng(0)
    first, second = (drop(torch.ones(100, 200), random) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(1 / 16, abs=0.01)
