"""A setting's value, as reports and figures write it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lmstudio.analysis.notation import number
from lmstudio.settings import Settings


def setting_text(settings: Settings, name: str, resolved: Mapping[str, Any] | None = None) -> str:
    """`resolved` says what the automatic settings came to."""
    value, described = getattr(settings, name), settings.setting(name)
    text = described.automatic if value is None else described.write(value)
    if value in (None, "auto") and resolved and name in resolved:
        return f"{_figures(resolved[name])} ({text})"
    return text


def _figures(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "/".join(map(_figures, value))
    return number(value, 6) if isinstance(value, float) else str(value).lower()
