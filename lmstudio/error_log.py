"""The log of unexpected errors, which the user can pass on without reading it first.

It says what kind of error happened, and in which lines of which library. Anything else might hold
the user's text or name, and is left out: an error's message, paths, and the user's own code.
"""

from __future__ import annotations

import contextlib
import logging
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType

from lmstudio.errors import InputError

MOST_BYTES = 100_000
_MOST_FRAMES, _MOST_CAUSES = 40, 5
_LIBRARIES = ("numpy", "torch", "transformers", "PySide6", "pyqtgraph")
_logger = logging.getLogger("lmstudio")


def path() -> Path:
    import platformdirs

    return platformdirs.user_log_path("lmstudio-lab", appauthor=False) / "errors.log"


def read() -> str:
    """The entries, oldest first, with an empty line after each."""
    try:
        return path().read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def start() -> None:
    """From now on, log the errors that nothing catches. For a process that is all ours."""
    _logger.addHandler(_LogWriter())
    sys.excepthook = _uncaught
    threading.excepthook = _uncaught_in_thread


def _uncaught(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
    if isinstance(error, KeyboardInterrupt):
        return
    _logger.error("Nothing caught an error", exc_info=error)
    if sys.stderr is not None:
        print(
            f"lmstudio: Something went wrong inside the program ({_name_of(kind)}). "
            f"The details, with none of your text, are in {path()}",
            file=sys.stderr,
        )


def _uncaught_in_thread(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_value and failure.exc_type is not SystemExit:
        _uncaught(failure.exc_type, failure.exc_value, None)


class _LogWriter(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self._written: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if not (error := record.exc_info and record.exc_info[1]):
            return
        if sys.flags.dev_mode and sys.stderr is not None:
            traceback.print_exception(error)
        # `msg` is our own wording, before any values are put into it.
        entry = "\n".join([str(record.msg), *_lines_about(error)])
        # An error in drawing comes again with every frame.
        if entry not in self._written:
            self._written.add(entry)
            # A full disk must not turn one error into two.
            with contextlib.suppress(OSError, InputError):
                _append(f"{_heading()}\n{entry}\n\n")


def _append(entry: str) -> None:
    from lmstudio.atomic import replacing

    log = (read() + entry).encode()
    if len(log) > MOST_BYTES:
        # Whole entries go, the oldest first.
        log = log[-MOST_BYTES:].partition(b"\n\n")[2]
    path().parent.mkdir(parents=True, exist_ok=True)
    with replacing(path()) as file:
        file.write(log)


def _heading() -> str:
    import platform

    from lmstudio import installation

    loaded = {name: getattr(sys.modules.get(name), "__version__", "") for name in _LIBRARIES}
    facts = [
        f"Language Model Studio {installation.version()} ({installation.origin()})",
        f"{platform.system()} {platform.machine()}",
        f"Python {platform.python_version()}",
        *(f"{name} {version}" for name, version in loaded.items() if version),
    ]
    return f"{time.strftime('%Y-%m-%d %H:%M:%S UTC', time.gmtime())}\n{', '.join(facts)}"


def _lines_about(first: BaseException) -> Iterator[str]:
    """The error and then its causes, each with the innermost call last."""
    error: BaseException | None = first
    for _ in range(_MOST_CAUSES):
        if error is None:
            return
        number = error.errno if isinstance(error, OSError) else None
        name = _name_of(type(error)) + (f", errno {number}" if isinstance(number, int) else "")
        yield name if error is first else f"after {name}"
        for frame, line in list(traceback.walk_tb(error.__traceback__))[-_MOST_FRAMES:]:
            file = _public_name(frame.f_code.co_filename)
            yield f"  {file}:{line} in {frame.f_code.co_name}" if file else "  (other code)"
        error = error.__cause__ or error.__context__


def _name_of(kind: type) -> str:
    """A class that the user wrote goes by the name of the one that it extends."""

    def is_public(base: type) -> bool:
        file = getattr(sys.modules.get(base.__module__), "__file__", None) or ""
        return base.__module__ == "builtins" or bool(_public_name(file))

    return next(filter(is_public, kind.__mro__)).__name__


def _public_name(file: str) -> str:
    """The path of a file within this program, Python or an installed library. Else empty."""
    import site
    import sysconfig

    package, whole = Path(__file__).parent, Path(file)
    if whole.is_relative_to(package):
        return whole.relative_to(package.parent).as_posix()
    for folder in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
    ):
        # On Windows the list has the environment's own folder too, which may hold anything.
        if folder != sys.prefix and whole.is_relative_to(folder):
            return whole.relative_to(folder).as_posix()
    return ""
