"""What the user may change about a figure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from lmstudio.gui.widgets.plot_zoom import Spans

#: The size of a figure's ordinary type, at which a pixel of the panel is 1/96 of an inch.
USUAL_POINTS = 9.0
CM_PER_INCH = 2.54


@dataclass(frozen=True)
class AxesStyle:
    #: Across and up.
    titles: tuple[str, str]
    ranges: Spans


@dataclass(frozen=True, kw_only=True)
class FigureStyle:
    """Whatever is None is as the panel has it."""

    title: str | None = None
    subtitle: str | None = None
    caption: str | None = None
    #: Whether the caption is drawn in the figure. A paper would set it in its own type.
    draws_caption: bool = True
    #: Width and height.
    centimetres: tuple[float, float] | None = None
    points: float = USUAL_POINTS
    #: By a plot's place among those of the panel.
    axes: Mapping[int, AxesStyle] = field(default_factory=dict)

    @property
    def pixels_per_inch(self) -> float:
        """Of the panel's pixels. Type grows because the panel is laid out in fewer of them."""
        return 96 * USUAL_POINTS / self.points
