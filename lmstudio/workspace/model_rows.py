"""The rows or columns of a side-by-side view: each model, once for each label that it knows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lmstudio.models.base import Model
from lmstudio.workspace.entries import ModelEntry

#: Of more labels than this, a view shows the first ones and the selected one.
MOST_LABELS = 8


@dataclass(frozen=True)
class ModelRow:
    model_id: int
    label: str | None
    name: str
    color: int
    model: Model
    stale: bool

    @property
    def key(self) -> tuple[int, str | None]:
        return self.model_id, self.label


def model_rows(entries: Sequence[ModelEntry], selected_label: str | None) -> tuple[ModelRow, ...]:
    found = []
    for entry in entries:
        known = entry.model.labels
        labels: list[str | None] = [*known[:MOST_LABELS]] or [None]
        if selected_label in known and selected_label not in labels:
            labels[-1] = selected_label
        for label in labels:
            name = entry.name if label is None else f"{label} · {entry.name}"
            found.append(ModelRow(entry.id, label, name, entry.color, entry.model, entry.stale))
    return tuple(found)
