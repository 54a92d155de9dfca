import math
from fractions import Fraction

import pytest

from lmstudio.analysis import notation
from lmstudio.analysis.notation import Notation
from lmstudio.text.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("unit", "p", "expected"),
    [("bits", 1 / 8, "3 bits"), ("nats", 0.63, "0.462 nats"), ("log10", 0.01, "2 log10 units")],
)
def test_surprise_in_each_unit(unit, p, expected):
    assert Notation(unit=unit).surprise(math.log(p)) == expected


def test_a_certainty_is_not_a_negative_zero():
    assert Notation().surprise(0.0) == "0 bits"


def test_only_the_boundaries_are_renamed():
    vocabulary = Vocabulary(["<s>", " "])
    ids = (vocabulary.start, 0, 1, vocabulary.end)
    assert Notation(start="BOS").ngram(vocabulary, ids) == "BOS <s> ␣ EOS"


@pytest.mark.parametrize(
    ("write", "value", "expected"),
    [
        (notation.number, None, "–"),
        (notation.number, math.inf, "∞"),
        (notation.number, 12345.6, "12,346"),
        (notation.number, 0.00029, "2.9e-4"),
        (notation.probability, 0.9999, ">0.99"),
        (notation.probability, 1.0, "1"),
        (notation.probability, math.nan, "undefined"),
        (notation.odds, 1 / 3412, "1 in 3,400"),
        (notation.odds, 0.0, "never"),
        (notation.as_fraction, 2 / 17, Fraction(2, 17)),
        (notation.as_fraction, math.pi, None),
        (notation.duration, 0.25, "250 ms"),
        (notation.duration, 600, "10 min"),
        (notation.compact, 9999, "9,999"),
        (notation.compact, 1_700_000, "1.7M"),
    ],
)
def test_figures(write, value, expected):
    assert write(value) == expected
