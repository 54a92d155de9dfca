"""Telling a `.lmstudio` file from any other, without loading what reads one."""

from pathlib import Path

SUFFIX = ".lmstudio"
#: A zip's first member has its name at this byte, so even a file cut short shows what it was.
_MARK, _MARK_AT = b"lmstudio.json", 30


def is_saved_work(path: Path) -> bool:
    """By its name or, if it has been renamed, by how it begins."""
    return path.suffix.lower() == SUFFIX or is_marked(path)


def is_marked(path: Path) -> bool:
    try:
        # Reading from a pipe would use up what it holds.
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_MARK_AT + len(_MARK))
    except OSError:
        return False
    return start.startswith(b"PK") and start[_MARK_AT:] == _MARK
