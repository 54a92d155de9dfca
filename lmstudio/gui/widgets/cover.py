"""Hiding values until they are clicked, so that a class can be asked first.

Every canvas and table has a `Cover`, which its panel turns on and off. As it draws, a view asks
`cover.hides(part)`, where a part is whatever one click should reveal: a cell, a card, or with no
part the whole view.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QPushButton, QWidget

CLICK_TO_REVEAL = "Click to reveal"


@dataclass(frozen=True)
class Hidden:
    """The target of a mark whose click reveals a part, and does nothing else."""

    part: Any = None


class Cover(QObject):
    changed = Signal()

    def __init__(self, view: QWidget) -> None:
        super().__init__(view)
        self.on = False
        self.revealed: list[Any] = []

    def hides(self, part: Any = None) -> bool:
        return self.on and part not in self.revealed

    def turn(self, on: bool) -> None:
        if on != self.on:
            self._become(on, [])

    def reveal(self, part: Any = None) -> None:
        if self.hides(part):
            self._become(True, [*self.revealed, part])

    def hide_again(self) -> None:
        """For when the view shows something new."""
        if self.revealed:
            self._become(self.on, [])

    def imitate(self, other: Cover) -> None:
        self._become(other.on, other.revealed)

    def _become(self, on: bool, revealed: list[Any]) -> None:
        self.on, self.revealed = on, revealed
        self.changed.emit()


class RevealButton(QPushButton):
    """Shows only while the cover is on, and lifts all of it."""

    def __init__(self, cover: Cover, spoilers: tuple[QWidget, ...]) -> None:
        """`spoilers` would give the answer away, and are out of sight until it is pressed."""
        super().__init__()
        self._cover, self._spoilers = cover, spoilers
        self.setProperty("role", "primary")
        self.setCheckable(True)
        self.clicked.connect(self._toggle)
        cover.changed.connect(self._follow)
        self.setText("Reveal")
        self.hide()

    def _toggle(self) -> None:
        if self._cover.hides():
            self._cover.reveal()
        else:
            self._cover.hide_again()

    def _follow(self) -> None:
        cover = self._cover
        self.setVisible(cover.on)
        self.setChecked(bool(cover.revealed))
        self.setText("Conceal" if cover.revealed else "Reveal")
        for widget in self._spoilers:
            widget.setVisible(not cover.hides())
