"""How slow work reports its progress and learns that it has been cancelled."""

from __future__ import annotations

import threading
from collections.abc import Callable

from lmstudio.errors import Cancelled

Sink = Callable[[float, str], None]


class Progress:
    """A progress sink and a cancel token in one. The default reports to nobody."""

    def __init__(self, sink: Sink | None = None, cancelled: threading.Event | None = None) -> None:
        self._sink = sink
        self.cancelled = cancelled or threading.Event()

    def check(self) -> None:
        """Raise `Cancelled` if the result is no longer wanted."""
        if self.cancelled.is_set():
            raise Cancelled

    def pause(self, seconds: float) -> None:
        """Leave the interpreter to other threads for a moment. Raises `Cancelled` like `check`."""
        self.cancelled.wait(seconds)
        self.check()

    def report(self, fraction: float, message: str = "") -> None:
        """Say how much is done, from 0 to 1. Raises `Cancelled` like `check`."""
        self.check()
        if self._sink:
            self._sink(fraction, message)

    def part(self, start: float, end: float) -> Progress:
        """The progress of a stage that takes the whole from `start` to `end`."""

        def scaled(fraction: float, message: str) -> None:
            self.report(start + fraction * (end - start), message)

        return Progress(scaled, self.cancelled)


SILENT = Progress()
