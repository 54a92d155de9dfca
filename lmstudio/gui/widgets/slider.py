"""A slider over a range of numbers, linear or logarithmic."""

from __future__ import annotations

import math

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QSlider, QStyle

from lmstudio.gui import theme


class Slider(QSlider):
    #: The number that the user moved it to. It fires all through a drag.
    moved = Signal(float)

    def __init__(
        self, name: str, low: float, high: float, whole: bool = False, logarithmic: bool = False
    ) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setMinimumWidth(40)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._whole, self._logarithmic = whole, logarithmic
        self.set_span(low, high)
        self.valueChanged.connect(lambda _: self.moved.emit(self.number))

    def set_span(self, low: float, high: float) -> None:
        self._low, self._high = self._along(low), self._along(high)
        stepwise = self._whole and not self._logarithmic and high - low <= 200
        self.blockSignals(True)
        self.setRange(0, round(high - low) if stepwise else 100)
        self.blockSignals(False)

    @property
    def number(self) -> float:
        along = self._low + (self._high - self._low) * self.value() / max(self.maximum(), 1)
        number = float(f"{math.exp(along):.2g}") if self._logarithmic else round(along, 2)
        return round(number) if self._whole else number

    def show_number(self, number: float) -> None:
        """Move the handle without a signal, unless the user is holding it."""
        if not self.isSliderDown() and number != self.number:
            fraction = (self._along(number) - self._low) / ((self._high - self._low) or 1)
            self.blockSignals(True)
            self.setValue(round(min(max(fraction, 0), 1) * self.maximum()))
            self.blockSignals(False)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A press anywhere on the track takes hold of the handle there."""
        handle = theme.current().px(14)
        x = round(event.position().x() - handle / 2)
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), x, self.width() - handle))
        super().mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past a slider must not change it."""
        event.ignore()

    def _along(self, number: float) -> float:
        return math.log(max(number, 1e-300)) if self._logarithmic else number
