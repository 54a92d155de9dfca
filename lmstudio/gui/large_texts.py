"""Giving back the gigabytes of a large text once it has left the work.

Panels that are out of sight still hold what they last showed, and a dataset lies in reference
cycles, which the collector comes to seldom. For a small text neither matters.
"""

from __future__ import annotations

import gc
import weakref

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from lmstudio.gui.panel_area import PanelArea
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.workspace import Workspace

FEWEST_TOKENS = 5_000_000
#: Time for Qt to delete the old panels, and for their jobs to stop.
_MILLISECONDS_TO_WAIT = 300


class LargeTexts:
    def __init__(self, workspace: Workspace, area: PanelArea) -> None:
        self._workspace, self._area = workspace, area
        self._in_use = weakref.WeakSet[Dataset]()
        self._waiting = QTimer(area, singleShot=True, interval=_MILLISECONDS_TO_WAIT)
        self._waiting.timeout.connect(_collect_everything)

    def follow(self) -> None:
        if QApplication.activeModalWidget():
            return  # The dialog may be exporting one of the panels.
        workspace = self._workspace
        datasets = [entry.dataset for entry in workspace.datasets]
        datasets += [entry.model.dataset for entry in workspace.models if entry.fitted]
        large = {one for one in datasets if one and len(one.train.ids) >= FEWEST_TOKENS}
        if not large.issuperset(self._in_use):
            self._area.discard_panels()
            self._waiting.start()
        self._in_use = weakref.WeakSet(large)


def _collect_everything() -> None:
    """What was alive when torch was imported has been frozen, and the text may be among it."""
    gc.unfreeze()
    gc.collect()
