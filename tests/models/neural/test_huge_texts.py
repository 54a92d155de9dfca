"""Texts that are too long to score whole, made small by making the sample small."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch

import lmstudio
from lmstudio.analysis.evaluation.bootstrap import ratio
from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.leaderboard import leaderboard
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.cli.output import comparison
from lmstudio.errors import InputError
from lmstudio.models import held_out_sample
from lmstudio.models.neural.learners import NetworkLearner
from lmstudio.models.registry import Spec
from lmstudio.models.training import windows
from lmstudio.models.training.device import CPU
from lmstudio.models.training.probe import LossProbe
from lmstudio.text.encoded import Sentences
from tests.models.making import dataset_of, fit, zipfian

SMALL = "embedding=4,hidden=4,negatives=10,epochs=1"
NETWORK = f"ffnn:order=2,{SMALL}"
PARTS = zipfian(0, 300, 200), zipfian(1, 2500, 200), zipfian(2, 2500, 200)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(held_out_sample, "MOST_TOKENS", 1500)


@pytest.fixture
def longest_scored(monkeypatch):
    lengths, score = [0], NetworkLearner.log_probs

    def watched(learner, weights, sentences, progress):
        lengths.append(len(sentences.ids))
        return score(learner, weights, sentences, progress)

    monkeypatch.setattr(NetworkLearner, "log_probs", watched)
    return lambda: max(lengths)


@pytest.fixture(scope="module")
def text():
    return dataset_of(*PARTS)


def sentences_of(count, length):
    return Sentences(np.zeros(count * length, np.int32), np.arange(count + 1) * length, ())


def test_only_a_text_that_costs_more_than_training_is_sampled(monkeypatch):
    monkeypatch.undo()
    wikitext, treebank = sentences_of(2400, 100), sentences_of(4000, 20)
    # 4e9 / 267,000 words is 15,000 tokens, which is 150 of these sentences.
    assert held_out_sample.sample_size(wikitext, 267_000, affordable_tokens=239_999) == 150
    assert held_out_sample.sample_size(wikitext, 267_000, affordable_tokens=240_000) is None
    assert held_out_sample.sample_size(treebank, 10_000, affordable_tokens=0) is None


def test_what_a_network_can_afford_is_counted_in_multiplications(text):
    # A layer of 4 x (4 + 1) weights, and then 4 for each logit: 10 in training, and V in scoring.
    expected = len(text.train.ids) * 3 * (20 + 40) / (20 + 4 * len(text.vocabulary))
    assert fit(NETWORK, text).affordable_tokens == pytest.approx(expected)


def test_a_run_and_a_comparison_give_marked_estimates(text, longest_scored):
    network, counts = lmstudio.train(text, NETWORK), lmstudio.train(text, "wb:order=2")
    models = [network, counts, lmstudio.train(text, "mix", bases=[network, counts])]
    result = lmstudio.compare(models)
    assert network._model.history.exact is None
    assert longest_scored() < 0.6 * len(text.valid.ids)
    assert "a sample of 300 of the 2,500 sentences" in " ".join(result["notes"])
    assert all(line.count("~") == 2 for line in list(comparison(result))[1:])
    assert len({row["tokens"] for row in result["models"]}) == 1
    exact = lmstudio.compare(models, exact=True)
    for row, whole in zip(result["models"], exact["models"], strict=True):
        assert row["estimate"] and "estimate" not in whole and whole["tokens"] == len(text.test.ids)
        for name in ("perplexity", "valid_perplexity"):
            low, high = row[f"{name}_interval"]
            assert low < whole[name] < high and row[name] != whole[name]
    alone = lmstudio.compare(counts)["models"][0]
    assert alone["perplexity"] == exact["models"][1]["perplexity"]


def test_a_reopened_run_claims_no_exact_loss(text):
    spec = Spec.parse(NETWORK)
    history = spec.kind.restore(spec.settings, text, fit(NETWORK, text).state()).history
    assert history.finished and history.validation[-1].estimate and history.exact is None


def test_running_text_is_sampled_in_blocks_that_other_tokens_share(monkeypatch):
    monkeypatch.setattr(held_out_sample, "MOST_TOKENS", 300)
    words, letters = (dataset_of(*PARTS, sentences="none", tokens=t) for t in ("space", "char"))
    pair = Contender("a", fit(f"gru:{SMALL}", words)), Contender("b", fit("wb:order=2", letters))
    board = leaderboard(pair, [Passage.of(words, "valid"), Passage.of(letters, "valid")])
    first, second = (standing.measurement for standing in board.standings)
    assert first.passage.blocks == 30 and first.passage.texts == second.passage.texts
    assert board.ruling.measure == "bits per character" and first.bits_per_char.sampled


def test_the_interval_of_blocks_is_as_wide_as_theory_says():
    means = np.random.default_rng(0).normal(5, 1, 30)
    low, high = ratio(np.repeat(means, 20), np.ones(600), blocks=30).interval
    assert (high - low) / 2 == pytest.approx(1.96 * means.std() / math.sqrt(30), rel=0.1)


def test_a_point_of_the_curve_has_the_margin_of_a_mean_of_sentences():
    probe = LossProbe(sentences_of(1000, 5), 80, outside=-1, running=False)
    # Of 16 sentences, half cost 1 a token and half cost 3. Their variance is 16 / 15.
    scores = -np.repeat([1.0, 3.0] * 8, 5)
    assert probe.margin(scores) == pytest.approx(1.96 * math.sqrt(16 / 15) / 4)


def test_padding_puts_start_symbols_before_each_sentence():
    text = Sentences(np.array([1, 2, 3], np.int32), np.array([0, 2, 2, 3]), ())
    ids, places = windows.padded(text, 2, 9)
    assert (ids.tolist(), places.tolist()) == ([9, 9, 1, 2, 9, 9, 9, 9, 3], [2, 3, 8])


@pytest.mark.parametrize(
    "spec",
    [
        f"ffnn:order=9,{SMALL}",
        f"gru:{SMALL}",
        "transformer:embedding=8,heads=2,layers=1,epochs=0.1",
    ],
)
def test_the_memory_for_batches_is_foreseen(spec, text):
    learner = fit(spec, text).learner
    learner.dataset = replace(text, train=sentences_of(10_000, 20))
    tracemalloc.start()
    learner.batches(1024, torch.device("cpu"))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < learner.bytes_for_batches()
    # A text of a million million tokens, which takes no memory until it is cut up.
    endless = np.broadcast_to(np.int32(0), 10**12)
    learner.dataset = replace(text, train=Sentences(endless, np.array([0, 10**12]), ()))
    with pytest.raises(InputError, match="cutting the text into batches"):
        learner.check_memory(CPU)
