"""A grid: some models, times the values of some settings, times seeds."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lmstudio.analysis.experiments.runs import GridRun, RunKey, describe_model, with_its_bases
from lmstudio.errors import InputError
from lmstudio.models.fitting import FitRequest
from lmstudio.settings import Setting
from lmstudio.text.dataset import Dataset, DatasetSettings

MOST_RUNS = 5000
#: The dataset's settings, by their keys in a grid. `seed` alone is a model's.
DATA_KEYS = {"split_seed" if name == "seed" else name: name for name in DatasetSettings.described()}
_USUAL_VALUES = {
    "order": "1, 2, 3, 4, 5",
    "k": "0.0001, 0.001, 0.01, 0.1, 1",
    "hidden": "16, 64, 256",
    "embedding": "16, 32, 64",
    "epochs": "1, 2, 4",
    "learning_rate": "0.001, 0.003, 0.01",
    "dropout": "0, 0.2, 0.4",
    "tokens": "word, bpe:2000, char",
    "min_count": "1, 2, 5",
    "max_vocab": "1000, 3000, 10000",
    "split_seed": "0, 1, 2",
}
_RANGE = re.compile(r"\s*(\d{1,12})\s*\.\.\s*(\d{1,12})\s*")


@dataclass(frozen=True)
class Grid:
    #: All on one dataset, which the dataset's settings in `vary` start from.
    models: tuple[FitRequest, ...]
    #: Each setting's key with its values as typed, such as ("order", "1,2,3") or ("order", "1..3").
    vary: tuple[tuple[str, str], ...] = ()
    seeds: int = 1

    @property
    def dataset(self) -> Dataset:
        assert self.models[0].dataset is not None
        return self.models[0].dataset


@dataclass(frozen=True, eq=False)
class Variant:
    """One of the grid's models at one choice of the settings, with a run for each seed."""

    #: Its model's place in `Grid.models`.
    model: int
    #: What tells that model from the others, such as "Add-k".
    name: str
    #: The varied settings that it has: their values, and those as they are typed.
    settings: Mapping[str, Any]
    written: Mapping[str, str]
    runs: tuple[GridRun, ...]

    @property
    def identity(self) -> str:
        """Unlike its title, this differs whenever its runs do."""
        key = self.runs[0].key
        return f"{key.model} {key.data.changed()}"

    @property
    def title(self) -> str:
        return ", ".join([self.name, *(f"{key} {text}" for key, text in self.written.items())])


def settings_to_vary(models: Iterable[FitRequest]) -> dict[str, Setting]:
    """By key: those of the models and their bases, and then the dataset's."""
    offered: dict[str, Setting] = {}
    for model in models:
        for request in with_its_bases(model):
            offered |= {
                name: setting
                for name, setting in request.spec.settings.described().items()
                if name not in offered
            }
    data = {key: DatasetSettings.setting(name) for key, name in DATA_KEYS.items()}
    return offered | {key: setting for key, setting in data.items() if key not in offered}


@dataclass(frozen=True)
class Variable:
    """A setting that can be varied, with some values to start from, as they are typed."""

    setting: Setting
    values: str
    of_dataset: bool


def offers_for(models: Sequence[FitRequest]) -> dict[str, Variable]:
    return {
        key: Variable(setting, _usual_values(key, setting), key in DATA_KEYS)
        for key, setting in settings_to_vary(models).items()
    }


def _usual_values(key: str, setting: Setting) -> str:
    if key in _USUAL_VALUES:
        return _USUAL_VALUES[key]
    if setting.choices or setting.type is bool:
        return ", ".join(setting.choices or ("false", "true"))
    if setting.span is None:
        return "" if setting.default is None else setting.write(setting.default)
    spread = np.geomspace if setting.logarithmic else np.linspace
    inner = spread(*setting.span, 5).tolist()[1:-1]
    return ", ".join(str(round(v)) if setting.type is int else f"{v:.2g}" for v in inner)


def key_of(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def expand(grid: Grid) -> list[Variant]:
    """Every variant, model by model. A model is varied only in the settings that it has."""
    if not grid.models:
        raise InputError("An experiment needs a model.")
    if not len(grid.dataset.valid):
        raise InputError(
            f"An experiment is measured on validation text, and {grid.dataset.corpus.name} has "
            "none. Hold some text out, or give a validation file."
        )
    axes = _axes(grid)
    own_axes = [_axes_of(model, axes) for model in grid.models]
    seeds = [grid.seeds if _seed_of(model) is not None else 1 for model in grid.models]
    sizes = (math.prod(map(len, own.values())) for own in own_axes)
    _require_size(sum(size * count for size, count in zip(sizes, seeds, strict=True)))
    variants: dict[RunKey, Variant] = {}
    names = _names(grid.models, axes)
    for place, (model, own) in enumerate(zip(grid.models, own_axes, strict=True)):
        described = settings_to_vary([model])
        for values in itertools.product(*own.values()):
            settings = dict(zip(own, values, strict=True))
            written = {key: described[key].write(value) for key, value in settings.items()}
            runs = _runs(model, settings, seeds[place])
            # Two models that differ only in what is varied are one.
            variants.setdefault(runs[0].key, Variant(place, names[place], settings, written, runs))
    return list(variants.values())


def runs_of(variants: Iterable[Variant]) -> list[GridRun]:
    """Dataset by dataset, so that each is built and counted once."""
    by_dataset: dict[DatasetSettings, list[GridRun]] = {}
    for variant in variants:
        by_dataset.setdefault(variant.runs[0].data, []).extend(variant.runs)
    return list(itertools.chain.from_iterable(by_dataset.values()))


def _require_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(
            f"This grid has {runs:,} runs, and the limit is {MOST_RUNS:,}. "
            "Take fewer values or seeds."
        )


def _axes(grid: Grid) -> dict[str, list[str]]:
    """The values of each key, still as text: two kinds may read one key differently."""
    if grid.seeds < 1:
        raise InputError(f"seeds must be at least 1, not {grid.seeds}.")
    offered, axes = settings_to_vary(grid.models), dict[str, list[str]]()
    for typed_key, typed in grid.vary:
        key = key_of(typed_key)
        if key not in offered:
            raise InputError(
                f"Neither these models nor the text have a setting {typed_key!r}. "
                f"The settings are: {', '.join(offered)}."
            )
        if key in axes:
            raise InputError(f"{key} is varied twice. Give all its values in one list.")
        if key == "seed" and grid.seeds > 1:
            raise InputError("Either vary the seed or give a number of seeds, but not both.")
        axes[key] = []
        for item in filter(str.strip, typed.split(",")):
            if ends := _RANGE.fullmatch(item):
                first, last = sorted(map(int, ends.groups()))
                _require_size(len(axes[key]) + last - first + 1)
                axes[key] += map(str, range(first, last + 1))
            else:
                axes[key].append(item)
        if not axes[key]:
            raise InputError(f"Give {key} some values, with commas between them.")
    return axes


def _axes_of(model: FitRequest, axes: Mapping[str, list[str]]) -> dict[str, list[Any]]:
    described = settings_to_vary([model])
    return {
        key: list(dict.fromkeys(described[key].checked(described[key].parse(t)) for t in texts))
        for key, texts in axes.items()
        if key in described
    }


def _runs(model: FitRequest, settings: Mapping[str, Any], seeds: int) -> tuple[GridRun, ...]:
    """The seeds count up from the model's own."""
    assert model.dataset is not None
    own = {name for one in with_its_bases(model) for name in one.spec.settings.described()}
    changes = {DATA_KEYS[key]: value for key, value in settings.items() if key not in own}
    data, varied = model.dataset.settings.replace(**changes), _changed(model, settings)
    seeded = (_changed(varied, {}, step) if step else varied for step in range(seeds))
    return tuple(GridRun(request, data, seed=_seed_of(request)) for request in seeded)


def _changed(request: FitRequest, settings: Mapping[str, Any], seed_step: int = 0) -> FitRequest:
    """A setting changes in the model and in each of its bases that has it."""
    own = request.spec.settings.values()
    changes = {key: value for key, value in settings.items() if key in own}
    if seed_step and "seed" in own:
        changes["seed"] = own["seed"] + seed_step
    bases = tuple(_changed(base, settings, seed_step) for base in request.bases)
    return replace(request.with_spec(request.spec.replace(**changes)), bases=bases)


def _seed_of(request: FitRequest) -> int | None:
    seeds = (getattr(one.spec.settings, "seed", None) for one in with_its_bases(request))
    return next((seed for seed in seeds if seed is not None), None)


def _names(models: Sequence[FitRequest], axes: Mapping[str, object]) -> list[str]:
    """A model's title or, where two share one, its spec less what is varied."""

    def title(model: FitRequest) -> str:
        kind = model.spec.kind
        return (kind.short_title or kind.title) if "order" in axes else model.spec.title

    def unvaried(model: FitRequest) -> str:
        described = settings_to_vary([model])
        text = describe_model(model)
        for key in axes.keys() & described.keys():
            text = re.sub(rf"(?<=[:,]){key}=[^, )]*,?", "", text)
        return re.sub(r"[:,](?=$|\)| on )", "", text)

    twins: dict[str, set[str]] = {}
    for model in models:
        twins.setdefault(title(model), set()).add(unvaried(model))
    return [title(m) if len(twins[title(m)]) == 1 else unvaried(m) for m in models]
