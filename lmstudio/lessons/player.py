"""Playing a lesson in the real workspace, while the user's own work waits aside."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from lmstudio.lessons.lesson import Lesson, Source, Step
from lmstudio.lessons.numbers import Reading, Subject, read_out
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress
from lmstudio.text.corpus import Corpus
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.plan import DatasetPlan, ModelPlan, Plan
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.selection import SHARED_OPTIONS
from lmstudio.workspace.storage import saved_selection

#: Keys of jobs.
OPENING, NUMBERS = "lesson", "lesson numbers"


class Player:
    """It tells of its changes through `workspace.changed`. Call `follow` after each."""

    def __init__(self, document: WorkDocument) -> None:
        self.document, self._workspace = document, document.workspace
        self._lesson: Lesson | None = None
        self._corpora: Mapping[Source, Corpus] = {}
        #: Equal texts and models keep their ids from step to step, and so are not fitted again.
        self._ids: dict[Hashable, int] = {}
        self._kept = Scene()
        #: What the step put on screen. It is a new object each time that a step is set up.
        self.staged = Scene()
        self._cast: dict[str, int] = {}
        self._asked: object = None
        self._in_date = False
        self.index = 0
        self.answered = False
        #: The step's words, with the numbers that have arrived.
        self.reading = Reading()

    @property
    def lesson(self) -> Lesson | None:
        """Opening a file drops the work that was set aside, and with it the lesson."""
        return None if self.document.on_screen else self._lesson

    @property
    def step(self) -> Step | None:
        return self.lesson.steps[self.index] if self.lesson else None

    @property
    def waits(self) -> bool:
        """Whether the step has an answer or values still to reveal."""
        hides = self.step is not None and (self.step.answer or self._workspace.selection.conceal)
        return bool(hides) and not self.answered

    @property
    def at_end(self) -> bool:
        return self.lesson is None or self.index + 1 == len(self.lesson.steps)

    @property
    def opening(self) -> bool:
        return self._workspace.jobs.progress(OPENING) is not None

    @property
    def in_date(self) -> bool:
        """Whether the numbers are those of the models as they are now."""
        return self._in_date

    def start(self, lesson: Lesson, index: int = 0) -> None:
        """Read its texts on a worker, then go to a step."""
        workspace, kept = self._workspace, self.document.lessons

        def opened(corpora: Mapping[Source, Corpus]) -> None:
            self.document.set_aside()
            self._lesson, self._kept, self._corpora, self._ids = lesson, kept, corpora, {}
            self.go(index)

        sources = {text.source for step in lesson.steps for text in step.texts.values()}
        work = partial(_read, [source for source in sources if not source.kept])
        workspace.jobs.submit(OPENING, "files", work, opened, workspace.tell)
        workspace.tell("")

    def revise(self, lesson: Lesson) -> None:
        """Go on with a newer version of the user's own lesson."""
        self._lesson, self._kept = lesson, self.document.lessons
        self._workspace.changed.emit()

    def go(self, index: int) -> None:
        """Set up a step, whatever the learner has changed. Undo brings their models back."""
        if self.lesson is None:
            return
        self.index, self.answered = index, False
        workspace, step = self._workspace, self.lesson.steps[index]
        self.staged, self._cast = self._scene(step)
        self._asked, self._in_date = None, False
        self.reading = Reading.before_numbers(step)
        workspace.jobs.cancel(NUMBERS)
        options = workspace.selection.options
        chosen = {
            "model_id": self._cast.get(step.selected),
            "dataset_id": self._cast.get(next(iter(step.texts), "")),
            "options": dict(step.view.get("options", {}))
            | {key: value for key, value in options.items() if key.startswith(SHARED_OPTIONS)},
        }
        workspace.stage(self.staged)
        saved_selection.apply_record(workspace.selection, dict(step.view) | chosen)

    def forward(self) -> None:
        """A clicker's one button: first the answer, then the next step."""
        if self.waits:
            self.answer()
        elif not self.at_end:
            self.go(self.index + 1)

    def back(self) -> None:
        if self.lesson and self.index:
            self.go(self.index - 1)

    def answer(self) -> None:
        self.answered = True
        self._workspace.selection.set(conceal=False)
        self._workspace.changed.emit()

    def leave(self, keep: bool = False) -> None:
        """Bring the user's work back. With `keep`, the texts and models on screen join it."""
        self._workspace.jobs.cancel(OPENING)
        scene = self._workspace.scene() if keep and self.lesson else None
        self.document.bring_back()
        if scene:
            self._workspace.include(scene)
        self.follow()

    def follow(self) -> None:
        """Work the numbers out again, if the models have changed."""
        workspace, step = self._workspace, self.step
        if step is None:
            workspace.jobs.cancel(NUMBERS)
            if self._lesson:
                self._lesson, self._corpora, self._ids, self._asked = None, {}, {}, None
                self._kept = self.staged = Scene()
            return
        subjects = self._subjects()
        if subjects is None:
            workspace.jobs.cancel(NUMBERS)
            self._asked, self._in_date = None, not (step.numbers or step.claims)
        elif subjects != self._asked:
            self._asked, self._in_date = subjects, False
            work = partial(read_out, step, subjects)
            workspace.jobs.submit(NUMBERS, "views", work, self._arrived, workspace.tell)

    def _arrived(self, reading: Reading) -> None:
        self.reading, self._in_date = reading, True
        self._workspace.changed.emit()

    def _subjects(self) -> dict[str, Subject] | None:
        """The step's texts and models by their keys, or None until they are all done."""
        workspace = self._workspace
        texts = {entry.id: entry for entry in workspace.datasets}
        models = {entry.id: entry for entry in workspace.models}
        subjects: dict[str, Subject] = {}
        for key, number in self._cast.items():
            if (text := texts.get(number)) and not text.error:
                if text.stale or not text.dataset:
                    return None
                subjects[key] = text.dataset
            elif (model := models.get(number)) and model.status in ("waiting", "working"):
                return None
            elif model and (latest := workspace.latest(number)):
                subjects[key] = latest
        return subjects

    def _id_of(self, what: Hashable) -> int:
        if what not in self._ids:
            self._ids[what] = self._workspace.new_id()
        return self._ids[what]

    def _scene(self, step: Step) -> tuple[Scene, dict[str, int]]:
        """The step's plan with what is ready-made, and the id that each key has in it."""
        kept, cast = self._kept, dict[str, int]()
        texts, models, datasets, networks = [], [], {}, {}
        for key, text in step.texts.items():
            number = cast[key] = self._id_of((key, text, kept.datasets.get(text.source.kept)))
            if text.source.kept:
                datasets[number] = kept.datasets[text.source.kept]
                texts.append(replace(kept.plan.dataset(text.source.kept), id=number))
            else:
                texts.append(DatasetPlan(number, self._corpora[text.source], text.settings))
        for key, role in step.models.items():
            text_id = cast.get(role.text)
            number = cast[key] = self._id_of(
                (key, role.spec, kept.networks.get(role.kept), text_id)
            )
            bases = tuple(cast[base] for base in role.bases)
            spec = role.spec or Spec.parse("arpa")
            plan = ModelPlan(number, spec, text_id, role.color, role.name, role.visible, bases)
            if role.kept:
                recorded = kept.plan.model(role.kept)
                plan = replace(plan, spec=recorded.spec, imported=recorded.imported)
            if role.kept in kept.networks:
                networks[number] = kept.networks[role.kept]
            models.append(plan)
        return Scene(Plan(tuple(texts), tuple(models)), datasets, networks), cast


def _read(sources: Sequence[Source], progress: Progress) -> dict[Source, Corpus]:
    return {source: source.read(progress) for source in sources}
