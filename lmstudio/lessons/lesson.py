"""What a lesson is, whether it is built in or the user's own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import resources
from typing import Any, Literal

from lmstudio.progress import SILENT, Progress
from lmstudio.text import library
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings
from lmstudio.text.reading import read_corpus
from lmstudio.workspace.options import PanelState
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.selection import View

#: The layout that a step arranges. The others stay as they are, for the learner to explore.
LAYOUT = "Lessons"
FOLDER = resources.files("lmstudio.resources") / "lessons"

#: "always" shows it even while presenting, and "later" hides its figures until the answer.
SidebarUse = Literal["", "always", "later"]


@dataclass(frozen=True)
class LessonCorpus:
    """Where a built-in lesson's corpus comes from: one of `library`, `file` and `typed`."""

    name: str = ""
    library: str = ""
    #: A file beside the lessons, which is split like any other text.
    file: str = ""
    #: Sentences that are used whole, and can be edited in place. Or the name of a file of them.
    typed: str = ""

    def read(self, progress: Progress = SILENT) -> Corpus:
        if self.library:
            return library.load(self.library, progress)
        if self.file:
            with resources.as_file(FOLDER / self.file) as path:
                return replace(read_corpus([path], progress), name=self.name)
        in_file = self.typed.endswith(".txt")
        text = (FOLDER / self.typed).read_text(encoding="utf-8") if in_file else self.typed
        return Corpus.toy(text.strip(), self.name)


@dataclass(frozen=True)
class Reveal:
    """What a step's answer puts on screen, so that a clicker alone reaches its evidence."""

    #: The fields of the `View` that change. The learner's other changes stay.
    view: Mapping[str, Any] = field(default_factory=dict)
    options: PanelState = field(default_factory=dict)
    #: The model to select, by the name that expressions call it.
    select: str = ""
    #: Lines for the step's typed corpus.
    lines: tuple[str, ...] = ()
    #: What must hold once they are added.
    claims: tuple[str, ...] = ()


@dataclass(frozen=True)
class LessonStep:
    title: str
    text: str
    #: What the learner is to predict or try, and what is said once they have.
    ask: str
    answer: str
    #: Its ids are the lesson's own. The player gives each another in the workspace.
    scene: Scene
    view: View
    #: By id, the scene's datasets whose corpora are read when the lesson starts.
    unread: Mapping[int, tuple[LessonCorpus, DatasetSettings]] = field(default_factory=dict)
    sidebar: SidebarUse = ""
    #: The id of each text and model, by the name that expressions call it.
    subjects: Mapping[str, int] = field(default_factory=dict)
    #: Expressions for `lessons.numbers`: the first are named in the words, the second must hold.
    numbers: Mapping[str, str] = field(default_factory=dict)
    claims: tuple[str, ...] = ()
    reveal: Reveal = Reveal()
    #: Whether its costly models are measured on the validation text without being asked.
    measure: bool = False
    #: Expressions for the numbers and words that the panels must show along with the answer.
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True)
class Lesson:
    title: str
    summary: str
    steps: tuple[LessonStep, ...]
    #: Whether the user made it.
    own: bool = False
