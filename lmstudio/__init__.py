"""Language Model Studio: train n-gram and neural language models, and see how they work.

import lmstudio

data = lmstudio.dataset("sotu-1900s", min_count=2)
models = [lmstudio.train(data, spec) for spec in ("addk:order=2", "mkn:order=5")]
print(lmstudio.compare(models))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lmstudio.errors import InputError

if TYPE_CHECKING:
    from lmstudio.api.coursework import check, export_split, load_plugin
    from lmstudio.api.experiments import experiment
    from lmstudio.api.files import export_arpa, load
    from lmstudio.api.health import doctor
    from lmstudio.api.items import pairs, surprisal
    from lmstudio.api.models import TrainedModel, dataset, train
    from lmstudio.api.questions import classify, compare, explain, generate, next_words, score
    from lmstudio.api.workspace_files import export_html, save

__all__ = [
    "InputError",
    "TrainedModel",
    "check",
    "classify",
    "compare",
    "dataset",
    "doctor",
    "experiment",
    "explain",
    "export_arpa",
    "export_html",
    "export_split",
    "generate",
    "load",
    "load_plugin",
    "next_words",
    "pairs",
    "save",
    "score",
    "surprisal",
    "train",
]


def __getattr__(name: str) -> Any:
    # Every module of the package passes through this file, so it imports nothing until asked.
    parts = (
        "models",
        "questions",
        "files",
        "workspace_files",
        "items",
        "experiments",
        "coursework",
        "health",
    )
    for part in parts if name in __all__ else ():
        if found := getattr(import_module(f"lmstudio.api.{part}"), name, None):
            return found
    raise AttributeError(f"module 'lmstudio' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
