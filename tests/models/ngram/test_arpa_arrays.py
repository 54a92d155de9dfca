"""ARPA files are read and written as arrays, in pieces. Plain Python says what must come out."""

import math
import random

import numpy as np
import pytest

from lmstudio.errors import InputError
from lmstudio.models.arpa import ArpaModel, formatting, read_arpa, sorting, word_table, write_arpa
from lmstudio.models.arpa import reader as arpa_reader
from lmstudio.models.arpa.listing import Listing
from lmstudio.text.tokenizers import make_tokenizer
from lmstudio.text.vocabulary import Vocabulary

#: Words of 15, 16 and 17 bytes lie on both sides of the width of the table of words.
WORDS = [
    "a",
    "a\x01",
    "b",
    "\\",
    "é",
    "雨" * 5,
    "雨" * 6,
    *("x" * n for n in (7, 8, 9, 15, 16, 17)),
]

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(arpa_reader, "_PIECE", 500)
    monkeypatch.setattr(sorting, "_NGRAMS_PER_BATCH", 20)
    monkeypatch.setattr(sorting, "_SAMPLE_STEP", 2)
    monkeypatch.setattr(formatting, "_LINES_PER_PIECE", 50)


def shuffled_file(seed):
    """The lines of a pruned 4-gram model with repeats, and the last figures of each n-gram."""
    chance, lines, figures = random.Random(seed), ["\\data\\", "ngram 1=13"], {}
    for order in range(1, 5):
        lines.append(f"\\{order}-grams:")
        ngrams = [tuple(chance.choices(WORDS, k=order)) for _ in range(150)]
        for ngram in [(word,) for word in WORDS] if order == 1 else ngrams:
            probability, backoff = chance.randint(-800, 0) / 128, chance.randint(-64, 64) / 64
            weight = [repr(backoff)] if order < 4 and chance.random() < 0.7 else []
            blank = chance.choice([" ", "\t", " \t "])
            lines.append(
                blank.join([repr(probability), *ngram, *weight]) + chance.choice(["", " "])
            )
            lines += [""] * (chance.random() < 0.1)
            figures[ngram] = probability, backoff if weight else 0
    return [*lines, "\\end\\"], figures


def backed_off(figures, ngram):
    if ngram in figures:
        return figures[ngram][0]
    return figures.get(ngram[:-1], (0, 0))[1] + backed_off(figures, ngram[1:])


@pytest.mark.parametrize("bits", [1, 24], ids=["words share slots", "roomy table"])
def test_lines_in_any_order_score_by_the_backoff_rule(bits, tmp_path, monkeypatch):
    monkeypatch.setattr(word_table, "_MOST_BITS", bits)
    lines, figures = shuffled_file(bits)
    (tmp_path / "in.arpa").write_text("\n".join(lines), "utf-8")
    model = read_arpa(tmp_path / "in.arpa")
    write_arpa(model, tmp_path / "out.arpa")
    asked = [*figures, *(ngram[::-1] for ngram in figures)]
    expected = [backed_off(figures, ngram) for ngram in asked]
    for read in (model, read_arpa(tmp_path / "out.arpa")):
        assert read.size == len(figures)
        ids = dict(zip(read.vocabulary.words, range(len(WORDS)), strict=True))
        found = [read.distribution_after([ids[w] for w in g[:-1]])[ids[g[-1]]] for g in asked]
        assert list(map(math.log10, found)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("-1 a b a", "expected a probability, 4 words"),
        ("-1 a b a c", "'c' is not among the 1-grams"),
        ("-1 a b a a\0", "is not among the 1-grams"),
        (f"-1 a b a {'x' * 18}", "is not among the 1-grams"),
        ("-1e a b a b", "'-1e' is not a log10 value"),
        ("-1 a b a b nan", "'nan' is not a log10 value"),
        ("0.5 a b a b", "0.5 is above 0"),
    ],
)
def test_a_bad_line_in_a_late_piece_gets_its_number(bad, cause, tmp_path):
    lines, _ = shuffled_file(0)
    lines[-100] = lines[-20] = bad
    (tmp_path / "bad.arpa").write_text("\n".join(lines), "utf-8")
    with pytest.raises(InputError, match=f"line {len(lines) - 99}: .*{cause}"):
        read_arpa(tmp_path / "bad.arpa")


def test_numbers_are_written_as_printf_writes_seven_digits(tmp_path):
    powers = 10.0 ** np.arange(-12, 2)
    edges = np.outer(powers, [1, 0.99999994, 0.99999995, 0.99999996, 1.0000005, 1.2345675, 1.2004])
    anywhere = 10 ** np.random.default_rng(0).uniform(-7, 1.99, 1000)
    sizes = np.concatenate([[0, 0, 0.5, 98], edges.ravel(), anywhere, [np.inf, np.inf]])
    weights = np.minimum(sizes, 98) * (-1.0) ** np.arange(len(sizes))
    vocabulary = Vocabulary([f"w{n}" for n in range(len(sizes) - 2)], unknown=False)
    width, one = vocabulary.outside + 1, np.zeros(1)
    listings = [
        Listing(1, width, np.arange(len(sizes)), 0 - sizes, weights),
        Listing(2, width, one.astype(int), one, one),
    ]
    tokenizer = make_tokenizer("space").with_vocabulary(vocabulary)
    write_arpa(ArpaModel(tokenizer, "lines", listings, []), tmp_path / "out.arpa")
    lines = (tmp_path / "out.arpa").read_text().splitlines()
    written = [line.split("\t")[::2] for line in lines if line.count("\t") == 2]
    figures = zip(np.maximum(0 - sizes, -99), weights, strict=True)
    assert written == [[f"{probability:.7g}", f"{weight:.7g}"] for probability, weight in figures]
