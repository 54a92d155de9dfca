"""An arrangement of panels: tiles of tabs, in rows and columns."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

Direction = Literal["row", "column"]
#: Far more than there are. It also bounds the depth of a tree that is read from a file.
MOST_PANELS = 150


class Tabs(Struct, frozen=True, tag="tabs"):
    """One tile."""

    panels: tuple[str, ...]
    #: The panel in front.
    current: str

    def __post_init__(self) -> None:
        if self.panels and self.current not in self.panels:
            raise ValueError("The panel in front is not among the tabs.")
        _require_distinct(self.panels)


class Split(Struct, frozen=True, tag="split"):
    direction: Direction
    parts: tuple[Tabs | Split, ...]
    #: The parts share the room in these proportions.
    sizes: tuple[Annotated[float, Meta(ge=0, lt=1e9)], ...]

    def __post_init__(self) -> None:
        if len(self.parts) < 2 or not all(part.panels for part in self.parts):
            raise ValueError("A split needs two parts or more, each with a panel.")
        if len(self.sizes) != len(self.parts) or not any(self.sizes):
            raise ValueError("A split needs a size for each part.")
        _require_distinct(self.panels)

    @property
    def panels(self) -> tuple[str, ...]:
        return tuple(name for part in self.parts for name in part.panels)


def _require_distinct(panels: tuple[str, ...]) -> None:
    if len(set(panels)) < len(panels) or len(panels) > MOST_PANELS:
        raise ValueError("A panel can be in one place only.")


Tree = Tabs | Split
#: What is left when every panel is closed.
EMPTY = Tabs((), "")
