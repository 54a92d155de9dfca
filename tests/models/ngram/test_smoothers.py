"""Each smoother against the dictionary implementation, and fitted weights against a search."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmstudio.errors import InputError
from lmstudio.models.ngram import model as ngram_model
from lmstudio.models.ngram.counts import group
from tests.models.making import after, dataset_of, fit, probabilities, zipfian
from tests.models.ngram.dictionary import Dictionary

CASES = [
    ("mle", {}),
    ("addk", {}),
    ("addk", {"k": 0.03}),
    ("jm", {}),
    ("jm", {"weight": 0.8, "base": "unigram"}),
    ("wb", {}),
    ("absolute", {}),
    ("absolute", {"discount": 1}),
    ("backoff", {}),
    ("backoff", {"discount": 0.2}),
    ("gt", {}),
    ("katz", {}),
    ("katz", {"threshold": 3}),
    ("kn", {}),
    ("kn", {"discount": 0.4}),
    ("mkn", {}),
    ("mkn", {"d2": 1.9}),
    ("stupid", {}),
    ("stupid", {"factor": 0.9}),
]
#: Sentences and words: from too little to estimate anything, to enough for every discount.
SIZES = [(1, 3), (4, 2), (5, 8), (30, 3), (40, 25), (150, 120)]

pytestmark = pytest.mark.filterwarnings("error")


def spec_of(kind, order, settings):
    return f"{kind}:order={order}," + ",".join(f"{n}={value}" for n, value in settings.items())


@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize(("end", "unknown"), list(itertools.product([True, False], repeat=2)))
def test_smoothers_equal_the_dictionary(order, end, unknown):
    for seed, (sentences, words) in enumerate(SIZES, 100 * order + 10 * end + 20 * unknown):
        text = zipfian(seed, sentences, words)
        dataset = dataset_of(text, end_symbol=end, unknown_word=unknown)
        slow = Dictionary(text, order, end, unknown)
        asked = [*text.splitlines()[:2], *zipfian(seed + 1, 4, words + 1).splitlines(), "w0 new w0"]
        for kind, settings in CASES:
            expected = [p for line in asked for p in slow.sentence(kind, line, **settings)]
            model = fit(spec_of(kind, order, settings), dataset)
            assert probabilities(model, *asked) == pytest.approx(expected, rel=1e-9), (kind, seed)


sentences_of_few_words = st.lists(st.sampled_from("abc"), min_size=1, max_size=5).map(" ".join)


@given(st.lists(sentences_of_few_words, min_size=1, max_size=12), st.integers(1, 4), st.booleans())
def test_explanations_equal_the_dictionary(lines, order, switches):
    text = "\n".join(lines)
    dataset = dataset_of(text, end_symbol=switches, unknown_word=switches)
    slow, tokens = Dictionary(text, order, switches, switches), f"{lines[0]} a new b".split()
    for kind, settings in CASES:
        model = fit(spec_of(kind, order, settings), dataset)
        expected = slow.sentence(kind, " ".join(tokens), **settings)
        for i, word in enumerate(model.vocabulary.ids(tokens)):
            explanation = model.explain(model.context(" ".join(tokens[:i])), word)
            assert np.nan_to_num(explanation.probability) == pytest.approx(expected[i], rel=1e-9)
            assert sum(step.share for step in explanation.steps) == pytest.approx(expected[i])


def test_each_order_can_have_its_own_weight():
    text = zipfian(1, 30, 10)
    expected = Dictionary(text, 3).sentence("jm", "w0 w1 w0 w9", weight=(0.9, 0.2, 0.6))
    assert probabilities(fit("jm:weight=0.9/0.2/0.6", text), "w0 w1 w0 w9") == pytest.approx(
        expected
    )


def test_flat_weights_multiply_the_relative_frequencies():
    model = fit("jm:form=flat,base=unigram,weight=0.1/0.3/0.6", "a b c\na b d\nb c")
    assert after(model, "a b")["c"] == pytest.approx(0.1 * 2 / 11 + 0.3 * 2 / 3 + 0.6 * 1 / 2)


def test_flat_weights_of_nothing_are_refused():
    with pytest.raises(InputError, match="above 0"):
        fit("jm:form=flat,base=unigram,weight=0", "a b")


def test_em_finds_weights_as_good_as_a_grid_search():
    train, valid = zipfian(1, 60, 30) + "\nw5 w6 w7" * 9, zipfian(2, 15, 32) + "\nw5 w6 w7" * 3
    slow, dataset = Dictionary(train, 2), dataset_of(train, valid)

    def log_likelihood(weight):
        lines = valid.splitlines()
        return sum(np.log(slow.sentence("jm", line, weight=weight)).sum() for line in lines)

    best = max(map(log_likelihood, itertools.product(np.arange(0.02, 1, 0.04), repeat=2)))
    assert log_likelihood(fit("jm:order=2", dataset).resolved["weight"]) >= best - 1e-3


def test_fitting_on_training_text_drives_the_top_weight_to_one():
    assert fit("jm:fit_on=train", zipfian(1, 60, 30)).resolved["weight"][-1] > 0.99


def test_a_long_text_scored_in_pieces_gives_the_same(monkeypatch):
    text, asked = zipfian(1, 40, 20), zipfian(2, 30, 22).splitlines()
    monkeypatch.setattr(ngram_model, "LONGEST_KEPT_LOOKUP", 10)
    slow = Dictionary(text, 3)
    expected = [p for line in asked for p in slow.sentence("mkn", line)]
    assert probabilities(fit("mkn", text), *asked) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [1, 2**56])
def test_grouping_equals_numpy_for_small_and_huge_keys(scale):
    keys = np.random.default_rng(0).integers(0, 50, 300) * scale
    distinct, places, examples = group(keys)
    assert distinct.tolist() == np.unique(keys).tolist()
    assert distinct[places].tolist() == keys.tolist()
    assert keys[examples].tolist() == distinct.tolist()
