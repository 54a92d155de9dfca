"""Corpora on which other toolkits divide by zero, or give a distribution that is none."""

import math

import pytest

from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.analysis.score import score
from tests.models.making import INPUTS, after, dataset_of, fit, probabilities, zipfian

SMOOTHERS = ["addk", "jm", "wb", "absolute", "backoff", "gt", "katz", "kn", "mkn"]
ESTIMATORS = ["gt", "katz", "kn", "mkn"]

pytestmark = pytest.mark.filterwarnings("error")


def text_of(name):
    return (INPUTS / name).read_text()


def assert_proper(model, sentence):
    """Every word has some probability, after each beginning of the sentence and after others."""
    words = sentence.split()
    for context in [*(" ".join(words[:n]) for n in range(len(words) + 1)), "new", words[-1]]:
        p = after(model, context).values()
        assert min(p) > 0
        assert sum(p) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("kind", SMOOTHERS)
def test_one_line_is_enough_at_any_order(kind):
    for order in (1, 2, 3, 4, 5, 20):
        model = fit(f"{kind}:order={order}", text_of("one-line.txt"))
        assert_proper(model, "red green blue")
        assert bool(model.notes) == (kind in ["jm", *ESTIMATORS])


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_corpus_with_no_singletons(kind):
    for order in range(1, 6):
        model = fit(f"{kind}:order={order}", text_of("no-singletons.txt"))
        assert_proper(model, "the tide comes out")
        assert model.notes


def test_continuation_counts_prefer_the_versatile_word():
    kneser_ney = after(fit("kn:order=2", text_of("continuation.txt")), "zebra")
    absolute = after(fit("absolute:order=2", text_of("continuation.txt")), "zebra")
    assert kneser_ney["map"] > kneser_ney["kong"]
    assert absolute["map"] < absolute["kong"]


def test_markers_in_the_text():
    dataset = dataset_of(text_of("markers.txt"))
    vocabulary, train = dataset.vocabulary, dataset.train
    assert train.lengths.tolist() == [5, 5, 7]
    assert train.sentence(1)[1] == vocabulary.unknown
    assert train.sentence(2)[1] != vocabulary.start
    model = fit("mle:order=2", dataset)
    assert {w: p for w, p in after(model, "").items() if p} == {"the": 2 / 3, "type": 1 / 3}
    assert after(model, "type <s>")["to"] == 1


def test_greedy_generation_of_a_loop_stops_at_the_limit():
    model = fit("mkn", text_of("loop.txt"))
    (sample,) = generate(model, "", Sampling(greedy=True, max_tokens=12))
    assert sample.tokens == ("la",) * 12
    assert "length limit" in sample.note


@pytest.mark.parametrize("spec", [*SMOOTHERS, "mle", "stupid", "jm:base=unigram"])
def test_a_new_word_is_unknown(spec):
    (scored,) = score(fit(spec, zipfian(0, 30, 10)), ["w0 new w1"])
    assert scored.unknown.tolist() == [False, True, False, False]
    assert math.isfinite(scored.total) == (spec in SMOOTHERS)
    assert (scored.log_probs[1] == -math.inf) == (spec not in SMOOTHERS)


@pytest.mark.parametrize("kind", ["mle", "stupid"])
def test_an_order_above_the_longest_sentence(kind):
    assert probabilities(fit(f"{kind}:order=9", "a b\na c"), "a b") == [1, 0.5, 1]


@pytest.mark.parametrize("kind", ["backoff", "katz", "gt"])
@pytest.mark.parametrize("order", [2, 3])
def test_a_context_that_every_word_follows(kind, order):
    model = fit(f"{kind}:order={order}", "a a\na b\na <unk>\nb a b\na")
    assert_proper(model, "b a a b")
    if kind != "gt" and order == 2:
        assert after(model, "a") == {"a": 1 / 6, "b": 2 / 6, "<unk>": 1 / 6, "</s>": 2 / 6}


@pytest.mark.parametrize("kind", SMOOTHERS)
def test_characters_at_a_high_order(kind):
    model = fit(f"{kind}:order=12", dataset_of(text_of("continuation.txt"), tokens="char"))
    assert_proper(model, "we flew to hong kong")
