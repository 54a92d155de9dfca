"""The JSON of a saved file, in the newest format. msgspec checks a file against these types.

A record names the zip's folder that holds its strings and arrays. Several records may name one
folder, so a text or a network that the work and its lessons share is stored once.
"""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from lmstudio.text.words import EDITION

FORMAT, VERSION = "lmstudio-workspace", 4

Id = Annotated[int, Meta(gt=0, lt=2**31)]
Index = Annotated[int, Meta(ge=0, lt=2**31)]
#: Settings by name. The `Settings` class that they belong to checks them.
Values = dict[str, Any]
#: JSON has no number for infinity, or for the NaN of a fit that failed.
Perplexity = Annotated[float, Meta(gt=0)] | Literal["inf", "nan"]
#: JSON that is checked on its own, so that damage to it does not keep the rest from opening.
Apart = Any


def as_json_figure(figure: float) -> Perplexity:
    if math.isfinite(figure):
        return float(figure)
    return "nan" if math.isnan(figure) else "inf"


class Header(Struct, frozen=True):
    format: Literal["lmstudio-workspace"]
    version: Annotated[int, Meta(ge=1)]


class CorpusRecord(Struct, frozen=True, kw_only=True):
    folder: str
    name: str
    credit: str
    typed: bool
    notes: tuple[str, ...]
    #: Whether it is a toy corpus with labels, whose folder also holds the text as it was typed.
    typed_with_labels: bool = False
    layout: Literal["", "lines", "prose"] = ""
    tokenized: bool = False


class BuiltRecord(Struct, frozen=True, kw_only=True):
    """A dataset as it was built."""

    folder: str
    layout: Annotated[str, Meta(pattern="^(lines|prose|none)$")]
    split: Annotated[str, Meta(pattern="^(documents|contiguous|random|given|whole)$")]
    #: The edition of the rules that say what a word is.
    word_rules: Annotated[int, Meta(ge=1, le=EDITION)]


class DatasetRecord(Struct, frozen=True, kw_only=True):
    id: Id
    #: Its place among the manifest's corpora.
    corpus: Index
    settings: Values
    built: BuiltRecord | None = None


class StoredRecord(Struct, frozen=True, kw_only=True):
    """A model that is stored as arrays: an import, a network, or a checkpoint of one."""

    folder: str
    #: What a preset chose for the automatic settings.
    resolved: Values
    notes: tuple[str, ...] = ()


class PluginRecord(Struct, frozen=True, kw_only=True):
    """Which Python file a user's own model came from. Opening never reads or runs it."""

    path: Annotated[str, Meta(min_length=1, max_length=4096)]
    #: Of the file's contents.
    digest: str
    #: For a network: a checksum of the training text that its weights belong to.
    trained_on: int = 0


class ModelRecord(Struct, frozen=True, kw_only=True):
    id: Id
    kind: str
    settings: Values
    dataset: Id | None
    #: Ids of earlier models.
    bases: tuple[Id, ...]
    name: str
    color: Index
    visible: bool
    device: str = "auto"
    #: Whether a setting was taken from the best point of a sweep.
    adopted: bool = False
    plugin: PluginRecord | None = None
    stored: StoredRecord | None = None
    #: The time that its training took.
    seconds: Annotated[float, Meta(ge=0, lt=1e12)] = 0.0
    #: Oldest first.
    checkpoints: tuple[StoredRecord, ...] = ()
    #: The place among them of the one that is shown, unless the latest weights are.
    rewound: Index | None = None
    #: For a pretrained model: the folder with its scores on the validation text, if measured.
    scores: str | None = None
    #: Whether its weights are to be packed, and their folder. An autosave leaves them out.
    packed: bool = False
    weights: str | None = None


class SweepRecord(Struct, frozen=True, kw_only=True):
    dataset: Id
    model: str
    axis: str
    #: Each is the value, the training perplexity and the validation perplexity.
    points: tuple[tuple[float, Perplexity, Perplexity | None], ...]


class FiguresRecord(Struct, frozen=True, kw_only=True):
    perplexity: Perplexity
    bits_per_char: Annotated[float, Meta(ge=0)] | Literal["inf", "nan"] | None
    #: Digests of the text, and of the tokens and vocabulary.
    text: str
    tokens: str
    overlap: Annotated[float, Meta(ge=0, le=1)] | None
    discards: tuple[str, ...]


class RunRecord(Struct, frozen=True, kw_only=True):
    model: str
    #: The dataset's settings, and the share of its training text.
    data: Values
    amount: Annotated[float, Meta(gt=0, le=1)]
    seconds: Annotated[float, Meta(ge=0, lt=1e12)]
    error: str
    valid: FiguresRecord | None
    test: FiguresRecord | None
    training: Perplexity | None
    environment: dict[str, str | int]
    stored: StoredRecord | None


class RunsRecord(Struct, frozen=True, kw_only=True):
    """The runs of the experiments on one corpus."""

    corpus: Index
    #: It holds each run's losses, block by block.
    folder: str
    runs: tuple[RunRecord, ...]


class TableRecord(Struct, frozen=True, kw_only=True):
    """A table of items. Its folder holds the cells, row by row."""

    folder: str
    name: str
    headings: tuple[str, ...]
    notes: tuple[str, ...] = ()


class SceneRecord(Struct, frozen=True, kw_only=True):
    datasets: tuple[DatasetRecord, ...]
    models: tuple[ModelRecord, ...]
    sweeps: tuple[SweepRecord, ...] = ()
    runs: tuple[RunsRecord, ...] = ()


class StepRecord(Struct, frozen=True, kw_only=True):
    title: str
    text: str
    ask: str
    answer: str
    #: A `SceneRecord`.
    scene: Apart = None
    #: A `View`.
    view: Apart = None
    sidebar: bool = False


class LessonRecord(Struct, frozen=True, kw_only=True):
    title: str
    steps: tuple[StepRecord, ...]


class PickedFigure(Struct, frozen=True, kw_only=True, tag="figure"):
    """A figure for the report, as it was drawn when it was picked."""

    title: str
    png: bytes
    #: Its width.
    centimetres: Annotated[float, Meta(gt=0, lt=1000)]
    #: The caption to set under it.
    text: str


class PickedNote(Struct, frozen=True, kw_only=True, tag="note"):
    #: In Markdown, with formulas.
    text: str


Pick = PickedFigure | PickedNote


class Manifest(Struct, frozen=True, kw_only=True):
    corpora: tuple[CorpusRecord, ...]
    scene: SceneRecord
    item_tables: tuple[TableRecord, ...] = ()
    #: A `View`.
    view: Apart = None
    added_texts: dict[str, str]
    lessons: tuple[LessonRecord, ...] = ()
    #: What the report holds, in order.
    picks: tuple[Pick, ...] = ()
