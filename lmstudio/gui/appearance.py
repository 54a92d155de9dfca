"""The theme and the zoom, which are remembered from one start to the next."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import QSettings

from lmstudio.gui import theme
from lmstudio.workspace.signal import Signal

SMALLEST_ZOOM, LARGEST_ZOOM = 0.8, 2.5


class Appearance:
    def __init__(self, preferences: QSettings) -> None:
        self._preferences = preferences
        self.changed = Signal()
        dark = preferences.value("dark", theme.system_is_dark(), bool)
        zoom = preferences.value("zoom", 1.0, float)
        theme.apply(theme.Theme(bool(dark), zoom if isinstance(zoom, float) else 1.0))

    def set_theme(self, look: theme.Theme) -> None:
        theme.apply(look)
        if not look.presenting:
            self._preferences.setValue("dark", look.dark)
            self._preferences.setValue("zoom", look.zoom)
        self.changed.emit()

    def toggle_dark(self) -> None:
        self.set_theme(replace(theme.current(), dark=not theme.current().dark))

    def zoom(self, change: float | None) -> None:
        """Zoom in or out, or with None back to the actual size."""
        zoom = 1 if change is None else round(theme.current().zoom + change, 2)
        self.set_theme(replace(theme.current(), zoom=min(max(zoom, SMALLEST_ZOOM), LARGEST_ZOOM)))
