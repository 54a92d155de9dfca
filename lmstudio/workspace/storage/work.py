"""All that a saved file holds, in memory."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from lmstudio.text.item_table import ItemTable
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.selection import View
from lmstudio.workspace.storage.schema import Pick


@dataclass(frozen=True, eq=False)
class RecordedStep:
    """A step of one of the user's own lessons, which `lmstudio.lessons` records and plays."""

    title: str = ""
    text: str = ""
    ask: str = ""
    answer: str = ""
    #: The texts and models as they were then, out of the reach of later edits. Its ids are its
    #: own, and the view's refer to them. None if the file had only the step's words intact.
    scene: Scene | None = None
    view: View = field(default_factory=View)
    #: Whether the texts and models stay in view while presenting.
    sidebar: bool = False


#: The steps of each lesson, by its title.
RecordedLessons = Mapping[str, tuple[RecordedStep, ...]]


@dataclass(frozen=True, kw_only=True)
class Work:
    scene: Scene = field(default_factory=Scene)
    view: View = field(default_factory=View)
    #: See `Selection.added_texts`.
    added_texts: Mapping[str, str] = field(default_factory=dict)
    item_tables: tuple[ItemTable, ...] = ()
    lessons: RecordedLessons = field(default_factory=dict)
    #: The figures and notes of the report, in order.
    picks: tuple[Pick, ...] = ()
