"""A control and the option that keeps its value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QDoubleSpinBox,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QSpinBox,
    QWidget,
)

from lmstudio.workspace.options import Option
from lmstudio.workspace.selection import Selection

# Types that are only known when the program runs.
_LITERAL: Any = Literal
_ANNOTATED: Any = Annotated


class BoundControl:
    """The option's type is what the control can show, and its default is what it shows now."""

    def __init__(self, selection: Selection, key: str, control: QWidget) -> None:
        self._selection, self._restoring = selection, False
        self.value: Callable[[], Any]
        self._show: Callable[[Any], object]
        allowed: Any
        if isinstance(control, QComboBox):
            keys = tuple(control.itemData(index) for index in range(control.count()))
            if None in keys:
                raise TypeError(f"The choices of {key} need keys: use Panel.choice.")
            allowed, self.value, changed = (
                _LITERAL[keys],
                control.currentData,
                control.currentIndexChanged,
            )
            self._show = lambda chosen: control.setCurrentIndex(keys.index(chosen))
        elif isinstance(control, QAbstractButton):
            allowed, self.value, changed = bool, control.isChecked, control.toggled
            self._show = control.setChecked
        elif isinstance(control, QLineEdit):
            allowed, self.value, changed = str, control.text, control.textChanged
            self._show = control.setText
        elif isinstance(control, QPlainTextEdit):
            allowed, self.value, changed = str, control.toPlainText, control.textChanged
            self._show = control.setPlainText
        elif isinstance(control, QSpinBox | QDoubleSpinBox | QSlider):
            in_range = Meta(ge=control.minimum(), le=control.maximum())
            allowed = _ANNOTATED[type(control.value()), in_range]
            self.value, self._show, changed = control.value, control.setValue, control.valueChanged
        else:
            raise TypeError(f"A {type(control).__name__} has no value to keep as {key}.")
        self.option = Option(key, allowed, self.value())
        changed.connect(lambda *_: self._store())

    def restore(self) -> None:
        """Show the option's value."""
        if self.value() != (wanted := self._selection.option(self.option)):
            self._restoring = True
            self._show(wanted)
            self._restoring = False

    def _store(self) -> None:
        if not self._restoring:
            self._selection.set_option(self.option, self.value())
