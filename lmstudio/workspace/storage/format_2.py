"""The migration from format 2: it turns that manifest into one of format 3.

In format 2, a network whose optimiser was left alone says "adamw". Format 3 leaves it to the
preset. A trained network keeps its own, which is among its resolved settings.
"""

from __future__ import annotations

from typing import Any

_NETWORKS = ("ffnn", "rnn", "gru", "lstm")


def migrate(manifest: Any) -> Any:
    steps = [step for lesson in _list(manifest, "lessons") for step in _list(lesson, "steps")]
    for holder in (manifest, *steps):
        for model in _list(_field(holder, "scene"), "models"):
            settings = _field(model, "settings")
            if _field(model, "kind") in _NETWORKS and _field(settings, "optimiser") == "adamw":
                settings["optimiser"] = None
    return manifest


def _field(record: Any, name: str) -> Any:
    """What is damaged is passed over here, and reported when the manifest is read."""
    return record.get(name) if isinstance(record, dict) else None


def _list(record: Any, name: str) -> list[Any]:
    found = _field(record, name)
    return found if isinstance(found, list) else []
