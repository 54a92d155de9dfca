"""From files to a corpus."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import chardet

from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import Corpus, Document, Part


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text in `data`, in the given encoding or else the detected one."""
    encoding = encoding or chardet.detect(data, max_bytes=max(len(data), 1))["encoding"]
    if encoding is None:
        raise InputError(f"{name} is a binary file, not text. Save it as plain text first.")
    return data.decode(encoding)


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        text = decode(path.read_bytes(), path.name, encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not text.strip():
        raise InputError(f"{path.name} is empty.")
    return text


def read_corpus(paths: Sequence[Path], progress: Progress = SILENT) -> Corpus:
    """One corpus from these files."""
    return Corpus(paths[0].stem, tuple(Document(path.name, read_text(path)) for path in paths))


def read_parts(files: dict[Part, Path], progress: Progress = SILENT) -> Corpus:
    """A corpus whose training, validation and test parts are separate files."""
    documents = (
        replace(document, part=part)
        for part, path in files.items()
        for document in read_corpus([path], progress).documents
    )
    return Corpus(files["train"].stem, tuple(documents))
