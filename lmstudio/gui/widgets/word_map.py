"""Words on a plane, with as many labels as fit. The wheel zooms, and a drag pans."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, QVariantAnimation
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen, QWheelEvent

from lmstudio.analysis.networks.embedding_map import EmbeddingMap, labels_that_fit
from lmstudio.arrays import Floats
from lmstudio.gui import theme
from lmstudio.gui.widgets.arrows import draw_arrow
from lmstudio.gui.widgets.canvas import CENTRE, Canvas, fill, outline, text_width, write

_MOST_ZOOM = 64
#: Where a label may stand, in its own widths and heights from its dot, best first.
_BESIDE = [(0, -0.8), (0, 0.8), (0.65, 0), (-0.65, 0)]
#: In a tight cluster, labels stand further off, each with a line to its dot.
_PLACES = np.array(
    _BESIDE + [(x, y * side) for y in (1, 2, 3, 4, 5) for x in (0.75, -0.75, 0) for side in (-1, 1)]
)
#: On a map with more words than this, only those that were asked about get such places.
_FEW_WORDS = 100


class WordMap(Canvas):
    """A click gives the symbol's id."""

    def __init__(self) -> None:
        super().__init__("Map of the embeddings")
        self.map: EmbeddingMap | None = None
        self.zoom = 1.0
        #: The box of each label that the last `draw` wrote.
        self.labels: dict[str, QRectF] = {}
        self._names: Sequence[str] = ()
        self._color = 0
        # Places are in a square of side 1 around the origin.
        self._from: Floats = np.zeros((0, 2))
        self._to: Floats = self._from
        self._middle: Floats = np.zeros(2)
        self._grip: QPointF | None = None
        self._dragged = False
        self._glide = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=400)
        self._glide.valueChanged.connect(lambda _: self.update())

    def show_map(self, new: EmbeddingMap, names: Sequence[str], color: int) -> None:
        old, low, high = self.map, new.points.min(0), new.points.max(0)
        places = (new.points - (low + high) / 2) / np.maximum(high - low, 1e-9)
        start = places.copy()
        if old and (old.vocabulary, old.method) == (new.vocabulary, new.method):
            _, here, there = np.intersect1d(new.ids, old.ids, return_indices=True)
            start[here] = self._places()[there]
        else:
            self.show_all()
        self.map, self._names, self._color, self._from, self._to = new, names, color, start, places
        if new.word is not None and old and new.word != old.word and self.zoom > 1:
            self._middle = places[np.searchsorted(new.ids, new.word)].copy()
        self._glide.stop()
        self._glide.start()

    def show_all(self) -> None:
        self.zoom, self._middle = 1.0, np.zeros(2)
        self.update()

    def zoom_by(self, factor: float, around: QPointF | None = None) -> None:
        """With no point, it closes in on the chosen word."""
        before, self.zoom = self._scale(), min(max(self.zoom * factor, 1), _MOST_ZOOM)
        if around is not None:
            offset = np.array([around.x(), around.y()]) - self._centre()
            self._middle = self._middle + offset / before - offset / self._scale()
        elif self.map and self.map.word is not None and factor > 1:
            self._middle = self._to[np.searchsorted(self.map.ids, self.map.word)].copy()
        self._pan(np.zeros(2))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.3 ** (event.angleDelta().y() / 120), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if factor := {"+": 1.5, "=": 1.5, "-": 1 / 1.5}.get(event.text()):
            self.zoom_by(factor)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip, self._dragged = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is None:
            super().mouseMoveEvent(event)
        elif (moved := event.position() - self._grip).manhattanLength() > 3 or self._dragged:
            self._grip, self._dragged = event.position(), True
            self._pan(np.array([moved.x(), moved.y()]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._grip is not None and not self._dragged:
            super().mousePressEvent(event)
        self._grip = None

    def draw(self, painter: QPainter) -> None:
        if not (shown := self.map):
            return
        look, px = theme.current(), theme.current().px
        frame = self._draw_frame(painter, shown)
        painter.setClipRect(frame)
        points = (self._places() - self._middle) * self._scale() + self._centre()
        others = shown.analogy or [n for n, _ in shown.neighbours]
        asked = [] if shown.word is None else [shown.word, *others]
        special = np.searchsorted(shown.ids, asked).tolist()
        spots = [QPointF(x, y) for x, y in points.tolist()]
        rows = [
            n for n in dict.fromkeys([*special, *range(len(spots))]) if frame.contains(spots[n])
        ]
        ink = look.model_color(self._color)
        painter.setPen(QPen(theme.blend(look.color("card"), ink, 0.5), look.line(1)))
        if shown.analogy and special:
            answer, a, b, c = (spots[row] for row in special)
            draw_arrow(painter, a, b, ink, px(2))
            draw_arrow(painter, c, answer, ink, px(2))
        else:
            for row in special[1:]:
                painter.drawLine(QLineF(spots[special[0]], spots[row]))
        for row in reversed(rows):
            color, size = (ink, 7) if row in special else (look.color("faint"), 3)
            painter.setPen(QPen(color, px(size), c=Qt.PenCapStyle.RoundCap))
            painter.drawPoint(spots[row])
            area = QRectF(spots[row].x() - px(4), spots[row].y() - px(4), px(8), px(8))
            self.mark(area, self._tip(shown, row), int(shown.ids[row]))
        self._draw_labels(painter, shown, frame, points, rows, special)

    def _draw_labels(
        self,
        painter: QPainter,
        shown: EmbeddingMap,
        frame: QRectF,
        points: Floats,
        rows: list[int],
        special: list[int],
    ) -> None:
        look, px = theme.current(), theme.current().px
        widths = [text_width(self._names[row], 11, row in special) + px(4) for row in rows]
        sizes = np.array([(width, px(14)) for width in widths]).reshape(-1, 1, 2)
        corners = points[rows, None] + (_PLACES - 0.5) * sizes
        corners = np.clip(corners, (frame.left(), frame.top()), None)
        corners = np.minimum(corners, np.array([frame.right(), frame.bottom()]) - sizes)
        boxes = np.concatenate([corners, corners + sizes], 2)
        if len(rows) > _FEW_WORDS:
            boxes[~np.isin(rows, special), 1:] = np.nan
        self.labels, backing = {}, look.color("card")
        backing.setAlpha(200)
        placed = []
        for n, place in labels_that_fit(boxes):
            box = QRectF(*corners[n, place].tolist(), *sizes[n, 0].tolist())
            placed.append((rows[n], box))
            if place >= len(_BESIDE):
                painter.setPen(QPen(look.color("faint"), look.line(0.7)))
                painter.drawLine(QPointF(*points[rows[n]].tolist()), box.center())
        for row, box in placed:
            color = look.color("text" if row in special or not special else "muted")
            fill(painter, box, backing)
            write(painter, box, self._names[row], CENTRE, color, 11, row in special)
            if special and row == special[0]:
                outline(painter, box, look.model_color(self._color), 1.5)
            self.labels[self._names[row]] = box
            self.mark(box, self._tip(shown, row), int(shown.ids[row]))

    def _draw_frame(self, painter: QPainter, shown: EmbeddingMap) -> QRectF:
        look, line = theme.current(), theme.current().px(16)
        frame = QRectF(line, 1, self.width() - line - 1, self.height() - line - 1)
        outline(painter, frame, look.color("border"), 1)
        axis = "principal component {}" if shown.method == "pca" else "t-SNE direction {} (no unit)"
        below = QRectF(line, frame.bottom(), frame.width(), line)
        write(painter, below, axis.format(1), CENTRE, "muted", 11)
        painter.save()
        painter.rotate(-90)
        beside = QRectF(-frame.bottom(), 0, frame.height(), line)
        write(painter, beside, axis.format(2), CENTRE, "muted", 11)
        painter.restore()
        return frame

    def _tip(self, shown: EmbeddingMap, row: int) -> str:
        x, y = shown.points[row]
        return f"{self._names[row]} ({x:.3g}, {-y:.3g})"

    def _places(self) -> Floats:
        gliding = self._glide.state() == QVariantAnimation.State.Running
        share = float(self._glide.currentValue()) if gliding and not theme.current().printing else 1
        return self._from + (self._to - self._from) * share

    def _centre(self) -> Floats:
        return np.array([(self.width() + theme.current().px(16)) / 2, self.height() / 2])

    def _scale(self) -> Floats:
        margin = theme.current().px(56)
        return np.array(
            [max(side - margin, 1) * self.zoom for side in (self.width(), self.height())]
        )

    def _pan(self, pixels: Floats) -> None:
        reach = 0.5 if self.zoom > 1 else 0
        self._middle = np.clip(self._middle - pixels / self._scale(), -reach, reach)
        self.update()
