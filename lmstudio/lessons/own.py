"""The user's own lessons: steps recorded from the screen, kept as JSON in the selection."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from lmstudio.errors import InputError
from lmstudio.lessons.kept import Kept
from lmstudio.lessons.lesson import LAYOUT, Lesson, lesson_of
from lmstudio.workspace import layouts
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.selection import SHARED_OPTIONS
from lmstudio.workspace.storage import saved_selection
from lmstudio.workspace.storage.archive import Damaged, field, require

KEY = "lessons.own"
#: What the lecturer writes of a step. The rest of it is recorded.
WORDS = ("title", "text", "ask", "answer")

Record = dict[str, Any]


@dataclass(frozen=True)
class Shelf:
    """All the user's lessons at one moment. An edit gives another, for `put`."""

    records: tuple[Record, ...]
    kept: Kept

    @classmethod
    def of(cls, document: WorkDocument) -> Shelf:
        listed = document.workspace.selection.options.get(KEY)
        records = filter(_is_listable, listed if isinstance(listed, list) else ())
        return cls(tuple(records), Kept.of(document.lessons))

    def put(self, document: WorkDocument) -> None:
        document.lessons = self.kept.only(set(_kept_ids(self.records)))
        document.workspace.selection.set_option(KEY, list(self.records))

    @property
    def titles(self) -> list[str]:
        return [record["title"] for record in self.records]

    def steps(self, title: str) -> list[Record]:
        return next((list(r["steps"]) for r in self.records if r["title"] == title), [])

    def with_steps(self, title: str, steps: list[Record], kept: Kept | None = None) -> Shelf:
        """A lesson begins with its first step, and goes with its last."""
        records = {record["title"]: record for record in self.records}
        records[title] = {"title": title, "steps": steps}
        return Shelf(tuple(r for r in records.values() if r["steps"]), kept or self.kept)

    def renamed(self, title: str, new_title: str) -> Shelf:
        if new_title != title and new_title in self.titles:
            raise InputError(f"There is already a lesson called {new_title}.")
        changed = (r | {"title": new_title} if r["title"] == title else r for r in self.records)
        return Shelf(tuple(changed), self.kept)

    def lesson(self, title: str) -> Lesson:
        """A file may come from anyone, so a step gets only words, a view and what is kept."""
        allowed = (*WORDS, "texts", "models", "show", "select", "view")
        steps = [{name: s[name] for name in allowed if name in s} for s in self.steps(title)]
        try:
            lesson = lesson_of({"title": title, "steps": steps})
            models = {model.id for model in self.kept.plan.models}
            for step in lesson.steps:
                field(step.view, "options", dict)
                require(
                    all(t.source.kept in self.kept.datasets for t in step.texts.values()), "a text"
                )
                require(all(r.kept in {0, *models} for r in step.models.values()), "a model")
        except (Damaged, InputError) as error:
            raise InputError(f"{title} cannot be played: it is damaged ({error}).") from None
        return replace(lesson, own=True)


def record_scene(document: WorkDocument, maximised: str | None = None) -> tuple[Record, Kept]:
    """What is on screen as a step with no words, and what must be kept for it."""
    workspace = document.workspace
    kept, texts, models, text_ids = Kept.of(document.lessons), {}, {}, {}
    active = workspace.active
    for text in sorted(workspace.datasets, key=lambda text: text is not active):
        if text.dataset is None or text.stale:
            raise InputError(
                text.error or f"{text.name} is still being read. Try again in a moment."
            )
        kept, text_ids[text.id] = kept.with_dataset(text.dataset)
        texts[f"text{text.id}"] = {"kept": text_ids[text.id]}
    for entry in workspace.models:
        plan, trained = workspace.plan.model(entry.id), entry.trains_in_steps and not entry.stale
        role = models[f"model{entry.id}"] = {
            "spec": "" if plan.imported else str(plan.spec),
            "text": f"text{plan.dataset}" if plan.dataset else "",
            "bases": [f"model{base}" for base in plan.bases],
            "name": plan.name,
            "color": plan.color,
            "visible": plan.visible,
        }
        if model := plan.imported or (entry.fitted if trained else None):
            text_id = text_ids.get(plan.dataset or 0)
            kept, role["kept"] = kept.with_model(plan, text_id, model, entry.seconds)
    selection = workspace.selection
    view: Record = saved_selection.record_of(selection) | {"layout": LAYOUT}
    options = {k: v for k, v in view["options"].items() if not k.startswith(SHARED_OPTIONS)}
    # Ids change when a step is played, so a chosen pair of models is kept by name.
    for key in [key for key in options if key.endswith((".first", ".second"))]:
        options[key] = next(
            (e.name for e in workspace.models if e.id == options[key]), options[key]
        )
    tree = layouts.tabs(maximised) if maximised else layouts.current_tree(selection)
    view["options"] = options | {f"layout.{LAYOUT}": tree}
    scene = {"texts": texts, "models": models, "show": [*texts, *models], "view": view}
    return scene | {"select": f"model{selection.model_id}"}, kept


def _is_listable(record: Any) -> bool:
    if not (isinstance(record, dict) and isinstance(record.get("title"), str)):
        return False
    steps = record.get("steps")
    return bool(steps) and isinstance(steps, list) and all(map(_has_words, steps))


def _has_words(step: Any) -> bool:
    return isinstance(step, dict) and all(isinstance(step.get(name), str) for name in WORDS)


def _kept_ids(value: Any) -> Iterator[int]:
    if isinstance(value, dict) and isinstance(value.get("kept"), int):
        yield value["kept"]
    if isinstance(value, dict | list | tuple):
        for inside in value.values() if isinstance(value, dict) else value:
            yield from _kept_ids(inside)
