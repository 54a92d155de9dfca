"""Values from lectures, from KenLM and from nltk."""

import csv
import json
import math
from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest

from lmstudio.analysis.evaluation.evaluate import evaluate
from lmstudio.analysis.score import score
from tests.models.making import after, dataset_of, fit, probabilities


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t"))


@pytest.fixture
def toy(shared):
    return (shared / "reference" / "toy.txt").read_text()


@pytest.fixture
def film(shared):
    return (shared / "reference" / "film.txt").read_text()


def test_toy_probabilities(shared, toy):
    rows = rows_of(shared / "reference" / "toy-probabilities.tsv")
    assert rows
    for row in rows:
        expected = [float(p) for p in row["probabilities"].split()]
        found = probabilities(fit(row["spec"], toy), row["sentence"])
        assert found == pytest.approx(expected, abs=1e-8), row["spec"]


def test_penn_treebank_perplexities(shared, ptb):
    rows = rows_of(shared / "reference" / "ptb-perplexities.tsv")
    assert rows
    for row in rows:
        model = fit(row["spec"], ptb)
        for part in ("valid", "test"):
            found = evaluate(model, ptb.part(part)).perplexity
            assert found == pytest.approx(float(row[part]), abs=0.01), (row["spec"], part)


@pytest.mark.parametrize("order", [3, 5])
def test_modified_kneser_ney_equals_kenlm_on_every_token(shared, ptb, order):
    lines = (shared / "reference" / "kenlm" / f"ptb-test-order{order}.jsonl").read_text()
    rows = [json.loads(line) for line in lines.splitlines()]
    found = probabilities(fit(f"mkn:order={order}", ptb), *(row["sentence"] for row in rows))
    assert np.log10(found) == pytest.approx([p for row in rows for p in row["log10"]], abs=1e-3)


def test_the_bigram_table_of_the_lecture(toy):
    model = fit("mle:order=2", toy)
    table = {
        "": {"the": 3 / 5, "a": 2 / 5},
        "the": {"cat": 2 / 4, "mouse": 2 / 4},
        "a": {"mouse": 2 / 3, "cat": 1 / 3},
        "cat": {"saw": 2 / 3, "heard": 1 / 3},
        "mouse": {"</s>": 2 / 4, "heard": 1 / 4, "saw": 1 / 4},
        "saw": {"</s>": 2 / 3, "the": 1 / 3},
        "heard": {"a": 1 / 2, "</s>": 1 / 2},
    }
    for context, expected in table.items():
        assert {word: p for word, p in after(model, context).items() if p} == expected
    assert math.prod(probabilities(model, "the cat heard")) == pytest.approx(1 / 20)
    assert [p == 0 for p in probabilities(model, "the mouse saw the cat")] == [False] * 5 + [True]


def test_a_unigram_model_ignores_word_order():
    model = fit("mle:order=1", "a b b c c c")
    for words in permutations("abc"):
        assert math.prod(probabilities(model, " ".join(words))) == pytest.approx(6 / 7**4)


def test_the_add_one_trigram_of_the_lecture(film):
    model, sentence = fit("addk:order=3,k=1", film), "The film , a hit !"
    assert len(model.vocabulary) == 16
    assert after(model, "The film") == dict.fromkeys(model.vocabulary.symbols, 1 / 17) | {
        "got": 2 / 17
    }
    expected = [2 / 17, 2 / 17, 1 / 17, 1 / 16, 1 / 16, 1 / 17, 1 / 16]
    assert probabilities(model, sentence) == pytest.approx(expected)
    assert score(model, [sentence])[0].perplexity == pytest.approx(13.59, abs=0.005)
    assert score(fit("mle:order=3", film), [sentence])[0].perplexity == math.inf


def test_add_one_with_no_end_symbol_and_no_unknown_word(film):
    model = fit("addk:order=1,k=1", dataset_of(film, end_symbol=False, unknown_word=False))
    assert after(model, "") == dict.fromkeys(film.split(), 1 / 15) | {"film": 1 / 10, "a": 1 / 10}


def test_simple_good_turing_equals_nltk(ptb):
    from nltk.probability import FreqDist, SimpleGoodTuringProbDist

    lines = ptb.valid.texts
    bigrams = Counter(pair for line in lines for pair in pairwise(["<s>", *line.split(), "</s>"]))
    model = fit("gt:order=2", "\n".join(lines))
    symbols = model.vocabulary.symbols
    bins = len({first for first, _ in bigrams}) * len(symbols)
    peer = SimpleGoodTuringProbDist(FreqDist(bigrams), bins)
    assert not model.notes
    # nltk is slow, and a bigram's probability depends on its count alone.
    for context in ("the", "of", "stock"):
        pairs = {bigrams[context, word]: (context, word) for word in symbols}
        by_count = {count: peer.prob(pair) for count, pair in pairs.items()}
        joint = np.array([by_count[bigrams[context, word]] for word in symbols])
        assert list(after(model, context).values()) == pytest.approx(joint / joint.sum(), rel=1e-6)
