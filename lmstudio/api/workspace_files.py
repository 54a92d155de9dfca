"""The part of the Python API that opens and writes workspaces, and writes reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lmstudio.api.models import FilePath, Models, TrainedModel, listed
from lmstudio.api.outputs import check_output
from lmstudio.api.scenes import models_of, notes_on_missing_kinds, with_models
from lmstudio.errors import InputError
from lmstudio.progress import Progress, Sink
from lmstudio.workspace.export.report import write_report
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.selection import Selection
from lmstudio.workspace.storage import file as storage
from lmstudio.workspace.storage.saved_plugins import with_plugins
from lmstudio.workspace.storage.work import Work


@dataclass(frozen=True, eq=False)
class _Opened:
    """A workspace file as `load` read it, so that `save` can write all of it again."""

    path: Path
    work: Work
    #: The id of each of the fitted models that `load` returned.
    ids: Mapping[object, int]


def open_workspace(
    path: Path, plugins: Sequence[FilePath], device: str, stages: Progress
) -> list[TrainedModel]:
    """What `load` does with a workspace file."""
    work = storage.read(path, stages.part(0, 0.4))
    unused: list[str] = []
    if plugins:
        from lmstudio.models.plugins.loading import load_plugin

        kinds = [load_plugin(Path(file)) for file in plugins]
        work = replace(work, scene=with_plugins(work.scene, kinds, unused))
    missing = unused + notes_on_missing_kinds(work.scene)
    made = models_of(work.scene, device, stages.part(0.4, 1), missing)
    if not made:
        raise InputError(" ".join([f"{path.name} holds no trained model.", *missing]))
    opened = _Opened(path.resolve(), work, {one._model: n for n, one in made.items()})
    notes = tuple(f"{path.name}: {note}" for note in missing)
    loaded: dict[TrainedModel, TrainedModel] = {}
    for one in made.values():
        bases = tuple(loaded[base] for base in one.bases)
        loaded[one] = replace(one, bases=bases, _opened=(opened,), _file_notes=notes)
    return list(loaded.values())


def save(
    models: Models, path: FilePath, *, pack_weights: bool = False, progress: Sink | None = None
) -> None:
    """Write a workspace file with these models, the models they build on, and their texts.

    Saving over the file that they were loaded from adds to it, and so does saving all of its
    models under another name: its lessons, layouts and other models stay.

    Of a pretrained model it keeps the name and revision and, with `pack_weights`, the weights.
    """
    check_output(Path(path), "workspace")
    chosen = listed(models)
    if opened := _to_add_to(chosen, Path(path)):
        scene, _ = with_models(opened.work.scene, chosen, opened.ids, pack_weights)
        work = replace(opened.work, scene=scene)
    else:
        work = _work_of(chosen, pack_weights)
    storage.write(work, Path(path), Progress(progress))


def export_html(models: Models, path: FilePath, *, progress: Sink | None = None) -> None:
    """Write one self-contained page of figures, tables, settings and seeds.

    A report on all the models of a workspace file has that file's lessons too or, if there
    are any, only the figures and notes that were picked for its report.
    """
    check_output(Path(path), "html")
    work = _work_of(models)
    work = replace(work, view=work.view.replace(show_test=True))
    if opened := _to_add_to(listed(models), Path(path)):
        work = replace(work, lessons=opened.work.lessons, picks=opened.work.picks)
    write_report(work, (), Path(path), Progress(progress))


def _to_add_to(chosen: Sequence[TrainedModel], path: Path) -> _Opened | None:
    """A few models that are saved elsewhere must not take the rest of their file with them."""
    files = [file for one in chosen for file in one._opened if isinstance(file, _Opened)]
    same = (f for f in files if path.exists() and f.path.exists() and f.path.samefile(path))
    whole = (f for f in files if f.ids.keys() <= {one._model for one in chosen})
    return next(same, None) or next(whole, None)


def _work_of(models: Models, pack_weights: bool = False) -> Work:
    if not (chosen := listed(models)):
        raise InputError("There is no model to write.")
    scene, ids = with_models(Scene(), chosen, {}, pack_weights)
    first = next(iter(scene.datasets.values()), None)
    selection = Selection()
    if first:
        texts = first.part(first.tuning_part).stretches.texts[:200]
        sentence = min(texts, key=lambda text: abs(len(text) - 40))
        selection.select_sentence(sentence, len(sentence) // 2, ids[-1])
    return Work(scene=scene, view=selection.view)
