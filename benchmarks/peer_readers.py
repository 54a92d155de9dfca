"""For each format, the usual few lines that get its text with the usual library."""

from __future__ import annotations

import bz2
import csv
import gzip
import json
import lzma
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path


def _table(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        return [row["text"] for row in csv.DictReader(file)]


def _tar(path: Path) -> list[str]:
    with tarfile.open(path) as archive:
        return [file.read().decode() for each in archive if (file := archive.extractfile(each))]


def _conllu(path: Path) -> list[str]:
    from nltk.parse.dependencygraph import DependencyGraph

    graphs = (DependencyGraph(rows, top_relation_label="dep") for rows in _blocks(path))
    return [" ".join(node["word"] or "" for node in graph.nodes.values()) for graph in graphs]


def _blocks(path: Path) -> list[str]:
    return [block for block in path.read_text("utf-8").split("\n\n") if block.strip()]


def _markdown(path: Path) -> list[str]:
    from markdown_it import MarkdownIt

    return [MarkdownIt().render(path.read_text("utf-8"))]


def _html(data: bytes) -> str:
    import lxml.html

    return str(lxml.html.fromstring(data).text_content())


def _xml(data: bytes) -> list[str]:
    from xml.etree import ElementTree

    return list(ElementTree.fromstring(data).itertext())


def _epub(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as book:
        return [_html(book.read(name)) for name in book.namelist() if name.endswith("html")]


def _subtitles(path: Path) -> list[str]:
    import pysubs2

    return [event.plaintext for event in pysubs2.load(str(path))]


def _word(path: Path) -> list[str]:
    import docx

    return [paragraph.text for paragraph in docx.Document(str(path)).paragraphs]


def _sheet(path: Path) -> list[str]:
    import openpyxl

    return [row[1] for row in openpyxl.load_workbook(path, read_only=True)["Texts"].values]


def _parquet(path: Path) -> list[str]:
    import pyarrow.parquet

    return list(pyarrow.parquet.read_table(path)["text"].to_pylist())


def _pdf(path: Path) -> list[str]:
    import pypdfium2

    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]


#: By the suffix of the file: the peer's name, and its reader.
PEERS: dict[str, tuple[str, Callable[[Path], object]]] = {
    "txt": ("open", lambda path: path.read_text("utf-8")),
    "txt.gz": ("gzip", lambda path: gzip.decompress(path.read_bytes()).decode()),
    "txt.bz2": ("bz2", lambda path: bz2.decompress(path.read_bytes()).decode()),
    "txt.xz": ("lzma", lambda path: lzma.decompress(path.read_bytes()).decode()),
    "zip": ("zipfile", lambda path: zipfile.ZipFile(path).read("text.txt").decode()),
    "tar": ("tarfile", _tar),
    "csv": ("csv", _table),
    "jsonl": ("json", lambda path: [json.loads(line)["text"] for line in path.open("rb")]),
    "json": ("json", lambda path: json.loads(path.read_bytes())["data"]),
    "conllu": ("nltk", _conllu),
    "md": ("markdown-it", _markdown),
    "html": ("lxml", lambda path: _html(path.read_bytes())),
    "xml": ("ElementTree", lambda path: _xml(path.read_bytes())),
    "srt": ("pysubs2", _subtitles),
    "docx": ("python-docx", _word),
    "odt": ("ElementTree", lambda path: _xml(zipfile.ZipFile(path).read("content.xml"))),
    "epub": ("lxml", _epub),
    "xlsx": ("openpyxl", _sheet),
    "parquet": ("pyarrow", _parquet),
    "pdf": ("pypdfium2", _pdf),
}
