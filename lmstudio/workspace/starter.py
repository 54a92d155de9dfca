"""What the app opens on, and the models that a new text starts with."""

from __future__ import annotations

from functools import partial

from lmstudio.text import library
from lmstudio.text.dataset import DatasetSettings
from lmstudio.workspace.plan import UndoStack
from lmstudio.workspace.workspace import Workspace

SENTENCE = "We must protect the freedom of our children."
PROMPT = "The Congress should"
MODELS = ("mle:order=3", "addk:order=3,k=0.01", "mkn:order=5", "ffnn")
TOY_TEXT = """the dog chased the ball
the dog found a stick
a child threw the ball
the child laughed
a dog barked"""


def add_starter_models(workspace: Workspace, dataset_id: int) -> None:
    """Give a workspace with no models some to compare."""
    if not workspace.models:
        ids = [workspace.add_model(spec, dataset_id) for spec in MODELS]
        workspace.selection.set(model_id=ids[2])


def open_demo(workspace: Workspace) -> None:
    """A million words of speeches, with a sentence to score."""

    def loaded(dataset_id: int) -> None:
        add_starter_models(workspace, dataset_id)
        workspace.undo_stack = UndoStack()

    workspace.selection.select_sentence(SENTENCE, SENTENCE.index("freedom"))
    workspace.selection.set_option("generated.prompt", PROMPT)
    read = partial(library.load, library.DEFAULT_CORPUS)
    workspace.load(read, DatasetSettings(min_count=3), then=loaded)
