"""The selection in a saved file. A value that makes no sense is left at its default.

The texts and models are worth opening even if the view of them is not.
"""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Callable
from typing import Any

from lmstudio.analysis.focus import Focus, Probe
from lmstudio.analysis.notation import Notation
from lmstudio.workspace import layouts
from lmstudio.workspace.selection import Selection
from lmstudio.workspace.storage.archive import Damaged, field, items, require

_PLAIN = {"model_id": int, "dataset_id": int, "total": bool, "show_test": bool, "conceal": bool}
_DEEPEST = 64


def record_of(selection: Selection) -> dict[str, Any]:
    """As JSON values that share nothing with the selection."""
    return {name: getattr(selection, name) for name in _PLAIN} | {
        "focus": dataclasses.asdict(selection.focus),
        "notation": selection.notation.values(),
        "layout": selection.layout,
        "options": copy.deepcopy(selection.options),
    }


def apply_record(selection: Selection, record: Any) -> None:
    """Replace the whole selection."""
    defaults = Selection()
    record = _as_json(record)

    def read(name: str, how: Callable[[], Any]) -> Any:
        try:
            return how()
        except (Damaged, ValueError):
            return getattr(defaults, name)

    def plain(name: str) -> Any:
        return read(name, lambda: field(record, name, _PLAIN[name]))

    selection.set(
        **{name: plain(name) for name in _PLAIN},
        focus=read("focus", lambda: _focus(field(record, "focus", dict))),
        notation=read("notation", lambda: _notation(field(record, "notation", dict))),
        layout=read("layout", lambda: _layout(field(record, "layout", str))),
        options=read("options", lambda: usable_options(field(record, "options", dict))),
    )


def usable_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those that Qt can be handed, less any arrangement that cannot be shown."""
    return {
        key: value
        for key, value in options.items()
        if _is_tame(value) and (not key.startswith("layout.") or is_layout(value))
    }


def is_layout(tree: Any) -> bool:
    """Whether this is a well-formed tree in which each panel exists, and appears once."""
    if tree == {}:
        return True
    if not (_is_tame(tree) and _is_tree(tree)):
        return False
    names = _panels(tree)
    known = {name for usual in layouts.LAYOUTS.values() for name in _panels(usual)}
    return len(set(names)) == len(names) and known.issuperset(names)


def _panels(tree: layouts.Tree) -> list[str]:
    return [name for tile in layouts.tiles(tree) for name in tile["tabs"]]


def _is_tree(tree: Any) -> bool:
    try:
        if "tabs" in field({"tree": tree}, "tree", dict):
            return tree.get("current") in items(tree, "tabs", str)
        children, sizes = field(tree, layouts.direction_of(tree), list), field(tree, "sizes", list)
    except Damaged:
        return False
    numbers = all(type(size) in (int, float) and 0 <= size < 1e9 for size in sizes)
    sized = numbers and len(sizes) == len(children) and sum(sizes) > 0
    return sized and all(map(_is_tree, children))


def _is_tame(value: Any, depth: int = 0) -> bool:
    if isinstance(value, dict | list):
        inside = value.values() if isinstance(value, dict) else value
        return depth < _DEEPEST and all(_is_tame(item, depth + 1) for item in inside)
    if isinstance(value, int):
        return abs(value) < 2**63
    return not isinstance(value, float) or math.isfinite(value)


def _as_json(value: Any, depth: int = 0) -> Any:
    """A record that never went through a file still has its tuples."""
    if depth > 2 * _DEEPEST:
        return math.nan
    if isinstance(value, dict):
        return {key: _as_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, depth + 1) for item in value]
    return value


def _focus(record: dict[str, Any]) -> Focus:
    sentence, page = field(record, "sentence", str), items(record, "page", str)
    position = min(max(field(record, "position", int), 0), 2**31 - 1)
    label = None if record.get("label") is None else field(record, "label", str)
    probe = record.get("probe")
    if probe is not None:
        word = field(probe, "word", str)
        probe = Probe(word, None if probe.get("context") is None else items(probe, "context", str))
    return Focus(sentence, position, label, probe, page if sentence in page else ())


def _notation(record: dict[str, Any]) -> Notation:
    return Notation().replace(**record)


def _layout(name: str) -> str:
    require(name in layouts.LAYOUTS, "layout")
    return name
