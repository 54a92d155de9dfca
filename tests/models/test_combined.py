"""The cache and the mixture, by hand arithmetic."""

import pytest

from lmstudio.errors import InputError
from tests.models.making import after, dataset_of, fit, probabilities


@pytest.fixture
def dataset():
    """V = 4. The unigram counts are a 3, b 1, </s> 2 and <unk> 0."""
    return dataset_of("a a b\na")


def test_the_cache_counts_the_last_tokens_across_sentences(dataset):
    model = fit("cache:size=3,weight=0.2", dataset, fit("uniform", dataset))
    base = 0.8 / 4
    assert probabilities(model, "a a b", "a b") == pytest.approx(
        [1 / 4, base + 0.2, base, base, base + 0.2 / 3, base + 0.2 / 3, base + 0.2 / 3]
    )
    assert "crosses sentences" in model.notes[0]


def test_the_cache_weight_is_fitted_on_validation_text():
    # After the first token: 2 hits and 1 miss. ((1-w)/4 + w)² · (1-w)/4 is largest at w = 5/9.
    dataset = dataset_of("a b", valid="a a a")
    model = fit("cache", dataset, fit("uniform", dataset))
    assert model.resolved["weight"] == pytest.approx(5 / 9, abs=1e-4)


def test_the_cache_is_fitted_only_where_its_base_is_defined():
    # The base is undefined after each `new`. Of the rest, a after a is a hit for the cache alone,
    # and b after a for the base alone. The first `new` and the end are nobody's.
    dataset = dataset_of("a b", valid="a a b new new")
    model = fit("cache:size=1", dataset, fit("mle:order=2", dataset))
    assert model.resolved["weight"] == pytest.approx(1 / 2, abs=1e-4)


def test_a_cache_with_no_validation_text_announces_its_weight(dataset):
    assert "weight is 0.1" in fit("cache", dataset, fit("uniform", dataset)).notes[-1]


def test_a_mixture_is_the_weighted_average(dataset):
    model = fit(
        "mix:weights=0.6/0.2", dataset, fit("mle:order=1", dataset), fit("uniform", dataset)
    )
    assert after(model, "") == pytest.approx(
        {"a": 3 / 8 + 1 / 16, "b": 1 / 8 + 1 / 16, "<unk>": 1 / 16, "</s>": 1 / 4 + 1 / 16}
    )


def test_an_undefined_model_hands_over_its_weight(dataset):
    model = fit("mix", dataset, fit("mle:order=2", dataset), fit("uniform", dataset))
    assert probabilities(model, "a new") == pytest.approx([1 / 2 + 1 / 8, 1 / 8, 1 / 4])
    assert "weights are equal" in model.notes[0]


def test_mixture_weights_are_fitted_on_validation_text():
    # The unigram gives a and </s> 1/2 each. (1/3 + w/6)³ · (1-w)/3 is largest at w = 1/4.
    dataset = dataset_of("a", valid="a a new")
    model = fit("mix", dataset, fit("mle:order=1", dataset), fit("uniform", dataset))
    assert model.resolved["weights"] == pytest.approx((1 / 4, 3 / 4), abs=1e-3)


@pytest.mark.parametrize(
    ("spec", "bases", "cause"),
    [
        ("mix", ["kn"], "two or more"),
        ("cache", [], "one other model"),
        ("mix", ["kn", "stupid"], "scores"),
        ("cache", ["stupid"], "scores"),
        ("mix:weights=0.2/0.3/0.5", ["kn", "wb"], "3 weights for 2 models"),
        ("mix:weights=0/0", ["kn", "wb"], "above 0"),
    ],
)
def test_what_cannot_be_combined_is_refused(dataset, spec, bases, cause):
    with pytest.raises(InputError, match=cause):
        fit(spec, dataset, *(fit(base, dataset) for base in bases))


def test_different_vocabularies_cannot_be_mixed(dataset):
    with pytest.raises(InputError, match="same vocabulary"):
        fit("mix", dataset, fit("kn", dataset), fit("kn", "other words"))
