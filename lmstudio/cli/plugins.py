"""Users' own models on the command line: loading them, and printing what `check` found."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from lmstudio.cli.streams import one_line
from lmstudio.models.plugins.guard import is_plugin_thread


class _ResultsOnly:
    """Standard output, except that what a plug-in prints goes to standard error."""

    def __init__(self, results: TextIO) -> None:
        self._results = results

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if is_plugin_thread() else self._results, name)


@contextlib.contextmanager
def loaded(files: Sequence[Path]) -> Iterator[None]:
    """Run these files, and keep their printing out of the results until the command ends."""
    from lmstudio.models.plugins.loading import load_plugin

    stream: Any = _ResultsOnly(sys.stdout)
    with contextlib.redirect_stdout(stream):
        for file in files:
            load_plugin(file)
        yield


def findings(result: dict[str, Any]) -> Iterator[str]:
    for check in result["checks"]:
        mark = "ok  " if check["passed"] else "FAIL"
        yield one_line(f"{mark}  {check['name']}: {check['detail']}")
