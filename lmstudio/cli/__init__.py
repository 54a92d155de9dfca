"""The `lmstudio` command."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from lmstudio import error_log
from lmstudio.errors import InputError, describe
from lmstudio.models.training.libraries import tune_process

COMMANDS = (
    "compare",
    "score",
    "next",
    "explain",
    "generate",
    "export",
    "classify",
    "surprisal",
    "pairs",
    "experiment",
    "check",
    "doctor",
)


def main() -> NoReturn:
    error_log.start()
    for stream in (sys.stdout, sys.stderr):
        # Redirected output would otherwise get a code page that cannot hold most of the world.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if sys.argv[1:] and sys.argv[1] in COMMANDS:
        # Imports and reading make many objects and no garbage. Frequent collections, and the last
        # ones at exit, would take a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # Once it has freed a block this large, Linux's malloc keeps the smaller ones for reuse.
        # Otherwise each temporary array is handed back, and the next must fault its pages in.
        bytes(30_000_000)
        # numpy's matrix threads would start by waiting busily for 2^28 cycles, a tenth of a second.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
        tune_process()
    status = run(sys.argv[1:])
    if status and sys.stdout is not None:
        # Python would try again at exit to write what a full disk refused, and complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        if "--plugin" in arguments and not {*arguments} & {*COMMANDS, "-h", "--help"}:
            raise InputError("--plugin goes with a command. The window has Edit › Your own model.")
        if not arguments or not (arguments[0] in COMMANDS or arguments[0].startswith("-")):
            return _open_window(arguments)
        if sys.stdout is None:
            raise InputError("Standard output is closed, so there is nowhere to print the results.")
        from lmstudio.cli.commands import run_command

        return run_command(arguments)
    except (InputError, MemoryError) as error:
        return _refuse(describe(error))
    except OSError as error:
        return _refuse(str(error))
    except KeyboardInterrupt:
        return 130


def _refuse(message: str) -> int:
    from lmstudio.cli.streams import tell

    tell(f"lmstudio: {message}")
    return 2


def _open_window(arguments: Sequence[str]) -> int:
    if arguments and not os.path.exists(arguments[0]):
        raise InputError(
            f"{arguments[0]} is neither a file nor a command. "
            f"The commands are: {', '.join(COMMANDS)}."
        )
    if len(arguments) > 1:
        raise InputError("The window opens one file, and takes no options. See lmstudio --help.")
    from lmstudio.gui import app

    return app.run(Path(arguments[0]) if arguments else None)
