"""Ranking, filling gaps, drawing step by step and beam search."""

import itertools
import math

import numpy as np
import pytest

from lmstudio.analysis.decoding.beam import BeamSettings, beam_search
from lmstudio.analysis.decoding.draft import Draft
from lmstudio.analysis.decoding.generate import Sampling
from lmstudio.analysis.decoding.stepwise import next_draw
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.score import score
from lmstudio.analysis.tasks import gaps
from lmstudio.analysis.tasks.gaps import fill_gap
from lmstudio.analysis.tasks.rank import OrderTest, disordered, rank
from lmstudio.errors import InputError
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset

TEXT = "a bee sat\na bee sang\na bat sang"


def fit(spec, text=TEXT, bases=(), **settings):
    dataset = build_dataset(Corpus.toy(text), DatasetSettings(**settings))
    return Spec.parse(spec).fit(Fitting(dataset, bases))


def test_candidates_are_ranked_by_probability_and_ties_share_a_rank():
    ranking = rank(fit("mle:order=1"), ["a bee", "bee a", "a bat", "a"])
    assert ranking.ranks.tolist() == [2, 2, 4, 1]
    assert ranking.shares == pytest.approx(np.array([2, 2, 1, 12]) / 17)


def test_nonsense_does_not_win_by_being_unknown():
    model = fit("addk:order=1", min_count=2)
    assert rank(model, ["a qzxv", "a bee"]).ranks.tolist() == [2, 1]


def test_a_cache_does_not_read_one_candidate_in_the_next():
    model = fit("cache:weight=0.5", bases=(fit("wb"),))
    assert rank(model, ["a bat sat"] * 2).ranks.tolist() == [1, 1]


def test_disordered_sentences_are_distinct_and_keep_their_words():
    everything = {" ".join(order) for order in itertools.permutations("abc")}
    assert sorted(disordered("a b c", 9)) == sorted(everything - {"a b c"})
    assert sorted(disordered("A b c d e.", 9, "swap")) == ["A b d c e.", "A c b d e."]
    assert disordered("猫狗", 3) == ["狗猫"]
    assert disordered("a a", 3) == disordered("", 3) == []


def test_bigrams_know_word_order_and_unigrams_can_only_guess():
    test = OrderTest.of(Passage("text", TEXT.splitlines()))
    assert test.accuracy(fit("wb:order=2")).share.value == 1
    assert test.accuracy(fit("wb:order=1")).share.value == pytest.approx(1 / 5)
    assert test.chance == pytest.approx(1 / 5)


def test_a_lone_word_is_no_question_of_order_unless_the_script_has_no_spaces():
    test = OrderTest.of(Passage("text", [*TEXT.splitlines(), "bee"]))
    assert test.accuracy(fit("wb:order=1")).share.value == pytest.approx(1 / 5)
    assert OrderTest.of(Passage("text", ["猫狗"])).candidates == ["猫狗", "狗猫"]


def test_the_right_side_changes_the_best_word():
    model = fit("mle:order=2", TEXT + "\na bat sang\na bee sat")
    bat, bee = fill_gap(model, "a ___ sang").fillers
    assert (bat.word, bat.share, bat.forward) == ("bat", pytest.approx(2 / 3), pytest.approx(0.4))
    assert (bee.focus.sentence, bee.focus.position) == ("a bee sang", 2)
    assert fill_gap(model, "sat _ a").fillers == ()


@pytest.mark.parametrize("spec", ["kn:order=1", "kn:order=3", "addk:order=4", "stupid:order=2"])
@pytest.mark.parametrize("text", ["_ bee sat", "a bee a bat _ a bee sat a", "a bee _"])
def test_filling_agrees_with_scoring_every_whole_sentence(spec, text):
    model = fit(spec)
    words = model.vocabulary.words
    p = np.exp([s.total for s in score(model, [text.replace("_", word) for word in words])])
    shares = {filler.word: filler.share for filler in fill_gap(model, text).fillers}
    assert shares == pytest.approx(dict(zip(words, p / p.sum(), strict=True)))


def test_a_shortlist_holds_words_that_only_the_right_side_suggests(monkeypatch):
    monkeypatch.setattr(gaps, "SHORTLIST", 2)
    base = fit("wb:order=2", "a bee sat\n" * 3 + "a bat flew")
    filling = fill_gap(fit("cache:weight=0", bases=(base,)), "a _ flew")
    assert filling.fillers[0].word == "bat" and not filling.exhaustive


@pytest.mark.parametrize("tokens", ["char", "bpe:14"])
def test_character_and_subword_models_fill_in_whole_words(tokens):
    assert fill_gap(fit("wb:order=6", tokens=tokens), "a _ sat").fillers[0].word == "bee"


def test_a_gap_inside_a_word_takes_one_character():
    assert fill_gap(fit("wb", tokens="char"), "a b_t").fillers[0].focus.sentence == "a bat"


@pytest.mark.parametrize("text", ["no gap", "a _ b _", "_ " + "a" * 2000])
def test_one_gap_is_needed(text):
    with pytest.raises(InputError, match=" one "):
        fill_gap(fit("wb"), text)


def test_the_draw_picks_the_segment_that_holds_it():
    model = fit("mle:order=2")
    draws = [next_draw(model, Draft("a"), Sampling(), roll) for roll in range(30)]
    assert [s.end for s in draws[0].segments] == pytest.approx([2 / 3, 1])
    words = [model.vocabulary.symbol(draw.choice.word) for draw in draws]
    assert words == ["bee" if draw.random_number < 2 / 3 else "bat" for draw in draws]
    assert set(words) == {"bee", "bat"}


def test_temperature_changes_the_segments_and_not_the_models_probability():
    model = fit("mle:order=2")
    bee, _ = next_draw(model, Draft("a"), Sampling(temperature=0.5)).segments
    assert (bee.probability, bee.width) == pytest.approx((2 / 3, 4 / 5))
    assert next_draw(model, Draft("wasp"), Sampling()).choice is None


def test_a_wider_beam_finds_the_sentence_that_greedy_search_misses():
    model = fit("mle:order=2", "a x\na y\na z\nb w\nb w")
    (greedy,) = beam_search(model, Draft(), BeamSettings(width=1)).results
    search = beam_search(model, Draft(), BeamSettings(width=2))
    assert math.exp(greedy.log_prob) == pytest.approx(1 / 5)
    assert model.vocabulary.spell(search.results[0].ids) == ["b", "w", "</s>"]
    assert math.exp(search.results[0].log_prob) == pytest.approx(2 / 5)
    assert [hypothesis.parent for hypothesis in search.steps[1]] == [1, 0]


def test_results_can_be_ordered_per_token_and_stop_at_the_limit():
    model = fit("mle:order=2", "a\na\nb c d e f g")
    for per_token, lengths in ((False, [2, 7]), (True, [7, 2])):
        results = beam_search(model, Draft(), BeamSettings(per_token=per_token)).results
        assert [len(h.ids) for h in results] == lengths
    cut = beam_search(model, Draft(), BeamSettings(max_tokens=2)).results
    assert [h.ended for h in cut] == [True, False]
