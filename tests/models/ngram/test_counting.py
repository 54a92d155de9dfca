"""Counting in pieces, against a dictionary of tuples."""

import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import lmstudio
from lmstudio import memory
from lmstudio.errors import InputError
from lmstudio.models.ngram import counting
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.ngram.room import estimate_distinct


def random_text(lines, words, longest):
    draw, names = random.Random(0), [f"w{n}" for n in range(words)]
    weights = np.cumsum(1 / np.arange(1, words + 1)).tolist()
    return "\n".join(
        " ".join(draw.choices(names, cum_weights=weights, k=draw.randint(1, longest)))
        for _ in range(lines)
    )


def ngrams_of(dataset, order):
    train, start = dataset.train, dataset.vocabulary.start
    sentences = ([start, *train.sentence(i).tolist()] for i in range(len(train)))
    return Counter(tuple(s[i : i + order]) for s in sentences for i in range(len(s) - order + 1))


@pytest.mark.parametrize("end_symbol", [True, False])
@pytest.mark.parametrize("piece", [1, 7, 1 << 16])
def test_any_size_of_piece_gives_the_counts_of_a_dictionary(monkeypatch, piece, end_symbol):
    monkeypatch.setattr(counting, "_PIECE", piece)
    dataset = lmstudio.dataset(toy=random_text(60, 12, 6), tokens="space", end_symbol=end_symbol)
    counts = Counts(dataset)
    for order in range(2, 11):
        level, expected = counts.level(order), ngrams_of(dataset, order)
        ngrams = counts.ngrams(order, np.arange(len(level)))
        assert list(zip(map(tuple, ngrams.tolist()), level.count, strict=True)) == sorted(
            expected.items()
        )
        assert (counts.ngrams(order - 1, level.suffix) == ngrams[:, 1:]).all()
        assert (level.opens_sentence == (ngrams[:, 0] == dataset.vocabulary.start)).all()


@pytest.mark.parametrize("largest", [5, 2**31 + 5, 2**62])
def test_keys_of_any_size_are_sorted_and_equal_ones_keep_their_order(largest):
    keys, places = counting.sort(np.array([largest, 3, -1, largest, 3]))
    assert keys.tolist() == [-1, 3, 3, largest, largest]
    assert places.tolist() == [2, 1, 4, 0, 3]


def test_keys_past_32_bits_do_not_overflow():
    # 70,000 words give bigram keys of up to 4.9 billion.
    words = [f"w{n}" for n in range(70_000)]
    dataset = lmstudio.dataset(toy=" ".join(words), tokens="space")
    assert Counts(dataset).count(dataset.vocabulary.ids(words[-3:])) == 1
    assert Counts(dataset).count(dataset.vocabulary.ids(words[:-4:-1])) == 0


@pytest.fixture(scope="module")
def long_text():
    return random_text(30_000, 300, 12)


def test_distinct_ngrams_are_estimated_from_a_sample(long_text):
    dataset = lmstudio.dataset(toy=long_text, tokens="space")
    expected = [len(ngrams_of(dataset, order)) for order in (3, 4, 8)]
    estimates = estimate_distinct(dataset.train, 8)
    assert [estimates[order - 1] for order in (3, 4, 8)] == pytest.approx(expected, rel=0.15)


def leave_room(monkeypatch, spare):
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "_held", lambda: 10**9)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=10**9 + spare))


def test_an_order_that_will_not_fit_is_refused_with_one_that_will(monkeypatch, long_text):
    dataset = lmstudio.dataset(toy=long_text, tokens="space")
    # 225,000 tokens take 2.7 MB, and the orders from 2 take 0.5, 1.9, 2.4 and 2.1 MB.
    leave_room(monkeypatch, 6_300_000)
    with monkeypatch.context() as patch:
        patch.setattr("lmstudio.models.ngram.counts.count_bigrams", None)
        with pytest.raises(InputError, match=r"GB of memory.* an order of 3 or less"):
            lmstudio.train(dataset, "mkn:order=9")
    assert lmstudio.train(dataset, "mkn:order=3")


def test_a_repetitive_text_is_counted_in_the_room_that_a_varied_one_would_pass(monkeypatch):
    dataset = lmstudio.dataset(toy="a b c d e f g h i\n" * 22_500, tokens="space")
    leave_room(monkeypatch, 6_300_000)
    assert len(Counts(dataset).level(9)) == 3
