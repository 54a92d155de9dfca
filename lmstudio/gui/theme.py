"""Colours, sizes and the style sheet. Views read `current()` each time they draw."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from lmstudio.gui.style_sheet import HALL_RULES, STYLE_SHEET

_ROLES = {
    # role: (light, dark)
    "window": ("#eef0f4", "#14171d"),
    "card": ("#ffffff", "#1e232c"),
    "inset": ("#f5f7fa", "#262c37"),
    "border": ("#dde1e9", "#333b49"),
    "grid": ("#eceef3", "#2b323e"),
    "text": ("#1a2030", "#e8ebf2"),
    "muted": ("#5d6880", "#9ba6bb"),
    "faint": ("#a9b1c3", "#5d6880"),
    "accent": ("#1b54b8", "#7fb0ff"),
    "on_accent": ("#ffffff", "#0f1420"),
    "highlight": ("#e2ebfb", "#2a3a57"),
    "error": ("#b3261e", "#ff9088"),
    "warning": ("#8a5a00", "#f0c060"),
    "zero": ("#2a2f3b", "#05060a"),
}
# Okabe and Ito's colours first, which people with any common colour blindness can tell apart.
_MODELS = (
    ("#767c88", "#aab1bf"),
    ("#d98e00", "#f0ae2c"),
    ("#0072b2", "#4aa8e8"),
    ("#009e73", "#2cc79b"),
    ("#c4609b", "#e593c0"),
    ("#5b43b5", "#a897f5"),
    ("#3aa6d9", "#a0dcf7"),
    ("#8c6d31", "#c9a866"),
    ("#7f9400", "#c5d64a"),
    ("#882255", "#d9688f"),
)
_SURPRISE = (
    ("#fff6ea", "#fdd5ac", "#f9a566", "#dd5f3c", "#a81e1e"),
    ("#2f2a29", "#5a3c2a", "#92512a", "#c65a30", "#f2704e"),
)
#: Surprise at or above this gets the strongest colour: 16 bits, in nats.
MOST_SURPRISE = 16 * math.log(2)
FONT_PIXELS = 12
#: Qt draws no tick of its own in a checkbox that has been given a frame.
_TICK = Path(__file__).parents[1] / "resources" / "tick.svg"


@dataclass(frozen=True)
class Theme:
    dark: bool = False
    zoom: float = 1.0
    #: For a projector: thick lines, and no small type.
    presenting: bool = False
    #: Drawing a figure for export: every view shows its legend, and no selection.
    printing: bool = False

    def color(self, role: str) -> QColor:
        """One of window, card, inset, border, grid, text, muted, faint, accent, on_accent,
        highlight, error, warning and zero."""
        return QColor(_ROLES[role][self.dark])

    def model_color(self, number: int) -> QColor:
        return QColor(_MODELS[number % len(_MODELS)][self.dark])

    def surprise_color(self, nats: float) -> QColor:
        return self.ramp(nats / MOST_SURPRISE)

    def ramp(self, fraction: float) -> QColor:
        """The one sequential scale, from 0 to 1."""
        stops = _SURPRISE[self.dark]
        place = min(max(fraction, 0), 1) * (len(stops) - 1)
        low = min(int(place), len(stops) - 2)
        return blend(QColor(stops[low]), QColor(stops[low + 1]), place - low)

    def px(self, size: float) -> int:
        """A length in pixels at the current zoom."""
        return round(size * self.zoom)

    def line(self, width: float = 2) -> float:
        """A pen's width."""
        return width * self.zoom * (1.4 if self.presenting else 1)

    def font(self, size: float = FONT_PIXELS, bold: bool = False) -> QFont:
        font = QFont(QApplication.font())
        font.setPixelSize(self.px(self.legible(size)))
        font.setBold(bold)
        return font

    def legible(self, size: float) -> float:
        """A size of type. In a hall, none is smaller than the usual one."""
        return max(size, FONT_PIXELS) if self.presenting else size

    def enlarged(self, times: float) -> Theme:
        return replace(self, zoom=self.zoom * times)

    @property
    def enlargements(self) -> tuple[float, ...]:
        """What a view with little to show may try, largest first, to fill a hall's screen."""
        return (1.8, 1.6, 1.45, 1.3, 1.2, 1.1, 1) if self.presenting else (1,)


_current = Theme()


def current() -> Theme:
    return _current


def blend(start: QColor, end: QColor, fraction: float) -> QColor:
    def between(a: int, b: int) -> int:
        return round(a + (b - a) * fraction)

    return QColor(
        between(start.red(), end.red()),
        between(start.green(), end.green()),
        between(start.blue(), end.blue()),
    )


def ink_on(background: QColor) -> QColor:
    """A text colour that can be read on this background."""
    light = 0.299 * background.red() + 0.587 * background.green() + 0.114 * background.blue()
    return QColor("#1a2030" if light > 140 else "#ffffff")


def system_is_dark() -> bool:
    return QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark


def palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    colors = QPalette(theme.color("card"), theme.color("window"))
    for name, roles in {
        "card": (role.Base, role.Button, role.ToolTipBase),
        "inset": (role.AlternateBase,),
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "muted": (role.PlaceholderText,),
        "accent": (role.Highlight, role.Link, role.Accent),
        "on_accent": (role.HighlightedText,),
    }.items():
        for each in roles:
            colors.setColor(each, theme.color(name))
    for each in (role.WindowText, role.Text, role.ButtonText):
        colors.setColor(QPalette.ColorGroup.Disabled, each, theme.color("faint"))
    return colors


def style_sheet(theme: Theme) -> str:
    values = {role: theme.color(role).name() for role in _ROLES}
    values |= {f"px{size}": f"{theme.px(size)}px" for size in range(1, 41)}
    sheet = STYLE_SHEET + HALL_RULES if theme.presenting else STYLE_SHEET
    return Template(sheet).substitute(values, tick=_TICK.as_posix())


@contextlib.contextmanager
def used(theme: Theme) -> Iterator[None]:
    """Change what views draw with for a moment, and nothing else. See `apply`."""
    global _current
    before, _current = _current, theme
    try:
        yield
    finally:
        _current = before


def apply(theme: Theme) -> None:
    """Restyle the whole application."""
    global _current
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    if theme == _current and app.styleSheet():
        return
    _current = theme
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setStyleSheet("")  # Qt replaces one sheet with another three times as slowly.
    app.setPalette(palette(theme))
    app.setStyleSheet(style_sheet(theme))
