"""Changing the tokens, vocabulary and split of a text that is open."""

from __future__ import annotations

from PySide6.QtWidgets import QDialog, QWidget

from lmstudio.gui.importing.dataset_dialog import DatasetDialog
from lmstudio.gui.widgets.basics import tooltip
from lmstudio.workspace.workspace import Workspace


class EditDialog(DatasetDialog):
    def __init__(self, workspace: Workspace, parent: QWidget | None, dataset_id: int) -> None:
        plan = workspace.plan.dataset(dataset_id)
        super().__init__(workspace, parent, plan.settings, "Apply")
        self._dataset_id, self._before, self._corpus = dataset_id, plan.settings, plan.corpus
        self.setWindowTitle(f"Tokens, vocabulary and split of {plan.corpus.name}")
        self.confirm.setToolTip(tooltip("This text's models are trained again."))
        self._lay_out(900)
        self._settings_changed()
        self.confirm.setFocus()

    def accept(self) -> None:
        if self.form.settings == self._before:
            QDialog.accept(self)  # Nothing changed, so the models keep their training.
        else:
            self._commit(self._dataset_id, is_new=False)
