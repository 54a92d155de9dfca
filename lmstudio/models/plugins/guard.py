"""Running a user's code so that whatever goes wrong in it becomes a message with its line.

The code runs on a thread of its own while the caller waits. So the caller can give up on it, when
it is cancelled or when the code does not return.
"""

from __future__ import annotations

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from types import FrameType
from typing import Any, TypeVar

from lmstudio.errors import Cancelled, InputError
from lmstudio.models.plugin_file import PluginFile
from lmstudio.progress import SILENT, Progress

Q = TypeVar("Q")
T = TypeVar("T")

#: How long one answer may take, and how long a file may take to load or a network to take a step.
SECONDS_TO_ANSWER, SECONDS_TO_LOAD = 10.0, 60.0
_THREAD = "plug-in"


class PluginError(InputError):
    """A fault in a user's file. The message begins with the file's name."""


class BadAnswer(Exception):
    """The code ran, but what it gave is not what the interface asks for."""


class _Abandoned(BaseException):
    """Raised inside code that nobody waits for any more."""


def is_plugin_thread() -> bool:
    return threading.current_thread().name == _THREAD


class Guard:
    """Runs the code of one model."""

    def __init__(self, file: PluginFile) -> None:
        self.file = file
        #: The last thing that went wrong.
        self.failure = ""
        #: Code that once did not return is not asked again, or every view would wait for it.
        self._is_stuck = False

    def run(self, work: Callable[[], T], seconds: float, progress: Progress = SILENT) -> T:
        quiet = Progress(cancelled=progress.cancelled)
        return self.each(lambda _: work(), [None], quiet, seconds=seconds)[0]

    def each(
        self,
        answer: Callable[[Q], T],
        questions: Sequence[Q],
        progress: Progress = SILENT,
        describe: Callable[[Q], str] | None = None,
        seconds: float | None = None,
    ) -> list[T]:
        """An answer to each question. `describe` words a question, for the message of a failure."""
        if self._is_stuck:
            raise PluginError(self.failure)
        seconds = seconds or SECONDS_TO_ANSWER
        answers: list[T] = []
        errors: list[BaseException] = []

        def work() -> None:
            try:
                for question in questions:
                    answers.append(answer(question))
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=work, name=_THREAD, daemon=True)
        thread.start()
        try:
            self._wait(thread, answers, len(questions), seconds, progress)
            if thread.is_alive() and (frame := sys._current_frames().get(thread.ident or 0)):
                cause = f"no answer after {seconds:g} seconds. Is there a loop that never ends?"
                failure = self._at(traceback.walk_stack(frame), cause)
                self._is_stuck = True
            elif errors:
                failure = self._explained(errors[0])
            else:
                return answers
            if describe and len(answers) < len(questions):
                failure += f" It was asked for {describe(questions[len(answers)])}."
        finally:
            _stop(thread)
        self.failure = failure
        raise PluginError(failure)

    def _wait(
        self,
        thread: threading.Thread,
        answers: list[T],
        total: int,
        seconds: float,
        progress: Progress,
    ) -> None:
        """Until the thread ends, or has given no answer for `seconds`."""
        done, waited = 0, 0.0
        while True:
            began = time.monotonic()
            thread.join(0.05)
            # A computer that was asleep has not been waiting.
            waited += min(time.monotonic() - began, 1)
            if len(answers) > done:
                done, waited = len(answers), 0.0
            if not thread.is_alive() or waited > seconds:
                return
            progress.report(done / max(total, 1), f"Asking {self.file.name}")

    def _explained(self, error: BaseException) -> str:
        if isinstance(error, Cancelled):
            raise error
        if isinstance(error, SyntaxError) and error.filename == self.file.path:
            return f"{self.file.name}, line {error.lineno}: {type(error).__name__}: {error.msg}."
        if isinstance(error, SystemExit):
            cause = "it calls exit(). A model returns its answer instead."
        elif isinstance(error, BadAnswer):
            cause = str(error)
        else:
            # Of a traceback's lines, the one that names the error. A broken __str__ is survived.
            cause = traceback.format_exception_only(error)[0].split("\n")[0][:300].rstrip(".") + "."
        return self._at(reversed(list(traceback.walk_tb(error.__traceback__))), cause)

    def _at(self, frames: Iterable[tuple[FrameType, int]], cause: str) -> str:
        """`frames` come innermost first. The line is the innermost that is in the user's file."""
        own = (line for frame, line in frames if frame.f_code.co_filename == self.file.path)
        if line := next(own, None):
            return f"{self.file.name}, line {line}: {cause}"
        return f"{self.file.name}: {cause}"


def _stop(thread: threading.Thread) -> None:
    """It takes several tries if the code catches everything. Code that is asleep is left behind."""
    for _ in range(200):
        if not thread.is_alive():
            return
        target, error = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Abandoned)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(target, error)
        thread.join(0.002)


def as_probability(answer: Any) -> float:
    try:
        if not isinstance(answer, str) and 0 <= (number := float(answer)) < float("inf"):
            return number
    except (TypeError, ValueError):
        pass
    hint = " Is a return missing?" if answer is None else ""
    raise BadAnswer(f"it gave {answer!r:.40}, which is not a probability.{hint}")
