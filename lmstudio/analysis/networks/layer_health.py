"""What the measurements of a run's layers say about it."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from lmstudio.analysis.notation import number
from lmstudio.models.history import LayerPoint

#: A usual step changes a layer's weights by between these shares of their size.
SMALLEST_UPDATE, LARGEST_UPDATE = 1e-4, 0.1
_MANY_SATURATED = 0.5


def by_layer(points: Sequence[LayerPoint]) -> dict[str, list[LayerPoint]]:
    layers: dict[str, list[LayerPoint]] = {}
    for point in points:
        layers.setdefault(point.layer, []).append(point)
    return layers


def warnings(points: Sequence[LayerPoint]) -> list[str]:
    """Rules of thumb. The typical update is the median, which the schedule's ends do not move."""
    layers, found = by_layer(points), []
    updates = {
        layer: median(sizes)
        for layer, own in layers.items()
        if (sizes := [point.update for point in own if point.update is not None])
    }
    if updates:
        layer, update = max(updates.items(), key=lambda pair: pair[1])
        if update > LARGEST_UPDATE:
            found.append(
                f"The learning rate looks too high: a typical step changes the weights of "
                f"“{layer}” by {update:.0%}."
            )
        elif update < SMALLEST_UPDATE:
            found.append(
                f"The learning rate looks too low: a typical step changes no layer's weights by "
                f"more than {number(100 * update, 2)}%."
            )
    if layers:
        last = max((own[-1] for own in layers.values()), key=lambda point: point.saturated or 0)
        if (last.saturated or 0) > _MANY_SATURATED:
            found.append(
                f"“{last.layer}” is {last.saturated:.0%} saturated, so little gradient passes back "
                "through it."
            )
    return found
