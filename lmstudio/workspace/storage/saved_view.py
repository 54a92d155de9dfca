"""The view in a saved file. A value that makes no sense falls back to its default, alone.

The texts and models are worth opening even if the view of them is not.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import msgspec

from lmstudio.workspace.layouts import LAYOUTS
from lmstudio.workspace.selection import View


def read_view(record: Any) -> View:
    sound = {}
    for name, value in record.items() if isinstance(record, dict) else ():
        if isinstance(value, dict):
            value = {key: item for key, item in value.items() if _fits({name: {key: item}})}
        if _fits({name: value}):
            sound[name] = value
    view = msgspec.convert(sound, View)
    focus = view.focus
    page = focus.page if focus.sentence in focus.page else ()
    focus = replace(focus, position=min(max(focus.position, 0), 2**31 - 1), page=page)
    return view.replace(
        focus=focus,
        layout=view.layout if view.layout in LAYOUTS else View().layout,
        model_id=_as_id(view.model_id),
        dataset_id=_as_id(view.dataset_id),
    )


def _fits(fields: dict[str, Any]) -> bool:
    try:
        msgspec.convert(fields, View)
    except (msgspec.ValidationError, UnicodeError, RecursionError):
        return False
    return True


def _as_id(number: int | None) -> int | None:
    """Qt refuses a number of more than 64 bits."""
    return number if number is not None and 0 < number < 2**31 else None
