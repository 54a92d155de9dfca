import pytest

from lmstudio.analysis.neuron import work_through


def test_two_layers_by_hand():
    layers = [[[0.15, 0.2, -0.35], [0.25, 0.3, -0.35]], [[1, -1, 0]]]
    first, second, output = work_through([0.05, 0.1], layers, "sigmoid")
    assert first.sum_in_numbers() == "0.15 × 0.05 + 0.2 × 0.1 + (−0.35) = −0.3225"
    assert first.activation_in_numbers() == "1 / (1 + exp(−(−0.3225))) = 0.4201"
    assert (second.name, second.sum) == ("h2", pytest.approx(-0.3075))
    assert second.output == pytest.approx(0.4237, abs=5e-5)
    assert (output.name, output.sum) == ("y1", pytest.approx(0.4201 - 0.4237, abs=1e-4))


def test_relu_silences_a_negative_sum():
    (neuron,) = work_through([2], [[[-3, 1]]], "relu")
    assert neuron.activation_in_numbers() == "max(0, −5) = 0"
