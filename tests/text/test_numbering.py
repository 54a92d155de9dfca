"""Tokenizing many texts at once gives what tokenizing each does."""

import random

import pytest

from lmstudio.text import packed
from lmstudio.text.tokenizers import make_tokenizer, numbering

#: Runs that differ only in length, in a NUL, or past the bytes that the cache holds.
WORDS = [
    "a",
    "a\0",
    "\0" * 16,
    "Isn’t",
    "né",
    "ne\u0301",
    "\ud800",
    "x\u00a0y",
    "<s>",
    "</s>",
    "A.",
]
WORDS += ["long" * 4, "long" * 4 + "er", "long" * 4 + "est", "longlonglonglon", "是的", "<unk>"]
GAPS = [" "] * 8 + ["  ", "\t", "\n", "\r\n", "\x1c", ""]


def random_texts(words, gaps):
    draw = random.Random(0)
    return [
        "".join(draw.choice(words) + draw.choice(gaps) for _ in range(draw.randint(0, 6)))
        + draw.choice(words)
        for _ in range(200)
    ]


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("name", ["space", "word", "char", "bpe:30"])
def test_many_texts_are_tokenized_as_each_is(monkeypatch, name, running):
    monkeypatch.setattr(numbering, "_MOST_BITS", 3)  # So runs often share a slot.
    monkeypatch.setattr(packed, "_SHORTEST_PIECE", 20)
    monkeypatch.setattr(packed, "_LONGEST_PIECE", 40)
    plain = random_texts([word for word in WORDS if word.isascii()], [" "])
    for texts in (plain, [*random_texts(WORDS, GAPS), "", " ", "a "], []):
        tokenizer = make_tokenizer(name, True, plain, running=running)
        expected = [tokenizer.tokenize(text) for text in texts]
        every = [token for tokens in expected for token in tokens]
        found = tokenizer.tokenize_all(texts)
        assert found.types == list(dict.fromkeys(every))
        assert [found.types[number] for number in found.numbers] == every
        assert found.lengths.tolist() == [len(tokens) for tokens in expected]
        assert found.texts == [tokenizer.normalise(text) for text in texts]
