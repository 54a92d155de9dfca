"""Choosing a text and how it becomes tokens."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QWidget

from lmstudio.gui.widgets.basics import button, column
from lmstudio.text.dataset import DatasetSettings
from lmstudio.text.reading import read_corpus
from lmstudio.workspace.starter import welcome
from lmstudio.workspace.workspace import Workspace


class ImportDialog(QDialog):
    """Opens on dropped `paths`, pasted `text`, the `library`, or the dataset that is `editing`."""

    def __init__(
        self,
        workspace: Workspace,
        parent: QWidget | None = None,
        paths: Sequence[Path] = (),
        text: str = "",
        library: bool = False,
        editing: int | None = None,
    ) -> None:
        super().__init__(parent)
        self._workspace, self._paths = workspace, paths
        self.setLayout(column(button("Open", self.accept, "primary")))

    def accept(self) -> None:
        workspace = self._workspace
        replacing = workspace.active.id if workspace.active else None
        read = partial(read_corpus, self._paths)
        workspace.load(read, DatasetSettings(), replacing, partial(welcome, workspace))
        super().accept()
