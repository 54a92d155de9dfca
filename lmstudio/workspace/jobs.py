"""Work on worker threads, with results handed back on the thread that asked for it."""

from __future__ import annotations

import ctypes
import itertools
import logging
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeVar

from lmstudio.errors import Cancelled, InputError, describe
from lmstudio.progress import Progress

T = TypeVar("T")

#: Each lane is one thread. "sentence" colours the sentence, and "quick" answers other questions
#: about it; "views" takes up to a second; "slow" is for long analyses; "suggestions" follows the
#: caret.
#: "fit" counts and smooths, and "measure" then scores the validation text.
#: Costly models have three of their own: "costly" loads and measures them, "costly questions"
#: stands in for "sentence" and "quick", and "costly views" for "views" and "suggestions".
#: "plug-in files" runs users' Python files, and "plug-ins" fits and checks their models.
Lane = Literal[
    "sentence",
    "quick",
    "suggestions",
    "views",
    "slow",
    "fit",
    "measure",
    "train",
    "files",
    "costly",
    "costly questions",
    "costly views",
    "plug-in files",
    "plug-ins",
]
#: The lanes that lead from a key or a slider to the recoloured sentence.
_URGENT_LANES = ("fit", "sentence")


class JobProgress(Progress):
    """A job's progress, which the asking thread may read at any time."""

    def __init__(self, post: Callable[[Any], None], free_lane: Callable[[], None]) -> None:
        super().__init__(self._note)
        #: Hands an immutable partial result to the job's `on_partial`.
        self.post = post
        self.fraction = 0.0
        self.message = ""
        self.started: float | None = None
        self.left_lane = False
        self._free_lane = free_lane
        self._pace: list[tuple[float, float]] = []

    def leave_lane(self) -> None:
        """For a job that will wait for long: it keeps its thread, and the lane gets a new one."""
        if not self.left_lane:
            self.left_lane = True
            self._free_lane()

    @property
    def seconds(self) -> float:
        return 0.0 if self.started is None else time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float | None:
        """From the pace of the last twenty seconds or so. None until there is a pace."""
        pace = self._pace
        if len(pace) < 2 or pace[-1][1] <= pace[0][1]:
            return None
        return (1 - self.fraction) * (pace[-1][0] - pace[0][0]) / (pace[-1][1] - pace[0][1])

    def _note(self, fraction: float, message: str) -> None:
        now, pace = time.perf_counter(), self._pace
        # A long silence was a pause, and a step back is a new stage: neither says how fast it goes.
        if not pace or fraction < self.fraction or now - pace[-1][0] > 15:
            self._pace = [(now, fraction)]
        elif now - pace[-1][0] > 0.5:
            self._pace = [*pace[-40:], (now, fraction)]
        self.fraction, self.message = fraction, message


@dataclass(eq=False)
class _Job:
    key: Hashable
    work: Callable[[JobProgress], Any]
    on_done: Callable[[Any], object]
    on_error: Callable[[str], object]
    progress: JobProgress = field(init=False)


class Jobs:
    """Call every method from one thread. The callbacks run on it too, inside `drain`.

    A job's `work` must hold no Qt object, since the worker may drop the last reference to it.
    """

    def __init__(self) -> None:
        self._lanes: dict[Lane, queue.SimpleQueue[int | None]] = {}
        self._threads: list[threading.Thread] = []
        self._numbers = itertools.count()
        self._open: dict[int, _Job] = {}
        #: What the workers may see of the open jobs: no callbacks, which may hold widgets.
        self._work: dict[int, tuple[Callable[[JobProgress], Any], JobProgress]] = {}
        self._partial: dict[int, Callable[[Any], object]] = {}
        self._results: queue.SimpleQueue[tuple[int, str, Any]] = queue.SimpleQueue()
        #: The jobs that the next `drain_urgent` waits for, and the results that one has passed by.
        self._urgent: set[int] = set()
        self._put_off: deque[tuple[int, str, Any]] = deque()
        self._closed = False
        #: Called on a worker, to say that `drain` has something to deliver.
        self.wake: Callable[[], object] = _nothing

    def submit(
        self,
        key: Hashable,
        lane: Lane,
        work: Callable[[JobProgress], T],
        on_done: Callable[[T], object],
        on_error: Callable[[str], object],
        on_partial: Callable[[Any], object] | None = None,
        interrupt: bool = True,
    ) -> None:
        """Replace the older jobs with this key.

        Without `interrupt`, one that has started still finishes and reports, so that a stream of
        requests, such as a dragged slider's, keeps getting answers.
        """
        for job in self._with_key(key):
            if interrupt or job.progress.started is None:
                job.progress.cancelled.set()
        self.add(key, lane, work, on_done, on_error, on_partial)

    def add(
        self,
        key: Hashable,
        lane: Lane,
        work: Callable[[JobProgress], T],
        on_done: Callable[[T], object],
        on_error: Callable[[str], object],
        on_partial: Callable[[Any], object] | None = None,
    ) -> None:
        """Queue a job behind the others with this key, all of which still run."""
        if self._closed:
            return
        number = next(self._numbers)
        job = self._open[number] = _Job(key, work, on_done, on_error)
        job.progress = JobProgress(
            partial(self._report, number, "partial"), partial(self._start_worker, lane)
        )
        self._work[number] = (work, job.progress)
        if on_partial:
            self._partial[number] = on_partial
        if lane in _URGENT_LANES:
            self._urgent.add(number)
        self._lane(lane).put(number)

    def cancel(self, key: Hashable) -> None:
        """No callback of these jobs runs from now on."""
        for job in self._with_key(key):
            job.progress.cancelled.set()

    def progress(self, key: Hashable) -> JobProgress | None:
        """The progress of the oldest unfinished job with this key."""
        return next((job.progress for job in self._with_key(key)), None)

    @property
    def busy(self) -> bool:
        return bool(self._open)

    def drain(self, timeout: float = 0) -> None:
        """Run the callbacks of what has arrived, waiting up to `timeout` for the first."""
        while self._put_off:
            self._deliver(*self._put_off.popleft())
            timeout = 0
        try:
            self._deliver(*self._results.get(timeout > 0, timeout or None))
            for _ in range(self._results.qsize()):
                self._deliver(*self._results.get_nowait())
        except queue.Empty:
            pass

    def drain_urgent(self, deadline: float) -> None:
        """Wait for the new jobs of the urgent lanes, and run their callbacks and no others.

        A job that misses the deadline, a time of `perf_counter`, is not waited for again.
        """
        with suppress(queue.Empty):
            while self._urgent and (left := deadline - time.perf_counter()) > 0:
                number, outcome, value = self._results.get(timeout=left)
                if number in self._urgent:
                    self._deliver(number, outcome, value)
                else:
                    self._put_off.append((number, outcome, value))
        self._urgent.clear()

    def wait(self) -> None:
        """Until every job, and every job that their callbacks start, has finished."""
        while self.busy:
            self.drain(timeout=0.1)

    def close(self) -> None:
        """Cancel everything and join the workers."""
        self._closed, self.wake = True, _nothing
        self._urgent.clear()
        for job in self._open.values():
            job.progress.cancelled.set()
        for waiting in self._lanes.values():
            waiting.put(None)
        # A job that leaves its lane meanwhile adds a thread.
        while self._threads:
            self._threads.pop().join()
        for held in (self._lanes, self._open, self._work, self._partial, self._put_off):
            held.clear()

    def _with_key(self, key: Hashable) -> list[_Job]:
        jobs = self._open.values()
        return [job for job in jobs if job.key == key and not job.progress.cancelled.is_set()]

    def _deliver(self, number: int, outcome: str, value: Any) -> None:
        job, on_partial = self._open.get(number), self._partial.get(number)
        if outcome != "partial":
            self._open.pop(number, None)
            self._partial.pop(number, None)
            self._urgent.discard(number)
        if job is None or job.progress.cancelled.is_set():
            return
        callbacks = {"done": job.on_done, "error": job.on_error, "partial": on_partial}
        if callback := callbacks.get(outcome):
            callback(value)

    def _lane(self, lane: Lane) -> queue.SimpleQueue[int | None]:
        if lane not in self._lanes:
            self._lanes[lane] = queue.SimpleQueue()
            self._start_worker(lane)
        return self._lanes[lane]

    def _start_worker(self, lane: Lane) -> None:
        thread = threading.Thread(
            target=self._serve, args=(lane,), name=f"lmstudio-{lane}", daemon=True
        )
        thread.start()
        self._threads.append(thread)

    def _serve(self, lane: Lane) -> None:
        waiting, left_lane = self._lanes[lane], False
        while not left_lane and (number := waiting.get()) is not None:
            left_lane = self._do(number)
            if lane in ("slow", "train", "files", "costly") and waiting.empty():
                _give_memory_back()

    def _do(self, number: int) -> bool:
        """Run a job, and return whether it left its lane."""
        work, progress = self._work.pop(number)
        self._report(number, *_run(work, progress))
        return progress.left_lane

    def _report(self, number: int, outcome: str, value: Any) -> None:
        self._results.put((number, outcome, value))
        self.wake()


def _nothing() -> None:
    pass


def _give_memory_back() -> None:
    """glibc keeps what a thread has freed, so each lane would stay at the most it ever used."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))


def _run(work: Callable[[JobProgress], Any], progress: JobProgress) -> tuple[str, Any]:
    progress.started = time.perf_counter()
    try:
        progress.check()
        return "done", work(progress)
    except Cancelled:
        return "cancelled", None
    except Exception as error:
        if not isinstance(error, InputError | MemoryError):
            logging.getLogger("lmstudio").exception("A job failed")
        return "error", describe(error)
