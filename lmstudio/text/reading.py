"""From files to a corpus."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import IO, NoReturn

from lmstudio.errors import InputError
from lmstudio.memory import NoRoom
from lmstudio.progress import SILENT, Progress
from lmstudio.text.advice import Advice, Ambiguous, check_language, sample_lines
from lmstudio.text.charset import NoText, decode
from lmstudio.text.compression import without_packed_suffix
from lmstudio.text.corpus import Corpus, Document, KnownLayout, Part
from lmstudio.text.files import Collector, File, PastTheLimit, check_size
from lmstudio.text.formats.base import FileSample, Input, Record
from lmstudio.text.formats.catalogue import FORMATS, SUFFIXES
from lmstudio.text.labels import labelled, with_labels_merged
from lmstudio.text.normalising import is_blank, normalise
from lmstudio.text.pieces import without_pieces
from lmstudio.text.reading_settings import ReadingSettings as ReadingSettings
from lmstudio.text.sentences import lines_of, split_sentences

#: In a folder, such files describe or fetch the corpus, unless there is nothing else.
_COMPANIONS = {".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".bib", ".dtd", ".xsd", ".svg"}
_COMPANIONS |= {".py", ".ipynb", ".sh", ".pl", ".r", ".js", ".css"}
_STANDARD_INPUT = "standard input"


@dataclass
class ReadingDetails:
    """What a reading saw, for the import dialog. It is filled in even if the reading fails."""

    #: The start of the first file, or of the one that could not be read.
    sample: FileSample | None = None
    advice: list[Advice] = field(default_factory=list)
    #: What the user must decide before the reading can succeed.
    question: Advice | None = None


def read_corpus(
    paths: Sequence[Path],
    progress: Progress = SILENT,
    settings: ReadingSettings | None = None,
    findings: ReadingDetails | None = None,
) -> Corpus:
    """One corpus from these files, folders and archives."""
    if not paths:
        raise InputError("Choose a file or a folder.")
    reader, distinct = _CorpusReader(settings, findings), list(dict.fromkeys(map(Path, paths)))
    for done, path in enumerate(distinct):
        reader.add_path(path, progress.part(done / len(distinct), (done + 1) / len(distinct)))
    first = without_packed_suffix(PurePath(distinct[0].absolute().name or "text")).stem
    return reader.corpus(first if len(paths) == 1 else f"{first} and {len(paths) - 1} more")


def read_parts(
    files: dict[Part, Path],
    progress: Progress = SILENT,
    settings: ReadingSettings | None = None,
    findings: ReadingDetails | None = None,
) -> Corpus:
    """A corpus whose training, validation and test parts are separate files or folders."""
    if "train" not in files:
        raise InputError("Choose a training file.")
    collector, corpora = Collector(), dict[Part, Corpus]()
    for done, (part, path) in enumerate(files.items()):
        reader = _CorpusReader(settings, findings if part == "train" else None, collector)
        reader.add_path(path, progress.part(done / len(files), (done + 1) / len(files)))
        corpora[part] = reader.corpus(without_packed_suffix(path.absolute()).stem or "text")
    documents = with_labels_merged(
        replace(document, part=part)
        for part, corpus in corpora.items()
        for document in corpus.documents
    )
    notes = dict.fromkeys(note for corpus in corpora.values() for note in corpus.notes)
    return replace(corpora["train"], documents=documents, notes=tuple(notes))


def read_pasted(
    text: str,
    name: str = "Pasted text",
    settings: ReadingSettings | None = None,
    findings: ReadingDetails | None = None,
) -> Corpus:
    """A corpus from pasted text, split into parts like any file."""
    settings = (settings or ReadingSettings()).replace(encoding="utf-8")
    reader = _CorpusReader(settings, findings)
    reader.add_stream(io.BytesIO(text.encode(errors="replace")), "The text")
    return reader.corpus(name)


def text_in_stream(stream: IO[bytes], encoding: str | None = None) -> str:
    """All the text on standard input, as it stands."""
    files = Collector().unpack(stream, PurePath(_STANDARD_INPUT))
    return "\n".join(decode(file.data, file.path.name, encoding) for file, _ in files)


def read_text(path: Path, encoding: str | None = None) -> str:
    """All the text of a plain file, as it stands."""
    texts = [decode(file.data, file.path.name, encoding) for file, _ in Collector().collect(path)]
    if not any(text.strip() for text in texts):
        raise NoText(f"{path.name} is empty.")
    return "\n".join(texts)


def read_sentences(
    source: Path | bytes | IO[bytes],
    settings: ReadingSettings | None = None,
    layout: str = "lines",
    notes: list[str] | None = None,
    language: str = "",
) -> list[str]:
    """The sentences to score or, with the layout "none", the documents. Oddities join `notes`."""
    texts = [record.text for record in read_to_score(source, settings, notes)]
    if layout == "none":
        return texts
    return [sentence for text in texts for sentence in split_sentences(text, layout, language)]


def read_to_score(
    source: Path | bytes | IO[bytes],
    settings: ReadingSettings | None = None,
    notes: list[str] | None = None,
) -> list[Record]:
    """The documents of a text to be scored, each with the line where it begins."""
    reader = _CorpusReader((settings or ReadingSettings()).replace(labels="none"))
    name = source.name if isinstance(source, Path) else _STANDARD_INPUT
    if isinstance(source, Path):
        reader.add_path(source, SILENT)
    else:
        reader.add_stream(io.BytesIO(source) if isinstance(source, bytes) else source)
    records = [record for _, records in reader.by_file for record in records]
    if not any(any(split_sentences(record.text, "lines")) for record in records):
        raise NoText(f"{name} is empty.")
    if notes is not None:
        notes += reader.notes(name)
    return records


def each_line(records: Iterable[Record]) -> list[Record]:
    """A record for each line that is not blank, with its number."""
    return [
        Record(text.strip(" \t\f\v"), record.label, number)
        for record in records
        for number, text in enumerate(lines_of(record.text), record.line)
        if not is_blank(text)
    ]


class _CorpusReader:
    """Reads one file after another, and then puts them together."""

    def __init__(
        self,
        settings: ReadingSettings | None,
        findings: ReadingDetails | None = None,
        collector: Collector | None = None,
    ) -> None:
        self.by_file: list[tuple[PurePath, list[Record]]] = []
        self._settings, self._findings = settings or ReadingSettings(), findings or ReadingDetails()
        self._collector = collector or Collector()
        self._notes: list[str] = []
        #: The files of the present folder that could not be read as what they seem to be.
        self._set_aside: list[tuple[Input, InputError]] = []
        self._layouts, self._tokenized = set[KnownLayout](), set[bool]()

    def add_path(self, path: Path, progress: Progress) -> None:
        self._add(self._collector.collect(path, progress), path.name or str(path))

    def add_stream(self, stream: IO[bytes], name: str = _STANDARD_INPUT) -> None:
        self._add(self._collector.unpack(stream, PurePath(name)), name)

    def corpus(self, name: str) -> Corpus:
        by_file = [(path, _documents(path.name, records)) for path, records in self.by_file]
        return Corpus(
            name,
            with_labels_merged(labelled(by_file, self._settings.labels)),
            notes=tuple(self.notes(name)),
            layout=next(iter(self._layouts)) if len(self._layouts) == 1 else "",
            tokenized=self._tokenized == {True},
        )

    def notes(self, name: str) -> list[str]:
        notes, advice = self._notes, self._findings.advice
        for names, reason in (
            (self._collector.skipped, "empty or not text"),
            (self._collector.readmes, "a README or licence"),
        ):
            more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
            if names:
                notes.append(f"Passed over as {reason}: {', '.join(names[:3])}{more}.")
        lines = sample_lines([record.text for _, records in self.by_file for record in records])
        name = self.by_file[0][0].name if len(self.by_file) == 1 else name
        if doubt := check_language(lines, name, self._settings):
            advice.append(doubt)
        if len(notes) > 10:
            notes = [*notes[:6], f"There are {len(notes) - 8:,} more notes.", *notes[-2:]]
        return list(dict.fromkeys([*(each.note for each in advice), *notes]))

    def _add(self, files: Iterable[tuple[File, Progress]], name: str) -> None:
        before, companions = len(self.by_file), []
        self._set_aside = []
        for file, progress in files:
            if file.found and file.path.suffix.lower() in _COMPANIONS:
                companions.append((file, progress))
            else:
                self._add_file(file, progress)
        if len(self.by_file) > before:
            self._collector.skipped += (file.path.name for file, _ in companions)
        else:
            for file, progress in companions:
                self._add_file(file, progress)
        as_text = sum(FORMATS[opened.format].is_text for opened, _ in self._set_aside)
        if self._set_aside and len(self.by_file) == before + as_text:
            self._refuse(*self._set_aside[0])
        if len(self.by_file) == before:
            raise NoText(f"{name} is empty, or holds no text files.")

    def _refuse(self, opened: Input, error: InputError) -> NoReturn:
        self._findings.sample = opened.sample([])
        self._findings.question = error.advice if isinstance(error, Ambiguous) else None
        raise error

    def _add_file(self, file: File, progress: Progress, as_text: bool = False) -> None:
        # The window starts without reading a file, and so without this.
        from lmstudio.text.formats.detection import read_records

        collector = self._collector
        settings = self._settings.replace(format="text") if as_text else self._settings
        earlier = collector.size - len(file.data)

        def check_unpacked(size: int) -> None:
            check_size(earlier + size, f"{file.path.name}, once unpacked,")
            collector.size = max(collector.size, earlier + size)

        opened = Input(file.path, file.data, settings, progress, check_unpacked)
        try:
            records = list(read_records(opened))
        except InputError as error:
            if file.found and isinstance(error, NoText):
                collector.skipped.append(file.path.name)
                return
            is_too_large = isinstance(error, PastTheLimit | NoRoom)
            if not file.found or is_too_large or _is_as_declared(opened):
                self._refuse(opened, error)
            # One odd file does not stop a folder, unless there is no other.
            self._set_aside.append((opened, error))
            if FORMATS[opened.format].is_text:
                self._notes.append(f"{file.path.name} was read as plain text.")
                self._add_file(file, progress, as_text=True)
            else:
                self._notes.append(f"Passed over: {error}")
            return
        if not self.by_file:
            self._findings.sample = opened.sample(records)
        if settings.pieces:
            records = list(_without_pieces(records, settings, progress))
        self.by_file.append((file.path, records))
        self._notes += opened.notes
        if not self._findings.advice:
            self._findings.advice += opened.advice
        self._layouts.add(opened.layout)
        self._tokenized.add(opened.tokenized)


def _is_as_declared(file: Input) -> bool:
    """Whether the user or the suffix said that the file has the text format that was tried."""
    if file.format in ("", "text"):
        return True
    is_declared = file.settings.format != "auto" or file.format == SUFFIXES.get(
        file.path.suffix.lower()
    )
    return is_declared and FORMATS[file.format].is_text


def _without_pieces(
    records: list[Record], settings: ReadingSettings, progress: Progress
) -> Iterator[Record]:
    """A line with a label begins a record. One without, such as a message's second, joins it."""
    names = settings.pieces
    for record in records:
        start, label, texts = record.line, record.label, list[str]()
        for number, line in enumerate(lines_of(record.text), record.line):
            progress.check()
            text, value = without_pieces(line, names, settings.label_piece)
            if value:
                if any(map(str.strip, texts)):
                    yield Record("\n".join(texts), label, start)
                start, label, texts = number, normalise(value), []
            texts.append(text)
        yield Record("\n".join(texts), label, start)


def _documents(name: str, records: list[Record]) -> list[Document]:
    if len(records) == 1:
        return [Document(name, records[0].text, records[0].label)]
    return [Document(f"{name}:{each.line}", each.text, each.label) for each in records]
