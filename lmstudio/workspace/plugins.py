"""Bringing users' own models into the workspace, and keeping them up with their files."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from lmstudio.models.kind import Kind
from lmstudio.models.plugin_file import PluginFile
from lmstudio.models.plugins.guard import PluginError
from lmstudio.models.plugins.loading import broken_kind, kind_of, read_plugin
from lmstudio.models.registry import Spec, register_plugin
from lmstudio.progress import Progress
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.storage.saved_plugins import with_plugin, with_plugins
from lmstudio.workspace.workspace import LOADING, Workspace


@dataclass(frozen=True)
class _Loaded:
    file: PluginFile
    #: None where the file did not load, and then `failure` says why.
    kind: Kind | None
    failure: str = ""


class Plugins:
    """A file is run only when the user has asked for it, and from then on whenever it changes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        #: The version of each file that was last read. Undo may have gone back to an earlier one.
        self._versions: dict[str, PluginFile] = {}

    def add(self, path: Path) -> None:
        """Add the file's model. One that does not load gets a card too, to show the error on."""
        workspace = self._workspace

        def done(loaded: _Loaded) -> None:
            kind = self._take(loaded)
            if workspace.active is None:
                workspace.tell("Open a text for it to train on first.")
            else:
                model_id = workspace.add_model(Spec(kind, kind.settings()), start=not loaded.kind)
                workspace.selection.set(model_id=model_id)

        workspace.tell("")
        workspace.jobs.add(LOADING, "plug-in files", partial(_load, path), done, workspace.tell)

    def reload(self, path: str) -> None:
        """If the file has changed, give its models the new version, as one edit."""
        workspace, known = self._workspace, self._versions.get(path)

        def work(progress: Progress) -> _Loaded | None:
            # Some editors save by deleting the file and writing it again.
            if not Path(path).exists() or read_plugin(Path(path)) == known:
                return None
            return _load(Path(path), progress)

        def done(loaded: _Loaded | None) -> None:
            if loaded:
                self._take(loaded)

        workspace.jobs.submit((self, "reload", path), "plug-in files", work, done, workspace.tell)

    def fill(self, model_id: int, path: Path) -> None:
        """Load the file for a placeholder, and for the others that name the same one."""
        workspace = self._workspace
        scene, chosen = workspace.scene(), workspace.plan.model(model_id).placeholder
        assert chosen is not None
        ids = [
            model.id
            for model in scene.plan.models
            if model.placeholder and model.placeholder.plugin_path == chosen.plugin_path
        ]
        notes: list[str] = []

        def work(progress: Progress) -> tuple[_Loaded, Scene]:
            loaded = _load(path, progress)
            if loaded.kind is None:
                raise PluginError(loaded.failure)
            return loaded, with_plugin(scene, loaded.kind, ids, notes)

        def done(result: tuple[_Loaded, Scene]) -> None:
            loaded, filled = result
            self._take(loaded)
            # While the file loaded, a model may have been removed, or given another text.
            now = {model.id: workspace.plan.key_of(model) for model in workspace.plan.models}
            same = [n for n in ids if now.get(n) == scene.plan.key_of(scene.plan.model(n))]
            _put_in(workspace, filled, same, f"Load {loaded.file.name}")
            workspace.tell(" ".join([*notes, "Undo brings them back."]) if notes else "")

        def failed(message: str) -> None:
            workspace.show_error(model_id, message)

        workspace.jobs.add(LOADING, "plug-in files", work, done, failed)

    def _take(self, loaded: _Loaded) -> Kind:
        """Make this version the one that specs name, and that the file's models have."""
        workspace, file = self._workspace, loaded.file
        self._versions[file.path] = file
        kind = register_plugin(loaded.kind or broken_kind(file, loaded.failure))
        specs = {}
        for model in workspace.plan.models:
            old = model.spec
            if old.kind.plugin is None or old.kind.plugin.path != file.path:
                continue
            if loaded.kind:
                specs[model.id] = Spec(kind, kind.settings()).taking(old.settings.changed())
            else:
                # Its settings are kept for the next version that loads.
                specs[model.id] = replace(old, kind=replace(kind, settings=old.kind.settings))
        workspace.change_kinds(specs, f"Reload {file.name}")
        return kind


def hand_over(scene: Scene, path: Path) -> None:
    """Write the code that the scene's models have loaded, for a process that works for this one."""
    files = (model.spec.kind.plugin for model in scene.plan.models)
    path.write_bytes(msgspec.json.encode(list(dict.fromkeys(filter(None, files)))))


def take_over(workspace: Workspace, path: Path) -> None:
    """In that process, once it has opened the scene: fill the placeholders with the same code."""
    kinds = []
    for file in msgspec.json.decode(path.read_bytes(), type=list[PluginFile]):
        with contextlib.suppress(PluginError):
            kinds.append(kind_of(file))
    filled = with_plugins(workspace.scene(), kinds, [])
    ids = [model.id for model in filled.plan.models if model.spec.kind.plugin]
    _put_in(workspace, filled, ids, "Load plug-ins")


def _put_in(workspace: Workspace, filled: Scene, ids: list[int], name: str) -> None:
    networks = {n: filled.networks[n] for n in ids if n in filled.networks}
    ready = Scene(filled.plan, {}, networks, filled.checkpoints, filled.rewound)
    workspace.change_kinds({n: filled.plan.model(n).spec for n in ids}, name, ready)


def _load(path: Path, progress: Progress) -> _Loaded:
    file = read_plugin(path)
    progress.report(0, f"Loading {file.name}")
    try:
        return _Loaded(file, kind_of(file, progress))
    except PluginError as error:
        return _Loaded(file, None, str(error))
