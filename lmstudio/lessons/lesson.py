"""What a lesson is, and how it is read from data. docs/teaching.md describes the format.

The built-in lessons are TOML files, and the user's own are JSON of the same shape.
"""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any, TypeVar

from lmstudio.models.registry import Spec
from lmstudio.progress import SILENT, Progress
from lmstudio.text import library
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings
from lmstudio.text.reading import read_corpus
from lmstudio.workspace import layouts
from lmstudio.workspace.layouts import Tree
from lmstudio.workspace.storage.archive import field, items, require

T = TypeVar("T")

#: The layout that a step arranges. The others stay as they are, for the learner to explore.
LAYOUT = "Lessons"


@dataclass(frozen=True)
class Source:
    """Where a corpus comes from: one of `library`, `file`, `typed` and `kept`."""

    name: str = ""
    library: str = ""
    #: A file beside the lessons, which is split like any other text.
    file: str = ""
    #: Sentences that are used whole, and can be edited in place. Or the name of a file of them.
    typed: str = ""
    #: An id in `Workspace.kept`.
    kept: int = 0

    def read(self, progress: Progress = SILENT) -> Corpus:
        if self.library:
            return library.load(self.library, progress)
        folder = resources.files("lmstudio.resources") / "lessons"
        if self.file:
            with resources.as_file(folder / self.file) as path:
                return replace(read_corpus([path], progress), name=self.name)
        in_file = self.typed.endswith(".txt")
        text = (folder / self.typed).read_text(encoding="utf-8") if in_file else self.typed
        return Corpus.toy(text.strip(), self.name)


@dataclass(frozen=True)
class Text:
    source: Source
    settings: DatasetSettings


@dataclass(frozen=True)
class Role:
    """A model as a step wants it."""

    #: None for an imported model.
    spec: Spec | None
    #: The keys of its text, and of the models that it builds on.
    text: str
    bases: tuple[str, ...]
    name: str
    color: int
    visible: bool
    #: The id of its weights in `Workspace.kept`, or 0 to fit it afresh.
    kept: int


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    #: What the learner is to predict or try, and what is said once they have.
    ask: str
    answer: str
    #: By key. The first text is the active one.
    texts: Mapping[str, Text]
    models: Mapping[str, Role]
    selected: str
    #: "always" shows it even while presenting, and "later" hides its figures until the answer.
    sidebar: str
    #: A record for `saved_selection.apply_record`.
    view: Mapping[str, Any]
    #: Expressions for `lesson_numbers`: the first are named in the words, the second must hold.
    numbers: Mapping[str, str]
    claims: tuple[str, ...]


@dataclass(frozen=True)
class Lesson:
    title: str
    summary: str
    steps: tuple[Step, ...]
    #: Whether the user made it.
    own: bool = False


@cache
def built_in() -> tuple[Lesson, ...]:
    files = (resources.files("lmstudio.resources") / "lessons").iterdir()
    listed = sorted((file for file in files if file.name.endswith(".toml")), key=lambda f: f.name)
    return tuple(lesson_of(tomllib.loads(file.read_text(encoding="utf-8"))) for file in listed)


def lesson_of(record: Any) -> Lesson:
    """Raises `Damaged`, or the `InputError` of a setting."""
    steps = tuple(_step(step, record) for step in items(record, "steps", dict))
    return Lesson(field(record, "title", str), _optional(record, "summary", ""), steps)


def _optional(record: Mapping[str, Any], name: str, default: T) -> T:
    return field(record, name, type(default)) if name in record else default


def _strings(record: Mapping[str, Any], name: str) -> tuple[str, ...]:
    return items(record, name, str) if name in record else ()


def _step(step: dict[str, Any], lesson: dict[str, Any]) -> Step:
    texts, models, numbers = (
        _optional(lesson, name, dict[str, Any]()) | _optional(step, name, {})
        for name in ("texts", "models", "numbers")
    )
    shown = _strings(step, "show")
    require(set(shown) <= texts.keys() | models.keys(), "show")
    roles: dict[str, Role] = {}
    for key in filter(models.__contains__, shown):
        role = _role(field(models, key, dict), next(iter(texts), ""), list(models).index(key))
        require(roles.keys() >= set(role.bases), "bases")
        require(role.text in texts or not (role.text or role.spec), "text")
        roles[key] = role
    used = [roles[key].text if key in roles else key for key in shown]
    title, text, ask, answer = (_optional(step, n, "") for n in ("title", "text", "ask", "answer"))
    return Step(
        title,
        text,
        ask,
        answer,
        {key: _text(field(texts, key, dict)) for key in used if key},
        roles,
        _optional(step, "select", next(iter(roles), "")),
        _optional(step, "sidebar", ""),
        _optional(step, "view", dict[str, Any]()) or _view(step),
        {name: field(numbers, name, str) for name in numbers},
        _strings(step, "claims"),
    )


def _text(record: dict[str, Any]) -> Text:
    names = ("name", "library", "file", "typed")
    name, listed, file, typed = (_optional(record, name, "") for name in names)
    source = Source(name, listed, file, typed, _optional(record, "kept", 0))
    settings = DatasetSettings().replace(**_optional(record, "settings", dict[str, Any]()))
    return Text(source, settings)


def _role(record: dict[str, Any], first_text: str, place: int) -> Role:
    spec, kept = _optional(record, "spec", ""), _optional(record, "kept", 0)
    require(spec or kept, "spec")
    # The palette begins with grey, which is for a baseline that asks for it.
    require(0 <= (color := _optional(record, "color", place + 1)) < 2**30, "color")
    return Role(
        Spec.parse(spec) if spec else None,
        _optional(record, "text", first_text),
        _strings(record, "bases"),
        _optional(record, "name", ""),
        color,
        _optional(record, "visible", True),
        kept,
    )


def _view(step: dict[str, Any]) -> dict[str, Any]:
    """In `sentence`, a | stands before the selected token."""
    marked, page = _optional(step, "sentence", ""), _strings(step, "page")
    focus = {
        "sentence": marked.replace("|", "", 1),
        "position": max(marked.find("|"), 0),
        "page": list(page),
        "label": step.get("label"),
    }
    options = {
        name if "." in name else f"{panel}.{name}": value
        for panel, values in _optional(step, "options", dict[str, Any]()).items()
        for name, value in values.items()
    }
    options[f"layout.{LAYOUT}"] = tree_of(field(step, "panels", str))
    flags = {name: _optional(step, name, False) for name in ("total", "conceal", "show_test")}
    return flags | {"focus": focus, "layout": LAYOUT, "options": options}


def tree_of(panels: str) -> Tree:
    """Read "words 1 / worksheet,mass 2 | why": columns, their rows, their tabs, and sizes.

    A column is as wide as the number in brackets after it, or else 1.
    """

    def joined(direction: str, parts: list[tuple[float, Tree]]) -> Tree:
        return layouts.split(direction, *parts) if len(parts) > 1 else parts[0][1]

    def tile(text: str) -> tuple[float, Tree]:
        names, _, size = text.strip().partition(" ")
        return float(size or 1), layouts.tabs(*names.split(","))

    def column(text: str) -> tuple[float, Tree]:
        rows, _, size = text.partition("(")
        return float(size.strip(" )") or 1), joined("column", list(map(tile, rows.split("/"))))

    return joined("row", list(map(column, panels.split("|"))))
