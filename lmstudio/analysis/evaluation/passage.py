"""A text that models are measured on, whatever their tokens and whatever they were trained on."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lmstudio.analysis.evaluation.copies import copied_from
from lmstudio.arrays import Floats, Ints
from lmstudio.errors import InputError
from lmstudio.models import held_out_sample
from lmstudio.models.base import Model
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import PART_NAMES, PARTS, Corpus, Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.encoded import Sentences
from lmstudio.text.normalising import normalise, normalise_running
from lmstudio.text.sentences import guess_layout, split_sentences
from lmstudio.text.statistics import repeats
from lmstudio.text.tokenizers import Tokenizer
from lmstudio.text.vocabulary import Vocabulary

_SENTENCES_PER_PIECE = 20_000


@dataclass(frozen=True, eq=False)
class SampleOrigin:
    whole: Passage
    #: The places of its texts among those of the whole, in so many runs of neighbours.
    places: Ints
    blocks: int


@dataclass(frozen=True, eq=False)
class Passage:
    name: str
    #: Sentences or, in running text, stretches.
    texts: Sequence[str] = field(repr=False)
    labels: Sequence[str | None] = field(default=(), repr=False)
    #: Where it is a part of a dataset.
    dataset: Dataset | None = field(default=None, repr=False)
    part: Part | None = None
    #: How it was cut: "lines", "prose" or, for running text, "none".
    layout: str = "lines"
    #: The document of each text. Left out, they are all one.
    document_numbers: Sequence[int] | Ints = field(default=(), repr=False)
    #: Where it only stands for a longer passage.
    sample: SampleOrigin | None = field(default=None, repr=False)
    _samples: dict[tuple[int, int], Passage] = field(default_factory=dict, init=False, repr=False)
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
    def whole(corpus: Corpus, progress: Progress = SILENT, layout: str = "") -> Passage:
        """All of a corpus, with nothing held out. Without a `layout`, the text suggests one."""
        layout = layout or guess_layout(corpus.documents)
        texts, labels, documents = list[str](), list[str | None](), list[int]()
        for number, document in enumerate(corpus.documents):
            for sentence in split_sentences(document.text, layout):
                progress.check()
                texts.append(sentence)
                labels.append(document.label)
                documents.append(number)
        if not texts:
            raise InputError(f"{corpus.name} has no sentences to measure on.")
        told = labels if any(labels) else ()
        return Passage(corpus.name, texts, told, layout=layout, document_numbers=documents)

    def sampled(self, size: int, blocks: int) -> Passage:
        """The same object each time, as in `of`."""
        if (size, blocks) not in self._samples:
            places = held_out_sample.sampled(len(self), size, blocks)
            chosen = places.tolist()
            self._samples[size, blocks] = replace(
                self,
                texts=[self.texts[place] for place in chosen],
                labels=[self.labels[place] for place in chosen] if self.labels else (),
                document_numbers=self.documents[places],
                sample=SampleOrigin(self, places, blocks),
            )
        return self._samples[size, blocks]

    @property
    def blocks(self) -> int | None:
        """What the bootstrap must know of a sample."""
        return self.sample.blocks if self.sample else None

    @property
    def extent(self) -> str:
        """Such as "900 sentences", or "a sample of 900 of the 40,000 sentences"."""
        if self.sample:
            return f"a sample of {len(self):,} of the {self.sample.whole.extent}"
        return f"{len(self):,} {self.pieces}"

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def running(self) -> bool:
        return self.layout == "none"

    @property
    def pieces(self) -> str:
        """What to call its texts."""
        return "stretches" if self.running else "sentences"

    @cached_property
    def documents(self) -> Ints:
        if len(self.document_numbers):
            return np.asarray(self.document_numbers, np.int32)
        return np.zeros(len(self), np.int32)

    @cached_property
    def characters(self) -> Ints:
        """The length of each sentence, counting runs of white space as one and its end as one.

        In running text every character counts, and so does the end of each document.
        """
        if self.running:
            lengths = np.array([len(normalise_running(text)) for text in self.texts], np.int64)
            with_ends: Ints = lengths + (np.diff(self.documents, append=-1) != 0)
            return with_ends
        normalised = self.texts if self.dataset else map(normalise, self.texts)
        return np.array([len(" ".join(text.split())) + 1 for text in normalised], np.int64)

    def label(self, index: int) -> str | None:
        return self.labels[index] if self.labels else None

    def sentences_for(self, model: Model, progress: Progress = SILENT) -> Sentences:
        """The text in this model's ids. Its `stretches` are this passage's `texts`, one for one.

        A model of sentences reads each stretch of running text as a sentence. A model of running
        text reads the sentences of a document on from one another.
        """
        tokenizer, vocabulary, own = model.tokenizer, model.vocabulary, self.dataset
        if self.sample:
            encoded = self._encoded.setdefault(vocabulary, {})
            if tokenizer not in encoded:
                whole = self.sample.whole.sentences_for(model, progress)
                encoded[tokenizer] = whole.select_stretches(self.sample.places)
            return encoded[tokenizer]
        if own and self.part and (tokenizer, vocabulary) == (own.tokenizer, own.vocabulary):
            return own.part(self.part)
        encoded = self._encoded.setdefault(vocabulary, {})
        if tokenizer not in encoded:
            texts = self.texts
            if tokenizer.running and not self.running:
                separator = "\n" if self.layout == "lines" else " "
                texts = [text + separator for text in texts]
            encoded[tokenizer] = tokenizer.encode(texts, self.labels, progress, self.documents)
        return encoded[tokenizer]

    def seen_by(self, model: Model) -> float:
        """The share of the characters that lie in sentences which the model was trained on."""
        if not model.dataset or not len(self):
            return 0.0
        if model.dataset not in self._seen:
            self._seen[model.dataset] = self._share_in(model.dataset)
        return self._seen[model.dataset]

    def _share_in(self, dataset: Dataset) -> float:
        own = self.dataset
        if own and self.part and own.layout != dataset.layout and _from_one_text(own, dataset):
            # Cut into other sentences, the same text no longer matches sentence by sentence.
            return _share_by_place(own, self.part, dataset)
        training, texts = dataset.train.stretches.texts, self.texts
        if not own or own.running != dataset.running:
            texts = [normalise(text) for text in texts]
        wanted, found = set(texts), set[str]()
        for first in range(0, len(training), _SENTENCES_PER_PIECE):
            piece = training[first : first + _SENTENCES_PER_PIECE]
            is_as_it_stands = dataset.running and texts is not self.texts
            found |= wanted.intersection(map(normalise, piece) if is_as_it_stands else piece)
        return self.share_from(dataset, "train", repeats(texts, found, self.running))

    def share_from(self, dataset: Dataset, part: Part, repeated: Sequence[bool]) -> float:
        """The share of the characters that come from a part of a dataset.

        `repeated` marks the texts that stand there whole. Running text may also stand there with
        its lines broken elsewhere.
        """
        shared = np.array(repeated, bool)
        if (self.running or dataset.running) and not shared.all():
            shared |= copied_from(dataset.part(part).stretches.texts, self.texts)
        return float(self.characters[shared].sum() / self.characters.sum())


def affordable(
    models: Sequence[Model], passages: Sequence[Passage], progress: Progress = SILENT
) -> list[Passage]:
    """Each model's passage, or a sample of it where a network would be too long in scoring it.

    Then the other models on that text get the same sample, or they could not be compared.
    """
    sizes: dict[int, int] = {}
    for model, passage in zip(models, passages, strict=True):
        if model.affordable_tokens == math.inf or passage.sample:
            continue
        text = passage.sentences_for(model, progress)
        size = held_out_sample.sample_size_for(model, text)
        if size and model.known_log_probs(text) is None:
            # One text is as long in every dataset that is made from it.
            sizes[len(passage)] = min(size, sizes.get(len(passage), size))
    return [
        passage.sampled(size, held_out_sample.blocks_for(models, size))
        if (size := sizes.get(len(passage)))
        else passage
        for passage in passages
    ]


def affordable_to_all(
    models: Sequence[Model], passage: Passage, progress: Progress = SILENT
) -> Passage:
    return affordable(models, [passage] * len(models), progress)[0] if models else passage


def _from_one_text(first: Dataset, second: Dataset) -> bool:
    return first.corpus.documents == second.corpus.documents


def _share_by_place(measured: Dataset, part: Part, trained: Dataset) -> float:
    """How much of one dataset's part another trained on, going by where each lies in a document."""
    if "random" in (measured.split, trained.split):
        sizes = [len(trained.part(each).ids) for each in PARTS]
        return sizes[0] / sum(sizes)
    # Every other split reads each document as training, then validation, then test.
    own, other, index = _part_ends(measured), _part_ends(trained), PARTS.index(part)
    start, end = own[index], own[index + 1]
    lengths = np.array([len(document.text) for document in measured.corpus.documents])
    shared = np.clip(other[1], start, end) - start
    return float(shared @ lengths / ((end - start) @ lengths))


def _part_ends(dataset: Dataset) -> Floats:
    """For each document, from 0 to 1: a row for its start, and one for the end of each part."""
    count = len(dataset.corpus.documents)
    sizes: list[Floats] = [np.zeros(count)]
    for part in PARTS:
        text = dataset.part(part).stretches
        lengths = np.fromiter(map(len, text.texts), np.float64)
        sizes.append(
            np.bincount(text.documents, lengths[: len(text.documents)], count).astype(float)
        )
    ends: Floats = np.cumsum(sizes, axis=0)
    ends /= np.maximum(ends[-1], 1)
    return ends


def _passages_of(dataset: Dataset) -> dict[Part, Passage]:
    passages = {}
    for part in PARTS:
        text, name = (
            dataset.part(part).stretches,
            f"{PART_NAMES[part]} text of {dataset.corpus.name}",
        )
        passages[part] = Passage(
            name, text.texts, text.labels, dataset, part, dataset.layout, text.documents
        )
    return passages
