"""A square for each head of each layer, all in view at once."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from lmstudio.arrays import Floats, Ints
from lmstudio.gui import theme
from lmstudio.gui.widgets.canvas import CENTRE, LEFT, Canvas, fill, outline, text_width, write
from lmstudio.gui.widgets.number_blocks import signed_color
from lmstudio.models.transformer_pass import Ablation

_SHADES = 32


def weight_shade(weight: float, color: int) -> QColor:
    """In a model's colour. Square roots, so that a small weight can be told from none."""
    look = theme.current()
    return theme.blend(look.color("inset"), look.model_color(color), weight**0.5)


def weight_text(weight: float) -> str:
    """To two places. Only the mask makes a weight 0."""
    return "≈0" if 0 < weight < 0.005 else f"{weight:.2f}"


def weights_image(weights: Floats, shades: Ints) -> QImage:
    """A pixel for each weight. `shades` is from `shades_of`."""
    steps = np.rint(np.sqrt(np.nan_to_num(weights).clip(0, 1)) * _SHADES).astype(int)
    pixels = np.ascontiguousarray(shades[steps])
    height, width = pixels.shape
    return QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGB32).copy()


def shades_of(color: int) -> Ints:
    weights = np.linspace(0, 1, _SHADES + 1) ** 2
    return np.array([weight_shade(weight, color).rgb() for weight in weights], np.uint32)


class HeadGrid(Canvas):
    """Layers go down and heads across. A deep model is folded into several such grids."""

    largest_square = 160

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.layers = self.heads = 0
        self._figure_size = 12

    def draw_layer(self, painter: QPainter, area: QRectF, layer: int) -> None:
        write(painter, area, str(layer + 1), CENTRE, "muted", self._figure_size)

    def draw_head(self, painter: QPainter, area: QRectF, layer: int, head: int) -> None:
        raise NotImplementedError

    def draw(self, painter: QPainter) -> None:
        if not self.layers:
            return
        px = theme.current().px
        top, left = px(32), px(24)

        def side_with(folds: int) -> float:
            across = (self.width() / folds - left - 1) / self.heads
            down = (self.height() - top - 1) / -(-self.layers // folds)
            return min(across, down, px(self.largest_square))

        folds = max(range(1, 5), key=side_with)
        side, rows = side_with(folds), -(-self.layers // folds)
        self._figure_size = 12 if side >= px(20) else 9
        write(painter, QRectF(0, 0, self.width(), px(16)), "layer ↓  head →", LEFT, "muted")
        for layer in range(self.layers):
            fold, row = divmod(layer, rows)
            x, y = fold * (left + side * self.heads) + left, top + row * side
            self.draw_layer(painter, QRectF(x - left + 1, y + 1, left - 3, side - 2), layer)
            for head in range(self.heads):
                square = QRectF(x + head * side, y, side, side)
                if row == 0:
                    label = QRectF(square.left() - 2, px(16), side + 4, px(16))
                    write(painter, label, str(head + 1), CENTRE, "muted", self._figure_size)
                self.draw_head(painter, square.adjusted(1, 1, -1, -1), layer, head)


class HeadThumbnails(HeadGrid):
    """Each head's weights in miniature. A click gives a layer and a head."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._images: list[list[QImage]] = []
        self._selected = (0, 0)

    def show_heads(self, thumbnails: Floats, selected: tuple[int, int], color: int) -> None:
        shades = shades_of(color)
        self.layers, self.heads = thumbnails.shape[:2]
        self._images = [[weights_image(head, shades) for head in layer] for layer in thumbnails]
        self._selected = selected
        self.update()

    def draw_head(self, painter: QPainter, area: QRectF, layer: int, head: int) -> None:
        look, image = theme.current(), self._images[layer][head]
        if self.cover.hides((layer, head)):
            fill(painter, area, look.color("inset"))
            write(painter, area, "?", CENTRE, "muted", self._figure_size)
        else:
            shrinks = image.width() > area.width()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrinks)
            painter.drawImage(area, image)
        if (layer, head) == self._selected:
            outline(painter, area, look.color("text"), 1.2)
        self.mark(area, f"Layer {layer + 1}, head {head + 1}", (layer, head))


class HeadSwitches(HeadGrid):
    """A click gives a layer and a head, or a layer and None for the whole of it."""

    largest_square = 72

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.off = Ablation()
        #: The surprise that is added when a head alone is off, where that has been measured.
        self.effects: Mapping[tuple[int, int], float] = {}
        self.unit = ""
        self._largest = 1.0

    def draw(self, painter: QPainter) -> None:
        self._largest = max([1.0, *map(abs, self.effects.values())])
        super().draw(painter)

    def draw_layer(self, painter: QPainter, area: QRectF, layer: int) -> None:
        is_off = layer in self.off.layers
        fill(painter, area, theme.current().color("text" if is_off else "highlight"))
        ink = "card" if is_off else "accent"
        write(painter, area, str(layer + 1), CENTRE, ink, self._figure_size, True)
        tip = f"Switch layer {layer + 1} {'on' if is_off else 'off'}."
        self.mark(area, tip, (layer, None))

    def draw_head(self, painter: QPainter, area: QRectF, layer: int, head: int) -> None:
        look, is_off = theme.current(), (layer, head) in self.off.heads
        effect = None if self.cover.on else self.effects.get((layer, head))
        tip = f"Switch head {head + 1} of layer {layer + 1} {'on' if is_off else 'off'}."
        color, text = look.color("highlight"), "on"
        if effect is not None:
            color, text = (
                signed_color(0.8 * effect / self._largest),
                f"{effect:+z.1f}".replace("-", "−"),
            )
            tip += f" With it alone off, the surprise changes by {effect:+.4g} {self.unit}."
        if is_off or layer in self.off.layers:
            color, text = look.color("text"), "off"
        fill(painter, area, color)
        if text_width(text) <= area.width():
            write(painter, area, text, CENTRE, theme.ink_on(color))
        self.mark(area, tip, (layer, head))
