"""From files to a corpus."""

from __future__ import annotations

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO

from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Settings, setting
from lmstudio.text.corpus import Corpus, Document, Part
from lmstudio.text.files import JSON_SUFFIXES, SUFFIXES, TABLE_SUFFIXES, Collector, File
from lmstudio.text.normalising import normalise
from lmstudio.text.sentences import PIECE, split_sentences

#: The most characters on one line.
MAX_LINE = 1_000_000
#: With more files than this, their names are not taken as labels unless the user asks.
_MOST_FILE_LABELS = 50

_GUTENBERG_START = re.compile(
    r"^(?:\*{3} ?START OF TH\w+ PROJECT GUTENBERG[^*]{0,300}\*+|\*END\*? ?THE SMALL PRINT).*\n"
    r"(?:\s*(?:Produced|E-?text prepared) by.*\n(?:.+\n){0,5}(?=\n))?",
    re.IGNORECASE | re.MULTILINE,
)
_GUTENBERG_END = re.compile(
    r"^(?:\*{3} ?)?End of (?:the |this )?Project Gutenberg", re.IGNORECASE | re.MULTILINE
)

#: The codes with which a terminal colours text or moves its cursor.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;:?]{0,60}[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
_FORMATTED = {b"{\\rtf": "rich text (RTF)", b"%PDF-": "a PDF"}


class NoText(InputError):
    """A file is empty or binary."""


@dataclass(frozen=True)
class ReadingSettings(Settings):
    encoding: str = setting("auto", "How bytes stand for letters, such as utf-8 or windows-1257.")
    format: str = setting(
        "auto",
        "Plain text, a CSV or TSV table, or JSON Lines. The file's suffix decides by default.",
        choices=("auto", "text", "table", "jsonl"),
    )
    text_column: str = setting("", "The heading or number of the column that holds the text.")
    label_column: str = setting("", "The heading or number of the column that holds the labels.")
    labels: str = setting(
        "auto",
        "Where labels come from: by default a label column, or else folder or file names.",
        label="labels from",
        choices=("auto", "file", "folder", "none"),
    )
    strip_gutenberg: bool = setting(
        True,
        "Leave out the header and licence of a Project Gutenberg book.",
        label="leave out Gutenberg's header",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoding != "auto":
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise InputError(f"There is no encoding called {self.encoding!r}.") from None


def decode(
    data: bytes, name: str, encoding: str | None = None, notes: list[str] | None = None
) -> str:
    """The text in `data`, in the given encoding or else the detected one, with plain line ends."""
    if formatted := _FORMATTED.get(data[:5]):
        raise NoText(f"{name} is {formatted}. Save it as plain text first.")
    if encoding in (None, "auto"):
        import chardet

        # The first byte beyond ASCII may come anywhere. Without one, the beginning tells all.
        sample = PIECE if data.isascii() else len(data)
        detected = chardet.detect(data, max_bytes=sample, prefer_superset=True)
        encoding = detected["encoding"]
        if notes is not None and encoding and not encoding.lower().startswith(("utf", "ascii")):
            guess = f"Text that is not Unicode was read as {encoding}, which is a guess."
            notes += [f"{guess} If letters look wrong, choose the encoding."] * (not data.isascii())
    binary = NoText(
        f"{name} is binary: it holds NUL or control bytes. Save it as plain text first."
    )
    pieces: list[str] = []
    # chardet also names no encoding for coloured text, or one that begins as a bitmap does: BMW.
    stream, line_length = io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8"), 0
    try:
        while piece := stream.read(PIECE):
            if "\0" in piece or (not encoding and _CONTROL.search(piece)):
                raise binary
            first_end = piece.find("\n")
            if line_length + (len(piece) if first_end < 0 else first_end) > MAX_LINE:
                line = 1 + sum(earlier.count("\n") for earlier in pieces)
                raise InputError(
                    f"{name}, line {line}: longer than the limit of {MAX_LINE:,} characters "
                    "on a line. Break it into lines."
                )
            line_length = line_length * (first_end < 0) + len(piece) - piece.rfind("\n") - 1
            # DOS ends a file with Ctrl-Z, and files that were joined keep their byte-order marks.
            pieces.append(piece.replace("\x1a", "").replace("\ufeff", ""))
    except UnicodeError:
        invalid = f"{name} is not valid {encoding}. Choose another encoding, or an undamaged copy."
        raise (InputError(invalid) if encoding else binary) from None
    text = "".join(pieces)
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text else text


def read_text(path: Path, encoding: str | None = None) -> str:
    """All the text of a file, as it stands."""
    texts = [decode(file.data, file.path.name, encoding) for file in Collector().collect(path)]
    if not any(map(_has_content, texts)):
        raise NoText(f"{path.name} is empty.")
    return "\n".join(texts)


def read_sentences(
    source: Path | bytes | IO[bytes],
    settings: ReadingSettings | None = None,
    layout: str = "lines",
    notes: list[str] | None = None,
) -> list[str]:
    """The sentences to score or, with the layout "none", the documents. Oddities join `notes`."""
    settings, notes = settings or ReadingSettings(), [] if notes is None else notes
    if isinstance(source, Path):
        corpus, name = read_corpus([source], settings=settings), source.name
        texts = [document.text for document in corpus.documents]
        notes += corpus.notes
    else:
        stream, name = io.BytesIO(source) if isinstance(source, bytes) else source, "standard input"
        data = Collector().read(stream, PurePath(name)).data
        texts = [decode(data, name, settings.encoding, notes)]
    if layout == "none":
        sentences = [text for text in texts if text.strip()]
    else:
        sentences = [sentence for text in texts for sentence in split_sentences(text, layout)]
    if not sentences:
        raise NoText(f"{name} is empty.")
    return sentences


def read_corpus(
    paths: Sequence[Path], progress: Progress = SILENT, settings: ReadingSettings | None = None
) -> Corpus:
    """One corpus from these files, folders and archives."""
    return _read(paths, Collector(progress), settings or ReadingSettings(), progress)


def read_parts(
    files: dict[Part, Path], progress: Progress = SILENT, settings: ReadingSettings | None = None
) -> Corpus:
    """A corpus whose training, validation and test parts are separate files or folders."""
    if "train" not in files:
        raise InputError("Choose a training file.")
    collector, settings = Collector(progress), settings or ReadingSettings()
    corpora = {
        part: _read(
            [path], collector, settings, progress.part(n / len(files), (n + 1) / len(files))
        )
        for n, (part, path) in enumerate(files.items())
    }
    documents = _with_labels_merged(
        replace(document, part=part)
        for part, corpus in corpora.items()
        for document in corpus.documents
    )
    notes = dict.fromkeys(note for corpus in corpora.values() for note in corpus.notes)
    return Corpus(corpora["train"].name, documents, notes=tuple(notes))


def read_pasted(
    text: str, name: str = "Pasted text", settings: ReadingSettings | None = None
) -> Corpus:
    """A corpus from pasted text, split into parts like any file."""
    settings = (settings or ReadingSettings()).replace(encoding="utf-8")
    file = Collector().read(io.BytesIO(text.encode(errors="replace")), PurePath("The text"))
    notes: list[str] = []
    documents = _with_labels_merged(_documents(file, settings, notes, SILENT))
    return Corpus(name, documents, notes=tuple(notes))


def without_gutenberg(text: str) -> str:
    """The book between Project Gutenberg's header and its licence."""
    header = (
        _GUTENBERG_START.search(text, 0, PIECE) if "gutenberg" in text[:PIECE].lower() else None
    )
    if header is None:
        return text
    licence = _GUTENBERG_END.search(text, max(header.end(), len(text) - PIECE))
    return text[header.end() : licence.start() if licence else len(text)]


def _has_content(text: str) -> bool:
    return bool(text) and not text.isspace()


def _read(
    paths: Sequence[Path], collector: Collector, settings: ReadingSettings, progress: Progress
) -> Corpus:
    if not paths:
        raise InputError("Choose a file or a folder.")
    by_file: list[tuple[PurePath, list[Document]]] = []
    notes: list[str] = []
    for done, path in enumerate(dict.fromkeys(map(Path, paths))):
        progress.report(done / len(paths), f"Reading {path.name}")
        before, share = len(by_file), progress.part(done / len(paths), (done + 1) / len(paths))
        for file in collector.collect(path):
            progress.report(done / len(paths), f"Reading {file.path.name}")
            try:
                by_file.append((file.path, _documents(file, settings, notes, share)))
            except NoText:
                if not file.found:
                    raise
                collector.skipped.append(file.path.name)
        if len(by_file) == before:
            kinds = " ".join(SUFFIXES)
            raise NoText(f"{path.name or path} is empty, or holds no text files ({kinds}).")
    if skipped := collector.skipped:
        more = f" and {len(skipped) - 3:,} more" * (len(skipped) > 3)
        notes.append(f"Passed over as empty or not text: {', '.join(skipped[:3])}{more}.")
    documents = _with_labels_merged(_labelled(by_file, settings.labels))
    return Corpus(_name(paths), documents, notes=tuple(dict.fromkeys(notes)))


def _documents(
    file: File, settings: ReadingSettings, notes: list[str], progress: Progress
) -> list[Document]:
    name, suffix = file.path.name, file.path.suffix.lower()
    text = decode(file.data, name, settings.encoding, notes)
    form = settings.format
    if form == "auto":
        is_json = suffix in (*JSON_SUFFIXES, ".json")
        form = "table" if suffix in TABLE_SUFFIXES else "jsonl" if is_json else "text"
    if form == "text":
        book = without_gutenberg(text) if settings.strip_gutenberg else text
        if book is not text:
            notes.append("Project Gutenberg's header and licence were left out.")
        documents = [Document(name, book)] if _has_content(book) else []
    else:
        from lmstudio.text import tables

        read = tables.read_table if form == "table" else tables.read_json_lines
        documents, blank, lines = [], 0, text.count("\n") + 1
        for record in read(text, name, tables.Columns(settings.text_column, settings.label_column)):
            if len(documents) % 200 == 0:
                progress.report(min(record.line / lines, 1), f"Reading {name}")
            if record.text:
                documents.append(Document(f"{name}:{record.line}", record.text, record.label))
            blank += not record.text
        if blank:
            notes.append(f"{name}: passed over {blank:,} row{'s' * (blank > 1)} with no text.")
    if not documents:
        raise NoText(
            f"{name} is empty." if form == "text" else f"{name} is empty: no row holds a text."
        )
    return documents


def _labelled(by_file: list[tuple[PurePath, list[Document]]], source: str) -> Iterator[Document]:
    folders = [Path(path).absolute().parent.name for path, _ in by_file]
    if source == "auto" and not any(d.label for _, documents in by_file for d in documents):
        few_files = 1 < len(by_file) <= _MOST_FILE_LABELS
        source = "folder" if len(set(folders)) > 1 else "file" if few_files else "none"
    for (path, documents), folder in zip(by_file, folders, strict=True):
        names = {"file": normalise(path.stem), "folder": normalise(folder), "none": None}
        for document in documents:
            yield _with_label(document, names.get(source, document.label) or None)


def _with_labels_merged(found: Iterable[Document]) -> tuple[Document, ...]:
    """`Spam`, `spam.` and full-width letters all take the commonest spelling of that label."""
    documents = list(found)
    commonest: dict[str, str] = {}
    merged: dict[str | None, str] = {}
    for label, _ in Counter(d.label for d in documents if d.label).most_common():
        key = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
        merged[label] = commonest.setdefault(key, label)
    return tuple(_with_label(document, merged.get(document.label)) for document in documents)


def _with_label(document: Document, label: str | None) -> Document:
    return document if label == document.label else replace(document, label=label)


def _name(paths: Sequence[Path]) -> str:
    first = Path(paths[0]).absolute()
    name = PurePath(first.name.removesuffix(".gz") or "text").stem
    return name if len(paths) == 1 else f"{name} and {len(paths) - 1} more"
