import math

import numpy as np
import pytest

from lmstudio.analysis.score import perplexity_of, score
from tests.models.making import dataset_of, fit

TEXT = "owls hunt\nowls sleep\nbats hunt"


def test_a_sentence_has_a_probability_for_each_token_and_its_end():
    (scored,) = score(fit("mle:order=2", TEXT), ["  <s> owls   hunt </s>"])
    assert scored.tokens == ("owls", "hunt", "</s>")
    assert np.exp(scored.log_probs) == pytest.approx([2 / 3, 1 / 2, 1])
    assert scored.total == pytest.approx(math.log(1 / 3))
    assert scored.perplexity == pytest.approx(3 ** (1 / 3))


def test_unknown_words_zeros_and_undefined_contexts_are_told_apart():
    (scored,) = score(fit("mle:order=2", TEXT), ["owls fly"])
    assert scored.tokens[1] == "fly"
    assert scored.unknown.tolist() == [False, True, False]
    assert scored.undefined.tolist() == [False, False, True]
    assert (scored.zeros, scored.perplexity) == (2, math.inf)


def test_sentences_do_not_see_each_other():
    model, sentences = fit("kn", TEXT), ["owls", "", "hunt bats"]
    together = [scored.total for scored in score(model, sentences)]
    assert together == [score(model, [sentence])[0].total for sentence in sentences]


def test_with_the_end_and_the_unknown_word_off():
    model = fit("addk:order=1", dataset_of(TEXT, end_symbol=False, unknown_word=False))
    scored, empty = score(model, ["owls fly", ""])
    assert scored.tokens == ("owls", "fly")
    assert np.exp(scored.log_probs) == pytest.approx([3 / 10, 0])
    assert empty.perplexity is None


def test_scores_have_no_perplexity():
    assert score(fit("stupid", TEXT), ["owls hunt"])[0].perplexity is None


def test_perplexity_from_cross_entropy():
    assert perplexity_of(7.95 * math.log(2)) == pytest.approx(247.3, abs=0.05)
    assert perplexity_of(5000) == math.inf
