"""What the app opens on, and the models that a new text starts with."""

from __future__ import annotations

from collections.abc import Callable

from lmstudio.models.registry import all_kinds
from lmstudio.models.training.availability import torch_is_installed
from lmstudio.progress import Progress
from lmstudio.text import library
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings
from lmstudio.workspace import layouts, options
from lmstudio.workspace.jobs import Lane
from lmstudio.workspace.plan import UndoStack
from lmstudio.workspace.workspace import Workspace

SENTENCE = "We must protect the future of our children."
#: Why? opens on this word of it, under the unsmoothed model: one count over another.
FIRST_WORD = "protect"
PROMPT = "The Congress should"
MODELS = ("mle:order=3", "addk:order=3,k=0.01", "mkn:order=5", "ffnn")
TOY_TEXT = """the dog chased the ball
the dog found a stick
a child threw the ball
the child laughed
a dog barked"""


def welcome(workspace: Workspace, dataset_id: int) -> None:
    """After a text is opened: give it models if it has none, and a sentence of its own."""
    if not any(
        entry.dataset_id == dataset_id and entry.spec.kind.needs_dataset
        for entry in workspace.models
    ):
        usual = MODELS if torch_is_installed() else MODELS[:3]
        specs = usual if len(workspace.datasets) == 1 else MODELS[2:3]
        # The user opened a text, so one Undo takes it back, with these models.
        steps = workspace.undo_stack.past
        ids = [workspace.add_model(spec, dataset_id, start=False) for spec in specs]
        workspace.undo_stack.past = steps
        workspace.selection.set(model_id=ids[0])
        for model_id in ids:
            if workspace.entry(model_id).trains_in_steps:
                _train_after_counting(workspace, model_id)
    dataset, selection = workspace.dataset, workspace.selection
    if dataset is None or len(workspace.datasets) > 1:
        return
    tokens = dataset.tokenizer.tokenize(selection.focus.sentence)
    if sum(token in dataset.token_counts for token in tokens) <= 0.9 * len(tokens):
        texts = dataset.part(dataset.tuning_part).stretches.texts[:200]
        selection.select_sentence(min(texts, key=lambda text: abs(len(text) - 40)))
        selection.set_option(options.PROMPT, "")


def _train_after_counting(workspace: Workspace, model_id: int) -> None:
    """Importing torch takes seconds of the interpreter, so the count models go first.

    They are measured first too. While the system loads torch's libraries, numpy's arithmetic on a
    large array waits for it and keeps the interpreter lock meanwhile, which stalls the window.
    """
    added = workspace.plan.model(model_id)

    def start(_: None) -> None:
        if added in workspace.plan.models and workspace.entry(model_id).status == "idle":
            workspace.train(model_id)

    def after(lane: Lane, then: Callable[[None], object]) -> None:
        workspace.jobs.submit(("welcome", model_id), lane, lambda _: None, then, workspace.tell)

    after("fit", lambda _: after("measure", start))


def open_toy(workspace: Workspace, then: Callable[[], object]) -> None:
    """Put a corpus that is typed in place under the current models."""

    def loaded(dataset_id: int) -> None:
        welcome(workspace, dataset_id)
        then()

    replacing = workspace.active.id if workspace.active else None
    corpus = Corpus.toy(TOY_TEXT)
    workspace.load(lambda _: corpus, DatasetSettings(), replacing, loaded)


def open_demo(workspace: Workspace) -> None:
    """A million words of speeches, with a sentence to score."""

    def loaded(dataset_id: int) -> None:
        welcome(workspace, dataset_id)
        workspace.undo_stack = UndoStack()

    workspace.selection.select_sentence(SENTENCE, SENTENCE.index(FIRST_WORD))
    workspace.selection.set_option(options.PROMPT, PROMPT)
    if not torch_is_installed():
        overview = layouts.without(layouts.LAYOUTS["Overview"], "loss")
        workspace.selection.set(arrangements={"Overview": overview})
    workspace.load(_read_demo, DatasetSettings(min_count=3), then=loaded)


def _read_demo(progress: Progress) -> Corpus:
    all_kinds()  # Their modules are imported here, and not on the window's thread.
    return library.load(library.DEFAULT_CORPUS, progress)
