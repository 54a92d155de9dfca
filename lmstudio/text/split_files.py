"""A dataset's training, validation and test parts as files that give the same dataset again."""

from __future__ import annotations

import hashlib
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lmstudio.atomic import replacing, require_writable
from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import PARTS, Part
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset
from lmstudio.text.formats.plain import END_OF_DOCUMENT
from lmstudio.text.reading import ReadingSettings, read_parts

#: Says how to read the files, and has a checksum of each, by which a later export knows its own.
INDEX, _FORMAT = "split.json", "lmstudio-split"
_SUFFIXES = ("txt", "jsonl")
#: The files take the place of these settings.
_SPLITTING = ("split", "valid_share", "test_share", "seed")


@dataclass(frozen=True)
class SplitFiles:
    files: tuple[Path, ...]
    #: The command line's options that read them, from inside their folder.
    options: str


def write_split(dataset: Dataset, folder: Path, progress: Progress = SILENT) -> SplitFiles:
    """Nothing is written unless reading it back gives the same tokens."""
    earlier = _own_files(folder)
    parts = [part for part in PARTS if len(dataset.part(part))]
    contents = {f"{part}.txt": _plain(dataset, part) for part in parts}
    has_marks = any(END_OF_DOCUMENT in text for p in parts for text in dataset.part(p).texts)
    if dataset.labels or has_marks:
        contents |= {f"{part}.jsonl": _with_labels(dataset, part) for part in parts}
    for name in (*contents, INDEX):
        if (folder / name).is_symlink() or ((folder / name).exists() and name not in earlier):
            raise InputError(
                f"Cannot write {folder / name}: it exists, and is not as this program left it. "
                "Choose another folder, or move it first."
            )
    options = _options_that_repeat(dataset, parts, contents, progress)
    index = {
        "format": _FORMAT,
        "text": dataset.corpus.name,
        "credit": dataset.corpus.credit,
        "options": options,
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()},
    }
    contents[INDEX] = json.dumps(index, indent=2).encode() + b"\n"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in contents:
            require_writable(folder / name)
        for name, data in contents.items():
            with replacing(folder / name) as file:
                file.write(data)
        # A test file of an earlier split would overlap this one's training text.
        for name in earlier - contents.keys():
            (folder / name).unlink()
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {(error.strerror or '').lower()}.") from None
    return SplitFiles(tuple(folder / name for name in contents), options)


def _plain(dataset: Dataset, part: Part) -> bytes:
    texts = dataset.part(part).texts
    text = END_OF_DOCUMENT.join(texts) if dataset.running else "\n".join(texts) + "\n"
    return text.encode(errors="replace")


def _with_labels(dataset: Dataset, part: Part) -> bytes:
    sentences = dataset.part(part)
    rows = ({"text": text, "label": sentences.label(n)} for n, text in enumerate(sentences.texts))
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return "".join(lines).encode(errors="replace")


def _own_files(folder: Path) -> set[str]:
    """Those of an earlier export that nobody has changed."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write into {folder}: it is a file, not a folder.")
    try:
        index = json.loads((folder / INDEX).read_bytes())
        sums = dict(index["sha256"]) if index["format"] == _FORMAT else None
    except (OSError, ValueError, LookupError, TypeError):
        sums = None
    if sums is None:
        return set()
    paths = (folder / f"{part}.{suffix}" for part in PARTS for suffix in _SUFFIXES)
    return {INDEX} | {
        path.name
        for path in paths
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sums.get(path.name)
    }


def _readings(dataset: Dataset) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Ways to read the files, simplest first: a suffix, and settings for building and reading."""
    changed = dataset.settings.changed().items()
    own = {name: value for name, value in changed if name not in (*_SPLITTING, "sentences")}
    exact = own | {"sentences": "none" if dataset.running else "lines"}
    if not dataset.running:
        yield "txt", own, {}
    yield "txt", exact, {}
    yield "txt", exact, {"format": "text", "encoding": "utf-8", "strip_gutenberg": False}
    yield "jsonl", exact, {"text_column": "text", "encoding": "utf-8"}


def _options_that_repeat(
    dataset: Dataset, parts: list[Part], contents: dict[str, bytes], progress: Progress
) -> str:
    with tempfile.TemporaryDirectory(prefix="lmstudio-") as trial:
        for name, data in contents.items():
            Path(trial, name).write_bytes(data)
        for suffix, settings, reading in _readings(dataset):
            files = {part: Path(trial, f"{part}.{suffix}") for part in parts}
            try:
                corpus = read_parts(files, progress.part(0, 0.2), ReadingSettings(**reading))
                again = build_dataset(corpus, DatasetSettings(**settings), progress.part(0.2, 1))
            except InputError:
                continue
            if _is_same(dataset, again):
                given = {part: path.name for part, path in files.items()} | settings | reading
                return " ".join(_option(name, value) for name, value in given.items())
    raise InputError(
        f"Files of {dataset.corpus.name} would not give the same tokens again, so none was "
        "written. Hand out the saved workspace instead."
    )


def _is_same(one: Dataset, other: Dataset) -> bool:
    pairs = [(one.part(part), other.part(part)) for part in PARTS]
    return one.vocabulary == other.vocabulary and all(
        np.array_equal(a.ids, b.ids) and np.array_equal(a.offsets, b.offsets) for a, b in pairs
    )


def _option(name: str, value: object) -> str:
    flag = name.replace("_", "-")
    if name == "strip_gutenberg":
        return "--keep-gutenberg"
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f'--{flag} "{value}"' if " " in str(value) else f"--{flag} {value}"
