"""Corpora that can be opened by name: some are installed, others are downloaded when asked for."""

from __future__ import annotations

import csv
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from importlib.util import find_spec
from pathlib import Path

from lmstudio.atomic import replacing
from lmstudio.download_errors import why_it_failed
from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.reading import read_corpus

DEFAULT_CORPUS = "sotu-1900s"


@dataclass(frozen=True)
class Entry:
    """One text of the library. resources/corpora.toml lists them."""

    name: str
    title: str
    description: str
    licence: str
    credit: str
    words: int
    #: The tokens that suit this text.
    tokens: str = "word"
    years: Sequence[int] = ()
    labels: str = ""
    file: str = ""
    toy: bool = False
    url: str = ""
    sha256: str = ""
    #: The size of the download, in bytes.
    size: int = 0
    #: The first line of the work itself. What the file has before it is its editors'.
    first_line: str = ""

    @property
    def path(self) -> Path:
        """Where its download is kept."""
        return download_folder() / f"{self.name}.txt"

    @property
    def needs_download(self) -> bool:
        return bool(self.url) and not self.path.exists()


@cache
def catalogue() -> Mapping[str, Entry]:
    import tomllib

    listed = (resources.files("lmstudio.resources") / "corpora.toml").read_text(encoding="utf-8")
    return {name: Entry(name, **fields) for name, fields in tomllib.loads(listed).items()}


def names() -> list[str]:
    return list(catalogue())


def download_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("lmstudio-lab", appauthor=False) / "corpora"


def load(name: str, progress: Progress = SILENT) -> Corpus:
    entry = catalogue().get(name.lower())
    if entry is None:
        raise InputError(f"The library has no text {name!r}. It has: {', '.join(names())}.")
    if entry.years:
        corpus = Corpus(entry.title, _speeches(entry, progress))
    elif entry.url:
        corpus = read_corpus([download(entry, progress.part(0, 0.9))], progress.part(0.9, 1))
        corpus = _from_line(corpus, entry.first_line) if entry.first_line else corpus
    else:
        with resources.as_file(
            resources.files("lmstudio.resources") / "texts" / entry.file
        ) as path:
            corpus = read_corpus([path], progress)
    if entry.toy:
        corpus = Corpus.toy(corpus.documents[0].text, entry.title)
    return replace(corpus, name=entry.title, credit=f"{entry.licence}. {entry.credit}")


def _speeches(entry: Entry, progress: Progress) -> tuple[Document, ...]:
    # Installing the project makes this package: see setup.py.
    package = find_spec("lmstudio_speeches")
    if package is None or package.origin is None:
        raise InputError("The built-in speeches are missing. Install the app again.")
    folder, (first, last) = Path(package.origin).parent, entry.years
    with (folder / "metadata.csv").open(encoding="utf-8", newline="") as table:
        rows = [row for row in csv.DictReader(table) if first <= int(row["year"]) <= last]
    documents = []
    for done, row in enumerate(rows):
        progress.report(done / len(rows), "Reading the speeches")
        text = (folder / "speeches" / f"{row['fileid']}.txt").read_text(encoding="utf-8")
        label = f"{row['year'][:2]}00s" if entry.labels == "century" else row["party"]
        documents.append(Document(row["fileid"], text, label))
    return tuple(documents)


def _from_line(corpus: Corpus, first_line: str) -> Corpus:
    (book,) = corpus.documents
    text = book.text[book.text.index(f"\n{first_line}\n") + 1 :]
    return replace(corpus, documents=(replace(book, text=text),))


def download(entry: Entry, progress: Progress = SILENT) -> Path:
    """The entry's file, fetched unless a copy with the right checksum is already here."""
    if entry.path.is_file() and _is_whole(entry, entry.path.read_bytes()):
        return entry.path
    # The client that fetches models, so that both heed the same proxy and certificates.
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    message, content = f"Downloading {entry.title}", bytearray()
    progress.report(0, message)
    try:
        with httpx.stream("GET", entry.url, follow_redirects=True, timeout=10) as response:
            for piece in response.raise_for_status().iter_bytes(16_384):
                content += piece
                if len(content) > entry.size:
                    break
                progress.report(len(content) / entry.size, message)
        entry.path.parent.mkdir(parents=True, exist_ok=True)
        if is_whole := _is_whole(entry, content):
            with replacing(entry.path) as file:
                file.write(content)
    except (httpx.HTTPError, OSError, InputError) as error:
        cause = why_it_failed(error, otherwise="use a built-in text")
        raise InputError(f"Cannot download {entry.title}: {cause}") from None
    if not is_whole:
        raise InputError(
            f"The download of {entry.title} does not match its checksum, and was discarded. "
            "If this network has a sign-in page, open it in a browser. Then try again."
        )
    return entry.path


def _is_whole(entry: Entry, content: bytes | bytearray) -> bool:
    return hashlib.sha256(content).hexdigest() == entry.sha256
