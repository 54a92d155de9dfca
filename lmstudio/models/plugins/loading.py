"""From a user's file to a kind of model. Only `kind_of` runs the file."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from lmstudio.errors import InputError
from lmstudio.models import registry
from lmstudio.models.base import Model
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.ngram.model import NgramSettings
from lmstudio.models.plugin_file import PluginFile
from lmstudio.models.plugins import guard
from lmstudio.models.plugins.guard import BadAnswer, Guard, PluginError
from lmstudio.models.plugins.parameters import Parameters, Ranges
from lmstudio.models.plugins.word_models import CountsModel, NextWordModel
from lmstudio.models.training.availability import require_torch
from lmstudio.models.training.kinds import Parts, trained_kind
from lmstudio.models.training.options import NetworkTraining
from lmstudio.progress import SILENT, Progress
from lmstudio.settings import Setting, Settings
from lmstudio.text.dataset import Dataset

FAMILY = "Your own"
_MOST_BYTES = 1_000_000
_IMPORTS_TORCH = re.compile(rb"^[^#\n]*\b(import|from)\b[^#\n]*\btorch\b", re.MULTILINE)
_ORDER = NgramSettings.setting("order")
_CONTEXT = Setting(
    "The most tokens that the network reads at once.",
    "context",
    low=1,
    high=4096,
    slider=(2, 256),
    logarithmic=True,
    name="context",
    default=64,
    type=int,
)
#: A user's network has no preset, so these are its defaults.
_TRAINING = {"epochs": 5.0, "learning_rate": 0.005, "batch_size": 512, "weight_decay": 0.01}
#: Muon must be told which matrices lie between hidden layers, and a user's network does not say.
_OPTIMISER = replace(
    NetworkTraining.setting("optimiser"),
    default="adamw",
    optional=False,
    choices=("adamw", "adagrad", "sgd"),
)
_UNCHANGED = ("minutes", "schedule", "early_stopping", "seed")
#: The last few versions that were run, so that an edit which is taken back gives the same kind.
_kinds: Callable[[PluginFile], dict[str, Kind]] = lru_cache(maxsize=32)(lambda file: {})


def load_plugin(path: Path, progress: Progress = SILENT) -> Kind:
    """Run the file as it stands, and add its kind to those that specs can name."""
    return registry.register_plugin(kind_of(read_plugin(path), progress))


def read_plugin(path: Path) -> PluginFile:
    if path.suffix.lower() != ".py":
        raise InputError(f"A plug-in is a Python file that ends in .py, and {path.name} does not.")
    try:
        path = path.resolve()
        with path.open("rb") as file:
            source = file.read(_MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"Cannot read {path}: {cause.lower()}.") from None
    if len(source) > _MOST_BYTES:
        raise InputError(f"{path.name} is too large for a plug-in: the limit is 1 MB.")
    return PluginFile(_name_for(path), str(path), source)


def _name_for(path: Path) -> str:
    """The file's own name, unless a built-in kind or another file has it."""
    for kind in registry.plugin_kinds():
        if kind.plugin and kind.plugin.path == str(path):
            return kind.name
    stem = re.sub(r"[^a-z0-9_-]+", "_", path.stem.lower()).strip("_") or "model"
    if stem in registry.MODULES or not stem[0].isalpha():
        stem = f"my_{stem}"
    name, number = stem, 1
    while registry.has_kind(name):
        number += 1
        name = f"{stem}_{number}"
    return name


def kind_of(file: PluginFile, progress: Progress = SILENT) -> Kind:
    known = _kinds(file)
    if not known:
        if _IMPORTS_TORCH.search(file.source):
            require_torch()
        kind = Guard(file).run(partial(_defined_in, file), guard.SECONDS_TO_LOAD, progress)
        known.setdefault(file.kind, _from_file(kind, file, partial(_received, file)))
    return known[file.kind]


def _received(file: PluginFile) -> Kind:
    """In another process, which may lack a package: then each fit fails, and says so."""
    try:
        return kind_of(file)
    except PluginError as error:
        return broken_kind(file, str(error))


def broken_kind(file: PluginFile, failure: str) -> Kind:
    """For a version that does not load."""

    def refuse(settings: Settings, fitting: Fitting) -> Model:
        raise PluginError(failure)

    kind = Kind(file.kind, file.name, "It does not load.", Settings, refuse)
    return _from_file(kind, file, partial(broken_kind, file, failure))


def _from_file(kind: Kind, file: PluginFile, rebuild: Callable[[], Kind]) -> Kind:
    return replace(kind, family=FAMILY, plugin=file, rebuild=rebuild)


def _no_keyboard(*_: object) -> NoReturn:
    raise BadAnswer("it calls input(), but nobody is there to type. Use a setting instead.")


def _defined_in(file: PluginFile) -> Kind:
    module = ModuleType(f"lmstudio_plugin_{file.kind}")
    vars(module).update(__file__=file.path, input=_no_keyboard)
    # Dataclasses look their module up by its name.
    sys.modules[module.__name__] = module
    exec(compile(file.source, file.path, "exec", dont_inherit=True), vars(module))
    sorts = {"probability": _counts_kind, "Model": _next_word_kind, "Network": _network_kind}
    found = [name for name in sorts if callable(getattr(module, name, None))]
    if not found:
        raise BadAnswer(
            "it must define a function probability(word, context, counts), a class Model with "
            "next_word, or a class Network that is an nn.Module."
        )
    # The others may be helpers of the last.
    defined, ranges = getattr(module, found[-1]), getattr(module, "RANGES", {})
    kind = sorts[found[-1]](file, defined, ranges)
    summary = inspect.cleandoc(module.__doc__ or "").split("\n")[0][:100]
    title = file.name if not re.search(r"_\d+$", file.kind) else file.kind
    return replace(kind, title=title, summary=summary or f"From {file.path}.")


def _word_kind(file: PluginFile, own: Parameters, fit: Callable[[Any, Fitting], Model]) -> Kind:
    """Python is slow to ask, so it works apart from the sliders, but is still measured at once."""
    described = own.settings.described()
    sliding = [name for name, setting in described.items() if setting.span and name != "order"]
    return Kind(
        file.kind,
        file.name,
        "",
        own.settings,
        fit,
        main_setting=next(iter(sliding), "order" if "order" in described else None),
        basic_settings=tuple(described),
        cost="costly",
        measured_unasked=True,
    )


def _counts_kind(file: PluginFile, function: Callable[..., Any], ranges: Ranges) -> Kind:
    own = Parameters(function, ("word", "context", "counts"), [_ORDER], ranges)

    def fit(settings: Any, fitting: Fitting) -> Model:
        return CountsModel(Guard(file), function, own.of(settings), settings.order, fitting)

    return _word_kind(file, own, fit)


def _next_word_kind(file: PluginFile, made: Callable[..., Any], ranges: Ranges) -> Kind:
    if not hasattr(made, "next_word"):
        hint = " A network's class is called Network." if hasattr(made, "forward") else ""
        raise BadAnswer(f"the class Model needs a method next_word(self, context).{hint}")
    usual = [_ORDER] if "order" in inspect.signature(made).parameters else []
    own = Parameters(made, ("sentences", "vocabulary"), usual, ranges)

    def fit(settings: Any, fitting: Fitting) -> Model:
        return NextWordModel(Guard(file), made, own.of(settings), fitting)

    return _word_kind(file, own, fit)


def _network_kind(file: PluginFile, made: Callable[..., Any], ranges: Ranges) -> Kind:
    from torch import nn

    from lmstudio.models.plugins.network import PluginLearner, PluginNetwork

    if not (isinstance(made, type) and issubclass(made, nn.Module)):
        raise BadAnswer("write the class as Network(nn.Module).")
    usual = [
        replace(NetworkTraining.setting(name), default=default, optional=False)
        for name, default in _TRAINING.items()
    ]
    usual += [_CONTEXT, _OPTIMISER, *map(NetworkTraining.setting, _UNCHANGED)]
    own = Parameters(made, ("vocabulary_size",), usual, ranges)

    def parts(settings: Any, dataset: Dataset, progress: Progress) -> Parts:
        learner = PluginLearner(Guard(file), made, own.of(settings), settings, dataset, progress)
        return learner, PluginNetwork

    settings: Any = own.settings
    kind = trained_kind(file.kind, file.name, "", settings, lambda s, _: s, lambda *_: 0, parts)
    # Counting the parameters beforehand would run the user's code where quick answers are awaited.
    return replace(kind, preview=None, basic_settings=(*own.names, "epochs", "learning_rate"))
