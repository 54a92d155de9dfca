"""Typed logits and networks. Expected values are by hand, autograd or finite differences."""

import itertools
import math
import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lmstudio.analysis.by_hand.backward import Goal, WorkedNetwork, read_goal
from lmstudio.analysis.by_hand.softmax import work_out
from lmstudio.analysis.by_hand.typed_numbers import read_named
from lmstudio.analysis.notation import Notation
from lmstudio.analysis.working.formula import equation_text
from lmstudio.analysis.working.markup import plain
from lmstudio.errors import InputError


def worked(kind, text, temperature=1, target=""):
    return work_out(kind, text, temperature, target, Notation())


def results(*typed, **more):
    return {name: line.value for name, line in worked(*typed, **more).results}


def probabilities(*typed, **more):
    return [line.value for line in worked(*typed, **more).columns["probability"]]


def assert_figures_give_results(sheet):
    """Redo each line from the figures that it shows, as a student with a calculator would."""
    functions = {"exp": math.exp, "ln": math.log, "lg": math.log2, "tanh": math.tanh, "e": math.e}
    for line in sheet.lines:
        for side in (side for side in line.equation.sides if side.form == "figures"):
            text = plain(side.row).replace("log_2", "lg").translate(str.maketrans("−·", "-*"))
            text = re.sub(r"(ln|lg) ([\d.e]+(?:-\d+)?)", r"\1(\2)", text).replace("^", "**")
            text = re.sub(r"(?<=\d)\(", "*(", text)
            assert eval(text, functions) == pytest.approx(line.value, rel=5e-3, abs=1e-3), text


@pytest.mark.parametrize(
    "typed",
    [
        "0.5 0.25",
        "0.5,0.25",
        "0,5 0,25",
        "0,5, 0,25",
        "[.5; 2.5e-1]",
        "1/2, 1 / 4",
        "1/2,1/4",
        "50% 25 %",
        "50%,25%",
        "p = (0.5, 0.25)",
        "logits: 0.5 0.25",
        "0.5\r\n\r\n0.25\r\n",
    ],
)
def test_bare_numbers_as_people_type_them(typed):
    assert [(entry.name, entry.value) for entry in read_named(typed)] == [("", 0.5), ("", 0.25)]


@pytest.mark.parametrize(
    "typed",
    [
        "rain 0.5, sun -2",
        "rain: 1/2\nsun: −2",
        "rain=50%; sun=-2",
        "rain,0.5\nsun,-2",
        "rain\t0,5\nsun\t-2",
        "0.5 rain, -2 sun",
        "rain (0.5), sun (-2)",
        "rain sun\n0.5 -2",
        "{'rain': 0.5, \"sun\": -2}",
        "P(rain | it will) = 0.5, P(sun) = -2",
        "| rain | 0.5 |\n| sun | -2 |",
    ],
)
def test_named_numbers_as_people_type_them(typed):
    assert [(e.name, e.value) for e in read_named(typed)] == [("rain", 0.5), ("sun", -2)]


def test_odd_words_and_a_lone_comma():
    names = [entry.name for entry in read_named("New York 1, </s> 2, 1984: 3, . 4, ',': 5")]
    assert names == ["New York", "</s>", "1984", ".", ","]
    assert worked("logits", "2,1").words == ["word 1", "word 2"]
    assert probabilities("distribution", "0,75") == [0.75, 0.25]


def test_softmax_and_temperature_by_hand():
    logits = f"a {math.log(3)}, b 0, c -inf"
    assert probabilities("logits", logits) == pytest.approx([3 / 4, 1 / 4, 0])
    assert probabilities("logits", logits, 0.5) == pytest.approx([9 / 10, 1 / 10, 0])
    assert probabilities("distribution", "3/4 1/4", 0.5) == pytest.approx([9 / 10, 1 / 10])
    assert probabilities("distribution", "6 2") == [3 / 4, 1 / 4]
    for target in ("b", "B", "2", "0 1 0"):
        found = results("logits", logits, target=target)
        assert (found["cross-entropy, bits"], found["perplexity"]) == pytest.approx((2, 4))
    assert results("logits", logits, target="c")["perplexity"] == math.inf
    assert "must be one of the words" in worked("logits", logits, target="d").note


def test_a_soft_target_an_entropy_and_huge_logits():
    found = results("distribution", "1/2 1/4 1/4", target="0 1/2 1/2")
    assert (found["cross-entropy, bits"], found["entropy, bits"]) == pytest.approx((2, 1.5))
    assert results("logits", "1000 3000")["cross-entropy, nats"] == 2000


def test_perplexity_of_a_text_and_of_a_loss():
    assert results("words", "1/2 1/8")["perplexity"] == pytest.approx(4)
    assert results("loss", "3")["perplexity"] == pytest.approx(8)
    assert results("loss", "2 nats")["perplexity"] == pytest.approx(math.e**2)
    assert results("loss", "perplexity 32")["cross-entropy, bits"] == pytest.approx(5)


@pytest.mark.parametrize(
    "typed",
    [
        ("logits", "2 -1 0.3", 0.7, "2"),
        ("logits", "-40 -41", 1, "0.3 0.7"),
        ("distribution", "0.2 0.7"),
        ("distribution", "2 7 1", 2),
        ("words", "0.2 0.7 1/3"),
        ("loss", "2.5 nats"),
        ("loss", "perplexity 90"),
    ],
)
def test_the_figures_of_a_softmax_give_its_results(typed):
    assert_figures_give_results(worked(*typed).sheet)


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("logits", "", "Type some numbers"),
        ("logits", "1 2x", "“2x” is not a number"),
        ("logits", "a 1, b", "“b” has no number"),
        ("logits", "a 1 2", "2 has no word"),
        ("logits", "1 " * 51, "room for 50"),
        ("distribution", "0.7 0.7", "add up to 1.4"),
        ("distribution", "0.7 -1", "no probability"),
        ("words", "40", "no probability"),
        ("loss", "1 2", "one cross-entropy"),
    ],
)
def test_a_mistake_is_named(kind, text, message):
    with pytest.raises(InputError, match=message):
        worked(kind, text)


def test_a_backward_pass_by_hand():
    # h = relu(3·2 − 4) = 2, y = sigmoid(0.5·2 − 1) = 1/2, and L = (1/2 − 1)² / 2 = 1/8.
    goal = Goal([1], "half_squared", 2)
    network = WorkedNetwork([2], [[[3, -4]], [[0.5, -1]]], "relu", "sigmoid", goal)
    h, y = network.neurons
    assert network.loss.value == 1 / 8
    assert equation_text(y.sum_gradient.equation).endswith("−0.5 · 0.5 · (1 − 0.5) = −0.125")
    assert [line.value for line in y.gradients] == [-1 / 4, -1 / 8]
    assert [line.value for line in h.gradients] == [-1 / 8, -1 / 16]
    assert network.updated_layers == [[[3.25, -3.875]], [[1, -0.75]]]
    after = 1 / (1 + math.exp(-(2.625 - 0.75)))
    assert network.loss_after.value == pytest.approx((after - 1) ** 2 / 2)


def torch_loss(inputs, tables, activation, output, goal):
    """The loss, and each layer's sums and outputs."""
    functions = {"linear": torch.clone, "softmax": lambda z: z.softmax(0)}
    a, t = (torch.tensor(values, dtype=torch.float64) for values in (inputs, goal.target))
    passed = []
    for table in tables:
        name = output if table is tables[-1] else activation
        z = table[:, :-1] @ a + table[:, -1]
        a = (functions.get(name) or getattr(torch, name))(z)
        passed += [z, a]
    if goal.loss != "cross_entropy":
        return ((a - t) ** 2).sum() / (2 if goal.loss == "half_squared" else 1), passed
    if output == "softmax":
        return torch.nn.functional.cross_entropy(z, t), passed
    return torch.nn.functional.binary_cross_entropy(a, t, reduction="sum"), passed


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "linear"])
@pytest.mark.parametrize(
    ("output", "loss"),
    [
        *itertools.product(["sigmoid", "softmax"], ["half_squared", "cross_entropy"]),
        *itertools.product(["tanh", "linear", "relu"], ["squared"]),
    ],
)
def test_every_gradient_equals_autograd_and_a_finite_difference(activation, output, loss):
    random, inputs, goal = np.random.default_rng(3), [0.7, -1.2], Goal([0.2, 0, 0.8], loss, 0.1)
    arrays = [random.uniform(-1, 1, shape).round(2) for shape in ((3, 3), (2, 4), (3, 3))]
    network = WorkedNetwork(inputs, [a.tolist() for a in arrays], activation, output, goal)
    tables = [torch.tensor(array, requires_grad=True) for array in arrays]
    expected, passed = torch_loss(inputs, tables, activation, output, goal)
    between = torch.autograd.grad(expected, passed, retain_graph=True, allow_unused=True)
    expected.backward()
    assert network.loss.value == pytest.approx(expected.item())
    for depth, (layer, table) in enumerate(zip(network.layers, tables, strict=True)):
        assert [n.sum_gradient.value for n in layer] == pytest.approx(between[2 * depth].tolist())
        if layer[0].output_gradient:
            of_outputs = between[2 * depth + 1].tolist()
            assert [n.output_gradient.value for n in layer] == pytest.approx(of_outputs)
        for unit, place in np.ndindex(*table.shape):
            gradient, losses = layer[unit].gradients[place].value, []
            assert gradient == pytest.approx(table.grad[unit, place].item())
            for nudge in (1e-6, -1e-6):
                moved = [each.detach().clone() for each in tables]
                moved[depth][unit, place] += nudge
                losses.append(torch_loss(inputs, moved, activation, output, goal)[0].item())
            assert gradient == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-7)
    assert_figures_give_results(network.sheet)


def test_a_saturated_output_keeps_its_loss_and_gradient():
    network = WorkedNetwork([1], [[[900, 0]]], "relu", "sigmoid", Goal([0], "cross_entropy", 1))
    assert (network.loss.value, network.neurons[0].gradients[0].value) == (900, 1)


@pytest.mark.parametrize(
    ("target", "activation", "message"),
    [
        ("1", "sigmoid", "2, not 1"),
        ("1 0", "tanh", "needs probabilities"),
        ("2 0", "sigmoid", "from 0 to 1"),
        ("1 1", "softmax", "add up to 1"),
    ],
)
def test_a_faulty_target_is_named(target, activation, message):
    with pytest.raises(InputError, match=message):
        read_goal(target, "cross_entropy", 1, 2, activation)


@settings(max_examples=400)
@given(
    st.sampled_from(["logits", "distribution", "words", "loss"]),
    st.lists(st.sampled_from([*"019.,/%-:=() \n'a", "e5", "e-320", "-inf", "bits", "pp"])),
    st.sampled_from([0.01, 1, 100]),
    st.sampled_from(["", "2", "a", "1 0", "a 1", ":"]),
)
def test_whatever_is_typed_is_worked_out_or_refused(kind, pieces, temperature, target):
    try:
        found = worked(kind, "".join(pieces), temperature, target)
    except InputError:
        return
    assert not any(math.isnan(line.value) for line in found.sheet.lines)
    if kind in ("logits", "distribution"):
        assert sum(p.value for p in found.columns["probability"]) == pytest.approx(1)
