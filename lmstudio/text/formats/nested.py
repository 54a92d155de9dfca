"""Records with fields inside fields, as JSON, XML and Parquet have them, read as a table."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lmstudio.errors import InputError
from lmstudio.text import tables
from lmstudio.text.charset import without_codes
from lmstudio.text.formats.base import Input, Record


def records_of(
    items: Iterable[tuple[int, object]], file: Input, alike: bool = False
) -> Iterator[Record]:
    """A record for each item, given with its line. A field inside another is `outer.inner`.

    Where the items should be `alike`, one without the text field is a fault.
    """
    items = iter(items)
    sample = list(itertools.islice(items, tables.SAMPLE))
    if not sample:
        return
    flat = [fields_of(item) for _, item in sample]
    # A field is the same one in any letter case.
    paths = {path.casefold(): path for fields in flat for path in fields}
    rows = [_cells(fields, paths) for fields in flat]
    text_at, label_at = tables.choose_columns(list(paths.values()), rows, file)
    keys = [list(paths)[at] for at in (text_at, label_at) if at is not None]
    wanted = [paths[key] for key in keys]
    for line, item in itertools.chain(sample, items):
        file.progress.check()
        values = [item.get(path) for path in wanted] if isinstance(item, dict) else [item]
        if all(isinstance(value, str | int) for value in values):
            cells = list(map(_text_of, values))
        else:
            fields = fields_of(item)
            if alike and "." not in keys[0] and keys[0] not in map(str.casefold, fields):
                raise InputError(f"{file.name}, line {line}: there is no {wanted[0]!r} field.")
            cells = _cells(fields, keys)
        yield Record(cells[0], tables.label_of(cells, 1), line)


def _cells(fields: dict[str, list[str]], keys: Iterable[str]) -> list[str]:
    folded = {path.casefold(): lines for path, lines in fields.items()}
    return ["\n".join(filter(None, folded.get(key, ()))) for key in keys]


def fields_of(item: object) -> dict[str, list[str]]:
    """The lines of each field. The items of a list are the lines of one text, or its words."""
    fields = defaultdict[str, list[str]](list)

    def add(path: str, value: object) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                add(f"{path}.{key}" if path else str(key), inner)
        elif isinstance(value, list | tuple) and _are_words(value):
            add(path, " ".join(value))
        elif isinstance(value, list | tuple):
            for inner in value or [None]:
                add(path, inner)
        else:
            fields[path or "text"].append(_text_of(value))

    add("", item)
    return fields


def _are_words(items: list[str] | tuple[str, ...]) -> bool:
    if not items or not all(isinstance(item, str) for item in items):
        return False
    return sum(" " in item or len(item.encode()) > 24 for item in items) < len(items) / 4


def _text_of(value: object) -> str:
    if isinstance(value, str):
        if not value.isascii():
            # JSON can spell half of a surrogate pair, which is not a character.
            value = value.encode(errors="replace").decode()
        return tables.unwrapped(without_codes(value).replace("\0", "").strip())
    if value is None or isinstance(value, bytes):
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)
