"""Sorting a table's rows by the value in one column."""

from __future__ import annotations

from collections.abc import Iterable

from lmstudio.text.labels import label_key


def members_by_value(values: Iterable[str]) -> dict[str, list[int]]:
    """The places of each value, under its first spelling. As with labels, `Agr` is `agr`."""
    spellings: dict[str, str] = {}
    members: dict[str, list[int]] = {}
    for index, value in enumerate(values):
        members.setdefault(spellings.setdefault(label_key(value), value), []).append(index)
    return members
