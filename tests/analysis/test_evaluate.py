import math

import pytest

from lmstudio.analysis.evaluation.evaluate import evaluate, part_for
from tests.models.making import dataset_of, fit

DATASET = dataset_of("a a b", test="a new\nb")


def test_the_uniform_model_has_perplexity_v():
    measured = evaluate(fit("uniform", DATASET), DATASET.test)
    assert (measured.tokens, measured.unknown, measured.zeros) == (5, 1, 0)
    assert measured.perplexity == pytest.approx(4)
    assert measured.bits_per_token == pytest.approx(2)


def test_perplexity_is_over_all_tokens_and_ends():
    probability = 3 / 8 * 1 / 8 * 2 / 8 * 2 / 8 * 2 / 8
    measured = evaluate(fit("addk:order=1", DATASET), DATASET.test)
    assert measured.perplexity == pytest.approx(probability ** (-1 / 5))


def test_a_zero_gives_infinity():
    measured = evaluate(fit("mle:order=1", DATASET), DATASET.test)
    assert (measured.zeros, measured.perplexity) == (1, math.inf)


def test_scores_and_empty_texts_have_no_perplexity():
    assert evaluate(fit("stupid", DATASET), DATASET.test).perplexity is None
    assert evaluate(fit("kn", DATASET), DATASET.valid).perplexity is None


def test_another_datasets_text_is_read_in_the_models_own_tokens():
    characters = fit("uniform", dataset_of("ab a", tokens="char"))
    measured = evaluate(characters, part_for(characters, DATASET, "test"))
    assert (measured.tokens, measured.unknown) == (8, 3)
    assert part_for(fit("kn", DATASET), DATASET, "test") is DATASET.test
