"""Controls for any `Settings` dataclass, made from its description."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QSizePolicy, QWidget

from lmstudio.analysis.notation import number
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import (
    ElidedLabel,
    Label,
    button,
    column,
    discard,
    literal,
    row,
    set_flag,
    tooltip,
)
from lmstudio.gui.widgets.field import Field
from lmstudio.gui.widgets.slider import Slider
from lmstudio.settings import Setting, Settings


class _Combo(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past a setting must not change it."""
        event.ignore()


class SettingEditor(QWidget):
    """One setting: its name, a control, and a way back to automatic."""

    #: The new value, already checked.
    edited = Signal(object)

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self.setting = setting
        self.setToolTip(tooltip(setting.help))
        self.label = ElidedLabel(setting.label, "muted")
        self.error = Label(role="error", wrap=True)
        self.automatic = button(
            "↺", lambda: self.edited.emit(None), "icon", f"Back to {setting.automatic}"
        )
        self.slider: Slider | None = None
        self.field: Field | None = None
        self.combo: QComboBox | None = None
        self.boxes: dict[str, QCheckBox] = {}
        self._line = row(self.label, spacing=4)
        self._box = column(self._line, spacing=2)
        self.setLayout(self._box)
        self._add_control()
        self._line.addWidget(self.automatic)
        self._box.addWidget(self.error)
        self.error.hide()
        self.automatic.hide()

    def _add_control(self) -> None:
        setting = self.setting
        if setting.is_list and setting.choices:
            for choice in setting.choices:
                self._box.addWidget(self._check_box(choice))
            self._line.setStretch(0, 1)
        elif setting.type is bool:
            self.label.hide()
            self._line.addWidget(self._check_box(setting.label), 1)
        elif setting.choices:
            self.combo = _Combo()
            self.combo.setAccessibleName(setting.label)
            self.combo.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            self.combo.addItems(setting.choices)
            self.combo.textActivated.connect(lambda text: self.edited.emit(text))
            self._line.addWidget(self.combo, 1)
        else:
            self.field = Field()
            self.field.setProperty("role", "value")
            self.field.setAccessibleName(setting.label)
            self.field.editingFinished.connect(self._typed)
            if span := setting.span:
                self.slider = Slider(setting.label, *span, setting.type is int, setting.logarithmic)
                self.slider.moved.connect(lambda value: self.edited.emit(setting.checked(value)))
                self._line.addWidget(self.slider, 1)
            self._line.addWidget(self.field, 0 if span else 1)

    def _check_box(self, text: str) -> QCheckBox:
        box = self.boxes[text] = QCheckBox(literal(text))
        box.clicked.connect(self._ticked)
        return box

    def _ticked(self) -> None:
        ticked = tuple(text for text, box in self.boxes.items() if box.isChecked())
        self.edited.emit(ticked if self.setting.is_list else bool(ticked))

    def _typed(self) -> None:
        assert self.field is not None
        if not self.field.isModified():
            return
        text = self.field.text().strip()
        if self.setting.type is float:
            text = text.replace(",", ".")
        try:
            blank = self.setting.optional and not text
            value = None if blank else self.setting.checked(self.setting.parse(text))
        except InputError as error:
            self.show_error(str(error))
        else:
            self.field.forget_typing()
            self.show_error("")
            self.edited.emit(value)

    def show_error(self, message: str) -> None:
        self.error.say(message)
        if self.field:
            set_flag(self.field, "invalid", bool(message))

    def show_value(self, value: Any, resolved: Any = None) -> None:
        """`resolved` is what an automatic value came to."""
        shown = resolved if value is None else value
        self.automatic.setVisible(self.setting.optional and value is not None)
        for text, box in self.boxes.items():
            box.setChecked(text in (shown or ()) if self.setting.is_list else bool(shown))
        if self.combo:
            self.combo.setCurrentIndex(self.combo.findText(shown or ""))
        if self.slider and shown is not None:
            self.slider.show_number(shown)
        if self.field and not (self.field.isModified() and self.field.hasFocus()):
            written = number(shown) if isinstance(shown, float) else self.setting.write(shown)
            self.field.setPlaceholderText(self.setting.automatic if shown is None else written)
            text = "" if value is None else self.setting.write(value)
            if text != self.field.text():
                self.field.setText(text)
                self.field.setCursorPosition(0)
                self.show_error("")

    def resizeEvent(self, event: QResizeEvent) -> None:
        px = theme.current().px
        if not self.boxes:
            self.label.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
            self.label.setFixedWidth(max(px(60), round(self.width() * 0.36)))
        if self.field and self.slider:
            self.field.setFixedWidth(px(54))


class WeightsEditor(QWidget):
    """A list of numbers, with a slider for each."""

    edited = Signal(object)

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self.setting = setting
        self.items: list[SettingEditor] = []
        self._values: list[float] = []
        self._shares = False
        self._box = column(spacing=3)
        self.setLayout(self._box)

    def show_value(self, value: Sequence[float] | None, resolved: Any = None) -> None:
        fits = value and (not resolved or len(value) == len(resolved))
        self._values = list((value if fits else resolved) or [0.5])
        while len(self.items) > len(self._values):
            discard(self.items.pop())
        while len(self.items) < len(self._values):
            label = f"{self.setting.label} {len(self.items) + 1}"
            item = SettingEditor(replace(self.setting, is_list=False, label=label))
            item.edited.connect(partial(self._edit, len(self.items)))
            self.items.append(item)
            self._box.addWidget(item)
        for item, each in zip(self.items, self._values, strict=True):
            item.show_value(None if value is None else round(each, 6), each)

    def show_shares_of(self, names: Sequence[str]) -> None:
        """Name the sliders, and keep their sum at 1 as one of them moves."""
        self._shares = True
        for item, name in zip(self.items, names, strict=False):
            item.label.setText(name)
            for control in filter(None, (item.slider, item.field)):
                control.setAccessibleName(f"{self.setting.label} of {name}")

    def _edit(self, index: int, value: float | None) -> None:
        if value is not None:
            if self._shares and len(self._values) > 1:
                others = [(max(v, 1e-9) if n != index else 0) for n, v in enumerate(self._values)]
                self._values = [(1 - value) * other / sum(others) for other in others]
            self._values[index] = value
        self.edited.emit(None if value is None else tuple(round(v, 6) for v in self._values))


class SettingsForm(QWidget):
    #: The name of a setting and its new value.
    edited = Signal(str, object)

    def __init__(self, settings: type[Settings], names: Sequence[str] | None = None) -> None:
        """With a control for each of `names`, or else for every setting."""
        super().__init__()
        self._settings = settings
        self.editors: dict[str, SettingEditor | WeightsEditor] = {}
        self._box = column(spacing=3)
        self.setLayout(self._box)
        for name in settings.described() if names is None else names:
            self._add(name, len(self.editors))

    def show_only(self, names: Collection[str]) -> None:
        """A control is made when it is first shown: a network has twenty, mostly folded away."""
        place = 0
        for name in self._settings.described():
            if name in names and name not in self.editors:
                self._add(name, place)
            if name in self.editors:
                self.editors[name].setVisible(name in names)
                place += 1

    def _add(self, name: str, place: int) -> None:
        setting = self._settings.setting(name)
        sliders = setting.is_list and setting.span
        editor = self.editors[name] = WeightsEditor(setting) if sliders else SettingEditor(setting)
        editor.edited.connect(partial(self.edited.emit, name))
        self._box.insertWidget(place, editor)

    def show_settings(self, settings: Settings, resolved: Mapping[str, Any] | None = None) -> None:
        for name, editor in self.editors.items():
            editor.show_value(getattr(settings, name), (resolved or {}).get(name))
