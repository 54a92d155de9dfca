import pytest

from lmstudio.analysis.counts.keyword_in_context import concordance
from lmstudio.analysis.counts.sparsity import counts_of_counts, sparsity
from lmstudio.text import statistics
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset


def dataset(train="a b a\nb a c\na d", test="a b a\ne a", **settings):
    documents = Document("one", train, "x", "train"), Document("two", test, "x", "test")
    return build_dataset(Corpus("c", documents), DatasetSettings(sentences="lines", **settings))


def test_zipf_recovers_an_exact_law():
    text = " ".join(f"w{rank} " * (60 // rank) for rank in range(1, 7))
    zipf = statistics.zipf(dataset(text, min_count=25))
    assert zipf.counts.tolist() == [60, 30, 20, 15, 12, 10]
    assert (zipf.fit.scale, zipf.fit.exponent) == pytest.approx((60, -1))
    assert statistics.zipf(dataset("a a")).fit is None


def test_growth_counts_types_before_any_is_dropped():
    growth = statistics.growth(dataset(min_count=2))
    assert growth.tokens.tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    assert growth.types.tolist() == [1, 2, 2, 2, 2, 3, 3, 4]
    assert statistics.growth(dataset("a b c d")).fit.exponent == pytest.approx(1)


def test_unknown_rates():
    # Training has a 4 times, b twice, c and d once. The test text is a b a e a.
    rates = statistics.unknown_rates(dataset(min_count=3), highest=5)
    assert rates.kept.tolist() == [4, 2, 1, 1, 0]
    assert rates.train.tolist() == [0, 2 / 8, 4 / 8, 4 / 8, 1]
    assert rates.held_out.tolist() == [1 / 5, 1 / 5, 2 / 5, 2 / 5, 1]
    assert statistics.unknown_rates(dataset("a <unk>", "")).train[0] == 1 / 2


def test_overlap():
    overlap = statistics.overlap(dataset())
    assert (overlap.indices.tolist(), overlap.token_share) == ([0], 4 / 7)
    assert overlap.warning.startswith("1 of 2 test sentences also occurs in the training text")
    assert statistics.overlap(dataset(test="A b a")).warning == ""
    assert statistics.overlap(dataset(test="A b a", lowercase=True)).is_serious
    assert statistics.overlap(dataset(test="a e", min_count=2)).warning == ""


def test_sparsity():
    # Bigrams: <s>a 2, ba 2, and once each ab, a</s>, <s>b, ac, c</s>, ad, d</s>.
    one, two, three = sparsity(dataset(), highest=3)
    assert (one.possible, one.seen, one.seen_once, one.unseen_share) == (6, 5, 2, 1 / 7)
    assert (two.possible, two.seen, two.seen_once, two.unseen_share) == (36, 9, 7, 2 / 7)
    assert (three.seen, three.seen_once, three.unseen_share) == (8, 8, 2 / 5)
    assert sparsity(dataset(test=""), highest=6)[-1].unseen_share is None
    assert [a.tolist() for a in counts_of_counts(dataset(), 2)] == [[1, 2], [7, 2]]


def test_concordance():
    def found(phrase, **settings):
        result = concordance(dataset(**settings), phrase)
        return [(hit.before, hit.match, hit.after) for hit in result.hits]

    assert found("b  a") == [("a ", "b a", ""), ("", "b a", " c")]
    assert found("a b a b") == found("e") == found("") == []
    assert found("a d", min_count=2) == [("", "a d", "")]
    assert [match for _, match, _ in found("<unk>", min_count=2)] == ["c", "d"]
    limited = concordance(dataset(), "a", limit=1)
    assert (limited.total, len(limited.hits), limited.hits[0].document) == (4, 1, "one")


def test_a_sentence_under_each_tokenizer():
    rows = statistics.tokenizations(dataset(), "a, e")
    assert [row.tokens for row in rows] == [
        ["a,", "e"],
        ["a", ",", "e"],
        ["▁a", ",", "▁", "e"],
        ["a", ",", " ", "e"],
    ]
    assert [row.unknown for row in rows] == [None, [False, True, True], None, None]
