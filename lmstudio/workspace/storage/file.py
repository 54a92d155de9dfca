"""The `.lmstudio` file. docs/file-format.md describes the format, which must stay readable.

`snapshot` and `restore` are instant, and run on the workspace's thread. `write` and `read` are
slow, and run on any.
"""

from __future__ import annotations

import re
import zipfile
import zlib
from pathlib import Path

import msgspec
from safetensors import SafetensorError

from lmstudio.atomic import replacing
from lmstudio.errors import InputError
from lmstudio.memory import NoRoom
from lmstudio.progress import SILENT, Progress
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.storage import archive, format_1, format_2, format_3
from lmstudio.workspace.storage.archive import Damaged, Reader, TooLarge, Writer
from lmstudio.workspace.storage.recognising import is_marked
from lmstudio.workspace.storage.saved_scenes import (
    MAX_ENTRIES,
    SceneReader,
    SceneWriter,
    sweep_record,
)
from lmstudio.workspace.storage.saved_tables import read_tables, write_tables
from lmstudio.workspace.storage.saved_view import read_view
from lmstudio.workspace.storage.schema import (
    FORMAT,
    VERSION,
    Header,
    LessonRecord,
    Manifest,
    SceneRecord,
    StepRecord,
)
from lmstudio.workspace.storage.work import RecordedStep, Work
from lmstudio.workspace.workspace import Workspace

#: For each older format, what turns its manifest into that of the next.
MIGRATIONS = {1: format_1.migrate, 2: format_2.migrate, 3: format_3.migrate}

#: The ways in which the libraries and the settings refuse what they are given.
_REFUSALS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError),
    *(SafetensorError, msgspec.ValidationError, LookupError, TypeError, ValueError, OverflowError),
)


def snapshot(workspace: Workspace) -> Work:
    """What the workspace shows. `Document.snapshot` is all the user's work, lessons included."""
    selection = workspace.selection
    return Work(
        scene=workspace.scene(),
        view=selection.view,
        added_texts=selection.added_texts,
        item_tables=selection.item_tables,
    )


def restore(workspace: Workspace, work: Work) -> None:
    """Replace everything in the workspace. Networks wait for `train` to go on."""
    workspace.adopt(work.scene)
    workspace.selection.set(added_texts=work.added_texts, item_tables=work.item_tables)
    workspace.selection.show(work.view)


def write(work: Work, path: Path, progress: Progress = SILENT, with_weights: bool = True) -> None:
    """A file already there stays whole if this fails, is cancelled or is killed.

    A copy that stays on this computer needs no packed weights, and is written without them.
    """
    try:
        with (
            replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
        ):
            writer = Writer(packed, progress)
            writer.json("lmstudio", {"format": FORMAT, "version": VERSION})
            writer.json("manifest", _write_work(writer, work, with_weights, progress))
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
            version = msgspec.convert(reader.json("lmstudio"), Header).version
            if version <= VERSION:
                manifest = reader.json("manifest")
                for older in range(version, VERSION):
                    manifest = MIGRATIONS[older](manifest)
                return _read_work(reader, msgspec.convert(manifest, Manifest))
    except TooLarge:
        raise InputError(f"{path.name} is too large to open: {_limits()}.") from None
    except NoRoom as error:
        raise NoRoom(f"{path.name} is too large to open. {error}") from None
    except (Damaged, *_REFUSALS) as error:
        raise _refusal(path, error) from None
    raise InputError(
        f"{path.name} is from a newer version of Language Model Studio: it has format {version}, "
        f"and this version reads up to {VERSION}. Update the program to open it."
    )


def _limits() -> str:
    return (
        f"the limit is {archive.MAX_BYTES / 1e9:g} GB unpacked, {MAX_ENTRIES:,} models and "
        f"{archive.MAX_JSON_BYTES / 1e6:g} MB of settings, lessons, figures and texts to measure on"
    )


def _refusal(path: Path, error: Exception) -> InputError:
    cause = ""
    if isinstance(error, Damaged):
        cause = f" ({error} is missing or wrong)"
    elif isinstance(error, msgspec.ValidationError):
        # Its message ends with the field's name or path, between backticks.
        fields = re.findall(r"`([^`]*)`", str(error))
        cause = f" ({fields[-1].removeprefix('$.')[:200]} is missing or wrong)" if fields else ""
    elif isinstance(error, InputError):
        cause = f" ({str(error).split('. ')[0].rstrip('.')[:200]})"
    if is_marked(path) or (cause and not isinstance(error, msgspec.ValidationError)):
        return InputError(f"{path.name} is damaged or cut short{cause}. Try another copy of it.")
    return InputError(
        f"{path.name} is not a Language Model Studio workspace, or is damaged at its very start."
    )


def _write_work(writer: Writer, work: Work, with_weights: bool, progress: Progress) -> Manifest:
    scenes = SceneWriter(writer, with_weights)

    def written(scene: Scene, stage: Progress) -> SceneRecord:
        plan, datasets, models = scene.plan, [], []
        if max(len(plan.datasets), len(plan.models)) > MAX_ENTRIES:
            raise TooLarge
        for index, text in enumerate(plan.datasets):
            stage.report(0.7 * index / len(plan.datasets), "Saving texts")
            datasets.append(scenes.dataset(scene, text))
        for index, model in enumerate(plan.models):
            stage.report(0.7 + 0.3 * index / len(plan.models), "Saving models")
            models.append(scenes.model(scene, model))
        sweeps = tuple(map(sweep_record, scene.sweeps))
        return SceneRecord(
            datasets=tuple(datasets), models=tuple(models), sweeps=sweeps, runs=scenes.runs(scene)
        )

    def step_record(step: RecordedStep) -> StepRecord:
        return StepRecord(
            title=step.title,
            text=step.text,
            ask=step.ask,
            answer=step.answer,
            scene=written(step.scene, SILENT) if step.scene else None,
            view=step.view,
            sidebar=step.sidebar,
        )

    own = written(work.scene, progress)
    lessons = tuple(
        LessonRecord(title=title, steps=tuple(map(step_record, steps)))
        for title, steps in work.lessons.items()
    )
    return Manifest(
        corpora=tuple(scenes.corpora.values()),
        item_tables=write_tables(writer, work.item_tables),
        scene=own,
        view=work.view,
        added_texts=dict(work.added_texts),
        picks=work.picks,
        lessons=lessons,
    )


def _read_work(reader: Reader, manifest: Manifest) -> Work:
    scenes = SceneReader(reader, manifest.corpora)
    own = scenes.scene(manifest.scene)
    lessons: dict[str, tuple[RecordedStep, ...]] = {}
    for lesson in manifest.lessons:
        if steps := tuple(_read_step(scenes, step) for step in lesson.steps):
            lessons[lesson.title] = lessons.get(lesson.title, ()) + steps
    return Work(
        item_tables=read_tables(reader, manifest.item_tables),
        scene=own,
        view=read_view(manifest.view),
        added_texts={name: text for name, text in manifest.added_texts.items() if text.strip()},
        picks=manifest.picks,
        lessons=lessons,
    )


def _read_step(scenes: SceneReader, record: StepRecord) -> RecordedStep:
    try:
        scene = scenes.scene(msgspec.convert(record.scene, SceneRecord))
    except (Damaged, InputError, msgspec.ValidationError):
        scene = None
    words = record.title, record.text, record.ask, record.answer
    return RecordedStep(*words, scene, read_view(record.view), record.sidebar)
