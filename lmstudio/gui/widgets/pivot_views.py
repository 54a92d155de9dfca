"""An experiment's table of one setting by another, drawn as curves and as a heat map."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lmstudio.analysis.experiments.tables import WITHOUT, Pivot
from lmstudio.gui.widgets.matrix import Box, Heading, Matrix
from lmstudio.gui.widgets.plot import Plot

#: Values that span more than this ratio go on a logarithmic axis.
_WIDE = 7


def draw_curves(plot: Plot, pivot: Pivot, colors: Sequence[int]) -> None:
    """A curve for each row, with a bar of one standard deviation either way."""
    columns = [c for c, value in enumerate(pivot.columns) if value != WITHOUT or not pivot.across]
    values = [pivot.columns[column] for column in columns]
    numbers = _as_numbers(values)
    places = dict(zip(columns, numbers or range(len(columns)), strict=True))
    columns.sort(key=places.__getitem__)
    log_x = bool(numbers) and 0 < _WIDE * min(numbers) < max(numbers)
    legend = [
        (color, pivot.row_title(name)) for color, name in zip(colors, pivot.rows, strict=True)
    ]
    whole_x = all(float(place).is_integer() for place in places.values())
    plot.reset(pivot.across, pivot.title, log_x, pivot.measure == "perplexity", legend, whole_x)
    ticks = [(math.log10(places[c]) if log_x else places[c], pivot.columns[c]) for c in columns]
    plot.item.getAxis("bottom").setTicks([ticks] if len(ticks) <= 12 or not numbers else None)
    for row, (color, name) in enumerate(legend):
        spreads = {c: spread for c in columns if (spread := pivot.spread(row, c))}
        cells = [pivot.cells[row][column] for column in spreads]
        tips, targets = [cell.tooltip for cell in cells], [cell.target for cell in cells]
        x, y = [places[column] for column in spreads], [one.mean for one in spreads.values()]
        plot.line(x, y, color, tips.__getitem__, markers=True, targets=targets)
        for at, spread, cell in zip(x, spreads.values(), cells, strict=True):
            tip = [cell.tooltip] * 2
            if spread.sd:
                ends = spread.mean - spread.sd, spread.mean + spread.sd
                plot.line([at, at], ends, color, tip.__getitem__, 1.2)
            if cell.strong:
                plot.points([at], [spread.mean], color, tip.__getitem__, 17, True, [cell.target])
        for column in set(range(len(pivot.columns))) - set(columns):
            if (level := pivot.spread(row, column)) and math.isfinite(level.mean):
                # The model does not have this setting, so it is the same at every value.
                ends = min(places.values()), max(places.values())
                cell = pivot.cells[row][column]
                tip, both = [f"{name}\n{cell.tooltip}"] * 2, [cell.target] * 2
                plot.line(ends, [level.mean] * 2, color, tip.__getitem__, 1.3, True, targets=both)


def draw_heat_map(matrix: Matrix, pivot: Pivot) -> None:
    """Shaded by rank, so that one hopeless setting does not make all the others look alike."""
    values = {cell.value for row in pivot.cells for cell in row if cell.value and pivot.best}
    order = sorted(filter(math.isfinite, values), reverse=True)
    strengths = {value: (place + 1) / len(order) for place, value in enumerate(order)}
    boxes = [
        [
            Box(
                cell.text,
                pivot.tuned(row, column),
                strengths.get(cell.value or 0, 0),
                cell.tooltip,
                cell.target,
                cell.strong,
                cell.value,
            )
            for column, cell in enumerate(cells)
        ]
        for row, cells in enumerate(pivot.cells)
    ]
    columns = [Heading(pivot.heading(value)) for value in pivot.columns]
    matrix.show_boxes(pivot.down, [Heading(name) for name in pivot.rows], columns, boxes)


def _as_numbers(values: Sequence[str]) -> list[float]:
    """Empty unless all are numbers."""
    try:
        return [float(value) for value in values]
    except ValueError:
        return []
