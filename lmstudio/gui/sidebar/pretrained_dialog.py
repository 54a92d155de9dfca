"""Choosing a pretrained model: from a short list, by name, or from a folder."""

from __future__ import annotations

from contextlib import suppress

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QGridLayout, QLineEdit, QRadioButton, QWidget

from lmstudio import hub
from lmstudio.errors import InputError
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import Label, button, column, row
from lmstudio.models.pretrained.kind import SUGGESTIONS
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress
from lmstudio.workspace.workspace import Workspace

_JOB = "downloaded models"
_ABOUT = (
    "A model is downloaded from Hugging Face once, and works offline from then on. "
    "Only its weights and tokens are read: no code of its own is ever run."
)


def _downloaded(progress: Progress) -> set[str]:
    found = set()
    for suggestion in SUGGESTIONS:
        with suppress(InputError):
            hub.find(suggestion.name)
            found.add(suggestion.name)
    return found


class PretrainedDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._here: set[str] = set()
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Add a pretrained model")
        px = theme.current().px
        grid = QGridLayout()
        grid.setHorizontalSpacing(px(18))
        grid.setVerticalSpacing(px(8))
        for place, heading in enumerate(("MODEL", "", "PARAMETERS", "DOWNLOAD", "LICENCE")):
            grid.addWidget(Label(heading, "heading"), 0, place)
        self.choices = {one.name: QRadioButton(one.name) for one in SUGGESTIONS}
        self.sizes = {one.name: Label(f"{one.megabytes} MB") for one in SUGGESTIONS}
        for line, one in enumerate(SUGGESTIONS, 1):
            cells = (
                self.choices[one.name],
                Label(one.about, "muted"),
                Label(f"{one.parameters / 1e6:.0f} million"),
                self.sizes[one.name],
                Label(one.licence),
            )
            for place, cell in enumerate(cells):
                grid.addWidget(cell, line, place)
        self.other = QRadioButton("Another")
        self.name = QLineEdit(placeholderText="Its name on Hugging Face, or a folder")
        self.name.setAccessibleName("Name or folder")
        self.name.textEdited.connect(lambda: self.other.setChecked(True))
        last = len(SUGGESTIONS) + 1
        grid.addWidget(self.other, last, 0)
        grid.addLayout(row(self.name, button("Folder…", self._browse), stretch=0), last, 1, 1, 4)
        self.confirm = button("", self.accept, "primary")
        self.confirm.setDefault(True)
        buttons = row(None, button("Cancel", self.reject), self.confirm)
        whole = column(grid, Label(_ABOUT, "muted", wrap=True), buttons, spacing=px(14))
        whole.setContentsMargins(*[px(16)] * 4)
        self.setLayout(whole)
        self.choices[SUGGESTIONS[0].name].setChecked(True)
        for choice in (*self.choices.values(), self.other):
            choice.toggled.connect(self._follow)
        self.name.textChanged.connect(self._follow)
        self._follow()
        workspace.jobs.submit(_JOB, "files", _downloaded, self._show_downloaded, workspace.tell)

    @property
    def chosen(self) -> str:
        listed = (name for name, choice in self.choices.items() if choice.isChecked())
        return next(listed, self.name.text().strip())

    def accept(self) -> None:
        workspace = self._workspace
        model_id = workspace.add_model(Spec.of("pretrained", {"name": self.chosen}))
        workspace.download(model_id)
        workspace.selection.set(model_id=model_id)
        super().accept()

    def done(self, result: int) -> None:
        self._workspace.jobs.cancel(_JOB)
        super().done(result)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder with model.safetensors"):
            self.name.setText(folder)
            self.other.setChecked(True)

    def _show_downloaded(self, names: set[str]) -> None:
        self._here = names
        for name in names:
            self.sizes[name].setText("downloaded")
        self._follow()

    def _follow(self) -> None:
        may_download = hub.is_hub_name(self.chosen) and self.chosen not in self._here
        self.confirm.setText("Download and add" if may_download else "Add")
        self.confirm.setAccessibleName(self.confirm.text())
        self.confirm.setEnabled(bool(self.chosen))
