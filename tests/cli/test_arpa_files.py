"""ARPA files through the commands: their tokens, their spellings and their packings."""

import bz2
import math
from pathlib import Path

import pytest

import lmstudio
from tests.models.making import INPUTS

TEXTS = Path(__file__).parent.parent / "released" / "inputs"
FILES = "--train inputs/farm.txt --test inputs/new.txt"
OWLS = (INPUTS / "owls.arpa").read_bytes()


@pytest.fixture(autouse=True)
def inputs(texts):
    Path("inputs").mkdir()
    Path("inputs/farm.txt").write_bytes((TEXTS / "farm.txt").read_bytes())
    Path("inputs/new.txt").write_text("The cook waits at dawn. A zebra rests!\nOne hen digs.\n")


def totals(command, model, text, *options):
    (row,) = command.models("score", text, "--open", model, *options)
    return [sum(sentence["log10"]) for sentence in row["sentences"]]


def kenlm_model(path):
    kenlm = pytest.importorskip("kenlm", reason="the optional peer is missing: pip install kenlm")
    config = kenlm.Config()
    config.show_progress = False
    return kenlm.Model(str(path), config)


@pytest.mark.parametrize(
    "options",
    [
        "--tokens word",
        "--tokens char",
        "--tokens word --sentences prose",
        "--tokens bpe:80",
        "--tokens bpe:80 --lowercase",
        "--tokens space --lowercase",
        "--tokens word --sentences none",
        "--tokens char --sentences none",
    ],
)
def test_an_export_reopens_with_its_tokens_and_kenlm_loads_it(command, options):
    (trained,) = command.models(f"compare {FILES} {options} --model wb")
    assert command(f"export {FILES} {options} --model wb --arpa a.arpa") == 0
    assert "Other toolkits split text at spaces" in command.err
    reopen = "--test inputs/new.txt --open"
    rows = [
        *command.models(f"compare {reopen} a.arpa --save a.lmstudio"),
        *command.models(f"compare {reopen} a.lmstudio"),
    ]
    assert [row["perplexity"] for row in rows] == pytest.approx([trained["perplexity"]] * 2, 1e-5)
    assert kenlm_model("a.arpa").order == 3


def test_an_export_of_unigrams_loads_in_kenlm(command):
    # "owls" is 2 of the 9 predictions, and the end is 3.
    line = "export --train train.txt --model jm:order=1,weight=1,base=unigram --arpa a.arpa"
    assert command(line) == 0
    assert kenlm_model("a.arpa").score("owls") == pytest.approx(math.log10(2 / 9 * 3 / 9))
    assert lmstudio.load("a.arpa")[0]._model.order == 1


def test_the_tokens_of_an_import_can_be_chosen(command):
    Path("names.txt").write_text("abigail\nbenedict\ncordelia\nfitzwilliam\n")
    Path("loud.txt").write_text("ABIGAIL\n")
    data = "--train names.txt --test loud.txt --tokens char --lowercase --model wb"
    (trained,) = command.models(f"compare {data}")
    command(f"export {data} --arpa a.arpa")
    # As another toolkit would write it, with no word of its tokens.
    Path("a.arpa").write_text(Path("a.arpa").read_text().partition("\n")[2])
    (unchosen,) = command.models("compare --open a.arpa --test loud.txt")
    assert unchosen["tokens"] == 2 and "choose char" in unchosen["notes"][0]
    (chosen,) = command.models("compare --open a.arpa --test loud.txt --tokens char --lowercase")
    assert chosen["perplexity"] == pytest.approx(trained["perplexity"], 1e-5)
    assert chosen["notes"] == []
    loaded = lmstudio.load("a.arpa", tokens="char", lowercase=True)
    assert lmstudio.compare(loaded, "ABIGAIL")["models"][0]["perplexity"] == chosen["perplexity"]
    assert command("compare --open a.arpa --test loud.txt --tokens bpe:50") == 2
    assert "does not hold the merges" in command.err


def test_a_model_that_does_not_sum_to_one_has_no_rank(command):
    Path("a.arpa").write_bytes(OWLS.replace(b"-0.5228787", b"-0.01"))
    line = "compare --train train.txt --test test.txt --tokens space --model wb --open a.arpa"
    imported, trained = command.models(line)
    assert (imported["rank"], trained["rank"]) == (None, 1)
    assert "a.arpa is not ranked" in command.err


@pytest.mark.parametrize(
    ("model", "text", "kenlm_gives"),
    [
        ("owls.arpa.bz2", "owls.txt", [-0.9666]),
        ("nbsp-at-end.arpa", "nbsp-at-end.txt", [-0.9666]),
        ("soft-hyphen.arpa", "soft-hyphen.txt", [-0.2907]),
        ("two-spellings.arpa", "two-spellings.txt", [-0.1938, -1.8416]),
    ],
)
def test_an_import_scores_what_kenlm_scores(command, model, text, kenlm_gives):
    assert totals(command, INPUTS / model, INPUTS / text) == pytest.approx(kenlm_gives, abs=1e-4)
    (row,) = command.models("compare --open", INPUTS / model, "--test", INPUTS / text)
    expected = 10 ** (-sum(kenlm_gives) / row["tokens"])
    assert row["perplexity"] == pytest.approx(expected, abs=1e-3)


def test_a_closed_vocabulary_has_a_figure_for_the_known_words(command):
    command("compare --open", INPUTS / "closed.arpa", "--test", INPUTS / "owls-one-new-word.txt")
    assert command.out.splitlines()[1].split()[1:3] == ["∞", "2.10"]


def test_words_in_capitals_are_noted(command):
    totals(command, INPUTS / "capitals.arpa", INPUTS / "owls.txt")
    assert "words are in capitals" in command.err


def test_one_bad_byte_changes_one_word(command):
    content = OWLS.replace(b"owls", "öökullid".encode()).replace(b"hunt", "küti".encode())
    content = content.replace(b"1=5", b"1=6").replace(b"-99\t", b"-9\tcaf\xe9\n-99\t")
    Path("a.arpa").write_bytes(content)
    Path("a.txt").write_text("öökullid küti\n", "utf-8")
    assert totals(command, "a.arpa", "a.txt") == pytest.approx([-0.9666], abs=1e-4)
    assert "not valid utf-8: 1, such as 'caf\ufffd'" in command.err


def test_the_encoding_can_be_chosen(command):
    Path("a.arpa").write_bytes(OWLS.replace(b"owls", "šõlm".encode("cp1257")))
    Path("b.arpa").write_bytes(OWLS.replace(b"owls", "šõlm".encode()))
    Path("a.txt").write_bytes("šõlm hunt\n".encode("cp1257"))
    # The option serves the text too, so it must not spoil a model that is plainly UTF-8.
    for model in ("a.arpa", "b.arpa"):
        scored = totals(command, model, "a.txt", "--encoding", "cp1257")
        assert scored == pytest.approx([-0.9666], abs=1e-4)


def test_irstlms_own_format_is_refused_by_name(command):
    Path("a.lm").write_bytes(b"iARPA\n\n" + OWLS)
    assert command("next --open a.lm") == 2
    assert "IRSTLM's iARPA" in command.err


def test_an_export_is_packed_as_its_name_says(command):
    for name in ("a.arpa", "a.arpa.bz2"):
        assert command(f"export --train train.txt --model wb --arpa {name}") == 0
    assert bz2.decompress(Path("a.arpa.bz2").read_bytes()) == Path("a.arpa").read_bytes()
