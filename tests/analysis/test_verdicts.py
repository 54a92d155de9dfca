"""When a gap may not be called real."""

import math

import pytest

from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.leaderboard import leaderboard
from lmstudio.analysis.evaluation.paired_test import paired_test
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.models.arpa import read_arpa, write_arpa
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset

# Of the 8 training predictions, 3 are "a", 2 are "b", 1 is "c" and 2 are the end.
PARTS = {"train": "a a b\na b c", "valid": "a b\n" * 12, "test": "a a\n" * 12}
CORPUS = Corpus("Tiny", tuple(Document(part, text, part=part) for part, text in PARTS.items()))
NETWORK = "ffnn:embedding=4,hidden=4,epochs=2"


def dataset_with(**settings):
    return build_dataset(CORPUS, DatasetSettings(sentences="lines", **settings))


DATASET = dataset_with()
TRAIN, VALID, TEST = (Passage.of(DATASET, part) for part in PARTS)


def fit(spec, *bases, dataset=DATASET):
    return Spec.parse(spec).fit(Fitting(dataset, bases))


UNIFORM = Contender("Uniform", fit("uniform"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Contender("A", fit("jm:order=1")),
        lambda: Contender("A", fit("mix", fit("uniform"), fit("wb:order=1"))),
        lambda: Contender("A", fit("cache:size=2", fit("wb:order=1"))),
        lambda: Contender("A", fit("mix:weights=0.9", fit("jm:order=1"), fit("uniform"))),
        lambda: Contender("A", fit("wb:order=1"), adopted=True),
        lambda: Contender("A", fit(NETWORK)),
    ],
    ids=["fitted weights", "mixture", "cache", "tuned base", "adopted setting", "early stopping"],
)
def test_no_gap_is_real_on_the_text_that_tuned_a_model(make):
    pair = [make(), UNIFORM]
    for passage in (VALID, Passage("the same sentences, from a file", ["a b"] * 12)):
        tested = paired_test(pair, passage)
        assert tested.winner is None and "was tuned on this text" in tested.verdict
        assert any("A: tuned on this" in note for note in leaderboard(pair, passage).ruling.notes)
    assert paired_test(pair, TEST).verdict.startswith("The gap is real")


@pytest.mark.parametrize("spec", ["jm:order=1,weight=0.9", NETWORK + ",early_stopping=false"])
def test_a_model_that_never_looked_at_validation_text_can_win_on_it(spec):
    assert "is real" in paired_test([Contender("A", fit(spec)), UNIFORM], VALID).verdict


def test_no_gap_is_real_on_training_text():
    trained_on = Passage("training text again", list(TRAIN.texts) * 6)
    tested = paired_test([Contender("A", fit("wb")), UNIFORM], trained_on)
    assert tested.winner is None and "each was trained on this text" in tested.verdict


def test_a_verdict_on_networks_says_that_it_leaves_out_the_seed():
    first, second = (Contender(f"Seed {n}", fit(f"{NETWORK},seed={n}")) for n in (1, 2))
    tested = paired_test([first, second], TEST)
    assert tested.winner is None and "other seeds may reverse" in tested.verdict
    assert "leaves out the seed" in paired_test([first, UNIFORM], TEST).grounds


def test_a_stale_model_is_not_ranked():
    pair = [Contender("Old", fit("wb:order=1"), stale=True), UNIFORM]
    board = leaderboard(pair, TEST)
    assert [(s.name, s.rank) for s in board.standings] == [("Uniform", 1), ("Old", None)]
    assert paired_test(pair, TEST).verdict == "These two cannot be compared."


def test_ends_are_left_out_for_all_when_one_model_has_none():
    endless = fit("mle:order=1", dataset=dataset_with(end_symbol=False))
    pair = [Contender("With", fit("mle:order=1")), Contender("Without", endless)]
    board = leaderboard(pair, TEST)
    assert [s.measurement.perplexity.value for s in board.as_given] == pytest.approx([8 / 3, 2])
    assert [s.measurement.evaluation.tokens for s in board.as_given] == [24, 24]
    assert "left out for all" in board.ruling.notes[-1]
    tested = paired_test(pair, TEST)
    assert tested.saving.value == pytest.approx(-math.log2(4 / 3))
    assert "left out for all" in tested.grounds


def test_an_unknown_training_text_is_never_taken_for_no_overlap(tmp_path):
    write_arpa(fit("wb:order=1"), tmp_path / "own.arpa")
    imported = read_arpa(tmp_path / "own.arpa")
    for model in (imported, fit("cache", imported)):
        pair = [Contender("Import", model), UNIFORM]
        board = leaderboard(pair, TEST)
        assert [s.overlap for s in board.as_given] == [None, 0]
        assert any("is unknown" in note for note in board.ruling.notes)
        tested = paired_test(pair, TEST)
        assert tested.winner is None and "is unknown" in tested.verdict


def test_a_head_start_of_the_loser_is_no_objection_to_the_leader():
    tuned = Contender("Tuned", fit("uniform"), adopted=True)
    verdict = paired_test([Contender("Counts", fit("wb:order=2")), tuned], VALID).verdict
    assert verdict == "Counts is ahead, even though Tuned was tuned on this text."


def test_running_text_of_short_lines_is_known_when_it_comes_again():
    verse = [f"line {n} of the song" for n in range(15)]

    def overlap(lines):
        parts = {"train": verse, "test": lines}
        documents = (Document(p, "\n".join(text) + "\n", part=p) for p, text in parts.items())
        dataset = build_dataset(Corpus("Song", tuple(documents)), DatasetSettings(sentences="none"))
        return Contender("A", fit("wb", dataset=dataset)).overlap(Passage.of(dataset, "test"))

    assert overlap(verse) == overlap(verse[:2]) == 1
    assert overlap([*verse, "a new end"]) > 0.9
    assert overlap(["a new start", verse[3], "a new end"]) == 0
