"""The fields for the titles and ranges of one plot's axes."""

from __future__ import annotations

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from lmstudio.errors import InputError
from lmstudio.gui.export.figure_style import AxesStyle
from lmstudio.gui.widgets.basics import Label, row
from lmstudio.gui.widgets.plot import Plot
from lmstudio.gui.widgets.plot_zoom import Span

_AXES = "x axis", "y axis"


class AxesForm(QWidget):
    """It starts from the plot's zoom. An empty end of a range is automatic, and shows greyed."""

    edited = Signal()

    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self._log = plot.log
        self.titles = [QLineEdit(title) for title in plot.titles]
        self.ends = [(QLineEdit(), QLineEdit()) for _ in _AXES]
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        for axis, name in enumerate(_AXES):
            title, (low, high) = self.titles[axis], self.ends[axis]
            for field, part in ((title, "title"), (low, "from"), (high, "to")):
                field.setAccessibleName(f"{name} {part}")
                field.textEdited.connect(self.edited)
            title.setCursorPosition(0)
            form.addRow(name, title)
            form.addRow("from", row(low, Label("to"), high))
            if zoomed := plot.box.zoom[axis]:
                for field, text in zip((low, high), self._written(zoomed, axis), strict=True):
                    field.setText(text)
        self.show_ranges(plot)

    def show_ranges(self, plot: Plot) -> None:
        """Grey in the automatic ends, as `plot` has them."""
        for axis, fields in enumerate(self.ends):
            texts = self._written(plot.box.viewRange()[axis], axis)
            for field, text in zip(fields, texts, strict=True):
                if not (field.text().strip() and field.placeholderText()):
                    field.setPlaceholderText(text)

    def axes_style(self) -> AxesStyle:
        """Raises InputError if a range makes no sense."""
        across, up = (field.text() for field in self.titles)
        return AxesStyle((across, up), (self._span(0), self._span(1)))

    def _written(self, span: Span, axis: int) -> list[str]:
        """With enough digits to tell the ends apart."""
        low, high = (10**end if self._log[axis] else end for end in span)
        closeness = max(abs(low), abs(high)) / (high - low)
        digits = 3 + max(round(math.log10(closeness)), 0)
        return [f"{float(f'{end:.{digits}g}'):.12g}" for end in (low, high)]

    def _span(self, axis: int) -> Span | None:
        fields, name = self.ends[axis], _AXES[axis]
        if not any(field.text().strip() for field in fields):
            return None
        try:
            texts = (field.text().strip() or field.placeholderText() for field in fields)
            low, high = (float(text.replace("−", "-")) for text in texts)
        except ValueError:
            raise InputError(f"The {name} needs numbers, such as 1000 or 2.5.") from None
        if not -1e100 < low < high < 1e100:
            raise InputError(f"The {name} must go from a smaller number to a larger.")
        if not self._log[axis]:
            return low, high
        if low <= 0:
            raise InputError(f"The {name} is logarithmic, so it must start above 0.")
        return math.log10(low), math.log10(high)
