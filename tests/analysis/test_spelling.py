import math
from collections import Counter

import pytest

from lmstudio.analysis.evaluation import spelling
from lmstudio.analysis.evaluation.evaluate import evaluate
from lmstudio.analysis.evaluation.measurement import measure
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.evaluation.spelling import Speller
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.reading import read_corpus

TEXT = "a bee sat\na bee sang\na bat sang"
WORDS = ["a", "bee", "sat", "sang", "bat"]


def fit(spec, text=TEXT, **settings):
    dataset = build_dataset(Corpus.toy(text), DatasetSettings(**settings))
    return Spec.parse(spec).fit(Fitting(dataset))


def plain_spelling_bits(word, words):
    """Witten-Bell of order 5, written with dictionaries."""
    followers = {}
    for known in words:
        padded = ("<s>", *known, "</s>")
        for i in range(1, len(padded)):
            for start in range(max(i - 4, 0), i + 1):
                followers.setdefault(padded[start:i], Counter())[padded[i]] += 1
    alphabet, padded, bits = set("".join(words)), ("<s>", *word, "</s>"), 0
    for i in range(1, len(padded)):
        p = 1 / (len(alphabet) + 2)
        for start in range(i, max(i - 4, 0) - 1, -1):
            if seen := followers.get(padded[start:i]):
                p = (seen[padded[i]] + len(seen) * p) / (seen.total() + len(seen))
        if padded[i] not in alphabet | {"</s>"}:
            p /= 0x110000 - len(alphabet)
        bits -= math.log2(p)
    return bits


def measured(model, sentence):
    return measure(model, Passage("typed", [sentence]))


def test_known_words_cost_their_bits_over_the_characters_and_the_end():
    model = fit("uniform")
    result = measured(model, "a   bee sat ")
    assert result.bits_per_char.value == pytest.approx(4 * math.log2(7) / 10)
    assert not result.literal_unknowns and not result.spelling_nats.any()


@pytest.mark.parametrize("word", ["bees", "sang", "õun", "猫", "\U0001d54f"])
def test_an_unknown_word_pays_for_its_spelling_whatever_the_minimum_count(word):
    model = fit("uniform", min_count=3, tokens="space")
    bits = 4 * math.log2(3) + 2 * plain_spelling_bits(word, WORDS)
    result = measured(model, f"{word} a {word}")
    assert result.bits_per_char.value == pytest.approx(bits / (2 * len(word) + 4))


def test_a_character_model_pays_for_a_new_character():
    model = fit("uniform", "ab", tokens="char")
    bits = 3 * math.log2(4) + plain_spelling_bits("ж", ["a", "b"])
    assert measured(model, "aж").bits_per_char.value == pytest.approx(bits / 3)


def test_a_subword_model_pays_only_for_a_new_character():
    model = fit("kn", tokens="bpe:14")
    assert measured(model, "bees gas").spelling_nats[0] / math.log(2) == 0
    assert 20 < measured(model, "bees gasж").spelling_nats[0] / math.log(2) < 40


def test_a_model_without_a_dataset_spells_from_its_vocabulary():
    model = fit("uniform", min_count=2)
    model.dataset = None
    bits = 2 * math.log2(5) + plain_spelling_bits("bat", ["a", "bee", "sang"])
    assert measured(model, "bat").bits_per_char.value == pytest.approx(bits / 4)


def test_a_speller_with_no_words_still_spells():
    assert Speller([]).nats(["x"])[0] == pytest.approx(math.log(4 * 0x110000))


def test_a_literal_unknown_is_not_comparable_and_needs_no_speller(monkeypatch):
    monkeypatch.delattr(spelling.Speller, "_fit")
    model = fit("uniform")
    result = measured(model, "a <UNK>")
    assert result.bits_per_char.value == pytest.approx(3 * math.log2(7) / 8)
    assert result.literal_unknowns == 1


def test_zeros_and_scores():
    closed, stupid = fit("addk", unknown_word=False), fit("stupid")
    assert measured(closed, "a wasp").bits_per_char.value == math.inf
    assert measured(stupid, "a bee").bits_per_char is None


def test_an_empty_vocabulary_wins_on_perplexity_and_loses_on_bits_per_character(shared):
    corpus = read_corpus([shared / "data" / "texts" / "shakespeare.txt"])
    perplexities, bits = [], []
    for settings in ({"max_vocab": 0}, {"min_count": 1}, {"min_count": 2}, {"min_count": 10}):
        dataset = build_dataset(corpus, DatasetSettings(**settings))
        model = Spec.parse("mkn:order=3").fit(Fitting(dataset))
        perplexities.append(evaluate(model, dataset.test).perplexity)
        bits.append(measure(model, Passage.of(dataset, "test")).bits_per_char.value)
    assert perplexities[0] < min(perplexities[1:])
    assert bits[0] > max(bits[1:])
