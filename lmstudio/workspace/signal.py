"""Telling listeners that something changed, without Qt."""

from collections.abc import Callable


class Signal:
    def __init__(self) -> None:
        self._listeners: list[Callable[[], object]] = []

    def connect(self, listener: Callable[[], object]) -> None:
        self._listeners.append(listener)

    def disconnect_all(self) -> None:
        self._listeners.clear()

    def emit(self) -> None:
        for listener in self._listeners:
            listener()
