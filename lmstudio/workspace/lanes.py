"""Keeping questions to costly models off the lanes that sliders and keys wait for."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.jobs import Lane

_COSTLY_LANES: dict[Lane, Lane] = {
    "sentence": "costly questions",
    "quick": "costly questions",
    "suggestions": "costly views",
    "views": "costly views",
    "slow": "costly",
}


def lane_for(lane: Lane, arguments: Sequence[object], entries: Sequence[ModelEntry]) -> Lane:
    """`lane`, unless one of a question's arguments is or holds a costly model of `entries`."""
    costly = [entry.fitted for entry in entries if entry.is_costly and entry.fitted]
    return _COSTLY_LANES.get(lane, lane) if costly and _holds(arguments, costly) else lane


def without_costly(rows: Sequence[object], entries: Sequence[ModelEntry]) -> tuple[object, ...]:
    costly = [entry.fitted for entry in entries if entry.is_costly and entry.fitted]
    return tuple(row for row in rows if not _holds(row, costly))


def _holds(argument: object, costly: Collection[Model]) -> bool:
    if isinstance(argument, tuple | list):
        return any(_holds(item, costly) for item in argument)
    if isinstance(argument, ModelEntry | FitRequest):
        return argument.is_costly
    # The rows of a view, such as a leaderboard's contenders, each have a `model`.
    model = getattr(argument, "model", argument)
    return any(model is one for one in costly)
