"""Bits per character: a cost that does not depend on the tokenizer or the vocabulary.

    bits per character = (Σ −log₂ p(token) + Σ −log₂ p(spelling of each unknown token)) / characters

A model that reads a word as `<unk>` has not yet said which word it was. It pays for the rest
under the speller, so a smaller vocabulary cannot buy a better score.
"""

from __future__ import annotations

import math
import sys
import threading
import weakref
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lmstudio.arrays import Floats
from lmstudio.models.base import Model
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.text.encoded import Sentences
from lmstudio.text.tokenizers import CharacterTokenizer
from lmstudio.text.vocabulary import UNKNOWN_SPELLINGS, Vocabulary

SPELLER = "wb:order=5"
UNICODE_CHARACTERS = sys.maxunicode + 1


@dataclass(frozen=True, eq=False)
class Spelling:
    """What it costs to spell the unknown words of a text."""

    #: For each id of the text. 0 where the token is known.
    nats: Floats
    #: How often the text itself says `<unk>`, and so leaves nothing to spell.
    literal_unknowns: int


def spelling_of(model: Model, sentences: Sentences, progress: Progress = SILENT) -> Spelling:
    """Worked out once for all the models of a dataset."""
    if model.dataset:
        speller = model.dataset.derived(_speller_of)
    else:
        speller = _WITHOUT_DATASET.setdefault(model, Speller(model.vocabulary.words))
    if (spelling := speller.remembered.get(sentences)) is None:
        spelling = speller.remembered[sentences] = _spell(model, sentences, speller, progress)
    return spelling


class _Letters(CharacterTokenizer):
    def normalise(self, text: str) -> str:
        """A word is spelled exactly as its token is."""
        return text


class Speller:
    """A character model of distinct words, fitted when it is first asked."""

    def __init__(self, words: Collection[str]) -> None:
        self._words = words
        self._model: Model | None = None
        self._lock = threading.Lock()
        self.remembered: weakref.WeakKeyDictionary[Sentences, Spelling]
        self.remembered = weakref.WeakKeyDictionary()

    def nats(self, words: Sequence[str], progress: Progress = SILENT) -> Floats:
        """The cost of each word, its end included."""
        with self._lock:
            self._model = model = self._model or self._fit(progress.part(0, 0.8))
        letters = model.encode(words, (), progress.part(0.8, 1))
        nats = -model.log_probs(letters)
        # The characters that no training word has share the unknown symbol's probability equally.
        others = UNICODE_CHARACTERS - len(model.vocabulary.words)
        nats[letters.ids == model.vocabulary.unknown] += math.log(others)
        return np.add.reduceat(nats, letters.offsets[:-1])

    def _fit(self, progress: Progress) -> Model:
        words, alphabet = list(self._words), set[str]()
        for word in words:
            alphabet.update(word)
        tokenizer = _Letters(vocabulary=Vocabulary(sorted(alphabet)))
        train = tokenizer.encode(words, (), progress.part(0, 0.5))
        nothing = train.select([])
        dataset = Dataset(
            Corpus("Distinct words", ()),
            DatasetSettings(tokens="char"),
            tokenizer,
            train,
            valid=nothing,
            test=nothing,
            token_counts={},
        )
        spec = Spec.parse(SPELLER if words else "uniform")
        return spec.fit(Fitting(dataset, progress=progress.part(0.5, 1)))


#: An imported model has no training text, so its speller learns from its vocabulary.
_WITHOUT_DATASET: weakref.WeakKeyDictionary[Model, Speller] = weakref.WeakKeyDictionary()


def _speller_of(dataset: Dataset) -> Speller:
    return Speller(dataset.token_counts)


def _spell(model: Model, sentences: Sentences, speller: Speller, progress: Progress) -> Spelling:
    sentences = sentences.stretches
    unknown = np.flatnonzero(sentences.ids == model.vocabulary.unknown)
    numbering: dict[str, int] = {}
    places, numbers = [], []
    current, tokens = -1, list[str]()
    owners, positions = sentences.sentence_at(unknown), sentences.positions[unknown]
    each = zip(unknown.tolist(), owners.tolist(), positions.tolist(), strict=True)
    for place, owner, position in each:
        if owner != current:
            progress.check()
            current, tokens = owner, model.tokenizer.tokenize(sentences.texts[owner])
        if tokens[position] not in UNKNOWN_SPELLINGS:
            places.append(place)
            numbers.append(numbering.setdefault(tokens[position], len(numbering)))
    nats = np.zeros(len(sentences.ids))
    if places:
        nats[places] = speller.nats(list(numbering), progress)[numbers]
    return Spelling(nats, len(unknown) - len(places))
