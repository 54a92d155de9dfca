"""Labels from the names of files and folders, and one spelling for each label."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath

from lmstudio.text.corpus import Document
from lmstudio.text.normalising import normalise

#: With more files than this, their names are not taken as labels unless the user asks.
_MOST_FILE_LABELS = 50


def labelled(by_file: list[tuple[PurePath, list[Document]]], source: str) -> Iterator[Document]:
    """The documents, labelled from `source`, which is a value of `ReadingSettings.labels`."""
    paths = [path for path, _ in by_file]
    folders = [Path(path).absolute().parent.name for path in paths]
    if source == "auto" and not any(d.label for _, documents in by_file for d in documents):
        few_files = 1 < len(by_file) <= _MOST_FILE_LABELS
        source = "folder" if len(set(folders)) > 1 else "file" if few_files else "none"
    names = [path.stem for path in paths]
    if len(set(names)) == 1 and len({path.suffix for path in paths}) > 1:
        names = [path.suffix[1:] or path.stem for path in paths]  # reviews.pos and reviews.neg
    for (_, documents), name, folder in zip(by_file, names, folders, strict=True):
        labels = {"file": normalise(name), "folder": normalise(folder), "none": None}
        for document in documents:
            yield _with_label(document, labels.get(source, document.label) or None)


def with_labels_merged(found: Iterable[Document]) -> tuple[Document, ...]:
    """`Spam`, `spam.` and full-width letters all take the commonest spelling of that label."""
    documents = list(found)
    commonest: dict[str, str] = {}
    merged: dict[str | None, str] = {}
    counts = Counter([document.label for document in documents])
    for label, _ in counts.most_common():
        if label:
            merged[label] = commonest.setdefault(label_key(label), label)
    if all(merged.get(label) == label for label in counts):
        return tuple(documents)
    return tuple(_with_label(document, merged.get(document.label)) for document in documents)


def label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def _with_label(document: Document, label: str | None) -> Document:
    return document if label == document.label else replace(document, label=label)
