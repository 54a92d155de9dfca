"""Where the commands and the API may write. Unlike the window, they cannot ask before replacing."""

from __future__ import annotations

import codecs
from pathlib import Path
from typing import Literal

from lmstudio.atomic import require_writable
from lmstudio.errors import InputError
from lmstudio.text.compression import naming_failures

OutputKind = Literal["workspace", "arpa", "html", "runs", "surprisal", "pairs"]
_NAMES = {
    "workspace": "a workspace",
    "arpa": "an ARPA model",
    "html": "a report of this program",
    "runs": "a table of runs",
    "surprisal": "an earlier table of surprisals",
    "pairs": "an earlier table of pairs",
}
#: These tables begin with the user's own columns, and are known by how their header ends.
_LAST_HEADINGS = {
    "surprisal": b",surprisal,surprisal_corrected,unknown\r\n",
    "pairs": b",surprisal_good,surprisal_bad,correct\r\n",
}


def check_output(path: Path, kind: OutputKind) -> None:
    """Refuse a place that cannot be written, and a file that is not of the kind to be written."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    require_writable(path)
    if path.exists() and path.stat().st_size and not _holds(path, kind):
        raise InputError(
            f"Cannot write {path}: it exists, and is not {_NAMES[kind]}. "
            "Choose another name, or delete it first."
        )


def _holds(path: Path, kind: OutputKind) -> bool:
    """By what is in the file, whatever its name."""
    if kind == "workspace":
        from lmstudio.workspace.storage.recognising import is_marked

        return is_marked(path)
    if kind == "arpa":
        from lmstudio.models.arpa import has_arpa_header

        return has_arpa_header(path)
    with naming_failures(path), path.open("rb") as file:
        beginning = file.read(100_000)
    if kind == "runs":
        return beginning.removeprefix(codecs.BOM_UTF8).startswith(b"spec,")
    if kind in _LAST_HEADINGS:
        return _LAST_HEADINGS[kind] in beginning
    signs = (b"Content-Security-Policy", b">Language Model Studio ")
    return beginning.startswith(b"<!DOCTYPE html>") and all(sign in beginning for sign in signs)
