"""The data behind the smoothing views, against hand arithmetic and plain counting."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmstudio.analysis.counts.count_table import (
    corpus_axes,
    count_grid,
    probability_grid,
    sentence_axes,
)
from lmstudio.analysis.counts.effective_counts import CountClasses
from lmstudio.analysis.counts.mass import where_mass_goes
from lmstudio.analysis.counts.ngram_list import list_ngrams
from lmstudio.analysis.counts.sources import sources_of
from lmstudio.analysis.experiments import sweep
from lmstudio.analysis.focus import Focus, Probe
from lmstudio.analysis.notation import Notation
from lmstudio.analysis.working.worksheet import context_worksheet, sentence_worksheet
from lmstudio.models.fitting import FitRequest
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.models.terms import Counted
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset

PLAIN = Notation()


def dataset_of(train, valid="", tokens="space", **settings):
    documents = (Document("train.txt", train, part="train"), Document("v", valid, part="valid"))
    settings = DatasetSettings(tokens=tokens, sentences="lines", **settings)
    return build_dataset(Corpus("test", documents), settings)


def fit(spec, dataset):
    return Spec.parse(spec).fit(Fitting(dataset))


def texts(table):
    return [[cell.text for cell in row] for row in table.rows]


def random_text(seed, sentences):
    chance = random.Random(seed)
    words, weights = [f"w{i}" for i in range(30)], [1 / i for i in range(1, 31)]
    lines = (chance.choices(words, weights, k=chance.randint(1, 8)) for _ in range(sentences))
    return "\n".join(map(" ".join, lines))


def ngrams_of(text, order):
    padded = [["<s>", *line.split(), "</s>"] for line in text.splitlines()]
    return Counter(tuple(s[i : i + order]) for s in padded for i in range(len(s) - order + 1))


@pytest.fixture(scope="module")
def toy(shared):
    return dataset_of((shared / "reference" / "toy.txt").read_text())


@pytest.fixture(scope="module")
def film(shared):
    return (shared / "reference" / "film.txt").read_text()


words = st.sampled_from("abc")
corpora = st.lists(st.lists(words, min_size=1, max_size=6).map(" ".join), min_size=1, max_size=10)


@pytest.mark.parametrize("spec", ["mle", "addk:order=4", "mkn:order=4", "kn", "wb"])
@given(corpora, st.lists(words, max_size=3), st.sampled_from(["a", "b", "</s>"]), st.booleans())
def test_every_count_has_as_many_lines_as_it_says(spec, lines, before, word, end):
    dataset = dataset_of("\n".join(lines), end_symbol=end)
    model = fit(spec, dataset)
    explanation = model.explain(model.context(" ".join(before)), model.vocabulary.id_of(word))
    for term in explanation.steps[0].term.walk():
        if term.counted:
            found = sources_of(dataset, term.counted, PLAIN, limit=1000)
            assert found.total == len(found.lines) == float(term), term.symbol


def test_sources_are_marked_in_the_text_as_written():
    dataset = dataset_of(
        "Old Fish swim.\nRed fish, red FISH!\nFish.", tokens="word", lowercase=True
    )
    fish = tuple(dataset.vocabulary.ids(["fish"]))
    found = sources_of(dataset, Counted(fish), PLAIN, limit=2)
    assert (found.title, found.total) == ("“fish” in the training text: 4 times", 4)
    assert [(s.left, s.marked, s.right, s.document) for s in found.lines] == [
        ("Old ", "Fish", " swim.", "train.txt"),
        ("Red ", "fish", ", red FISH!", "train.txt"),
    ]
    before = sources_of(dataset, Counted(fish, "before"), Notation(start="BOS"))
    assert before.title == "3 different tokens before “fish”"
    assert [(s.before, s.times) for s in before.lines] == [("Red ", 2), ("Old ", 1), ("BOS ", 1)]
    after = sources_of(dataset, Counted(fish, "after"), PLAIN)
    assert {s.after for s in after.lines} == {" swim", ",", "!", "."}


def test_add_one_moves_mass_from_seen_words_to_unseen(toy):
    model = fit("addk:order=2", toy)
    mass = where_mass_goes(model, model.context("a"), toy.vocabulary.id_of("saw"), PLAIN)
    # After "a": mouse twice and cat once, among V = 8 symbols.
    assert [(s.name, s.counted, s.smoothed) for s in mass.seen] == [
        ("mouse", pytest.approx(2 / 3), pytest.approx(3 / 11)),
        ("cat", pytest.approx(1 / 3), pytest.approx(2 / 11)),
    ]
    assert [s.name for s in mass.unseen if s.is_selected] == ["saw"]
    assert sum(s.smoothed for s in mass.unseen) == pytest.approx(6 / 11)
    assert mass.all_seen.change == pytest.approx(-6 / 11)


def test_mass_is_shown_in_the_longest_context_that_was_seen(toy):
    model = fit("absolute:order=3,discount=0.5", toy)
    mass = where_mass_goes(model, model.context("saw cat"), 0, PLAIN)
    assert (mass.context, mass.is_shortened, mass.all_seen.count) == ("cat", True, 3)


@pytest.mark.parametrize("spec", ["mle", "addk:k=0.1", "kn:order=5", "katz", "gt", "jm"])
def test_effective_and_held_out_counts_equal_plain_counting(spec):
    train, valid = random_text(1, 300), random_text(2, 100)
    dataset = dataset_of(train, valid)
    seen, held = ngrams_of(train, 2), ngrams_of(valid, 2)
    bigram = Spec.parse(spec).replace(order=2).fit(Fitting(dataset))
    scale, effective, really = seen.total() / held.total(), {}, {}
    for h in {h for h, _ in seen}:
        total = sum(count for (first, _), count in seen.items() if first == h)
        p = bigram.distribution(bigram.context("" if h == "<s>" else h))
        for w, p_w in zip(dataset.vocabulary.symbols, p, strict=True):
            effective.setdefault(seen[h, w], []).append(p_w * total)
            really.setdefault(seen[h, w], []).append(held[h, w] * scale)
    classes = CountClasses.of(dataset, 2)
    assert classes.sizes.tolist() == [len(really[r]) for r in range(10)]
    assert classes.held_out == pytest.approx([np.mean(really[r]) for r in range(10)])
    wanted = [np.mean(effective[r]) for r in range(10)]
    assert classes.effective(FitRequest(Spec.parse(spec), dataset)) == pytest.approx(
        wanted, abs=1e-8
    )


def test_the_worksheet_of_the_add_one_slide(film):
    model = fit("addk:order=3", dataset_of(film))
    rows = texts(sentence_worksheet(model, "The film , a hit !", PLAIN))
    assert [row[5] for row in rows[:-1]] == ["2/17", "2/17", "1/17", "1/16", "1/16", "1/17", "1/16"]
    assert rows[0][:5] == ["<s> <s> The", "same", "1", "2", "17"]
    assert rows[2][:5] == ["The film ,", "The film <unk>", "0", "1", "17"]
    after = texts(context_worksheet(model, Focus("The film got", 9).prediction(model), PLAIN))
    assert after[0][0] == "The film got"
    assert [row[5] for row in after] == ["2/17"] + ["1/17"] * 15


def test_the_worksheet_without_end_or_unknown_word(film):
    model = fit("addk:order=1", dataset_of(film, end_symbol=False, unknown_word=False))
    rows = texts(context_worksheet(model, Focus("film").prediction(model), PLAIN))
    assert {row[4] for row in rows} == {"30"}
    assert [(row[0], row[5]) for row in rows[:2]] == [("film", "3/30 = 1/10"), ("a", "3/30 = 1/10")]
    assert [row[5] for row in rows[2:]] == ["2/30 = 1/15"] * 12
    assert texts(sentence_worksheet(model, "a dog", PLAIN))[1][::6] == ["dog", "0"]


def test_the_worksheet_multiplies_out_and_marks_what_is_undefined(toy):
    rows = texts(sentence_worksheet(fit("mle:order=2", toy), "the cat heard", PLAIN))
    assert [row[5] for row in rows] == ["3/5", "2/4 = 1/2", "1/3", "1/2", "1/20"]
    rows = texts(sentence_worksheet(fit("mle:order=3", toy), "cat the", PLAIN))
    assert rows[1][5:] == ["0/0", "undefined"]
    rows = texts(sentence_worksheet(fit("kn:order=3", toy), "cat the", PLAIN))
    assert rows[1][4] == "3 (bigram)"


def test_the_table_of_the_bigram_lecture(toy):
    axes = corpus_axes(toy, 2)
    grid = probability_grid(fit("mle:order=2", toy), axes, PLAIN)
    read = {
        h: {w: grid.text(i, j) for j, w in enumerate(grid.column_names) if grid.values[i, j]}
        for i, h in enumerate(grid.row_names)
    }
    assert read == {
        "<s>": {"the": "3/5", "a": "2/5"},
        "the": {"cat": "2/4", "mouse": "2/4"},
        "a": {"mouse": "2/3", "cat": "1/3"},
        "cat": {"saw": "2/3", "heard": "1/3"},
        "mouse": {"</s>": "2/4", "heard": "1/4", "saw": "1/4"},
        "saw": {"</s>": "2/3", "the": "1/3"},
        "heard": {"a": "1/2", "</s>": "1/2"},
    }
    assert count_grid(toy, axes, PLAIN).values.sum() == 24


def test_the_table_of_one_sentence(toy):
    ids = tuple(fit("mle", toy).encode(["the cat saw"]).ids.tolist())
    grid = count_grid(toy, sentence_axes(ids, 3, toy.vocabulary), PLAIN)
    assert grid.row_names == ("<s>", "<s> the", "the cat", "cat saw")
    assert np.diag(grid.values).tolist() == [3, 2, 1, 1]
    assert grid.probe(2, 2) == Probe("saw", ("the", "cat"))


def test_the_list_holds_every_ngram_and_sorts():
    text = random_text(3, 200)
    dataset, wanted = dataset_of(text), ngrams_of(text, 3)
    rows = list_ngrams(dataset, 3, PLAIN).rows
    assert {tuple(row[0].text.split()): row[1].value for row in rows} == wanted
    for column in (1, 2, 3, 4):
        values = [row[column].value for row in list_ngrams(dataset, 3, PLAIN, "", column).rows]
        assert values == sorted(values, reverse=True)
    names = [row[0].text.split() for row in list_ngrams(dataset, 3, PLAIN, "", 0, False).rows]
    assert names == sorted(map(list, wanted))


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("THE Cat", {"<s> the cat", "the cat saw", "the cat heard"}),
        ("the * saw", {"the cat saw"}),
        ("mouse he", {"the mouse heard", "mouse heard </s>"}),
        ("<s> a", {"<s> a mouse", "<s> a cat"}),
        ("dog", set()),
        ("the cat saw the", set()),
    ],
)
def test_searching_the_list(toy, query, found):
    assert {row[0].text for row in list_ngrams(toy, 3, PLAIN, query).rows} == found


def test_a_sweep_of_k_equals_hand_arithmetic():
    # V = 4 and N = 4. Validation holds b and </s>, each seen once; training holds a twice too.
    subject = FitRequest(Spec.parse("addk:order=1"), dataset_of("a a b", "b"))
    points = list(sweep.sweep(subject, "k"))
    assert len(points) == 17
    for point in points:
        k = point.value
        assert point.validation == pytest.approx((4 + 4 * k) / (1 + k))
        assert point.training == pytest.approx((4 + 4 * k) / math.sqrt((1 + k) * (2 + k)))


def test_the_best_point_is_chosen_on_validation_text():
    points = [
        sweep.SweepPoint(1, 2, math.inf),
        sweep.SweepPoint(2, 9, 5),
        sweep.SweepPoint(3, 3, 7),
    ]
    assert sweep.best(points).value == 2
    assert sweep.best([sweep.SweepPoint(1, 2, None)]) is None


def test_more_text_is_swept_on_one_vocabulary():
    dataset = dataset_of(random_text(4, 600), random_text(5, 200))
    unigram, uniform = (FitRequest(Spec.parse(s), dataset) for s in ("wb:order=1", "uniform"))
    mixture = FitRequest(Spec.parse("mix"), dataset, bases=(unigram, uniform))
    curves = [list(sweep.sweep(subject, sweep.AMOUNT)) for subject in (unigram, uniform, mixture)]
    assert [point.validation for point in curves[1]] == pytest.approx([32] * 9)
    assert curves[0][-1].value == len(dataset.train.ids)
    assert curves[0][0].validation > curves[0][-1].validation
    assert curves[2][0].validation > curves[2][-1].validation
