"""Documents that are a zip of XML files: Word, OpenDocument, Excel and EPUB."""

from __future__ import annotations

import contextlib
import io
import zipfile
from collections.abc import Iterator

from lmstudio.text.formats.base import Input

_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".emf", ".wmf", ".mp3", ".mp4")


@contextlib.contextmanager
def open_package(file: Input) -> Iterator[zipfile.ZipFile]:
    """The zip, once the size of all but its pictures is known to be within the limit."""
    with file.parsing(), zipfile.ZipFile(io.BytesIO(file.data)) as package:
        parts = [part for part in package.infolist() if not part.filename.lower().endswith(_MEDIA)]
        file.check_unpacked(sum(part.file_size for part in parts))
        if any(part.flag_bits & 1 for part in parts):
            raise file.encrypted()
        manifest = "META-INF/manifest.xml"
        if manifest in package.namelist() and b"encryption-data" in package.read(manifest):
            raise file.encrypted()
        yield package
