"""The part of the Python API that makes datasets and trains models."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from lmstudio import hub
from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.fitting import FitRequest, fit
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress, Sink
from lmstudio.text.corpus import Corpus, Part, labelled_lines
from lmstudio.text.dataset import Dataset, DatasetSettings, build_dataset
from lmstudio.text.reading import ReadingSettings, read_corpus, read_parts, read_pasted
from lmstudio.text.tokenizers import pretrained_name

T = TypeVar("T")
FilePath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A model to ask questions of. Get one from `train` or `load`."""

    name: str
    #: None for a model from an ARPA file.
    spec: str | None
    seconds: float
    _model: Model = field(repr=False)
    #: What it was trained on, or what an imported model is measured on.
    _dataset: Dataset | None = field(repr=False)
    bases: tuple[TrainedModel, ...] = field(default=(), repr=False)
    #: Whether the user chose the name. Otherwise it follows the settings in the window.
    _named: bool = field(default=False, repr=False)
    #: See `ModelPlan.adopted`.
    _adopted: bool = field(default=False, repr=False)
    #: What `load` has to say about this model, and about the file that it came from.
    _notes: tuple[str, ...] = field(default=(), repr=False)
    _file_notes: tuple[str, ...] = field(default=(), repr=False)
    #: What `load` read of the workspace files that it came from or with, for `save`.
    _opened: tuple[object, ...] = field(default=(), repr=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know about this fit, such as a fallback that it used."""
        return self._model.notes + self._notes

    @property
    def dataset(self) -> Dataset:
        """What it was trained on, to train others on."""
        if self._dataset is None:
            origin = "has no text" if self.spec else "came from an ARPA file, which holds no text"
            raise InputError(f"{self.name} {origin}.")
        return self._dataset

    @property
    def _request(self) -> FitRequest:
        bases = tuple(base._request for base in self.bases)
        return FitRequest(Spec.parse(self.spec or "arpa"), self._dataset, bases, fitted=self._model)

    def _measured_on(self, dataset: Dataset) -> TrainedModel:
        """An imported model has no text of its own, and takes this one."""
        return self if self._dataset else replace(self, _dataset=dataset)


Models = TrainedModel | Iterable[TrainedModel]


def dataset(
    corpus: FilePath | Sequence[FilePath] | None = None,
    *,
    train: FilePath | None = None,
    valid: FilePath | None = None,
    test: FilePath | None = None,
    text: str | None = None,
    toy: str | Mapping[str, str | Sequence[str]] | Sequence[tuple[str, str]] | None = None,
    progress: Sink | None = None,
    **settings: Any,
) -> Dataset:
    """Tokenized text with its vocabulary and split, from exactly one source.

    `corpus` is a library name, or files and folders, and `text` is a string: these are split by a
    seed. `train`, `valid` and `test` are a file each. `toy` is a string that is used whole, or with
    labels `{"spam": "win now", "ham": "see you"}` or a list of (label, sentence) pairs.
    `settings` are such as `tokens="char"`, `min_count=2` or `encoding="latin-1"`.
    """
    if sum(source is not None for source in (corpus, train, text, toy)) != 1:
        raise InputError("Give one source of text: a corpus, or a training file.")
    if train is None and (valid or test):
        raise InputError("Validation and test files go with a training file: a corpus is split.")
    if train is not None and any(map(settings.get, ("valid_share", "test_share"))):
        raise InputError("Shares are held out of a corpus only: a training file is used whole.")
    for_reading = {n: settings.pop(n) for n in ReadingSettings.described() if n in settings}
    reading, chosen = ReadingSettings(**for_reading), DatasetSettings().replace(**settings)
    stages = Progress(progress)
    first = stages.part(0, 0.2)
    if toy is not None:
        read = _toy_corpus(toy)
    elif text is not None:
        read = read_pasted(text, settings=reading)
    elif corpus is None:
        parts: dict[Part, FilePath | None] = {"train": train, "valid": valid, "test": test}
        read = read_parts({p: Path(file) for p, file in parts.items() if file}, first, reading)
    elif isinstance(corpus, str) and _is_library_name(corpus):
        from lmstudio.text import library

        read = library.load(corpus, first)
        chosen = chosen.replace(**{"tokens": library.catalogue()[corpus.lower()].tokens} | settings)
    else:
        paths = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
        read = read_corpus([Path(path) for path in paths], first, reading)
    if read.tokenized and "tokens" not in settings:
        chosen = chosen.replace(tokens="space")
    if model := pretrained_name(chosen.tokens):
        hub.download(model, weights=False, progress=stages.part(0.2, 0.2))
    return build_dataset(read, chosen, stages.part(0.2, 1))


def _toy_corpus(toy: str | Mapping[str, str | Sequence[str]] | Sequence[tuple[str, str]]) -> Corpus:
    if isinstance(toy, str):
        return Corpus.toy(toy)
    pairs = list(toy.items() if isinstance(toy, Mapping) else toy)
    if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise InputError("Give toy as a string, as {label: text}, or as (label, sentence) pairs.")
    return Corpus.labelled_toy(labelled_lines(pairs))


def _is_library_name(corpus: str) -> bool:
    """A file of the same name wins. What looks like a path is reported as a missing file."""
    return not os.path.exists(corpus) and not any(sign in corpus for sign in "./\\")


def train(
    dataset: Dataset | None,
    spec: str,
    bases: Models = (),
    *,
    name: str = "",
    device: str = "auto",
    progress: Sink | None = None,
) -> TrainedModel:
    """Fit a model such as `mkn:order=5`. `cache` builds on one of `bases`, and `mix` on several.

    `device` is where a network trains: "auto", "cpu", "cuda" or "mps". A `pretrained` model needs
    no dataset, and is downloaded unless it is on this computer.
    """
    parsed, below = Spec.parse(spec), tuple(listed(bases))
    request = FitRequest(parsed, dataset, tuple(base._request for base in below), device)
    if parsed.kind.download:
        parsed.kind.download(parsed.settings, Progress(progress))
    started = time.perf_counter()
    model = fit(request, Progress(progress))
    seconds = time.perf_counter() - started
    opened = tuple(file for base in below for file in base._opened)
    return TrainedModel(
        name or parsed.title, spec, seconds, model, dataset, below, bool(name), _opened=opened
    )


def bases_among(earlier: Sequence[T], spec: Spec) -> Sequence[T]:
    """In a list of specs, `cache` builds on the one before it, and `mix` on all before it."""
    return {"none": earlier[:0], "one": earlier[-1:], "many": earlier}[spec.kind.bases]


def listed(models: Models) -> list[TrainedModel]:
    return [models] if isinstance(models, TrainedModel) else list(models)


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    uses, numbered = Counter[str](), []
    for name in names:
        uses[name] += 1
        numbered.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return numbered
