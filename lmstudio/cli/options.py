"""The options that several commands share, and the datasets and models that they name."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

import lmstudio
from lmstudio.api.models import TrainedModel, bases_among, distinct
from lmstudio.cli.meter import Meter
from lmstudio.cli.streams import standard_input
from lmstudio.errors import InputError
from lmstudio.models.kind import DEVICES
from lmstudio.models.registry import Spec
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.text.reading import ReadingSettings, read_sentences, text_in_stream

_SETTINGS = {**DatasetSettings.described(), **ReadingSettings.described()}


def option(flag: str, metavar: str | None, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False)


def _setting(name: str, metavar: str | None = None, flag: str = "") -> Any:
    """The option of a dataset's setting. Left out, it is None, and the setting's default holds."""
    described = _SETTINGS[name]
    flag = flag or "--" + name.replace("_", "-")
    help = described.help
    if metavar and described.default not in (None, ""):
        help += f" Default: {described.write(described.default)}."
    return option(flag, metavar, help)


@dataclass(frozen=True)
class Data:
    corpus: Annotated[
        list[str] | None,
        option(
            "--corpus",
            "NAME|FILE",
            "A library text such as sotu-1900s, a file, a folder, or - for standard input. "
            "It is split for you. Repeat it for several files.",
        ),
    ] = None
    train: Annotated[Path | None, option("--train", "FILE", "Text to train on.")] = None
    valid: Annotated[Path | None, option("--valid", "FILE", "Text to tune on.")] = None
    test: Annotated[Path | None, option("--test", "FILE", "Text to measure on.")] = None
    tokens: Annotated[str | None, _setting("tokens", "KIND")] = None
    sentences: Annotated[str | None, _setting("sentences", "auto|lines|prose|none")] = None
    lowercase: Annotated[bool | None, _setting("lowercase")] = None
    language: Annotated[str | None, _setting("language", "CODE")] = None
    min_count: Annotated[int | None, _setting("min_count", "N")] = None
    max_vocab: Annotated[int | None, _setting("max_vocab", "N")] = None
    split: Annotated[str | None, _setting("split", "auto|random|documents|contiguous")] = None
    valid_share: Annotated[float | None, _setting("valid_share", "SHARE")] = None
    test_share: Annotated[float | None, _setting("test_share", "SHARE")] = None
    split_seed: Annotated[int | None, _setting("seed", "N", "--split-seed")] = None
    end_symbol: Annotated[
        bool | None, _setting("end_symbol", flag="--end-symbol/--no-end-symbol")
    ] = None
    unknown_word: Annotated[
        bool | None, _setting("unknown_word", flag="--unknown-word/--no-unknown-word")
    ] = None
    encoding: Annotated[str | None, _setting("encoding", "NAME")] = None
    format: Annotated[str | None, _setting("format", "FORMAT")] = None
    text_column: Annotated[str | None, _setting("text_column", "COLUMN")] = None
    label_column: Annotated[str | None, _setting("label_column", "COLUMN")] = None
    drop: Annotated[str | None, _setting("drop", "PIECE/PIECE")] = None
    label_piece: Annotated[str | None, _setting("label_piece", "PIECE")] = None
    labels: Annotated[str | None, _setting("labels", "auto|file|folder|none", "--labels-from")] = (
        None
    )
    strip_gutenberg: Annotated[
        bool | None, _setting("strip_gutenberg", flag="--strip-gutenberg/--keep-gutenberg")
    ] = None

    @property
    def has_text(self) -> bool:
        return bool(self.corpus or self.train)

    def given(self) -> dict[str, Any]:
        """The options that were typed, by the names that `lmstudio.dataset` takes."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {"seed" if name == "split_seed" else name: given[name] for name in given}

    def dataset(self, meter: Meter) -> Dataset:
        if bool(self.corpus) == bool(self.train):
            raise InputError("Give the text either as --corpus NAME|FILE or as --train FILE.")
        if Path("-") in (self.train, self.valid, self.test):
            raise InputError("--train, --valid and --test take files. Only --corpus takes -.")
        given = self.given()
        if self.corpus == ["-"]:
            given |= {"corpus": None, "text": text_in_stream(standard_input(), self.encoding)}
        elif self.corpus and len(self.corpus) == 1:
            given["corpus"] = self.corpus[0]
        return lmstudio.dataset(**given, progress=meter.about(""))

    def test_sentences(self, models: list[TrainedModel], notes: list[str]) -> list[str] | None:
        """The test file, cut into sentences as the models' own text was. Oddities join `notes`."""
        if not self.test:
            return None
        if all(model._model.tokenizer.running for model in models):
            return read_sentences(self.test, self.reading(), "none", notes)
        layouts = [model._dataset.layout for model in models if model._dataset]
        layouts = layouts or [model._model.layout for model in models]
        layouts = [layout for layout in layouts if layout != "none"]
        languages = [model._dataset.settings.language for model in models if model._dataset]
        layout, language = layouts[-1] if layouts else "lines", languages[-1] if languages else ""
        return read_sentences(self.test, self.reading(), layout, notes, language)

    def for_arpa(self) -> dict[str, Any]:
        """The keywords of `lmstudio.load`. Where there is a text, its tokens are not the file's."""
        if self.has_text:
            return {"encoding": self.encoding}
        return {"encoding": self.encoding, "tokens": self.tokens, "lowercase": self.lowercase}

    def reading(self) -> ReadingSettings:
        typed = self.given().items()
        return ReadingSettings(**{n: v for n, v in typed if n in ReadingSettings.described()})

    def at_odds_with(self, model: TrainedModel) -> set[str]:
        """The typed options that ask for other tokens or sentences than the model has."""
        fitted = model._model
        own = model._dataset.settings.values() if model._dataset else {"sentences": fitted.layout}
        own |= {"tokens": fitted.tokenizer.name, "lowercase": fitted.tokenizer.lowercase}
        typed = self.given().items()
        return {n for n, v in typed if v != own.get(n) and n not in ReadingSettings.described()}


Specs = Annotated[
    list[str] | None,
    option(
        "--model",
        "SPEC",
        "A model such as mkn:order=5; repeat it for more. "
        "cache builds on the one before it, and mix on all before it.",
    ),
]
Device = Annotated[
    str,
    option("--device", "|".join(DEVICES), "Where networks train. Default: auto, the fastest here."),
]

PluginFiles = Annotated[
    list[Path] | None,
    option(
        "--plugin",
        "FILE.py",
        "Run this file of your own model. Specs call it by the file's name. Repeat it for more.",
    ),
]


@dataclass(frozen=True)
class Choice:
    """Which models a command asks."""

    specs: Specs = None
    files: Annotated[
        list[Path] | None,
        option("--open", "FILE", "The models of a .lmstudio or an ARPA file."),
    ] = None
    only: Annotated[
        list[str] | None,
        option(
            "--only", "NAME|N", "Keep just the model with this name or place. Repeat it for more."
        ),
    ] = None
    device: Device = "auto"
    plugins: PluginFiles = None

    def models(self, data: Data, meter: Meter) -> list[TrainedModel]:
        specs, plugins = self.specs or [], self.plugins or []
        if not specs and not self.files:
            specs = [lmstudio.load_plugin(file) for file in plugins]
        parsed = [Spec.parse(spec) for spec in specs]
        if not specs and not self.files:
            raise InputError("Name a model, such as --model mkn:order=3, or use --open FILE.")
        models: list[TrainedModel] = []
        for file in self.files or ():
            models += lmstudio.load(
                file,
                **data.for_arpa(),
                plugins=plugins,
                device=self.device,
                progress=meter.about(""),
            )
        for unused in filter(None, map(data.at_odds_with, [] if data.has_text else models)):
            flag = "--" + {"seed": "split-seed"}.get(min(unused), min(unused).replace("_", "-"))
            raise InputError(f"{flag} needs --corpus or --train: an opened model keeps its own.")
        dataset = next((model._dataset for model in models if model._dataset), None)
        if data.has_text or (not dataset and any(spec.kind.needs_dataset for spec in parsed)):
            dataset = data.dataset(meter)
            models = [model._measured_on(dataset) for model in models]
        for text, spec in zip(specs, parsed, strict=True):
            bases = bases_among(models, spec)
            about = meter.about(text)
            models.append(lmstudio.train(dataset, text, bases, device=self.device, progress=about))
        if not self.only:
            return models
        # Leaving models out of a command must not delete them from the file that it saves over.
        opened = tuple(dict.fromkeys(file for model in models for file in model._opened))
        kept = dict.fromkeys(_model_called(wanted, models) for wanted in self.only)
        return [replace(model, _opened=opened) for model in kept]


def _model_called(wanted: str, models: list[TrainedModel]) -> TrainedModel:
    names = distinct(model.name for model in models)
    for place, (name, model) in enumerate(zip(names, models, strict=True), 1):
        if wanted in (str(place), name, model.spec):
            return model
    raise InputError(f"There is no model {wanted!r}. The models are: {', '.join(names)}.")


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of a command's dataclass parameters as an option of its own.

    Every command also gets --plugin, unless it has one of its own.
    """
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}

    @functools.wraps(command)
    def regrouped(**values: Any) -> None:
        files = values.get("plugins")
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        values.pop("plugins", None)
        with contextlib.ExitStack() as stack:
            if files:
                from lmstudio.cli.plugins import loaded

                stack.enter_context(loaded(files))
            command(**values)

    flat = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name not in groups]
    flat += [p for group in groups.values() for p in _options_of(group)]
    if not any(p.name in ("plugin", "plugins") for p in flat):
        keyword = inspect.Parameter.KEYWORD_ONLY
        flat.append(inspect.Parameter("plugins", keyword, default=None, annotation=PluginFiles))
    signature = inspect.Signature(flat)
    regrouped.__signature__ = signature  # type: ignore[attr-defined]
    regrouped.__annotations__ = {p.name: p.annotation for p in flat}
    return regrouped


@functools.cache
def _options_of(group: type) -> list[inspect.Parameter]:
    return [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(group).parameters.values()]
