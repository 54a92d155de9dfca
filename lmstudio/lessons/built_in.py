"""The built-in lessons, read from their TOML files. docs/lesson-files.md has the keys."""

from __future__ import annotations

import tomllib
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct, field

from lmstudio.analysis.focus import Focus
from lmstudio.lessons.lesson import (
    FOLDER,
    LAYOUT,
    Lesson,
    LessonCorpus,
    LessonStep,
    Reveal,
    SidebarUse,
)
from lmstudio.models.registry import Spec
from lmstudio.text.dataset import DatasetSettings
from lmstudio.workspace import layouts
from lmstudio.workspace.options import PanelState
from lmstudio.workspace.panel_tree import Tree
from lmstudio.workspace.plan import ModelPlan, Plan
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.selection import View


class _TextTable(Struct, forbid_unknown_fields=True):
    name: str = ""
    library: str = ""
    file: str = ""
    typed: str = ""
    settings: dict[str, Any] = field(default_factory=dict)


class _ModelTable(Struct, forbid_unknown_fields=True):
    spec: str
    name: str = ""
    #: The keys of its text (by default the first), and of the models that it builds on.
    text: str = ""
    bases: tuple[str, ...] = ()
    color: int | None = None
    visible: bool = True


class _Definitions(Struct, forbid_unknown_fields=True, kw_only=True):
    """What a lesson defines for all its steps, and a step may add to."""

    texts: dict[str, _TextTable] = field(default_factory=dict)
    models: dict[str, _ModelTable] = field(default_factory=dict)
    numbers: dict[str, str] = field(default_factory=dict)


class _RevealTable(Struct, forbid_unknown_fields=True):
    select: str = ""
    sentence: str = ""
    page: tuple[str, ...] = ()
    label: str | None = None
    panels: str = ""
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    lines: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()


class _StepTable(_Definitions, kw_only=True):
    title: str
    text: str = ""
    ask: str = ""
    answer: str = ""
    show: tuple[str, ...] = ()
    select: str = ""
    #: A | stands before the selected token.
    sentence: str = ""
    page: tuple[str, ...] = ()
    label: str | None = None
    total: bool = False
    panels: str
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    conceal: bool = False
    show_test: bool = False
    measure: bool = False
    sidebar: SidebarUse = ""
    claims: tuple[str, ...] = ()
    reveal: _RevealTable = field(default_factory=_RevealTable)
    evidence: tuple[str, ...] = ()


class _LessonTable(_Definitions, kw_only=True):
    title: str
    summary: str = ""
    steps: tuple[_StepTable, ...]


@cache
def built_in() -> tuple[Lesson, ...]:
    files = sorted((f for f in FOLDER.iterdir() if f.name.endswith(".toml")), key=lambda f: f.name)
    return tuple(lesson_of(file.read_text(encoding="utf-8")) for file in files)


def lesson_of(toml: str) -> Lesson:
    lesson = msgspec.convert(tomllib.loads(toml), _LessonTable)
    keys = (key for table in (lesson, *lesson.steps) for key in (*table.texts, *table.models))
    ids = {key: number for number, key in enumerate(dict.fromkeys(keys), 1)}
    steps = tuple(_step(step, lesson, ids) for step in lesson.steps)
    return Lesson(lesson.title, lesson.summary, steps)


def _step(step: _StepTable, lesson: _LessonTable, ids: dict[str, int]) -> LessonStep:
    texts, models = lesson.texts | step.texts, lesson.models | step.models
    plans: dict[str, ModelPlan] = {}
    used: dict[str, _TextTable] = {}
    for key in step.show:
        if key not in models:
            used[key] = texts[key]
            continue
        model = models[key]
        text = model.text or next(iter(texts))
        used[text] = texts[text]
        # The palette begins with grey, which is for a baseline that asks for it.
        color = list(models).index(key) + 1 if model.color is None else model.color
        bases = tuple(plans[base].id for base in model.bases)
        spec = Spec.parse(model.spec)
        plans[key] = ModelPlan(ids[key], spec, ids[text], color, model.name, model.visible, bases)
    view = _view(step).replace(
        model_id=ids.get(step.select or next(iter(plans), "")),
        dataset_id=ids.get(next(iter(used), "")),
    )
    return LessonStep(
        step.title,
        step.text,
        step.ask,
        step.answer,
        Scene(Plan(models=tuple(plans.values()))),
        view,
        unread={ids[key]: _text(table) for key, table in used.items()},
        sidebar=step.sidebar,
        measure=step.measure,
        subjects={key: ids[key] for key in (*used, *plans)},
        numbers=lesson.numbers | step.numbers,
        claims=step.claims,
        reveal=_reveal(step),
        evidence=step.evidence,
    )


def _text(table: _TextTable) -> tuple[LessonCorpus, DatasetSettings]:
    corpus = LessonCorpus(table.name, table.library, table.file, table.typed)
    return corpus, DatasetSettings().replace(**table.settings)


def _focus(marked: str, label: str | None, page: tuple[str, ...]) -> Focus:
    sentence, position = marked.replace("|", "", 1), max(marked.find("|"), 0)
    return Focus(sentence, position, label, page=page if sentence in page else ())


def _panel_state(options: dict[str, dict[str, Any]]) -> PanelState:
    return {
        name if "." in name else f"{panel}.{name}": value
        for panel, values in options.items()
        for name, value in values.items()
    }


def _reveal(step: _StepTable) -> Reveal:
    reveal, view = step.reveal, dict[str, Any]()
    if reveal.sentence or reveal.page or reveal.label:
        label, page = reveal.label or step.label, reveal.page or step.page
        view["focus"] = _focus(reveal.sentence or step.sentence, label, page)
    if reveal.panels:
        view |= {"layout": LAYOUT, "arrangements": {LAYOUT: tree_of(reveal.panels)}}
    return Reveal(view, _panel_state(reveal.options), reveal.select, reveal.lines, reveal.claims)


def _view(step: _StepTable) -> View:
    return View(
        focus=_focus(step.sentence, step.label, step.page),
        total=step.total,
        conceal=step.conceal,
        show_test=step.show_test,
        layout=LAYOUT,
        arrangements={LAYOUT: tree_of(step.panels)},
        panel_state=_panel_state(step.options),
    )


def tree_of(panels: str) -> Tree:
    """Read "words 1 / worksheet,mass 2 | why": columns, their rows, their tabs, and sizes.

    A column is as wide as the number in brackets after it, or else 1.
    """

    def tile(text: str) -> tuple[float, Tree]:
        names, _, size = text.strip().partition(" ")
        return float(size or 1), layouts.tabs(*names.split(","))

    def column(text: str) -> tuple[float, Tree]:
        rows, _, size = text.partition("(")
        return float(size.strip(" )") or 1), layouts.split("column", *map(tile, rows.split("/")))

    return layouts.split("row", *map(column, panels.split("|")))
