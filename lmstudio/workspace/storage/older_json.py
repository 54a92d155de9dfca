"""Finding the way through a manifest that has yet to be migrated and checked.

What is damaged is passed over here, and reported when the manifest is read.
"""

from __future__ import annotations

from typing import Any


def field_of(record: Any, name: str) -> Any:
    return record.get(name) if isinstance(record, dict) else None


def list_of(record: Any, name: str) -> list[Any]:
    found = field_of(record, name)
    return found if isinstance(found, list) else []


def scenes_of(manifest: Any) -> list[Any]:
    """That of the work, and that of each step of its lessons."""
    steps = [step for lesson in list_of(manifest, "lessons") for step in list_of(lesson, "steps")]
    return [field_of(holder, "scene") for holder in (manifest, *steps)]
