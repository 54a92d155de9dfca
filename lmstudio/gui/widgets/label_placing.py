"""Finding places for a plot's labels where they cover neither a curve nor each other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF

from lmstudio.arrays import Floats

#: A curve is followed in steps of this many pixels.
_STEP = 2
#: A label of a curve stands at most this many of its own heights from it.
_FURTHEST = 4


class LabelPlacer:
    """All lengths are in pixels."""

    def __init__(self, area: QRectF, curves: Iterable[tuple[Floats, Floats]]) -> None:
        self._area = area
        self._taken: list[QRectF] = []
        traced = [np.zeros((2, 0)), *(_traced(x, y, area) for x, y in curves if len(x))]
        self._x, self._y = np.concatenate(traced, axis=1)

    def at_end(self, end: QPointF, size: QSizeF) -> QRectF | None:
        """A clear place after the end of a curve, or else just above or below it."""
        width, height, area = size.width(), size.height(), self._area
        y = min(max(end.y(), area.top()), area.bottom())
        after = QRectF(end.x() + height / 2, y - height / 2, width, height)
        places = [after]
        for distance in np.arange(0.25, _FURTHEST, 0.25) * height:
            for left in (
                after.left(),
                min(after.left(), area.right() - width - 1),
                end.x() - width,
            ):
                places.append(QRectF(left, y - distance - height, width, height))
                places.append(QRectF(left, y + distance, width, height))
        return self._take_first(place for place in places if area.contains(place))

    def along(self, y: float, size: QSizeF, other_lines: Iterable[float]) -> QRectF | None:
        """A clear place on either side of a horizontal line, if there is one."""
        others = list(other_lines)
        return self._take_first(
            place
            for place in self._beside(y, size)
            if not any(place.top() + 1 < other < place.bottom() - 1 for other in others)
        )

    def on(self, y: float, size: QSizeF) -> QRectF | None:
        """A clear place right on a horizontal line, if there is one."""
        return self._take_first(self._row(y - size.height() / 2, size))

    def _take_first(self, places: Iterable[QRectF]) -> QRectF | None:
        for place in places:
            if not (self._covers_label(place) or self._covers_curve(place)):
                self._taken.append(place)
                return place
        return None

    def _beside(self, y: float, size: QSizeF) -> Iterator[QRectF]:
        yield from self._row(y - 1 - size.height(), size)
        yield from self._row(y + 1, size)

    def _row(self, top: float, size: QSizeF) -> Iterator[QRectF]:
        area = self._area
        # The plot has a margin above it, in which a label may stand.
        if area.top() - size.height() / 2 <= top <= area.bottom() - size.height():
            for left in np.linspace(area.left() + 4, area.right() - size.width(), 12).tolist():
                yield QRectF(QPointF(left, top), size)

    def _covers_label(self, place: QRectF) -> bool:
        return any(place.intersects(taken) for taken in self._taken)

    def _covers_curve(self, place: QRectF) -> bool:
        across = (place.left() - _STEP < self._x) & (self._x < place.right() + _STEP)
        return bool((across & (place.top() - 1 < self._y) & (self._y < place.bottom() + 1)).any())


def _traced(x: Floats, y: Floats, area: QRectF) -> Floats:
    """Points at even steps along a line. Its parts far outside the area are pulled in."""
    y = np.clip(y, area.top() - 10 * area.height(), area.bottom() + 10 * area.height())
    length = np.r_[0, np.cumsum(np.hypot(np.diff(x), np.diff(y)))]
    steps = np.r_[np.arange(0, length[-1], _STEP), length[-1]]
    return np.stack([np.interp(steps, length, x), np.interp(steps, length, y)])
