"""Settings of Python itself that a responsive window needs."""

from __future__ import annotations

import builtins
import sys


def tune_interpreter() -> None:
    """Call this once PySide is imported."""
    sys.setswitchinterval(switch_interval(sys.platform))
    # PySide reads the source of every module that is imported, in case it asks for PySide's
    # `__feature__`. Nothing here does, and it makes importing torch a sixth slower.
    vars(builtins)["__import__"] = vars(builtins).get("__orig_import__", __import__)


def switch_interval(platform: str) -> float:
    """The seconds within which a worker that holds the interpreter lock hands it to the window.

    Qt takes the lock for every event of every widget, so the waits add up. On Windows, Python
    rounds a wait down to whole milliseconds, and a thread that waits for 0 ms spins.
    """
    return 0.0015 if platform == "win32" else 0.0002
