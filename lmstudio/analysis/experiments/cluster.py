"""Sending runs to a dask.distributed cluster. Nothing here starts one, or listens on a port."""

from __future__ import annotations

import contextlib
import pickle
import time
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from lmstudio.analysis.experiments.runner import Purpose, Runner
from lmstudio.analysis.experiments.runs import GridRun, Outcome
from lmstudio.errors import Cancelled, InputError
from lmstudio.installation import pip_install
from lmstudio.progress import Progress

SECONDS_TO_CONNECT = 10
#: How often the client looks for results, and how often a worker asks whether to go on.
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_QUESTIONS = 0.02, 2


def on_cluster(
    runs: Sequence[GridRun], purpose: Purpose, address: str, progress: Progress
) -> Iterator[tuple[GridRun, Outcome]]:
    """Each outcome is fetched at once. dask gives a lost worker's runs to another."""
    progress.report(0, f"Connecting to {address}")
    with _connect(address) as client:
        import distributed

        # Cancelling a dask task does not stop it once it runs, so each one watches this flag.
        name = f"lmstudio-{uuid.uuid4().hex}"
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                # The text goes as a task and is not scattered: the scheduler keeps a task, so
                # the text outlives every worker that held it.
                sent = client.submit(pickle.loads, pickle.dumps((Runner(), runs)), key=name)
            tasks = {
                client.submit(
                    _do, sent, place, purpose, name, key=f"{name}-{place}", priority=-place
                ): run
                for place, run in enumerate(runs)
            }
            yield from _collect(client, tasks, address, progress)
        except (Cancelled, KeyboardInterrupt, GeneratorExit):
            with contextlib.suppress(OSError):
                distributed.Event(name, client).set()
            raise


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            f"A cluster needs dask.distributed. Install it with: {pip_install('distributed')}"
        ) from None
    try:
        return distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No dask scheduler answers at {address} ({error}). Its address is such as "
            "tcp://127.0.0.1:8786."
        ) from None


def _collect(
    client: Any, tasks: dict[Any, GridRun], address: str, progress: Progress
) -> Iterator[tuple[GridRun, Outcome]]:
    import distributed

    count, ended = len(tasks), distributed.as_completed(tasks, loop=client.loop)
    lost = InputError(f"The cluster at {address} has gone. The runs that ended are kept.")
    workers, asked = 0, 0.0
    while tasks:
        if client.status != "running":
            raise lost
        try:
            if time.monotonic() - asked > _SECONDS_BETWEEN_QUESTIONS:
                workers, asked = len(client.nthreads()), time.monotonic()
        except OSError:
            raise lost from None
        where = f"on {workers} worker{'s' if workers > 1 else ''}" if workers else "with no worker"
        done = count - len(tasks)
        progress.report(done / count, f"{done:,} of {count:,} runs done, {where}")
        if not ended.has_ready():
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            continue
        task = next(ended)
        try:
            outcome = task.result(timeout=5 * SECONDS_TO_CONNECT)
        except TimeoutError:
            # Its worker went before the outcome was fetched, so it is being done again.
            ended.add(task)
            continue
        except CancelledError:
            raise lost from None
        except distributed.KilledWorker:
            outcome = Outcome(0, "Each worker that tried this run died, as if out of memory.")
        except Exception as error:
            raise InputError(
                f"The cluster cannot do the runs ({type(error).__name__}: {error}). Install this "
                "version of Language Model Studio for its scheduler and for every worker."
            ) from None
        yield tasks.pop(task), outcome
        task.release()


def _do(sent: tuple[Runner, Sequence[GridRun]], place: int, purpose: Purpose, name: str) -> Outcome:
    """On a worker."""
    import distributed

    runner, runs = sent
    asked = time.monotonic()

    def stop_if_cancelled(fraction: float, message: str) -> None:
        nonlocal asked
        if time.monotonic() - asked > _SECONDS_BETWEEN_QUESTIONS:
            asked = time.monotonic()
            if distributed.Event(name).is_set():
                raise Cancelled

    return runner.outcome(runs[place], purpose, Progress(stop_if_cancelled))
