import pytest

from lmstudio.analysis.networks.neuron import read_network, work_through
from lmstudio.errors import InputError


def test_two_layers_by_hand():
    layers = [[[0.15, 0.2, -0.35], [0.25, 0.3, -0.35]], [[1, -1, 0]]]
    first, second, output = work_through([0.05, 0.1], layers, "sigmoid")
    assert first.sum == pytest.approx(-0.3225)
    assert first.output == pytest.approx(0.4201, abs=5e-5)
    assert (second.name, second.sum) == ("h2", pytest.approx(-0.3075))
    assert second.output == pytest.approx(0.4237, abs=5e-5)
    assert (output.name, output.sum) == ("y1", pytest.approx(0.4201 - 0.4237, abs=1e-4))


def test_relu_silences_a_negative_sum():
    (neuron,) = work_through([2], [[[-3, 1]]], "relu")
    assert (neuron.sum, neuron.output) == (-5, 0)


@pytest.mark.parametrize(
    "typed", ["0.5 -2", "(0.5, −2)", "0.5,-2", "0,5 -2", "0,5; -2,0", "1/2\t-2", "[5e-1 -2.]"]
)
def test_numbers_as_people_type_them(typed):
    assert read_network(typed, "\r\n1,2,3\r\n\r\n\r\n4 5\r\n") == (
        [0.5, -2],
        [[[1, 2, 3]], [[4, 5]]],
    )


@pytest.mark.parametrize(
    ("inputs", "weights", "message"),
    [
        ("", "1 0", "from 1 to 6 inputs"),
        ("1 x", "1 1 0", "“x” is not a number"),
        ("1/0", "1 0", "“1/0” is not a number"),
        ("nan", "1 0", "within a million"),
        ("1", "", "a line for each neuron"),
        ("1", "1 0\n2 0\n\n1 0", "Line 4 needs 3 numbers, not 2"),
        ("1", "1 0\n" * 7, "room for 4 layers of 6"),
    ],
)
def test_a_mistake_is_named(inputs, weights, message):
    with pytest.raises(InputError, match=message):
        read_network(inputs, weights)
