"""The `.lmstudio` file. docs/saved-files.md describes the format, which must stay readable.

`snapshot` and `restore` are instant, and run on the workspace's thread. `write` and `read` are
slow, and run on any.
"""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from dataclasses import field as default
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from lmstudio.atomic import replacing
from lmstudio.errors import InputError
from lmstudio.models.arpa import restore_arpa
from lmstudio.models.base import Model
from lmstudio.models.registry import Spec, kind_named
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.workspace.plan import DatasetPlan, ModelPlan, Plan
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.storage import archive, saved_selection, saved_texts
from lmstudio.workspace.storage.archive import (
    Damaged,
    Reader,
    TooLarge,
    Writer,
    field,
    items,
    require,
)
from lmstudio.workspace.workspace import Workspace

SUFFIX = ".lmstudio"
FORMAT, VERSION = "lmstudio-workspace", 1
#: The most models, and the most datasets, that a file may hold.
MAX_ENTRIES = 1000

#: A zip's first member has its name at this byte, so even a file cut short shows what it was.
_MARK, _MARK_AT = b"lmstudio.json", 30
#: The ways in which zipfile, json, safetensors and the settings refuse what they are given.
_REFUSALS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError),
    *(SafetensorError, LookupError, TypeError, ValueError, OverflowError),
)


@dataclass(frozen=True, kw_only=True)
class Work:
    """All that a file holds."""

    scene: Scene = default(default_factory=Scene)
    #: See `saved_selection.record_of`. What it leaves out stays at its default.
    selection: Mapping[str, Any] = default(default_factory=dict)
    #: The texts and models that the user's lessons were recorded with.
    lessons: Scene = default(default_factory=Scene)


def snapshot(workspace: Workspace) -> Work:
    return Work(scene=workspace.scene(), selection=saved_selection.record_of(workspace.selection))


def restore(workspace: Workspace, work: Work) -> None:
    """Replace everything in the workspace. Networks wait for `train` to go on."""
    workspace.adopt(work.scene)
    saved_selection.apply_record(workspace.selection, dict(work.selection))


def _joined(own: Scene, other: Scene) -> Scene:
    plan = Plan(own.plan.datasets + other.plan.datasets, own.plan.models + other.plan.models)
    return Scene(plan, {**own.datasets, **other.datasets}, {**own.networks, **other.networks})


def is_saved_work(path: Path) -> bool:
    """By its name or, if it has been renamed, by how it begins."""
    return path.suffix.lower() == SUFFIX or is_marked(path)


def write(work: Work, path: Path, progress: Progress = SILENT) -> None:
    """A file already there stays whole if this fails, is cancelled or is killed."""
    scene = _joined(work.scene, work.lessons)
    plan = scene.plan
    try:
        if max(len(plan.datasets), len(plan.models)) > MAX_ENTRIES:
            raise TooLarge
        with (
            replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
        ):
            writer = Writer(packed, progress)
            writer.json("lmstudio", {"format": FORMAT, "version": VERSION})
            manifest = _write_texts(writer, scene, progress.part(0, 0.7))
            manifest["models"] = []
            for index, model in enumerate(plan.models):
                progress.report(0.7 + 0.3 * index / len(plan.models), "Saving models")
                manifest["models"].append(_write_model(writer, model, scene))
            writer.json("manifest", manifest | {"selection": dict(work.selection)})
    except TooLarge:
        raise InputError(f"Cannot write {path}: {_limits()}. Remove a text or a model.") from None


def read(path: Path, progress: Progress = SILENT) -> Work:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {(error.strerror or '').lower()}.") from None
    try:
        with file, zipfile.ZipFile(file) as packed:
            reader = Reader(packed, progress)
            header = reader.json("lmstudio")
            require(field(header, "format", str) == FORMAT, "format")
            if (version := field(header, "version", int)) <= VERSION:
                require(version >= 1, "version")
                return _read_work(reader, reader.json("manifest"))
    except TooLarge:
        raise InputError(f"{path.name} is too large to open: {_limits()}.") from None
    except (Damaged, *_REFUSALS) as error:
        raise _refusal(path, error) from None
    raise InputError(
        f"{path.name} is from a newer version of Language Model Studio: it has format {version}, "
        f"and this version reads up to {VERSION}. Update the program to open it."
    )


def _limits() -> str:
    return (
        f"the limit is {archive.MAX_BYTES / 1e9:g} GB unpacked, {MAX_ENTRIES:,} models and "
        f"{archive.MAX_JSON_BYTES / 1e6:g} MB of settings, lessons and texts to measure on"
    )


def is_marked(path: Path) -> bool:
    try:
        # Reading from a pipe would use up what it holds.
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_MARK_AT + len(_MARK))
    except OSError:
        return False
    return start.startswith(b"PK") and start[_MARK_AT:] == _MARK


def _refusal(path: Path, error: Exception) -> InputError:
    cause = ""
    if isinstance(error, Damaged):
        cause = f" ({error} is missing or wrong)"
    elif isinstance(error, InputError):
        cause = f" ({str(error).split('. ')[0].rstrip('.')[:200]})"
    if cause or is_marked(path):
        return InputError(f"{path.name} is damaged or cut short{cause}. Try another copy of it.")
    return InputError(
        f"{path.name} is not a Language Model Studio workspace, or is damaged at its very start."
    )


def _write_texts(writer: Writer, work: Scene, progress: Progress) -> dict[str, Any]:
    plans = work.plan.datasets
    corpora = list(dict.fromkeys(plan.corpus for plan in plans))
    progress.report(0, "Saving texts")
    written = [saved_texts.write_corpus(writer, f"corpora/{n}", c) for n, c in enumerate(corpora)]
    datasets = []
    for index, plan in enumerate(plans):
        progress.report(0.4 + 0.6 * index / len(plans), "Saving texts")
        built = work.datasets.get(plan.id)
        datasets.append(
            {
                "id": plan.id,
                "corpus": corpora.index(plan.corpus),
                "settings": plan.settings.values(),
                "built": built and saved_texts.write_dataset(writer, f"datasets/{plan.id}", built),
            }
        )
    return {"corpora": written, "datasets": datasets}


def _write_model(writer: Writer, plan: ModelPlan, work: Scene) -> dict[str, Any]:
    names = ("id", "dataset", "name", "color", "visible", "bases")
    record = {name: getattr(plan, name) for name in names}
    if plan.imported:
        writer.arrays(f"models/{plan.id}", plan.imported.state())
        return record | {"kind": "arpa"}
    record |= {"kind": plan.spec.kind.name, "settings": plan.spec.settings.values()}
    if plan.id in work.networks:
        model, seconds = work.networks[plan.id]
        writer.arrays(f"models/{plan.id}", model.state(), compress=False)
        record["trained"] = {"resolved": model.resolved, "seconds": seconds, "notes": model.notes}
    return record


def _read_work(reader: Reader, manifest: Any) -> Work:
    corpus_records, dataset_records, model_records = lists = [
        items(manifest, name, dict) for name in ("corpora", "datasets", "models")
    ]
    if max(map(len, lists)) > MAX_ENTRIES:
        raise TooLarge
    ids = [field(record, "id", int) for record in dataset_records + model_records]
    require(len(set(ids)) == len(ids) and all(0 < number < 2**30 for number in ids), "id")
    corpora = {
        n: saved_texts.read_corpus(reader, f"corpora/{n}", record)
        for n, record in enumerate(corpus_records)
    }
    plan, datasets, networks = Plan(), {}, {}
    for record in dataset_records:
        settings = DatasetSettings().replace(**field(record, "settings", dict))
        text = DatasetPlan(record["id"], corpora[field(record, "corpus", int)], settings)
        plan = replace(plan, datasets=(*plan.datasets, text))
        if record.get("built") is not None:
            datasets[text.id] = saved_texts.read_dataset(
                reader, f"datasets/{text.id}", record["built"], text.corpus, settings
            )
    for record in model_records:
        model = _read_model(reader, record, plan)
        if (trained := record.get("trained")) is not None:
            model, network = _read_network(reader, trained, model, datasets[record["dataset"]])
            require(math.isfinite(seconds := float(trained["seconds"])), "seconds")
            networks[model.id] = (network, seconds)
        plan = replace(plan, models=(*plan.models, model))
    selection = manifest.get("selection")
    both = Scene(plan, datasets, networks)
    return Work(
        scene=both.only(range(2**29)),
        selection=selection if isinstance(selection, dict) else {},
        lessons=both.only(range(2**29, 2**30)),
    )


def _read_model(reader: Reader, record: dict[str, Any], earlier: Plan) -> ModelPlan:
    imported = dataset = None
    if field(record, "kind", str) == "arpa":
        spec = Spec.parse("arpa")
        imported = restore_arpa(reader.arrays(f"models/{record['id']}"))
    else:
        kind = kind_named(record["kind"])
        spec = Spec(kind, kind.settings().replace(**field(record, "settings", dict)))
    if spec.kind.needs_dataset or record.get("dataset") is not None:
        dataset = field(record, "dataset", int)
        require(any(text.id == dataset for text in earlier.datasets), "dataset")
    bases, color = items(record, "bases", int), field(record, "color", int)
    require({model.id for model in earlier.models}.issuperset(bases), "bases")
    require(not bases or spec.kind.bases != "none", "bases")
    require(0 <= color < 2**30, "color")
    name, visible = field(record, "name", str), field(record, "visible", bool)
    return ModelPlan(record["id"], spec, dataset, color, name, visible, bases, imported)


def _read_network(
    reader: Reader, record: Any, plan: ModelPlan, dataset: Dataset
) -> tuple[ModelPlan, Model]:
    """The plan leaves settings to the preset only while the preset still chooses the same."""
    spec = plan.spec
    if not spec.kind.trains_in_steps or spec.kind.restore is None:
        raise Damaged("trained")
    pinned = spec.replace(**field(record, "resolved", dict))
    model = spec.kind.restore(pinned.settings, dataset, reader.arrays(f"models/{plan.id}"))
    model.notes = items(record, "notes", str)
    preview = spec.kind.preview
    same = preview and preview(spec.settings, dataset) == preview(pinned.settings, dataset)
    return replace(plan, spec=spec if same else pinned), model
