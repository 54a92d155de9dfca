"""What differs from one language to another: letter case, and abbreviations."""

from __future__ import annotations

#: In these languages I and İ are two letters, whose small forms are ı and i.
_WITH_DOTLESS_I = ("tr", "az")


def lower_case(text: str, language: str = "") -> str:
    """Every character stays in its place: İ is the one letter that would grow to two."""
    if language in _WITH_DOTLESS_I:
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()
