"""The buttons of a model that is trained step by step."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from lmstudio.gui.widgets.basics import button, column, row, set_flag
from lmstudio.gui.widgets.settings_form import SettingEditor
from lmstudio.models.history import Controls
from lmstudio.settings import Setting
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.workspace import Workspace

_RATE = Setting(
    "Change the size of the steps while the run goes on.",
    "rate now",
    low=1e-8,
    high=100,
    slider=(1e-5, 1),
    logarithmic=True,
    name="The learning rate",
)


class RunControls(QWidget):
    def __init__(self, workspace: Workspace, model_id: int) -> None:
        super().__init__()
        self._workspace, self._id = workspace, model_id
        self.train = button("Train", partial(workspace.train, model_id), "link")
        self.reset = button(
            "Reset", partial(workspace.reset, model_id), "link", "Start again from fresh weights."
        )
        self.pause = button("Pause", self._toggle_pause, "link")
        self.step = button(
            "Step", lambda: workspace.controls(model_id).step(), "link", "Learn from one batch."
        )
        self.stop = button(
            "Stop",
            lambda: workspace.controls(model_id).stop(),
            "link",
            "Stop, and keep the best weights.",
        )
        self.go_first = button(
            "Pause the others and start",
            self._pause_others,
            "link",
            "Networks train one at a time. Resume the others on their cards.",
        )
        self.rate = SettingEditor(_RATE)
        self.rate.edited.connect(self._set_rate)
        buttons = row(self.train, self.pause, self.step, self.stop, self.reset, None, spacing=0)
        self.setLayout(column(buttons, row(self.go_first, None), self.rate, spacing=2))

    def follow(self, entry: ModelEntry, selected: bool) -> None:
        controls = self._workspace.controls(self._id)
        working, history = entry.status == "working", None if entry.stale else entry.history
        progress = self._workspace.progress(self._id)
        queued = progress is not None and progress.started is None
        for shown in (self.pause, self.step, self.stop):
            shown.setVisible(working and not queued)
            shown.setEnabled(not controls.stopping)
        self.go_first.setVisible(queued and not controls.paused and bool(self._others_running()))
        self.pause.setText("Resume" if controls.paused else "Pause")
        self.train.setVisible(entry.status in ("idle", "ready", "failed"))
        going_on = "Train further" if history and history.finished else "Go on"
        self.train.setText(going_on if history else "▶ Train")
        set_flag(self.train, "role", "link" if history else "primary")
        self.reset.setVisible(history is not None)
        self.rate.setVisible(working and selected and history is not None)
        if history:
            self.rate.show_value(controls.learning_rate or history.learning_rate)

    def _toggle_pause(self) -> None:
        controls = self._workspace.controls(self._id)
        if controls.paused:
            controls.resume()
        else:
            controls.pause()

    def _others_running(self) -> list[Controls]:
        workspace = self._workspace
        runs = (e for e in workspace.models if e.trains_in_steps and e.status == "working")
        others = (workspace.controls(entry.id) for entry in runs if entry.id != self._id)
        return [controls for controls in others if not controls.paused]

    def _pause_others(self) -> None:
        for controls in self._others_running():
            controls.pause()

    def _set_rate(self, rate: float) -> None:
        self._workspace.controls(self._id).learning_rate = rate
