"""Tab follows the order of the layouts. Qt's own order is that in which widgets were made."""

from __future__ import annotations

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QWidget


def tab_stops(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(part, QLayout):
        for inner in _contents(part):
            yield from tab_stops(inner)
    elif part and part.isVisible() and part.isEnabled():
        if part.focusPolicy().value & Qt.FocusPolicy.TabFocus.value:
            yield part
        if isinstance(part, QSplitter):
            for index in range(part.count()):
                yield from tab_stops(part.widget(index))
        else:
            yield from tab_stops(part.widget() if isinstance(part, QScrollArea) else part.layout())


def _contents(layout: QLayout) -> list[QWidget | QLayout]:
    """Its widgets and layouts, in order.

    `itemAt` would make PySide keep a wrapper of each item. One that outlives its item is taken for
    the next item at the same address, and crashes the window.
    """
    holder = layout.parentWidget()
    widgets = [child for child in holder.children() if isinstance(child, QWidget)] if holder else []
    layouts = [child for child in layout.children() if isinstance(child, QLayout)]
    parts: list[QWidget | QLayout] = [*widgets, *layouts]
    places = {layout.indexOf(part): part for part in parts}
    return [places[place] for place in sorted(places) if place >= 0]


def move_focus(window: QWidget, forwards: bool) -> bool:
    """False if the focus is not on one of the window's stops."""
    stops, current = list(tab_stops(window)), window.focusWidget()
    if current and not (current.isVisible() and current.isEnabled()):
        # Qt passes on the focus of a control that goes away as if Tab were pressed, which would
        # select the next card or the whole sentence. It stays with what held the control.
        while current is not window and not (current.isVisible() and current.isEnabled()):
            current = current.parentWidget() or window
        current.setFocus()
        return True
    if current not in stops:
        return False
    # Styles draw a focus frame only in a window that has this attribute.
    window.setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
    reason = Qt.FocusReason.TabFocusReason if forwards else Qt.FocusReason.BacktabFocusReason
    stops[(stops.index(current) + (1 if forwards else -1)) % len(stops)].setFocus(reason)
    return True
