import itertools
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmstudio.errors import InputError
from lmstudio.text import bpe
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.normalising import normalise
from lmstudio.text.tokenizers import make_tokenizer

WORD = make_tokenizer("word")
PIECES = [
    *"aAİΣõ1 .,'’\"(-$好。▁\\<\u00a0\u200b",
    "the",
    " the ",
    "Dr",
    "U.S.",
    "<unk>",
    "<UNK>",
    "कि",
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join).map(normalise)


@pytest.mark.parametrize(
    ("sentence", "tokens"),
    [
        (
            "Dr. Vale's well-kept U.S. boat--$3.50, 1,000...",
            "Dr. Vale's well-kept U.S. boat -- $ 3.50 , 1,000 ...",
        ),
        ("“It isn’t _far_,” <UNK> said <s>", "“ It isn't _ far _ , ” <UNK> said <s>"),
        ("Šokolaad ja jäätis, e-post!", "Šokolaad ja jäätis , e-post !"),
        ("Кто-то сказал: «Ещё».", "Кто-то сказал : « Ещё » ."),
        ("हिन्दी में किताबें हैं।", "हिन्दी में किताबें हैं ।"),
        ("ذَهَبَ الولدُ، هل عاد؟", "ذَهَبَ الولدُ ، هل عاد ؟"),
        ("我用Python写‘好’了2本。", "我 用 Python 写 ‘ 好 ’ 了 2 本 。"),
        ("ok👩‍🔧👍🏽", "ok 👩‍🔧 👍🏽"),
    ],
)
def test_words(sentence, tokens):
    assert WORD.tokenize(sentence) == tokens.split()


def test_space_splits_on_ascii_white_space_alone():
    sentence = normalise("a\u00a0b\tc,\u3000d\u2028e \x0cf")
    assert make_tokenizer("space").tokenize(sentence) == ["a\u00a0b", "c,\u3000d\u2028e", "f"]


def test_a_trailing_space_is_a_token_to_characters_alone():
    assert make_tokenizer("char").tokenize("a<unk> ", unfinished=True) == ["a", "<unk>", " "]
    for name in ("word", "space", "bpe:9"):
        tokenizer = make_tokenizer(name, False, ["a b"])
        assert tokenizer.tokenize("a ", unfinished=True) == tokenizer.tokenize("a")
        assert tokenizer.tokenize(" ") == []


@pytest.mark.parametrize(
    "sentence", ['He said, "It costs $5 (or so)."', "他说：“好。”", "Wait... why?"]
)
def test_joined_words_read_naturally(sentence):
    assert WORD.join(WORD.tokenize(sentence)) == sentence


@settings(max_examples=150)
@given(texts, st.sampled_from(["word", "space", "char", "bpe:30"]), st.booleans())
def test_tokens_spans_and_join_agree(sentence, name, lowercase):
    tokenizer = make_tokenizer(name, lowercase, [sentence, "the the"])
    tokens, spans = tokenizer.tokenize(sentence), tokenizer.spans(sentence)
    spelled = [tokenizer.join([token]).strip() for token in tokens]
    assert [tokenizer.fold(sentence)[a:b].strip() for a, b in spans] == [s.strip() for s in spelled]
    assert all(a[1] <= b[0] for a, b in itertools.pairwise(spans))
    assert tokenizer.tokenize(tokenizer.join(tokens)) == tokens


@settings(max_examples=150)
@given(texts, st.randoms())
def test_words_in_any_order_join_and_come_back(sentence, random):
    tokens = WORD.tokenize(sentence)
    random.shuffle(tokens)
    assert WORD.tokenize(normalise(WORD.join(tokens))) == tokens


@given(texts)
def test_subwords_lose_nothing(sentence):
    tokenizer = make_tokenizer("bpe:30", False, ["the then the a1 a1"])
    assert tokenizer.join(tokenizer.tokenize(sentence)) == " ".join(sentence.split())


def test_merges_by_hand():
    # i+d occurs 4 times. Then t+id and ▁+t tie at 3, and t sorts first.
    tokenizer = make_tokenizer("bpe:8", False, ["tide tide tid did"])
    assert tokenizer.merges == (("i", "d"), ("t", "id"), ("▁", "tid"))
    assert tokenizer.tokenize("tides <unk>") == ["▁tid", "e", "s", "▁", "<unk>"]


def test_merges_equal_a_recount_after_every_step():
    rng = random.Random(0)
    runs = ["".join(rng.choices("abc", k=rng.randint(1, 7))) for _ in range(300)]
    words, expected = [" ".join("▁" + run).split() for run in runs], []
    for _ in range(40):
        counts = Counter(pair for word in words for pair in itertools.pairwise(word))
        left, right = min(counts, key=lambda pair: (-counts[pair], pair))
        expected.append((left, right))
        padded = ("".join(f"[{symbol}]" for symbol in word) for word in words)
        words = [
            w.replace(f"[{left}][{right}]", f"[{left}{right}]")[1:-1].split("][") for w in padded
        ]
    assert list(bpe.learn(runs, 100)[1][:40]) == expected


def test_subwords_come_from_training_text_and_cover_its_alphabet():
    documents = (
        Document("a", "quay quay quay", part="train"),
        Document("b", "yuq zz zz", part="test"),
    )
    dataset = build_dataset(Corpus("c", documents), DatasetSettings(tokens="bpe:100"))
    assert dataset.vocabulary.spell(dataset.train.ids) == ["▁quay"] * 3 + ["</s>"]
    assert dataset.vocabulary.spell(dataset.test.ids)[:6] == ["▁", "y", "u", "q", "▁", "<unk>"]


def test_tokenizers_are_equal_when_they_split_alike():
    def learn(name, text, lowercase=False):
        return make_tokenizer(name, lowercase, [text])

    assert len({learn("bpe:50", "ab ab"), learn("bpe:90", "ab ab ab")}) == 1
    assert learn("bpe:50", "ab ab") != learn("bpe:50", "ba ba")
    assert learn("Word", "a") == WORD != learn("word", "a", lowercase=True)


@pytest.mark.parametrize(
    "name", ["", "words", "bpe", "bpe:0", "bpe:x", "bpe:²", "bpe:9999999", "char:2"]
)
def test_a_bad_name_is_refused_at_once(name):
    with pytest.raises(InputError, match="tokens must be"):
        DatasetSettings(tokens=name)
