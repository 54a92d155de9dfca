"""A tokenizer from outside, whose tokens are bytes, works wherever the built-in ones do."""

from dataclasses import dataclass

import numpy as np
import pytest

from lmstudio.analysis.alignment import align
from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.analysis.focus import Focus
from lmstudio.analysis.score import ScoredPage
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset
from lmstudio.text.tokenizers import Tokenizer, make_tokenizer
from lmstudio.text.vocabulary import Vocabulary

TEXT = " né  ok"


@dataclass(frozen=True)
class Bytes(Tokenizer):
    unit = "subword"

    def ids(self, text, unfinished=False):
        return list(text.encode())

    def spans(self, text):
        return [(at, at + 1) for at, character in enumerate(text) for _ in character.encode()]

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")


@pytest.fixture
def model():
    tokenizer = Bytes(
        "bytes", vocabulary=Vocabulary((f"{n:02x}" for n in range(256)), unknown=False)
    )
    train, nothing = tokenizer.encode([TEXT]), tokenizer.encode([])
    dataset = Dataset(Corpus.toy(TEXT), DatasetSettings(), tokenizer, train, nothing, nothing, {})
    return Spec.parse("mle:order=3").kind.fit(Spec.parse("mle:order=3").settings, Fitting(dataset))


def test_nothing_above_the_tokenizer_changes_the_text(model):
    assert model.encode([TEXT]).ids.tolist() == [*TEXT.encode(), 256]
    assert generate(model, " n", Sampling(greedy=True))[0].text == TEXT


def test_the_parts_of_a_character_line_up_with_other_models(model):
    spec = Spec.parse("mle")
    words = spec.kind.fit(spec.settings, Fitting(build_dataset(Corpus.toy(TEXT))))
    (sentence,) = align([(model, None), (words, None)], ScoredPage([TEXT]))
    by_byte, by_word = sentence.segmentations
    assert by_byte.spans[2:4] == [(2, 3), (2, 3)] and by_word.spans == [(1, 3), (5, 7), (7, 8)]
    assert len(set(by_byte.columns)) == 9 and all(np.all(s.log_probs == 0) for s in sentence.scores)
    assert Focus(TEXT, 5).prediction(model).context.ids == tuple(" né  ".encode())


@pytest.mark.parametrize(
    ("typed", "pieces"),
    [
        ("  the\t cat ", ["the", "cat"]),
        ("<s> so  long </s>", ["so", "long"]),
        ("cafe\u0301 co\u00adop!", ["cafe\u0301", "co\u00adop", "!"]),
        ("\ufeffone\u200btwo", ["one", "two"]),
    ],
)
def test_spans_lie_in_the_text_as_it_was_typed(typed, pieces):
    assert [typed[a:b] for a, b in make_tokenizer("word").spans(typed)] == pieces
