"""Bringing texts and ARPA models in, and taking ARPA models out."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QDir, QMimeData, Qt
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QWidget

from lmstudio.errors import InputError
from lmstudio.gui.importing.dropped import local_paths
from lmstudio.models.arpa import is_arpa, on_exporting, read_arpa, why_not_arpa, write_arpa
from lmstudio.text.dataset import DatasetSettings
from lmstudio.text.reading import read_corpus
from lmstudio.workspace.starter import welcome
from lmstudio.workspace.storage.recognising import is_saved_work
from lmstudio.workspace.workspace import LOADING, WRITING, Workspace

_ARPA_FILES = "ARPA models (*.arpa *.arpa.gz *.lm *.gz *.bz2 *.xz);;All files (*)"


def choose_file(
    parent: QWidget,
    title: str,
    kinds: str,
    then: Callable[[Path], object],
    save_as: str = "",
    folder: Path | None = None,
) -> None:
    """Ask for a file to open or, given a name to suggest, to save. The event loop goes on."""
    dialog = QFileDialog(parent, title, str(folder or ""), kinds)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(_patterns(kinds)[0].lstrip("*"))
        dialog.selectFile(save_as)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)

    def chosen(name: str) -> None:
        # Qt takes the ".1" of "week 3.1" for a suffix, and so adds none.
        path = Path(name)
        if not save_as or QDir.match(_patterns(dialog.selectedNameFilter()), path.name):
            then(path)
        elif (path := Path(f"{name}.{dialog.defaultSuffix()}")).exists():
            choose_file(parent, title, kinds, then, str(path))
        else:
            then(path)

    dialog.fileSelected.connect(chosen)
    dialog.open()


def _patterns(kinds: str) -> list[str]:
    return re.findall(r"\*[\w.]*", kinds)


def _open(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


class FileActions:
    def __init__(
        self, workspace: Workspace, window: QWidget, open_saved: Callable[[Path], object]
    ) -> None:
        self._workspace, self._window, self._open_saved = workspace, window, open_saved

    def import_text(self, **start: Any) -> None:
        """Open the import dialog. The keywords are those of its `start`."""
        from lmstudio.gui.importing.dialog import ImportDialog

        dialog = ImportDialog(self._workspace, self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.start(**start)

    def edit_dataset(self, dataset_id: int) -> None:
        from lmstudio.gui.importing.edit_dialog import EditDialog

        _open(EditDialog(self._workspace, self._window, dataset_id))

    def paste(self) -> None:
        data = QApplication.clipboard().mimeData()
        if data and (data.hasText() or data.hasUrls()):
            self.take(data)
        else:
            self._workspace.tell("There is no text on the clipboard.")

    def take(self, data: QMimeData) -> None:
        """Dropped or pasted files or text."""
        if paths := local_paths(data):
            self.open_paths(paths)
        else:
            self.import_text(text=data.text())

    def open_paths(self, paths: Sequence[Path], preview: bool = True) -> None:
        """A workspace replaces the work, an ARPA model joins it, and texts may be previewed."""
        workspace = self._workspace

        def recognised(kind: str) -> None:
            if kind == "workspace":
                self._open_saved(paths[0])
            elif kind == "arpa":
                self.import_arpa(paths[0])
            elif preview:
                self.import_text(paths=paths)
            else:
                read = partial(read_corpus, paths)
                workspace.load(read, DatasetSettings(), then=partial(welcome, workspace))

        workspace.jobs.submit(
            LOADING, "files", partial(_kind_of, paths), recognised, workspace.tell
        )

    def choose_arpa(self) -> None:
        choose_file(self._window, "Import an ARPA model", _ARPA_FILES, self.import_arpa)

    def import_arpa(self, path: Path) -> None:
        workspace = self._workspace
        workspace.jobs.submit(
            LOADING,
            "files",
            partial(read_arpa, path),
            lambda model: workspace.selection.set(
                model_id=workspace.add_imported(model, path.name)
            ),
            workspace.tell,
        )
        workspace.tell("")

    def export_split(self) -> None:
        """Of the text on show, into a folder that the user picks."""
        from lmstudio.text.split_files import SplitFiles, write_split

        workspace, dataset = self._workspace, self._workspace.dataset

        def save(folder: str) -> None:
            def written(split: SplitFiles) -> None:
                names = ", ".join(path.name for path in split.files)
                workspace.tell(
                    f"Wrote {names} in {folder}. Commands read them with {split.options}"
                )

            if dataset:
                work = partial(write_split, dataset, Path(folder))
                workspace.jobs.add(WRITING, "files", work, written, workspace.tell)

        dialog = QFileDialog(self._window, "Choose a folder for the split's files")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(save)
        _open(dialog)

    def export_arpa(self, model_id: int | None) -> None:
        workspace = self._workspace
        model = None if model_id is None else workspace.latest(model_id)
        if model is None:
            workspace.tell("Select a model that is ready, then export it.")
        elif reason := why_not_arpa(model):
            workspace.tell(reason)
        else:

            def save(path: Path) -> None:
                work = partial(write_arpa, model, path)
                note = " ".join(on_exporting(model.tokenizer))
                workspace.jobs.add(
                    WRITING, "files", work, lambda _: workspace.tell(note), workspace.tell
                )

            choose_file(self._window, "Export as ARPA", _ARPA_FILES, save, "model.arpa")


def _kind_of(paths: Sequence[Path], progress: object) -> str:
    if any(map(is_saved_work, paths)):
        if len(paths) > 1:
            raise InputError("A workspace opens on its own. Bring one file, or only texts.")
        return "workspace"
    return "arpa" if len(paths) == 1 and is_arpa(paths[0]) else "text"
