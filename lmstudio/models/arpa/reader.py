"""Opening an ARPA file as a model."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lmstudio.arrays import Ints
from lmstudio.errors import InputError
from lmstudio.models.arpa.model import ArpaModel, Listing
from lmstudio.models.arpa.parser import Parser, Section
from lmstudio.models.arpa.spelling import unescape
from lmstudio.models.ngram.counts import group, ids_of
from lmstudio.progress import SILENT, Progress
from lmstudio.text.reading import MAX_LINE
from lmstudio.text.vocabulary import END, START, UNKNOWN, UNKNOWN_SPELLINGS, Vocabulary

_PIECE = 200_000
#: Every word of a file is among its 1-grams, so its beginning tells the encoding.
_BYTES_THAT_TELL_THE_ENCODING = 4_000_000
_HEADER = re.compile(rb"\\data\\\s+ngram\s+1\s*=", re.IGNORECASE)


def is_arpa(path: Path) -> bool:
    """Whether a file is meant as an ARPA model, by its name or its first lines."""
    return path.name.lower().endswith((".arpa", ".arpa.gz")) or has_arpa_header(path)


def has_arpa_header(path: Path) -> bool:
    try:
        with _opened(path) as (_, stream):
            return bool(_HEADER.search(stream.read(10_000)))
    except InputError:
        return False


def read_arpa(path: Path, progress: Progress = SILENT) -> ArpaModel:
    """The model in a plain or gzipped ARPA file."""
    parser = Parser(path.name)
    for lines in _pieces(path, progress.part(0, 0.8)):
        parser.feed(lines)
        if parser.ended:
            break
    notes = parser.finish()
    vocabulary, ids = _vocabulary([word.decode() for word in parser.numbering])
    listings = _listings(parser.sections, ids, vocabulary, progress.part(0.8, 1))
    if repeats := sum(s.size for s in parser.sections) - sum(one.size for one in listings):
        notes.append(f"Lines that repeat an n-gram: {repeats:,}. The last of each is used.")
    model = ArpaModel(vocabulary, listings)
    model.notes = (*notes, *_peculiarities(model))
    return model


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[io.BufferedReader, io.BufferedReader | gzip.GzipFile]]:
    """The file, and its bytes once unpacked."""
    try:
        with path.open("rb") as file:
            yield file, gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path.name} is damaged or cut short, and cannot be unpacked.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {(error.strerror or str(error)).lower()}.") from None


def _pieces(path: Path, progress: Progress) -> Iterator[bytes]:
    """The file in runs of whole lines, as UTF-8."""
    import chardet

    with _opened(path) as (file, stream):
        if not (beginning := stream.read(_BYTES_THAT_TELL_THE_ENCODING)):
            raise InputError(f"{path.name} is empty.")
        found = chardet.detect(beginning, max_bytes=len(beginning), prefer_superset=True)
        if found["encoding"] is None:
            raise InputError(f"{path.name} is a binary file. Only ARPA's text form can be read.")
        encoding = "utf-8" if beginning.isascii() and b"\0" not in beginning else found["encoding"]
        stream.seek(0)
        text, size = io.TextIOWrapper(stream, encoding), os.fstat(file.fileno()).st_size
        try:
            while piece := text.read(_PIECE):
                progress.report(file.tell() / size, f"Reading {path.name}")
                if len(rest := text.readline(MAX_LINE)) == MAX_LINE:
                    raise InputError(f"{path.name} has a line of over {MAX_LINE:,} characters.")
                yield ((piece + rest).removesuffix("\n") + "\n").encode()
        except UnicodeError:
            raise InputError(f"{path.name} is not valid {encoding}. Save it as UTF-8.") from None


def _vocabulary(written: list[str]) -> tuple[Vocabulary, Ints]:
    """The vocabulary, and the id of each word as it is written."""
    present = set(written)
    unknown = UNKNOWN if UNKNOWN in present else min(UNKNOWN_SPELLINGS & present, default="")
    # Some toolkits write every word in capitals, the boundaries too.
    start, end = (mark if mark in present else mark.upper() for mark in (START, END))
    words = {}
    for word in written:
        if word not in (unknown, start, end):
            # Typed text has composed accents, so the file's words need them to be found.
            composed = unicodedata.normalize("NFC", word)
            words[word] = unescape(word if composed in present else composed)
    vocabulary = Vocabulary(words.values(), unknown=bool(unknown))
    ids: dict[str, int | None] = {word: number for number, word in enumerate(words)}
    ids |= {unknown: vocabulary.unknown, start: vocabulary.start, end: vocabulary.end}
    return vocabulary, np.array([ids[word] for word in written], np.int32)


def _listings(
    sections: list[Section], ids: Ints, vocabulary: Vocabulary, progress: Progress
) -> list[Listing]:
    """Each order holds its own n-grams and the beginnings of longer ones, which pruning drops."""
    width, listings = vocabulary.outside + 1, []
    ngrams = [ids[np.concatenate(section.ngrams)] for section in sections]
    # For each n-gram of this order or above, the node of as much of it as has been placed.
    nodes = np.concatenate([rows[:, 0] for rows in ngrams])
    keys: Ints = np.arange(vocabulary.start + 1)
    for order, section in enumerate(sections, 1):
        progress.report((order - 1) / len(sections), f"Sorting the {order}-grams")
        if order > 1:
            words = np.concatenate([rows[:, order - 1] for rows in ngrams[order - 1 :]])
            keys, nodes, _ = group(nodes.astype(np.int64) * width + words)
        own, nodes = nodes[: section.size], nodes[section.size :]
        probability, backoff = np.full(len(keys), np.nan), np.zeros(len(keys))
        probability[own] = np.concatenate(section.probability)
        backoff[own] = np.concatenate(section.backoff)
        listings.append(Listing(order, width, keys, probability, backoff))
    return listings


def _peculiarities(model: ArpaModel) -> Iterator[str]:
    vocabulary = model.vocabulary
    if vocabulary.unknown is None:
        yield "The file has no <unk>, so a word that it does not list has probability 0."
    if np.isnan(model.listings[0].probability[vocabulary.end]):
        yield "The file has no </s>, so it cannot end a sentence: every end has probability 0."
    if model.tokenizer.name == "char":
        yield "The space is one of the file's tokens, so text is split into characters."
    histories: list[list[int]] = [[]]
    for order, listing in enumerate(model.listings[:-1], 1):
        spread = np.arange(0, len(listing), len(listing) // 10 + 1)
        histories += ids_of(model.listings[:order], spread).tolist()
    totals = [model.distribution_after(h).sum() for h in histories if vocabulary.end not in h]
    if abs((worst := max(totals, key=lambda total: abs(total - 1))) - 1) > 0.01:
        yield (
            f"The file is not normalised: after one context its probabilities sum to {worst:.3g}, "
            "so its perplexity cannot be compared with other models'."
        )
