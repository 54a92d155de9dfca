"""Playing a lesson in the real workspace, while the user's own work waits aside."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from lmstudio.lessons.lesson import Lesson, LessonCorpus, LessonStep
from lmstudio.lessons.numbers import PANELS, StepWords, Subject, read_out
from lmstudio.progress import Progress
from lmstudio.text.corpus import Corpus
from lmstudio.workspace.document import WorkDocument
from lmstudio.workspace.plan import DatasetPlan, Plan
from lmstudio.workspace.scene import Scene

#: Keys of jobs.
OPENING, NUMBERS = "lesson", "lesson numbers"


class Player:
    """It tells of its changes through `workspace.changed`. Call `follow` after each."""

    def __init__(self, document: WorkDocument) -> None:
        self.document, self._workspace = document, document.workspace
        self._lesson: Lesson | None = None
        self._corpora: Mapping[LessonCorpus, Corpus] = {}
        #: Equal texts and models keep their ids from step to step, and so are not fitted again.
        self._ids: dict[Hashable, int] = {}
        #: What the step put on screen. It is a new object each time that a step is set up.
        self.staged = Scene()
        self._cast: dict[str, int] = {}
        self._asked: object = None
        self._in_date = False
        #: The models whose measuring this step has started.
        self._measured: set[int] = set()
        self.index = 0
        self.answered = False
        #: The step's words, with the numbers that have arrived.
        self.words = StepWords()

    @property
    def lesson(self) -> Lesson | None:
        """Opening a file drops the work that was set aside, and with it the lesson."""
        return None if self.document.on_screen else self._lesson

    @property
    def step(self) -> LessonStep | None:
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
        workspace = self._workspace

        def opened(corpora: Mapping[LessonCorpus, Corpus]) -> None:
            self.document.set_aside()
            self._lesson, self._corpora, self._ids = lesson, corpora, {}
            self.go(index)

        work = partial(
            _read, {corpus for step in lesson.steps for corpus, _ in step.unread.values()}
        )
        workspace.jobs.submit(OPENING, "files", work, opened, workspace.tell)
        workspace.tell("")

    def revise(self, lesson: Lesson) -> None:
        """Go on with a newer version of the user's own lesson."""
        self._lesson = lesson
        self._workspace.changed.emit()

    def go(self, index: int) -> None:
        """Set up a step, whatever the learner has changed. Undo brings their models back."""
        if self.lesson is None:
            return
        self.index, self.answered, self._measured = index, False, set()
        workspace, step = self._workspace, self.lesson.steps[index]
        self.staged, ids = self._scene(step)
        self._cast = {name: ids[number] for name, number in step.subjects.items()}
        self._asked, self._in_date = None, False
        self.words = StepWords.before_numbers(step)
        workspace.jobs.cancel(NUMBERS)
        workspace.stage(self.staged, "Set up the step")
        view = step.view
        model_id, dataset_id = ids.get(view.model_id or 0), ids.get(view.dataset_id or 0)
        workspace.selection.show(view.replace(model_id=model_id, dataset_id=dataset_id))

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
        if self.step is None:
            return
        self.answered = True
        reveal, selection = self.step.reveal, self._workspace.selection
        options = selection.panel_state | reveal.options
        model_id = self._cast.get(reveal.select, selection.model_id)
        selection.set(conceal=False, panel_state=options, model_id=model_id, **reveal.view)
        if reveal.lines:
            self._add_lines(reveal.lines)
        self._workspace.changed.emit()

    def _add_lines(self, lines: Iterable[str]) -> None:
        """At the top of the typed corpus, where they are seen."""
        for text in self._workspace.datasets:
            if text.id in self._cast.values() and text.corpus.typed:
                typed = "\n".join([*lines, text.corpus.documents[0].text])
                self._workspace.edit_dataset(text.id, Corpus.toy(typed, text.corpus.name))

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
                self.staged = Scene()
            return
        if step.measure:
            self._measure_costly_models()
        subjects = self.subjects()
        if subjects is None:
            workspace.jobs.cancel(NUMBERS)
            self._asked, self._in_date = None, not (step.numbers or step.claims)
        elif subjects != self._asked:
            self._asked, self._in_date = subjects, False
            if self.answered:
                step = replace(step, claims=step.claims + step.reveal.claims)
            work = partial(read_out, step, subjects)
            workspace.jobs.submit(NUMBERS, "views", work, self._arrived, workspace.tell)

    def _measure_costly_models(self) -> None:
        for entry in self._workspace.shown:
            if entry.waits_to_be_measured and not entry.stale and entry.id not in self._measured:
                self._measured.add(entry.id)
                self._workspace.evaluate(entry.id)

    def _arrived(self, words: StepWords) -> None:
        self.words, self._in_date = words, True
        self._workspace.changed.emit()

    def subjects(self) -> dict[str, Subject] | None:
        """The step's texts and models by their keys, or None until they are all done."""
        workspace = self._workspace
        texts = {entry.id: entry for entry in workspace.datasets}
        models = {entry.id: entry for entry in workspace.models}
        subjects: dict[str, Subject] = {}
        if self.step and any(PANELS in expression for expression in self.step.numbers.values()):
            subjects[PANELS] = workspace.selection.panel_state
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

    def _scene(self, step: LessonStep) -> tuple[Scene, dict[int, int]]:
        """The step's scene with ids of the workspace, and the id that each of its own became."""
        scene, ids = step.scene, dict[int, int]()
        read = (
            DatasetPlan(n, self._corpora[c], settings) for n, (c, settings) in step.unread.items()
        )
        texts, models = [], []
        for text in (*scene.plan.datasets, *read):
            ids[text.id] = self._id_of((text, scene.datasets.get(text.id)))
            texts.append(replace(text, id=ids[text.id]))
        for model in scene.plan.models:
            text_id = ids.get(model.dataset or 0)
            weights = model.imported or scene.networks.get(model.id)
            ids[model.id] = self._id_of((model.id, model.spec, weights, text_id))
            bases = tuple(ids[base] for base in model.bases)
            models.append(replace(model, id=ids[model.id], dataset=text_id, bases=bases))
        datasets = {ids[number]: dataset for number, dataset in scene.datasets.items()}
        networks = {ids[number]: network for number, network in scene.networks.items()}
        return Scene(Plan(tuple(texts), tuple(models)), datasets, networks), ids


def _read(corpora: Iterable[LessonCorpus], progress: Progress) -> dict[LessonCorpus, Corpus]:
    return {corpus: corpus.read(progress) for corpus in corpora}
