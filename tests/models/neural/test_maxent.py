from collections import Counter

import numpy as np
import pytest

from lmstudio.models.maxent.templates import shape

#: Every word follows every word, so the optimum has finite weights.
MIXED = "a a a b b a c a\nb c c b a b\nc a b a a c b b\na b c\nb a\nc c a a b"


def test_without_l2_expected_counts_equal_observed_ones(toy, fit):
    dataset = toy(MIXED, unknown_word=False, end_symbol=False)
    model = fit("maxent:order=3,skip_grams=true,l2=0,epochs=600", dataset)
    observed, expected = Counter(), Counter()
    for line in MIXED.splitlines():
        words = line.split()
        for n, word in enumerate(words):
            context = model.context(" ".join(words[:n]))
            for other, p in enumerate(model.distribution(context)):
                for feature in model.features(context, other):
                    expected[feature.index] += p
                    observed[feature.index] += model.vocabulary.symbol(other) == word
    indices = list(range(model.size))
    assert [expected[i] for i in indices] == pytest.approx([observed[i] for i in indices], abs=0.01)

    counted, foreseen = model.feature_counts(np.array(indices))
    assert counted.tolist() == [observed[i] for i in indices]
    assert foreseen == pytest.approx([expected[i] for i in indices], abs=1e-4)


def test_l2_discounts_each_count_by_its_weight(toy, fit):
    model = fit("maxent:l2=0.5,epochs=300", toy())
    observed, expected = model.feature_counts(np.arange(model.size))
    assert observed - expected == pytest.approx(0.5 * model.state()["weights.theta"], abs=0.001)


def test_bigram_features_alone_give_relative_frequencies(toy, fit):
    model = fit("maxent:order=2,l2=0,epochs=400", toy(MIXED, unknown_word=False, end_symbol=False))
    after = dict(zip(model.vocabulary.symbols, model.distribution(model.context("a")), strict=True))
    assert after == pytest.approx({"a": 4 / 11, "b": 5 / 11, "c": 2 / 11}, abs=1e-3)


def test_the_label_steers_predictions(animals, fit):
    model = fit("maxent:label=true", animals)
    crab = model.vocabulary.id_of("crab")
    sea, none, new, farm = (
        model.distribution(model.context("a", label))[crab]
        for label in ("sea", None, "sky", "farm")
    )
    assert model.labels == ("farm", "sea")
    assert sea > 0.17 and farm < 0.05 and farm < none == new < sea


def test_labels_asked_for_where_there_are_none(toy, fit):
    model = fit("maxent:label=true,epochs=1", toy())
    assert model.labels == () and "no labels" in model.notes[0]


def test_the_features_that_fire(toy, fit):
    model = fit("maxent:suffix=true,shape=true,skip_grams=true,epochs=1", toy())
    features = model.features(model.context("red fox"), model.vocabulary.id_of("sits"))
    assert [(f.template, f.description, f.weight is not None) for f in features] == [
        ("unigram", "always", True),
        ("shape", "after a word with shape “x”", True),
        ("suffix", "after a word with suffix “fox”", True),
        ("bigram", "after “fox”", True),
        ("skip-gram", "“red” stands 2 back", True),
        ("trigram", "after “red fox”", False),
    ]


def test_word_shapes():
    assert [shape(word) for word in ("Paris", "3.14", "iPhone7", "ÉU")] == [
        "Xx",
        "d.d",
        "xXxd",
        "X",
    ]
