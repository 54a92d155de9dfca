"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

from lmstudio.cli.streams import one_line, tell
from lmstudio.progress import Sink

if TYPE_CHECKING:
    from rich.progress import Progress

#: Work that is done sooner than this shows no progress at all.
SECONDS_BEFORE_A_BAR = 0.7
SECONDS_BETWEEN_LINES = 5.0


class Meter:
    """Use it in a `with`, which takes the bar away before results or an error are printed."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        wait = SECONDS_BEFORE_A_BAR if self._on_terminal else SECONDS_BETWEEN_LINES
        self._due = time.monotonic() + wait
        self._bar: Progress | None = None

    def __enter__(self) -> Meter:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def about(self, subject: str) -> Sink:
        def report(fraction: float, message: str) -> None:
            if time.monotonic() >= self._due:
                self._show(fraction, one_line(": ".join(filter(None, [subject, message]))))

        return report

    def _show(self, fraction: float, words: str) -> None:
        if not self._on_terminal:
            tell(f"{words} ({fraction:.0%})")
            self._due = time.monotonic() + SECONDS_BETWEEN_LINES
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = (
                BarColumn(),
                TaskProgressColumn(),
                TextColumn("{task.description}", markup=False),
            )
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self._bar.add_task(words, total=1)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=fraction, description=words)
