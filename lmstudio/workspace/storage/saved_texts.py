"""Corpora and datasets in a saved file.

A dataset is stored as it was built, down to its ids, and not as a recipe. So a file keeps its
numbers when sentence splitting, tokenizing or the learning of subwords improves.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.text.corpus import PARTS, Corpus, Document, Part
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.text.encoded import Sentences
from lmstudio.text.tokenizers import (
    PretrainedTokenizer,
    SubwordTokenizer,
    Tokenizer,
    WordTokenizer,
    make_tokenizer,
    pretrained_name,
)
from lmstudio.text.tokenizers.pretrained import token_set
from lmstudio.text.vocabulary import Vocabulary
from lmstudio.text.words import EDITION
from lmstudio.workspace.storage.archive import Reader, Writer, integers, require
from lmstudio.workspace.storage.schema import BuiltRecord, CorpusRecord

_PARTS = (None, *PARTS)
#: The array that holds the document of each sentence. Format 1 has only the first.
_SOURCES = {"train": "sources", "valid": "valid_sources", "test": "test_sources"}


def write_corpus(writer: Writer, folder: str, corpus: Corpus) -> CorpusRecord:
    documents = corpus.documents
    writer.strings(f"{folder}/texts", [document.text for document in documents])
    writer.strings(f"{folder}/names", [document.name for document in documents])
    labels = _write_labels(writer, folder, [document.label for document in documents])
    parts = np.array([_PARTS.index(document.part) for document in documents], np.int8)
    writer.arrays(f"{folder}/arrays", {"labels": labels, "parts": parts})
    if corpus.labelled_text is not None:
        writer.strings(f"{folder}/typed", [corpus.labelled_text])
    return CorpusRecord(
        folder=folder,
        name=corpus.name,
        credit=corpus.credit,
        typed=corpus.typed,
        notes=corpus.notes,
        typed_with_labels=corpus.labelled_text is not None,
        layout=corpus.layout,
        tokenized=corpus.tokenized,
    )


def read_corpus(reader: Reader, record: CorpusRecord) -> Corpus:
    folder = record.folder
    texts, arrays = reader.strings(f"{folder}/texts"), reader.arrays(f"{folder}/arrays")
    names = reader.strings(f"{folder}/names", len(texts))
    labels = _read_labels(reader, folder, arrays["labels"])
    parts = [_PARTS[number] for number in integers(arrays, "parts", 0, len(PARTS))]
    require(texts, "texts")
    return Corpus(
        record.name,
        tuple(Document(*one) for one in zip(names, texts, labels, parts, strict=True)),
        record.credit,
        record.typed,
        record.notes,
        reader.strings(f"{folder}/typed", 1)[0] if record.typed_with_labels else None,
        record.layout,
        record.tokenized,
    )


def write_dataset(writer: Writer, folder: str, dataset: Dataset) -> BuiltRecord:
    for part in PARTS:
        sentences = dataset.part(part).stretches
        writer.strings(f"{folder}/{part}/sentences", sentences.texts)
        labels = _write_labels(writer, f"{folder}/{part}", sentences.labels)
        arrays = {"ids": sentences.ids, "offsets": sentences.offsets, "labels": labels}
        writer.arrays(f"{folder}/{part}/arrays", arrays)
    writer.strings(f"{folder}/vocabulary", dataset.vocabulary.words)
    writer.strings(f"{folder}/tokens", list(dataset.token_counts))
    counts = np.fromiter(dataset.token_counts.values(), np.int64)
    sources = {_SOURCES[part]: dataset.part(part).stretches.documents for part in PARTS}
    writer.arrays(f"{folder}/arrays", {"counts": counts, **sources})
    if isinstance(tokenizer := dataset.tokenizer, SubwordTokenizer):
        writer.strings(f"{folder}/alphabet", tokenizer.alphabet)
        writer.strings(f"{folder}/merges", [half for pair in tokenizer.merges for half in pair])
    if isinstance(tokenizer, PretrainedTokenizer):
        writer.strings(f"{folder}/tokenizer", [tokenizer.tokens.definition])
        writer.arrays(f"{folder}/stops", {"ids": np.array(tokenizer.stop_ids, np.int64)})
    edition = tokenizer.edition if isinstance(tokenizer, WordTokenizer) else EDITION
    return BuiltRecord(
        folder=folder, layout=dataset.layout, split=dataset.split, word_rules=edition
    )


def read_dataset(
    reader: Reader, record: BuiltRecord, corpus: Corpus, settings: DatasetSettings
) -> Dataset:
    folder = record.folder
    words = reader.strings(f"{folder}/vocabulary")
    # A comprehension lets the window's thread run, and `set` or `dict` on a million words do not.
    require(len({word for word in words if word}) == len(words), "vocabulary")
    vocabulary = Vocabulary(words, settings.unknown_word, settings.end_symbol)
    tokenizer = _read_tokenizer(reader, record, settings).with_vocabulary(vocabulary)
    require(tokenizer.vocabulary == vocabulary, "vocabulary")
    tokens, arrays = reader.strings(f"{folder}/tokens"), reader.arrays(f"{folder}/arrays")

    def read_part(part: Part) -> Sentences:
        text, name = _read_part(reader, f"{folder}/{part}", tokenizer), _SOURCES[part]
        if part == "train" or tokenizer.running or len(arrays.get(name, ())):
            documents = integers(arrays, name, 0, len(corpus.documents) - 1, len(text))
            require((np.diff(documents) >= 0).all(), name)
            text = replace(text, documents=documents)
        return text.joined() if tokenizer.running else text

    train, valid, test = map(read_part, PARTS)
    require(len(train.ids) and train.ids.max() < len(vocabulary), "ids")
    counts = integers(arrays, "counts", 1, len(train.ids), len(tokens))
    token_counts = {token: int(count) for token, count in zip(tokens, counts, strict=True)}
    tokenizer = tokenizer.writing_like(train.stretches.texts)
    split = "given" if any(document.part for document in corpus.documents) else record.split
    return Dataset(
        corpus, settings, tokenizer, train, valid, test, token_counts, record.layout, split
    )


def _read_tokenizer(reader: Reader, record: BuiltRecord, settings: DatasetSettings) -> Tokenizer:
    folder, running = record.folder, record.layout == "none"
    if pretrained_name(settings.tokens):
        tokens = token_set(reader.strings(f"{folder}/tokenizer", 1)[0])
        stops = integers(reader.arrays(f"{folder}/stops"), "ids", 0, len(tokens.vocabulary) - 1)
        return PretrainedTokenizer(
            settings.tokens,
            settings.lowercase,
            running,
            settings.language,
            tokens=tokens,
            stop_ids=tuple(stops.tolist()),
        )
    tokenizer = make_tokenizer(
        settings.tokens, settings.lowercase, running=running, language=settings.language
    )
    if isinstance(tokenizer, WordTokenizer):
        return replace(tokenizer, edition=record.word_rules)
    if not isinstance(tokenizer, SubwordTokenizer):
        return tokenizer
    halves, alphabet = reader.strings(f"{folder}/merges"), reader.strings(f"{folder}/alphabet")
    merges = tuple(zip(halves[::2], halves[1::2], strict=True))
    return replace(tokenizer, merges=merges, alphabet=tuple(alphabet))


def _read_part(reader: Reader, folder: str, tokenizer: Tokenizer) -> Sentences:
    vocabulary = tokenizer.vocabulary
    texts, arrays = reader.sentences(f"{folder}/sentences"), reader.arrays(f"{folder}/arrays")
    ids = integers(arrays, "ids", 0, max(vocabulary.new_word, len(vocabulary) - 1))
    require(ids.dtype == np.int32 and not (ids == vocabulary.start).any(), "ids")
    offsets = integers(arrays, "offsets", 0, len(ids), len(texts) + 1).astype(np.int64)
    shortest = 0 if vocabulary.end is None or tokenizer.running else 1
    in_order = (np.diff(offsets) >= shortest).all()
    require(in_order and offsets[0] == 0 and offsets[-1] == len(ids), "offsets")
    labels = _read_labels(reader, folder, arrays["labels"])
    require(len(labels) in (0, len(texts)), "labels")
    return Sentences(ids, offsets, texts, labels or ())


def _write_labels(writer: Writer, folder: str, labels: Sequence[str | None]) -> Ints:
    """Writes the distinct labels, and returns the number of each label. 0 is none."""
    numbers: dict[str | None, int] = {None: 0}
    numbered = np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int32)
    writer.strings(f"{folder}/labels", [label for label in numbers if label is not None])
    return numbered


def _read_labels(reader: Reader, folder: str, numbers: Ints) -> list[str | None]:
    labels = [None, *reader.strings(f"{folder}/labels")]
    return [labels[n] for n in integers({"labels": numbers}, "labels", 0, len(labels) - 1)]
