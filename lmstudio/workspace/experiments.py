"""The runs of experiments: their queue, and their outcomes, which outlive any grid or view."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from lmstudio.analysis.experiments.runner import Purpose
from lmstudio.analysis.experiments.runs import GridRun, Outcome, Outcomes, RunKey, with_outcome
from lmstudio.analysis.experiments.schedule import do_runs, missing
from lmstudio.text.corpus import Corpus
from lmstudio.workspace.jobs import JobProgress, Jobs, Lane
from lmstudio.workspace.plan import Plan

_NONE: Outcomes = {}
#: Runs that end faster than this are shown together.
_SECONDS_BETWEEN_REDRAWS = 0.2


class Experiments:
    def __init__(self, jobs: Jobs, changed: Callable[[], None]) -> None:
        self._jobs, self._changed = jobs, changed
        self._outcomes: dict[Corpus, Outcomes] = {}
        #: The runs that wait or are being done.
        self._queued: dict[Corpus, set[RunKey]] = {}
        #: Why the queue stopped, if it did. A run that fails has an error of its own.
        self.error = ""
        #: Goes up with each run that ends.
        self.measured = 0
        self._quiet_until = 0.0

    def outcomes(self, corpus: Corpus) -> Outcomes:
        """It never changes, so a worker may read it."""
        return self._outcomes.get(corpus, _NONE)

    def to_do(self, runs: Sequence[GridRun], purpose: Purpose = "grid") -> list[GridRun]:
        """Those of a grid's runs that are neither done nor in the queue."""
        if not runs:
            return []
        corpus = runs[0].source.corpus
        queued = self._queued.get(corpus, ())
        return [r for r in missing(runs, self.outcomes(corpus), purpose) if r.key not in queued]

    def progress(self) -> JobProgress | None:
        running = filter(None, (self._jobs.progress((self, corpus)) for corpus in self._queued))
        return min(running, key=lambda progress: progress.started is None, default=None)

    def start(self, runs: Sequence[GridRun], purpose: Purpose = "grid", cluster: str = "") -> None:
        """Queue what is left `to_do`. `cluster` is the address of a dask scheduler."""
        if not (runs := self.to_do(runs, purpose)):
            return
        corpus, keys, self.error = runs[0].source.corpus, {run.key for run in runs}, ""
        queued = self._queued.setdefault(corpus, set())
        queued |= keys

        def arrived(ended: tuple[GridRun, Outcome]) -> None:
            self.record(*ended)
            # A redraw of the whole window for each of hundreds of counted runs would stall it.
            if ended[0].is_slow or time.monotonic() > self._quiet_until:
                self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_REDRAWS
                self._changed()

        def stopped(error: str) -> None:
            queued.difference_update(keys)
            self.error = error or self.error
            self._changed()

        trains_here = not cluster.strip() and any(run.is_slow for run in runs)
        work = partial(_do, runs, purpose, cluster, trains_here)
        lane: Lane = "train" if trains_here else "slow"
        self._jobs.add((self, corpus), lane, work, lambda _: stopped(""), stopped, arrived)
        self._changed()

    def retry(self, runs: Sequence[GridRun], cluster: str = "") -> None:
        """Queue the runs that failed once more."""
        corpus, keys = runs[0].source.corpus, {run.key for run in runs}
        outcomes = self.outcomes(corpus).items()
        self._outcomes[corpus] = {k: one for k, one in outcomes if not (one.error and k in keys)}
        self.start(runs, cluster=cluster)

    def stop(self) -> None:
        """The runs that have ended are kept."""
        for corpus in list(self._queued):
            self._stop(corpus)

    def record(self, run: GridRun, outcome: Outcome) -> None:
        corpus = run.source.corpus
        self._outcomes[corpus] = with_outcome(self.outcomes(corpus), run, outcome)
        self.measured += 1

    def follow(self, plan: Plan) -> None:
        """Stop the runs on a text that is gone. Its outcomes stay, for undo."""
        for corpus in self._queued.keys() - {dataset.corpus for dataset in plan.datasets}:
            self._stop(corpus)

    def stored(self, plan: Plan) -> dict[Corpus, Outcomes]:
        return {d.corpus: self.outcomes(d.corpus) for d in plan.datasets if self.outcomes(d.corpus)}

    def provide(self, runs: Mapping[Corpus, Outcomes]) -> None:
        for corpus, outcomes in runs.items():
            self._outcomes[corpus] = {**self.outcomes(corpus), **outcomes}

    def _stop(self, corpus: Corpus) -> None:
        self._jobs.cancel((self, corpus))
        del self._queued[corpus]


def _do(
    runs: Sequence[GridRun],
    purpose: Purpose,
    cluster: str,
    trains_here: bool,
    progress: JobProgress,
) -> None:
    if not trains_here:
        # The views' own long analyses should not wait for a whole grid.
        progress.leave_lane()
    for ended in do_runs(runs, purpose, cluster, progress):
        progress.post(ended)
