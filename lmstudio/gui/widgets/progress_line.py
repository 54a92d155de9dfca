"""A job's progress, the time it has left, and a way to cancel it."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QWidget

from lmstudio.analysis.notation import duration
from lmstudio.gui.widgets.basics import ElidedLabel, button, column, row
from lmstudio.workspace.jobs import JobProgress


class ProgressLine(QWidget):
    def __init__(self, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.words = ElidedLabel(role="muted")
        self.cancel = button("Cancel", cancel, "link")
        self.setLayout(column(self.bar, row(self.words, self.cancel, stretch=0), spacing=2))

    def follow(self, progress: JobProgress, *more: str, paused: bool = False) -> None:
        left = progress.seconds_left
        if progress.started is None:
            parts = ["In the queue"]
        else:
            timing = (
                "paused" if paused else "" if left is None else f"{duration(max(left, 1))} left"
            )
            parts = [progress.message or "Working", timing, *more]
        self.bar.setValue(round(1000 * progress.fraction))
        self.words.setText(" · ".join(filter(None, parts)))
