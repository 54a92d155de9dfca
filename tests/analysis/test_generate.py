from collections import Counter

import numpy as np
import pytest

from lmstudio.analysis.decoding.generate import Sampling, draw, generate, reshape
from lmstudio.errors import InputError
from lmstudio.text.vocabulary import Vocabulary
from tests.models.making import dataset_of, fit, zipfian


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [2, 4, 3, 1]),
        ({"temperature": 0.5}, [4, 16, 9, 1]),
        ({"top_k": 2}, [0, 4, 3, 0]),
        ({"top_p": 0.7}, [0, 4, 3, 0]),
        ({"top_p": 0.71}, [2, 4, 3, 0]),
        ({"greedy": True}, [0, 1, 0, 0]),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1e-320}, [0, 1, 0, 0]),
        ({"skip_unknown": True, "top_k": 2}, [2, 4, 0, 0]),
    ],
)
def test_reshaping(settings, expected):
    p = reshape(np.array([0.2, 0.4, 0.3, 0.1]), Sampling(**settings), Vocabulary(["a", "b"]))
    assert p == pytest.approx(np.array(expected) / sum(expected))


def test_a_draw_never_lands_on_a_zero():
    p = np.array([0, 0.25, 0, 0.75, 0])
    assert [draw(p, number) for number in (0, 0.24, 0.25, 1 - 1e-16)] == [1, 1, 3, 3]


def test_first_words_follow_the_sentence_starts():
    model = fit("mle:order=2", "a b b b\na b\na\nb b")
    first = Counter(s.tokens[0] for s in generate(model, "", Sampling(max_tokens=1), 1000))
    assert first["a"] == pytest.approx(750, abs=50)
    assert first["a"] + first["b"] == 1000


@pytest.mark.parametrize("skip", [False, True])
def test_the_start_is_never_drawn_and_the_unknown_word_can_be_left_out(skip):
    samples = generate(fit("addk", "a b"), "", Sampling(skip_unknown=skip), 100)
    drawn = {token for sample in samples for token in sample.tokens}
    assert drawn == ({"a", "b"} if skip else {"a", "b", "<unk>"})


def test_the_seed_decides_and_more_samples_leave_the_first_alone():
    model = fit("kn", zipfian(0, 30, 20))
    assert generate(model, count=3) == generate(model, count=5)[:3]
    assert generate(model, count=3) != generate(model, "", Sampling(seed=1), 3)


def test_the_prompt_stays_as_typed():
    (sample,) = generate(fit("wb:order=2", "a b c"), "new b", Sampling(greedy=True))
    assert (sample.text, sample.prompt_length, sample.ending) == ("new b c", 2, "end")


def test_a_character_prompt_keeps_its_last_space():
    model = fit("mle", dataset_of("ab cd", tokens="char"))
    assert generate(model, "ab ")[0].text == "ab cd"


def test_an_undefined_context_ends_the_sample_with_a_note():
    (sample,) = generate(fit("mle", "a b c"), "c a")
    assert (sample.text, sample.ending) == ("c a", "undefined")
    assert sample.note


def test_with_no_end_symbol_samples_run_to_the_limit():
    model = fit("wb", dataset_of("a b", end_symbol=False))
    samples = generate(model, "", Sampling(max_tokens=7), 5)
    assert {(len(sample.tokens), sample.ending) for sample in samples} == {(7, "limit")}


@pytest.mark.parametrize(("count", "length"), [(10**9, 1), (101, 100_000)])
def test_too_many_tokens_in_all_are_refused(count, length):
    with pytest.raises(InputError, match="the limit is 10,000,000"):
        generate(fit("wb", "a b"), "", Sampling(max_tokens=length), count)
