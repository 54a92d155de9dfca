"""Paragraphs saved in each format that can be imported, for the benchmark and the tests."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import textwrap
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape

Paragraphs = Sequence[str]


def zipped(members: Mapping[str, str | bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members: Mapping[str, bytes]) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def plain(paragraphs: Paragraphs) -> bytes:
    return "\n\n".join(paragraphs).encode()


def _tagged(tag: str, paragraphs: Paragraphs) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>\n" for text in paragraphs)


def html(paragraphs: Paragraphs) -> bytes:
    head = "<!DOCTYPE html><html><head><title>Page</title><style>p {}</style></head>"
    return f"{head}<body><nav>Home</nav>{_tagged('p', paragraphs)}</body></html>".encode()


def tei(paragraphs: Paragraphs) -> bytes:
    head = '<?xml version="1.0"?><TEI><teiHeader><p>Terms</p></teiHeader>'
    return f"{head}<text><body>{_tagged('p', paragraphs)}</body></text></TEI>".encode()


def table(paragraphs: Paragraphs) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([("id", "text"), *enumerate(paragraphs)])
    return text.getvalue().encode()


def json_lines(paragraphs: Paragraphs) -> bytes:
    rows = ({"id": number, "text": text} for number, text in enumerate(paragraphs))
    return "\n".join(map(json.dumps, rows)).encode()


def conllu(paragraphs: Paragraphs) -> bytes:
    def rows(text: str) -> str:
        words = enumerate(text.split(), 1)
        return "".join(f"{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t_\n" for n, word in words)

    return "\n".join(map(rows, paragraphs)).encode()


def srt(paragraphs: Paragraphs) -> bytes:
    cues = enumerate(paragraphs, 1)
    return "".join(f"{n}\n00:00:01,000 --> 00:00:02,000\n{text}\n\n" for n, text in cues).encode()


def docx(paragraphs: Paragraphs) -> bytes:
    """python-docx's empty document, with the paragraphs put in as text, which is far quicker."""
    import docx

    empty = io.BytesIO()
    docx.Document().save(empty)
    with zipfile.ZipFile(empty) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    body = "".join(f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>" for text in paragraphs)
    name = "word/document.xml"
    parts[name] = parts[name].replace(b"<w:body>", f"<w:body>{body}".encode())
    return zipped(parts)


def odt(paragraphs: Paragraphs) -> bytes:
    names = 'xmlns:office="urn:office" xmlns:text="urn:text"'
    body = f"<office:body><office:text>{_tagged('text:p', paragraphs)}</office:text></office:body>"
    content = f"<office:document-content {names}>{body}</office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def epub(paragraphs: Paragraphs, per_chapter: int = 200, **more: str) -> bytes:
    """The chapters are stored last first, so that only the spine gives their order."""
    starts = range(0, len(paragraphs), per_chapter)
    items = "".join(f'<item id="c{n}" href="c%20{n}.xhtml" media-type="html"/>' for n in starts)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in starts)
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="b/a.opf"/></container>',
            "b/a.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{f"b/c {n}.xhtml": html(paragraphs[n : n + per_chapter]) for n in reversed(starts)},
            **more,
        }
    )


def workbook(sheets: Mapping[str, Iterable[Sequence[object]]]) -> bytes:
    import openpyxl

    book, data = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def parquet(paragraphs: Paragraphs) -> bytes:
    import pyarrow
    import pyarrow.parquet

    data = io.BytesIO()
    columns = {"id": range(len(paragraphs)), "text": paragraphs}
    pyarrow.parquet.write_table(pyarrow.table(columns), data)
    return data.getvalue()


def pdf_of_pages(pages: Sequence[Sequence[tuple[int, int, str]]], trailer: str = "") -> bytes:
    """Each page is its lines, each with its distance from the left and from the foot."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    escapes = str.maketrans({"(": r"\(", ")": r"\)", "\\": r"\\"})
    for lines in pages:
        drawn = "".join(f"BT/F 9 Tf {x} {y} Td({t.translate(escapes)})Tj ET\n" for x, y, t in lines)
        fonts = "/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{fonts}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    parts, index, size = ["%PDF-1.4\n"], [], 9
    for number, content in enumerate(objects, 1):
        index.append(f"{size:010} 00000 n \n")
        parts.append(f"{number} 0 obj\n{content}\nendobj\n")
        size += len(parts[-1])
    count = len(objects) + 1
    parts += (f"xref\n0 {count}\n0000000000 65535 f \n", *index)
    parts.append(f"trailer<</Size {count}/Root 1 0 R{trailer}>>\nstartxref\n{size}\n%%EOF\n")
    return "".join(parts).encode("cp1252", errors="replace")


def pdf(paragraphs: Paragraphs) -> bytes:
    wrap = textwrap.TextWrapper(100, break_on_hyphens=False).wrap
    lines = [line for text in paragraphs for line in wrap(text)]
    pages = (lines[at : at + 60] for at in range(0, len(lines), 60))
    return pdf_of_pages([[(40, 760 - 12 * n, t) for n, t in enumerate(page)] for page in pages])


#: By the suffix of the file.
SAVERS: dict[str, Callable[[Paragraphs], bytes]] = {
    "txt": plain,
    "txt.gz": lambda paragraphs: gzip.compress(plain(paragraphs), 1),
    "txt.bz2": lambda paragraphs: bz2.compress(plain(paragraphs), 1),
    "txt.xz": lambda paragraphs: lzma.compress(plain(paragraphs), preset=0),
    "zip": lambda paragraphs: zipped({"text.txt": plain(paragraphs)}),
    "tar": lambda paragraphs: tarred({"text.txt": plain(paragraphs)}),
    "csv": table,
    "jsonl": json_lines,
    "json": lambda paragraphs: json.dumps({"about": "A text", "data": paragraphs}).encode(),
    "conllu": conllu,
    "md": plain,
    "html": html,
    "xml": tei,
    "srt": srt,
    "docx": docx,
    "odt": odt,
    "epub": epub,
    "xlsx": lambda paragraphs: workbook({"Texts": [("id", "text"), *enumerate(paragraphs)]}),
    "parquet": parquet,
    "pdf": pdf,
}
