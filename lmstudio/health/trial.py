"""Loading a library in a process of its own, where a crash or a hang does no harm."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lmstudio import installation
from lmstudio.progress import Progress

#: A first import of torch, under a virus scanner, can take a minute.
PATIENCE = 180
#: Windows' status for a crash is an NTSTATUS, such as 0xC0000005.
_FIRST_WINDOWS_CRASH = 0x8000_0000


@dataclass(frozen=True)
class TrialOutcome:
    #: What the process had found by the time that it ended.
    facts: dict[str, Any]
    #: A clause on why it ended early. Empty if it did not.
    failure: str


def run_trial(
    module: str, progress: Progress, environment: Mapping[str, str] | None = None
) -> TrialOutcome:
    """The module prints a JSON object on a line after each stage."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        with subprocess.Popen(
            [installation.python(), "-P", "-m", module],
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=errors,
            env={**os.environ, "PYTHONUTF8": "1", **(environment or {})},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ) as process:
            try:
                deadline = time.monotonic() + PATIENCE
                while (status := process.poll()) is None and time.monotonic() < deadline:
                    progress.check()
                    time.sleep(0.05)
            finally:
                process.kill()
        out.seek(0)
        errors.seek(0)
        facts: dict[str, Any] = {}
        for line in out:
            # A library may print lines of its own.
            with contextlib.suppress(ValueError, TypeError):
                facts |= json.loads(line)
        return TrialOutcome(facts, _failure(status, errors.read().decode(errors="replace")))


def _failure(status: int | None, errors: str) -> str:
    if status is None:
        return f"it did not answer within {PATIENCE} seconds"
    if status < 0:
        return f"it crashed ({signal.strsignal(-status)})"
    if status >= _FIRST_WINDOWS_CRASH:
        return f"it crashed (status {status:#x})"
    last_line = errors.strip().rpartition("\n")[2][:300].rstrip(". \r")
    return (last_line or f"it ended with status {status}") if status else ""
