import math

import numpy as np
import pytest

from lmstudio.analysis.evaluation.bootstrap import ratio
from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.extremes import disagreements, extremes
from lmstudio.analysis.evaluation.fairness import rule
from lmstudio.analysis.evaluation.leaderboard import leaderboard
from lmstudio.analysis.evaluation.measurement import measure, next_word_accuracy
from lmstudio.analysis.evaluation.paired_test import paired_test
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.errors import InputError
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset

TEXT = "a bee sat\na bee sang\na bat sang"
NEW = Passage("new text", ["a bat sat", "a bee", "a wasp sang"] * 4)


def fit(spec, text=TEXT, bases=(), **settings):
    dataset = build_dataset(Corpus.toy(text), DatasetSettings(**settings))
    return Spec.parse(spec).fit(Fitting(dataset, bases))


def board(*models, passage=NEW):
    return leaderboard(list(map(Contender, "ABCD", models)), passage)


def compare(first, second, passage=NEW):
    return paired_test([Contender("A", first), Contender("B", second)], passage)


def test_perplexity_with_and_without_unknown_words():
    # Add-one unigrams over 12 tokens and 7 symbols: a 4/19, <unk> 1/19, </s> 4/19.
    measured = measure(fit("addk:order=1"), Passage("text", ["a wasp"]))
    assert measured.perplexity.value == pytest.approx(19 / 16 ** (1 / 3))
    assert measured.known_perplexity.value == pytest.approx(19 / 4)
    assert measured.unknown_rate == pytest.approx(1 / 3)
    assert measured.perplexity.interval is None


@pytest.mark.parametrize("count", [400, 5000])
def test_the_interval_is_that_of_the_standard_error(count):
    values = np.random.default_rng(1).normal(5, 2, count)
    low, high = ratio(values, np.ones(count)).interval
    assert high - low == pytest.approx(2 * 1.96 * values.std() / math.sqrt(count), rel=0.12)
    assert ratio(values, np.ones(count)).interval == (low, high)


def test_accuracy_shares_ties_and_never_credits_the_unknown_word():
    passage = Passage("text", ["a bee sat"])
    # "a", "bee" and the end are right, and "sat" ties with "sang".
    assert next_word_accuracy(fit("mle:order=2"), passage).share.value == 3.5 / 4
    assert next_word_accuracy(fit("kn", max_vocab=0), passage).share.value == 1 / 4


def test_one_vocabulary_is_ranked_by_perplexity_and_scores_are_not_ranked():
    result = board(fit("uniform"), fit("stupid"), fit("mle"), fit("addk:order=2"))
    assert result.ruling.measure == "perplexity"
    assert [(s.name, s.rank) for s in result.standings] == [
        ("D", 1),
        ("A", 2),
        ("C", 3),
        ("B", None),
    ]
    assert "scores" in result.standings[-1].exclusion


@pytest.mark.parametrize(
    ("settings", "reason", "warning"),
    [
        ({"min_count": 2}, "different vocabularies", ""),
        ({"tokens": "char"}, "different tokens", "A: pays nothing for spacing"),
        ({"lowercase": True}, "lower-case", "B: pays nothing for letter case"),
    ],
)
def test_other_vocabularies_are_ranked_by_bits_per_character(settings, reason, warning):
    ruling = board(fit("wb"), fit("wb", **settings)).ruling
    assert ruling.measure == "bits per character" and reason in ruling.reason
    assert [w.partition(",")[0] for w in ruling.warnings] == [warning] * bool(warning)


def test_discarding_the_vocabulary_does_not_win_the_leaderboard():
    best, other = board(fit("wb", max_vocab=0), fit("wb")).standings
    assert best.name == "B"
    assert best.measurement.perplexity.value > other.measurement.perplexity.value


def test_nothing_ranks_other_vocabularies_on_a_text_with_literal_unknowns():
    result = board(fit("wb"), fit("wb", min_count=2), passage=Passage("text", ["a <unk>"]))
    assert result.ruling.measure is None and {s.rank for s in result.standings} == {None}


def test_figures_from_different_texts_are_not_ranked():
    ruling = rule([Contender("A", fit("wb"))] * 2, [NEW, Passage("other", ["a"])])
    assert ruling.measure is None and "different texts" in ruling.reason


def test_a_model_that_trained_on_the_text_is_left_out():
    last = board(fit("wb", TEXT + "\na bat sat\na bee"), fit("wb")).standings[-1]
    assert (last.name, last.rank) == ("A", None)
    assert last.overlap == pytest.approx(16 / 28) and "57%" in last.exclusion


def test_the_same_text_cut_into_other_sentences_counts_as_seen():
    text = "\n".join(f"Bee {i} sat. Bat {i} sang." for i in range(50))
    corpus = Corpus("bees", (Document("bees", text),))
    lines, prose = (build_dataset(corpus, DatasetSettings(sentences=s)) for s in ("lines", "prose"))
    model = Spec.parse("wb").fit(Fitting(lines))
    assert Passage.of(prose, "valid").seen_by(model) == pytest.approx(0.8)
    assert Passage.of(lines, "valid").seen_by(model) == 0


def test_a_cache_is_ranked_with_a_warning():
    base = fit("wb")
    (warning,) = board(base, fit("cache", bases=(base,))).ruling.warnings
    assert warning.startswith("B: also sees the earlier sentences")


def test_an_empty_part_is_refused():
    model = fit("wb")
    with pytest.raises(InputError, match="is empty"):
        measure(model, Passage.of(model.dataset, "test"))


def test_the_paired_test_finds_a_steady_gap():
    # Each word costs log2(7) under the uniform, and log2(19/4) under add-one unigrams.
    result = compare(fit("uniform"), fit("addk:order=1"), Passage("text", ["a", "a a"] * 6))
    assert result.winner == 1 and result.verdict == "The gap is real: B is better."
    assert result.saving.value == pytest.approx(-math.log2(28 / 19))
    assert "12 of 12 sentences" in result.grounds and result.p_value < 0.002


def test_the_paired_test_does_not_trust_a_gap_of_one_sentence_in_many():
    first, second = fit("addk:order=1", "x x y"), fit("addk:order=1", "x y y")
    result = compare(first, second, Passage("text", ["x"] * 11 + ["y"] * 10))
    assert result.winner is None and "chance" in result.verdict and result.p_value > 0.5


def test_the_paired_test_says_why_it_cannot_answer():
    assert "no gap" in compare(fit("wb"), fit("wb")).verdict
    assert "infinite" in compare(fit("mle"), fit("wb")).verdict
    assert "impossible" in compare(fit("mle"), fit("mle:order=2")).verdict
    assert "scores" in compare(fit("wb"), fit("stupid")).grounds
    assert "Too little" in compare(fit("wb"), fit("kn"), Passage("text", ["a"])).verdict


def test_disagreements_point_at_the_word():
    passage = Passage("text", ["y x", "x y x", "y", "x x x z", "x y x"])
    first = measure(fit("addk:order=1", "x x y z"), passage)
    second = measure(fit("addk:order=1", "x y y z"), passage)
    found = disagreements(first, second)
    assert [(e.index, e.word) for e in found] == [(3, "x"), (1, "x")]
    assert [e.index for e in disagreements(second, first)] == [2]


def test_per_character_a_long_sentence_loses_its_lead():
    passage = Passage("text", ["x x z z z z", "x"])
    first = measure(fit("addk:order=1", "x x y z"), passage)
    second = measure(fit("addk:order=1", "x y y z"), passage)
    assert disagreements(first, second)[0].index == 0
    assert disagreements(first, second, per_character=True)[0].index == 1


def test_disagreements_line_characters_up_with_words():
    passage = Passage("text", ["a bee sangs"])
    words, characters = measure(fit("mle:order=1"), passage), fit("wb", tokens="char")
    (found,) = disagreements(measure(characters, passage), words)
    assert (found.word, found.focus.position) == ("sangs", 6)


def test_best_and_worst_sentences():
    measured = measure(fit("mle:order=1"), Passage("text", ["bee", "a wasp", "a", "ant ant"]))
    assert [e.index for e in extremes(measured, worst=False)] == [2, 0, 1, 3]
    assert [e.word for e in extremes(measured, worst=True, count=2)] == ["ant", "wasp"]
