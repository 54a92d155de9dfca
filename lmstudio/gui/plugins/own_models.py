"""The window's side of plug-ins: the menu items, and watching their files."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMenu, QWidget

from lmstudio.atomic import replacing
from lmstudio.gui.importing.file_actions import choose_file
from lmstudio.gui.menus import Menus
from lmstudio.gui.sidebar.sidebar import Sidebar
from lmstudio.models.plugins.templates import TEMPLATES, template
from lmstudio.workspace.workspace import WRITING, Workspace

if TYPE_CHECKING:
    from lmstudio.workspace.plugins import Plugins

_PYTHON_FILES = "Python files (*.py)"


class OwnModels(QObject):
    def __init__(self, workspace: Workspace, window: QWidget, sidebar: Sidebar) -> None:
        super().__init__(window)
        self._workspace, self._window, self._sidebar = workspace, window, sidebar
        self._plugins: Plugins | None = None
        self._watched: set[str] = set()
        self._watcher = QFileSystemWatcher(self)
        # An editor may save in several steps, so the file is read once they are over.
        self._soon = QTimer(self, singleShot=True, interval=150)
        self._soon.timeout.connect(self._reload)
        self._watcher.fileChanged.connect(self._changed)
        self._watcher.directoryChanged.connect(self._changed)
        sidebar.plugin_action_wanted.connect(self._act)

    @property
    def plugins(self) -> Plugins:
        """Imported when first needed, so that the window starts no later for it."""
        from lmstudio.workspace.plugins import Plugins

        self._plugins = self._plugins or Plugins(self._workspace)
        return self._plugins

    def add_actions(self, menus: Menus) -> None:
        def has_text() -> bool:
            return self._workspace.active is not None

        menu = QMenu("Your &own model", menus.edit)
        menus.edit.insertMenu(menus.actions["edit_dataset"], menu)
        for name, (title, advice) in TEMPLATES.items():
            text, start = f"New: {title.lower()}…\t{advice}", partial(self._choose_new, name)
            menus.add(menu, f"new_plugin_{name}", text, start, enabled=has_text)
        menu.addSeparator()
        menus.add(menu, "load_plugin", "&Load a Python file…", self._choose, enabled=has_text)
        self._sidebar.own_models = menu

    def follow(self) -> None:
        files = (model.spec.kind.plugin for model in self._workspace.plan.models)
        if (paths := {file.path for file in files if file}) != self._watched:
            self._watched = paths
            self._soon.start()

    def start_from(self, name: str, path: Path) -> None:
        """Write a template there, and add its model."""
        workspace = self._workspace

        def written(_: object) -> None:
            self.plugins.add(path)
            workspace.tell(f"Open {path} in your editor. Each time you save it, the model follows.")

        workspace.jobs.add(WRITING, "files", partial(_write, name, path), written, workspace.tell)

    def _choose(self) -> None:
        choose_file(self._window, "Run a model's Python file", _PYTHON_FILES, self.plugins.add)

    def _choose_new(self, name: str) -> None:
        then = partial(self.start_from, name)
        choose_file(self._window, "Save the new model's file", _PYTHON_FILES, then, f"my_{name}.py")

    def _changed(self, _: str) -> None:
        # Not put off by further changes, or a busy folder would put it off for ever.
        if not self._soon.isActive():
            self._soon.start()

    def _reload(self) -> None:
        """A file that was replaced is no longer watched, so its folder is too."""
        wanted = self._watched | {str(Path(path).parent) for path in self._watched}
        watched = {*self._watcher.files(), *self._watcher.directories()}
        for path in watched - wanted:
            self._watcher.removePath(path)
        for path in wanted - watched:
            self._watcher.addPath(path)
        for path in self._watched:
            self.plugins.reload(path)

    def _act(self, action: str, model_id: int) -> None:
        from lmstudio.gui.plugins.check_dialog import CheckDialog

        plan = self._workspace.plan.model(model_id)
        if plan.placeholder and action == "load":
            self.plugins.fill(model_id, Path(plan.placeholder.plugin_path))
        elif plan.placeholder:
            fill = partial(self._fill, model_id)
            choose_file(self._window, "Run a model's Python file", _PYTHON_FILES, fill)
        elif action == "check":
            CheckDialog(self._workspace, self._window, model_id).show()
        elif (file := plan.spec.kind.plugin) and action == "reload":
            self.plugins.reload(file.path)
        elif file:
            # Opening the file itself would run it, on many systems.
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(Path(file.path).parent)))

    def _fill(self, model_id: int, path: Path) -> None:
        if any(m.id == model_id and m.placeholder for m in self._workspace.plan.models):
            self.plugins.fill(model_id, path)


def _write(name: str, path: Path, progress: object) -> None:
    with replacing(path) as file:
        file.write(template(name))
