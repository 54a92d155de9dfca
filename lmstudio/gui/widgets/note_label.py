"""A label for a lecturer's note, with its Markdown and formulas set in type."""

from __future__ import annotations

import base64
import math
import re
from functools import partial
from html import unescape

from PySide6.QtCore import QBuffer, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter

from lmstudio.analysis.working.latex_picture import EM, LatexPicture
from lmstudio.analysis.working.lesson_note import note_html
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import Label
from lmstudio.progress import Progress
from lmstudio.workspace.jobs import Jobs

_STYLE = "<style>p, ul, ol, pre, h1, h2, h3 { margin: 2px 0 } td, th { padding: 0 6px }</style>"
#: The formulas' font looks smaller than the window's at the same size.
_ENLARGED = 1.15
#: Qt puts the middle of an image this far above the line, as a part of the size of the type.
_MIDDLE = 0.13


class NoteLabel(Label):
    """`say` shows plain text, as on any label. `show_note` shows a note."""

    #: A note has been set in type, so the label may need another height.
    typeset = Signal()

    def __init__(self, jobs: Jobs, role: str = "") -> None:
        super().__init__("", role, wrap=True)
        self._jobs, self._key = jobs, object()
        self._asked: tuple[str, str, int, float] | None = None
        self.destroyed.connect(partial(_cancel, jobs, self._key))

    def say(self, text: str) -> None:
        self._asked = None
        self._jobs.cancel(self._key)
        self.setTextFormat(Qt.TextFormat.PlainText)
        super().say(text)

    def show_note(self, note: str) -> None:
        """It stands as typed until a worker has set it. Call again after a change of theme."""
        self.ensurePolished()
        ink = theme.current().color("text").name()
        asked = (note, ink, self.fontInfo().pixelSize(), self.devicePixelRatioF())
        if asked == self._asked:
            return
        self.say(note)
        self._asked = asked
        self.setAccessibleDescription(note)
        if note:
            self._jobs.submit(
                self._key, "quick", partial(_html, *asked), self._show, lambda _: None
            )

    def _show(self, html: str) -> None:
        if html:
            self.setTextFormat(Qt.TextFormat.RichText)
            self.setText(html)
            self.typeset.emit()


def _cancel(jobs: Jobs, key: object, *_: object) -> None:
    jobs.cancel(key)


def _html(note: str, ink: str, size: int, density: float, progress: Progress) -> str:
    """Empty for a note that has nothing to set."""
    html = note_html(note, ink, partial(_png_image, size, density))
    return "" if unescape(re.sub("</?p>|<br />", "", html)).strip() == note else _STYLE + html


def _png_image(size: int, density: float, picture: LatexPicture, typed: str) -> str:
    """Qt can only centre an image on the line, so it is padded until that puts it right."""
    from PySide6.QtSvg import QSvgRenderer

    scale = _ENLARGED * size / EM
    above = picture.ascent * scale - _MIDDLE * size
    below = picture.descent * scale + _MIDDLE * size
    width, half = math.ceil(picture.width * scale), math.ceil(max(above, below))
    form = QImage.Format.Format_ARGB32_Premultiplied
    image = QImage(round(width * density), round(2 * half * density), form)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.scale(density, density)
        area = QRectF(0, half - above, picture.width * scale, above + below)
        QSvgRenderer(picture.svg.encode()).render(painter, area)
    png = QBuffer()
    image.save(png, "PNG")  # type: ignore[call-overload]
    source = f"data:image/png;base64,{base64.b64encode(png.data().data()).decode()}"
    return (
        f'<img style="vertical-align: middle" width="{width}" height="{2 * half}" src="{source}">'
    )
