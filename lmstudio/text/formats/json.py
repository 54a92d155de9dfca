"""JSON and JSON Lines, wherever in them the list of texts lies."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from lmstudio.errors import InputError
from lmstudio.text import tables
from lmstudio.text.formats import nested
from lmstudio.text.formats.base import Input, Record

#: People also leave comments there, and the fence of a block of code.
_BETWEEN_VALUES = re.compile(r"(?:[\s,]++|(?://|```).*+)*+")


def read(file: Input) -> Iterator[Record]:
    try:
        values = _values(file)
        first = list(itertools.islice(values, 2))
        if len(first) == 1:
            items = _items(first[0][1], file.settings.text_column)
            yield from nested.records_of(enumerate(items, 1), file)
        else:
            yield from nested.records_of(itertools.chain(first, values), file, alike=True)
    except RecursionError:
        raise _too_deep(file) from None


def items_as_typed(file: Input) -> list[Any]:
    """Every record, with a number such as 1.50 left as it is written."""
    try:
        values = [value for _, value in _values(file, parse_float=str)]
        return _items(values[0], "") if len(values) == 1 else values
    except RecursionError:
        raise _too_deep(file) from None


def _too_deep(file: Input) -> InputError:
    return InputError(f"{file.name} is JSON that is nested too deeply to be read.")


def _values(
    file: Input, parse_float: Callable[[str], Any] | None = None
) -> Iterator[tuple[int, Any]]:
    """Each value with its line. JSON Lines has many, and they may be spread over lines too."""
    # Calling Python for each object lets the window draw while a large value is parsed.
    decoder = json.JSONDecoder(
        strict=False, object_hook=lambda fields: fields, parse_float=parse_float
    )
    text, line, start, end = file.text, 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError as error:
            line, cause = getattr(error, "lineno", line), getattr(error, "msg", "too large")
            raise InputError(f"{file.name}, line {line}: not valid JSON ({cause}).") from None
        if line % 200 == 0:
            file.report(end / len(text))
        yield line, value


def _items(value: Any, text_column: str) -> list[Any]:
    """The records of a file that is one value."""
    if isinstance(value, list):
        is_table = all(isinstance(row, list) and len(row) == len(value[0]) for row in value)
        if is_table and any(len(set(map(tables.is_phrase, map(str, r)))) > 1 for r in value[:9]):
            return [{str(at): cell for at, cell in enumerate(row, 1)} for row in value]
        return value
    if not isinstance(value, dict) or not value:
        return [value]
    inner = {key: each for key, each in value.items() if isinstance(each, list | dict)}
    is_headed = any(tables.is_header([key], text_column) for key in value)
    if is_headed and len(inner) == len(value) > 1 and len(set(map(len, inner.values()))) == 1:
        # A table by columns, as pandas writes it: {"text": {"0": ...}, "label": {"0": ...}}.
        columns = [each.values() if isinstance(each, dict) else each for each in inner.values()]
        return [dict(zip(inner, row, strict=True)) for row in zip(*columns, strict=True)]
    if len(inner) == len(value) > 1 and all(map(_is_list_of_strings, inner.values())):
        return [{"label": key, "text": text} for key, texts in inner.items() for text in texts]
    sizes = {key: _size(each) for key, each in value.items()}
    largest = max(sizes, key=lambda key: sizes[key])
    if any(tables.is_header([key], text_column) for key in value.keys() - inner.keys()):
        return [value]
    if len(inner) == len(value) > 1 and _are_alike(list(inner.values())):
        return list(value.values())
    if largest in inner or (len(inner) == 1 and sizes[largest] < 1000):
        return _items(inner[max(inner, key=lambda key: sizes[key])], text_column)
    # Texts under their ids are many. The fields of one record are few.
    phrases = sum(tables.is_phrase(each) for each in value.values() if isinstance(each, str))
    return list(value.values()) if phrases > max(0.7 * len(value), 2) else [value]


def _is_list_of_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _are_alike(values: list[Any]) -> bool:
    """Whether these are records under their ids."""
    return all(isinstance(each, dict) and each.keys() & values[0].keys() for each in values)


def _size(value: Any) -> int:
    """How much text a value holds."""
    if isinstance(value, dict | list):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 0
