"""The user's own lessons: recording a step from the screen, and editing the list of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lmstudio.errors import InputError
from lmstudio.lessons.lesson import LAYOUT, Lesson, LessonStep, SidebarUse
from lmstudio.workspace import layouts
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.storage.work import RecordedLessons, RecordedStep
from lmstudio.workspace.workspace import Workspace


def record_step(
    workspace: Workspace, maximised: str | None = None, sidebar: bool = False
) -> RecordedStep:
    """What is on screen, as a step with no words."""
    datasets = {}
    for text in workspace.datasets:
        if text.dataset is None or text.stale:
            raise InputError(
                text.error or f"{text.name} is still being read. Try again in a moment."
            )
        datasets[text.id] = text.dataset
    networks = {
        entry.id: (entry.fitted, entry.seconds)
        for entry in workspace.models
        if entry.spec.kind.keeps_its_fit and entry.fitted and not entry.stale
    }
    selection = workspace.selection
    tree = layouts.tabs(maximised) if maximised else layouts.current_tree(selection)
    # Ids change when a step is played, so a chosen pair of models is kept by name.
    names = {
        key: entry.name
        for key, value in selection.panel_state.items()
        for entry in workspace.models
        if key.endswith((".first", ".second")) and value == entry.id
    }
    view = selection.view.replace(
        layout=LAYOUT,
        arrangements=selection.arrangements | {LAYOUT: tree},
        panel_state=selection.panel_state | names,
    )
    scene = Scene(workspace.plan, datasets, networks, provenance=workspace.provenance())
    return RecordedStep(scene=scene, view=view, sidebar=sidebar)


def words_of(step: RecordedStep) -> dict[str, str]:
    """What the lecturer writes of a step. The rest of it is recorded."""
    return {"title": step.title, "text": step.text, "ask": step.ask, "answer": step.answer}


def with_words(step: RecordedStep, words: Mapping[str, str]) -> RecordedStep:
    return replace(
        step, title=words["title"], text=words["text"], ask=words["ask"], answer=words["answer"]
    )


def with_steps(
    lessons: RecordedLessons, title: str, steps: Sequence[RecordedStep]
) -> RecordedLessons:
    """A lesson begins with its first step, and goes with its last."""
    changed = {**lessons, title: tuple(steps)}
    return {name: listed for name, listed in changed.items() if listed}


def renamed(lessons: RecordedLessons, title: str, new_title: str) -> RecordedLessons:
    if new_title != title and new_title in lessons:
        raise InputError(f"There is already a lesson called {new_title}.")
    return {new_title if name == title else name: steps for name, steps in lessons.items()}


def playable(lessons: RecordedLessons, title: str) -> Lesson:
    steps = []
    for number, step in enumerate(lessons[title], 1):
        if step.scene is None:
            raise InputError(f"{title} cannot be played: step {number} is damaged. Remove it.")
        words = step.title, step.text, step.ask, step.answer
        sidebar: SidebarUse = "always" if step.sidebar else ""
        steps.append(LessonStep(*words, step.scene, step.view, sidebar=sidebar))
    return Lesson(title, "", tuple(steps), own=True)
