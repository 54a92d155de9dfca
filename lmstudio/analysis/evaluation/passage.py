"""A text that models are measured on, whatever their tokens and whatever they were trained on."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import PART_NAMES, PARTS, Corpus, Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences, encode
from lmstudio.text.sentences import guess_layout, split_sentences
from lmstudio.text.tokenizers import Tokenizer
from lmstudio.text.vocabulary import Vocabulary

_SENTENCES_PER_PIECE = 20_000


@dataclass(frozen=True, eq=False)
class Passage:
    name: str
    #: Normalised sentences.
    texts: Sequence[str] = field(repr=False)
    labels: Sequence[str | None] = field(default=(), repr=False)
    #: Where it is a part of a dataset.
    dataset: Dataset | None = field(default=None, repr=False)
    part: Part | None = None
    _encoded: weakref.WeakKeyDictionary[Vocabulary, dict[Tokenizer, Sentences]] = field(
        default_factory=weakref.WeakKeyDictionary, init=False, repr=False
    )
    _seen: weakref.WeakKeyDictionary[Dataset, float] = field(
        default_factory=weakref.WeakKeyDictionary, init=False, repr=False
    )

    @staticmethod
    def of(dataset: Dataset, part: Part) -> Passage:
        """The same object each time, so that what was measured on it is remembered."""
        return dataset.derived(_passages_of)[part]

    @staticmethod
    def whole(corpus: Corpus, progress: Progress = SILENT) -> Passage:
        """All of a corpus, with nothing held out."""
        layout, texts, labels = guess_layout(corpus.documents), list[str](), list[str | None]()
        for document in corpus.documents:
            for sentence in split_sentences(document.text, layout):
                progress.check()
                texts.append(sentence)
                labels.append(document.label)
        if not texts:
            raise InputError(f"{corpus.name} has no sentences to measure on.")
        return Passage(corpus.name, texts, labels if any(labels) else ())

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def characters(self) -> Ints:
        """The length of each sentence, counting runs of white space as one and its end as one."""
        return np.array([len(" ".join(text.split())) + 1 for text in self.texts], np.int64)

    def label(self, index: int) -> str | None:
        return self.labels[index] if self.labels else None

    def sentences_for(self, model: Model, progress: Progress = SILENT) -> Sentences:
        """The text in this model's tokens and ids."""
        tokenizer, vocabulary, own = model.tokenizer, model.vocabulary, self.dataset
        if own and self.part and (tokenizer, vocabulary) == (own.tokenizer, own.vocabulary):
            return own.part(self.part)
        encoded = self._encoded.setdefault(vocabulary, {})
        if tokenizer not in encoded:
            encoded[tokenizer] = encode(self.texts, tokenizer, vocabulary, self.labels, progress)
        return encoded[tokenizer]

    def seen_by(self, model: Model) -> float:
        """The share of the characters that lie in sentences which the model was trained on."""
        if not model.dataset or not len(self):
            return 0.0
        if model.dataset not in self._seen:
            self._seen[model.dataset] = self._share_in(model.dataset)
        return self._seen[model.dataset]

    def _share_in(self, dataset: Dataset) -> float:
        own, training = self.dataset, dataset.train.texts
        if own and own.layout != dataset.layout and _split_from_one_text(own, dataset):
            # Cut into other sentences, the same text no longer matches sentence by sentence.
            return len(training) / sum(len(dataset.part(part)) for part in PARTS)
        wanted, found = set(self.texts), set[str]()
        for first in range(0, len(training), _SENTENCES_PER_PIECE):
            found |= wanted.intersection(training[first : first + _SENTENCES_PER_PIECE])
        seen = [text in found for text in self.texts]
        return float(self.characters[seen].sum() / self.characters.sum())


def _split_from_one_text(first: Dataset, second: Dataset) -> bool:
    documents = first.corpus.documents
    return documents == second.corpus.documents and not any(d.part for d in documents)


def _passages_of(dataset: Dataset) -> dict[Part, Passage]:
    return {
        part: Passage(
            f"{PART_NAMES[part]} text of {dataset.corpus.name}",
            dataset.part(part).texts,
            dataset.part(part).labels,
            dataset,
            part,
        )
        for part in PARTS
    }
