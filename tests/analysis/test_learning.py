"""Gradients, the chain rule and the step, against hand arithmetic, autograd and differences."""

import math

import numpy as np
import pytest
import torch

from lmstudio.analysis.networks.analogy import answers, read_analogy
from lmstudio.analysis.networks.backward_pass import Naming, gradient_of, gradient_working
from lmstudio.analysis.networks.descent import descend, stepped
from lmstudio.analysis.networks.diagram import network_diagram
from lmstudio.analysis.networks.weight_changes import feature_weights, stage_weights
from lmstudio.analysis.notation import Notation
from lmstudio.errors import InputError
from lmstudio.models.base import Context
from lmstudio.models.kind import Fitting
from lmstudio.models.neural.hooks import Hooks
from lmstudio.models.registry import Spec
from lmstudio.models.trace import Quantity
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset

TEXT = "red fox runs\nred hen sits\nthe fox sits"
NETWORKS = [
    "ffnn:order=3,embedding=2,hidden=3",
    "ffnn:order=3,embedding=2,hidden=3/2,activation=gelu,tied=true,direct=true",
    "ffnn:order=2,embedding=2,hidden=4,activation=relu",
    "ffnn:order=1,embedding=2,hidden=2",
    "rnn:embedding=2,hidden=2/3,tied=true",
    "gru:embedding=2,hidden=2",
    "lstm:embedding=2,hidden=2",
]
NUDGE = 1e-6


def trained(spec, text=TEXT, **settings):
    dataset = build_dataset(Corpus.toy(text), DatasetSettings(tokens="space", **settings))
    return Spec.parse(f"{spec},epochs=4").fit(Fitting(dataset))


def explained(model, context, word, rate=0.1):
    naming = Naming(model.trace(context, word), model.vocabulary, Notation())
    return descend(model, context, word, rate, 0), naming


class Reference:
    """The network's ordinary forward pass, in double precision."""

    def __init__(self, model, context, word):
        weights = {name: weight.double() for name, weight in model.weights.items()}
        self.network, self.word = model.learner.network().holding(weights), word
        start = model.vocabulary.start
        self.read = torch.tensor([[token] for token in (start, *context.ids)])
        if model.order is not None:
            self.read = self.network.inputs_after(context.ids)[0]

    def loss(self, name, change):
        """With `change` added to a parameter, or to the rows of a point as they go by."""
        parameters, rows = dict(self.network.named_parameters()), iter(change)

        def nudged(value):
            count = value.numel() // value.shape[-1]
            return value + torch.stack([next(rows) for _ in range(count)]).view_as(value)

        if name in parameters:
            changed = parameters | {name: parameters[name] + change}
            logits, _ = torch.func.functional_call(self.network, changed, (self.read,))
        elif name == "logits":
            logits = self.network(self.read)[0].flatten(0, -2)[-1:] + change
        else:
            logits, _ = self.network(self.read, (), Hooks({name: nudged}))
        return -logits.flatten(0, -2)[-1].log_softmax(0)[self.word]


@pytest.mark.parametrize("spec", NETWORKS)
def test_every_gradient_is_autograds_and_a_finite_difference_and_its_own_chain_rule(spec):
    model = trained(spec)
    context, word = model.context("red fox"), model.vocabulary.id_of("runs")
    (descent, naming), reference = explained(model, context, word), Reference(model, context, word)
    trace, names = naming.trace, set()
    unused = {"embedding.weight"} if model.order == 1 else set()
    assert trace.gradients.keys() == trace.values.keys() | model.weights.keys() - unused
    for name, shown in trace.gradients.items():
        zeros = torch.zeros(shown.shape, dtype=torch.float64, requires_grad=True)
        (by_autograd,) = torch.autograd.grad(reference.loss(name, zeros), zeros)
        assert shown == pytest.approx(by_autograd.numpy(), abs=2e-6)
        for place, gradient in enumerate(shown.ravel().tolist()):
            nudge = torch.zeros(shown.shape, dtype=torch.float64)
            nudge.view(-1)[place] = NUDGE
            with torch.no_grad():
                rise = reference.loss(name, nudge) - reference.loss(name, -nudge)
            assert gradient == pytest.approx(float(rise) / (2 * NUDGE), abs=2e-6)
            quantity = Quantity(name, place)
            if name in trace.values:
                row, unit = divmod(place, shown.shape[1])
                quantity = Quantity(name, unit, row)
            working = gradient_working(descent, naming, quantity)
            assert working.total == pytest.approx(gradient, abs=2e-6)
            assert naming.quantity(quantity) not in names
            names.add(naming.quantity(quantity))


@pytest.mark.parametrize("spec", NETWORKS)
def test_the_diagram_and_the_tables_show_the_step_that_is_taken(spec):
    model = trained(spec)
    context, word = model.context("red fox"), model.vocabulary.id_of("runs")
    before = model.distribution(context)
    descent, naming = explained(model, context, word)
    copy, trace = stepped(model, context, word, 0.1), naming.trace
    assert descent.after[word] > before[word]
    assert np.array_equal(model.distribution(context), before)
    diagram = network_diagram(model, trace, word, Notation(), descent.after)
    wanted = [outcome.probability - (outcome.word == word) for outcome in diagram.outcomes]
    assert diagram.output.numbers[0] == pytest.approx(wanted, abs=1e-6)
    listed = set()
    for stage in (stage for stage in trace.stages if stage.weights):
        changes = stage_weights(naming, stage, 0.1)
        for name, old, gradient, _, new in changes.table.rows:
            parameter, place, _ = name.target
            listed.add(name.target)
            assert old.value == model.weights[parameter].flatten()[place]
            assert gradient.value == gradient_of(trace, name.target)
            assert new.value == pytest.approx(float(copy.weights[parameter].flatten()[place]), 1e-5)
        for row, quantities in enumerate(changes.quantities):
            after = [float(copy.weights[q.name].flatten()[q.unit]) for q in quantities]
            assert changes.matrices[2].values[row] == pytest.approx(after, abs=1e-6)
    assert len(listed) == model.size or "order=1" in spec


def test_one_step_worked_by_hand():
    """x = 2, h = σ(0.5 · 2 − 1) = 1/2, and z = (2 · 1/2 − 1, 0), so P(a) = 1/2."""
    spec = "ffnn:order=2,embedding=1,hidden=1,activation=sigmoid"
    start = trained(spec, "a a b", unknown_word=False, end_symbol=False)
    weights = {
        "embedding.weight": [[2.0], [0], [0]],
        "layers.0.weight": [[0.5]],
        "layers.0.bias": [-1.0],
        "output.weight": [[2.0], [0]],
        "output.bias": [-1.0, 0],
    }
    model = type(start)(start.learner, {n: torch.tensor(w) for n, w in weights.items()}, start.run)
    descent, naming = explained(model, Context((0,)), 0, rate=1)
    assert {name: found.ravel().tolist() for name, found in naming.trace.gradients.items()} == {
        "logits": [-0.5, 0.5],  # P − target
        "output.bias": [-0.5, 0.5],
        "output.weight": [-0.25, 0.25],  # times h
        "layers.0": [-1],  # −0.5 · 2 + 0.5 · 0
        "layers.0.sums": [-0.25],  # times h (1 − h)
        "layers.0.bias": [-0.25],
        "layers.0.weight": [-0.5],  # times x
        "embedded": [-0.125],  # times W
        "embedding.weight": [-0.125, 0, 0],
    }
    working = gradient_working(descent, naming, Quantity("layers.0.weight", 0))
    symbols, figures, _ = zip(*working.factors, strict=True)
    assert " ".join(symbols) == "∂L/∂W[1,1] = ∂L/∂sum_h[1] × ∂sum_h[1]/∂W[1,1]"
    assert " ".join(figures) == " = (−0.25) × 2"
    assert working.note == "The step: W[1,1] becomes 0.5 − 1 × (−0.5) = 1"
    # Then h = σ(1 · 2.125 − 0.75), and z = (2.25 h − 0.5, −0.25 h − 0.5).
    h = 1 / (1 + math.exp(-1.375))
    assert descent.after[0] == pytest.approx(1 / (1 + math.exp(-2.5 * h)))


def test_maxent_steps_by_observed_minus_expected_which_is_the_gradient():
    model = trained("maxent:order=3,skip_grams=true")
    context, word = model.context("red fox"), model.vocabulary.id_of("runs")
    fires = torch.zeros(len(model.vocabulary), model.size, dtype=torch.float64)
    for other in range(len(model.vocabulary)):
        fires[other, [f.index for f in model.features(context, other) if f.index is not None]] = 1

    def loss(theta):
        return -(fires @ theta).log_softmax(0)[word]

    theta = model.weights["theta"].double().requires_grad_()
    (by_autograd,) = torch.autograd.grad(loss(theta), theta)
    descent = descend(model, context, word, 0.5, 0)
    shown = feature_weights(descent, Notation()).weights
    assert {weight.index for weight in shown} == set(np.flatnonzero(by_autograd))
    for weight in shown:
        nudge = NUDGE * torch.eye(model.size, dtype=torch.float64)[weight.index]
        difference = (loss(theta + nudge) - loss(theta - nudge)).item() / (2 * NUDGE)
        gradient = weight.working(0.5).total
        assert gradient == pytest.approx(by_autograd[weight.index].item(), abs=1e-9)
        assert gradient == pytest.approx(difference, abs=1e-7)
    after = math.exp(-loss(theta - 0.5 * by_autograd).item())
    assert descent.after[word] == pytest.approx(after, rel=1e-5) and after > descent.before[word]


def test_in_running_text_the_trace_goes_on_from_the_state_of_all_that_came_before():
    model = trained("lstm:embedding=2,hidden=3", "\n".join([TEXT] * 9), sentences="none")
    ids = model.dataset.train.ids.tolist()
    context, word = Context(tuple(ids[:90])), ids[90]
    trace = model.trace(context, word)
    assert (trace.tokens, trace.earlier) == (tuple(ids[26:90]), 27)
    assert trace.values["logits"][0] == pytest.approx(model.logits(context), abs=1e-5)
    descent = descend(model, context, word, 0.05, 2)
    assert descent.after[word] > descent.before[word] > model.distribution(context)[word]


@pytest.mark.parametrize(
    "typed",
    [
        "king - man + woman",
        "king-man+woman =",
        "king + woman − man",
        "man is to king as woman is to ?",
        "man:king::woman:?",
        "man, king, woman",
    ],
)
def test_an_analogy_is_read_as_people_write_it(typed):
    assert read_analogy(typed) == ("man", "king", "woman")


def test_an_analogy_needs_three_words_and_is_answered_by_another():
    for typed in ("king", "king - man", "king - man +"):
        with pytest.raises(InputError, match="three words"):
            read_analogy(typed)
    # man, king, woman, queen and apple. king − man + woman = (−0.4, 1, 0.8), of length √1.8.
    directions = np.array([[1, 0, 0], [0.6, 0, 0.8], [0, 1, 0], [0, 0.6, 0.8], [0, -1, 0]])
    (queen, cosine), (apple, _) = answers(directions, 0, 1, 2, 5)
    assert (queen, apple, cosine) == (3, 4, pytest.approx(1.24 / math.sqrt(1.8)))
