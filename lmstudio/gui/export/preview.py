"""A picture of a figure, as large as its room allows."""

from __future__ import annotations

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lmstudio.gui import theme


class FigurePreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the figure")
        self.setMinimumSize(200, 120)
        self.image = QImage()

    def show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        room = QRectF(self.rect()).adjusted(1, 1, -1, -1)
        page = QRectF()
        page.setSize(
            QSizeF(self.image.size()).scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        page.moveCenter(room.center())
        # A painter's own scaling skips pixels, which breaks up small type.
        dots = (page.size() * self.devicePixelRatioF()).toSize()
        smooth = self.image.scaled(dots, mode=Qt.TransformationMode.SmoothTransformation)
        with QPainter(self) as painter:
            painter.drawImage(page, smooth)
            painter.setPen(theme.current().color("faint"))
            painter.drawRect(page)
