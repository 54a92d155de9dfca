"""Previewing a figure, changing its words, ranges and size, and taking it away."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.export.axes_form import AxesForm
from lmstudio.gui.export.caption import caption_of
from lmstudio.gui.export.drawing import KINDS, Drawing
from lmstudio.gui.export.figure_style import CM_PER_INCH, USUAL_POINTS, FigureStyle
from lmstudio.gui.export.preview import FigurePreview
from lmstudio.gui.export.print_layout import without_invitations
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button, column, holder, row, scrolling
from lmstudio.gui.widgets.plot import Plot

#: Dots of the preview to each of the panel's pixels.
_PREVIEW_SCALE = 2


class FigureDialog(QDialog):
    """Whatever it hands on is the `Drawing` of the preview itself."""

    #: With the kind of file.
    save_wanted = Signal(object, str)
    report_wanted = Signal(object)
    copy_wanted = Signal(str)

    def __init__(
        self, parent: QWidget, panel: Panel, draw: Callable[[Panel, FigureStyle], Drawing]
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Export figure")
        self._panel, self._draw = panel, draw
        self._drawing: Drawing | None = None
        self._previewed = False
        #: Until the user sets a size, the figure takes what its content needs.
        self._is_sized = False
        self._soon = QTimer(self, singleShot=True, interval=200)
        self._soon.timeout.connect(self._redraw)
        self.preview = FigurePreview()
        self.problem = Label(role="error", wrap=True)
        self.remark = Label(role="muted", wrap=True)
        self._make_fields(panel)
        self._lay_out()
        self.finished.connect(self._let_go)
        QTimer.singleShot(0, self, self._redraw)

    @property
    def is_ready(self) -> bool:
        """Whether the preview shows what the fields say."""
        return self._previewed

    def _make_fields(self, panel: Panel) -> None:
        self.title = QLineEdit(panel.title)
        self.subtitle = QLineEdit(without_invitations(panel.subtitle))
        self.caption = QPlainTextEdit(" · ".join(caption_of(panel)))
        self.caption.setTabChangesFocus(True)
        self.caption.setAccessibleName("Caption")
        self.draws_caption = QCheckBox("Draw it in the figure")
        self.draws_caption.setChecked(True)
        self.across, self.down = (
            QDoubleSpinBox(minimum=3, maximum=100, decimals=1, suffix=" cm") for _ in range(2)
        )
        self.points = QDoubleSpinBox(minimum=5, maximum=36, decimals=1, suffix=" pt")
        self.points.setValue(USUAL_POINTS)
        for box, name in ((self.across, "Width"), (self.down, "Height"), (self.points, "Type")):
            box.setAccessibleName(name)
            box.valueChanged.connect(self._resized)
        self.axes = {
            place: AxesForm(plot)
            for place, plot in enumerate(panel.findChildren(Plot))
            if plot.isVisible()
        }
        for field in (self.title, self.subtitle):
            field.setCursorPosition(0)
            field.textEdited.connect(self._edited)
        self.caption.textChanged.connect(self._edited)
        self.draws_caption.toggled.connect(self._edited)
        for form in self.axes.values():
            form.edited.connect(self._edited)

    def _lay_out(self) -> None:
        px, form = theme.current().px, QFormLayout()
        form.setContentsMargins(0, 0, px(4), 0)
        form.addRow("&Title", self.title)
        form.addRow("S&ubtitle", self.subtitle)
        form.addRow("Size", row(self.across, Label("by"), self.down, None))
        form.addRow("T&ype size", self.points)
        plots = self._panel.findChildren(Plot)
        for place, axes in self.axes.items():
            name = plots[place].accessibleName() if len(self.axes) > 1 else "Axes"
            form.addRow(Label(name, "strong"))
            form.addRow(axes)
        self.copy_caption = button(
            "Copy caption", lambda: self.copy_wanted.emit(self.caption.toPlainText())
        )
        form.addRow(Label("Caption", "strong"))
        form.addRow(self.caption)
        form.addRow(row(self.draws_caption, None, self.copy_caption))
        fields = scrolling(holder(form))
        fields.setFixedWidth(px(340))
        self.to_report = button("Add to report", lambda: self.report_wanted.emit(self._drawing))
        self.saves = {kind: button(f"Save {kind}…", partial(self._save, kind)) for kind in KINDS}
        self._allow(False)
        buttons = row(self.to_report, None, *self.saves.values(), button("Close", self.reject))
        beside = row(column(fields, self.problem), column(self.preview, self.remark, stretch=0))
        beside.setStretch(1, 1)
        whole = column(beside, buttons, spacing=10, stretch=0)
        whole.setContentsMargins(12, 12, 12, 12)
        self.setLayout(whole)
        self.resize(self.screen().availableSize().boundedTo(self._panel.window().size()) * 0.9)

    def _save(self, kind: str) -> None:
        self.save_wanted.emit(self._drawing, kind)

    def _allow(self, previewed: bool) -> None:
        self._previewed = previewed
        for each in (self.to_report, *self.saves.values()):
            each.setEnabled(previewed)

    def _resized(self) -> None:
        self._is_sized = True
        self._edited()

    def _edited(self) -> None:
        self._let_go()
        self._soon.start()

    def _let_go(self) -> None:
        """A file that is being drawn from the preview is still finished."""
        self._soon.stop()
        if self._drawing and self._previewed:
            self._drawing.finish()
        elif self._drawing:
            self._drawing.close()
        self._drawing = None
        self._allow(False)

    def _redraw(self) -> None:
        self._let_go()
        try:
            axes = {place: form.axes_style() for place, form in self.axes.items()}
        except InputError as error:
            self.problem.say(str(error))
            return
        self.problem.say("")
        style = FigureStyle(
            title=self.title.text(),
            subtitle=self.subtitle.text(),
            caption=self.caption.toPlainText().strip(),
            draws_caption=self.draws_caption.isChecked(),
            centimetres=(self.across.value(), self.down.value()) if self._is_sized else None,
            points=self.points.value(),
            axes=axes,
        )
        self.remark.say("Drawing…")
        self._drawing = self._draw(self._panel, style)
        self._drawing.image(partial(self._show, self._drawing), _PREVIEW_SCALE)

    def _show(self, drawing: Drawing, image: QImage) -> None:
        figure = drawing.figure
        self.preview.show_image(image)
        size = figure.inches * CM_PER_INCH
        if not self._is_sized:
            for box, length in ((self.across, size.width()), (self.down, size.height())):
                box.blockSignals(True)
                box.setValue(length)
                box.blockSignals(False)
        plots = drawing.copy.panel.findChildren(Plot)
        for place, form in self.axes.items():
            form.show_ranges(plots[place])
        remark = f"{size.width():.1f} by {size.height():.1f} cm."
        if figure.shrinkage < 0.99:
            points = figure.style.points * figure.shrinkage
            remark += f" To fit, the view is drawn smaller, with type of {points:.1f} pt."
        self.remark.say(remark)
        if not figure.words_fit:
            self.problem.say("The words do not fit. Make the figure larger, or the type smaller.")
        self._allow(figure.words_fit)
