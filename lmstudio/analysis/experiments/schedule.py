"""Which runs are left, how long they are likely to take, and doing them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lmstudio.analysis.experiments.runner import Purpose, Runner
from lmstudio.analysis.experiments.runs import GridRun, Outcome, Outcomes, with_its_bases
from lmstudio.analysis.notation import duration
from lmstudio.errors import InputError
from lmstudio.models.fitting import FitRequest
from lmstudio.progress import SILENT, Progress
from lmstudio.text.dataset import Dataset

# Rough paces on two cores, which hold until the first run of a kind has shown this computer's.
_SECONDS_TO_BUILD_A_TOKEN = 1.5e-6
_SECONDS_TO_SCORE_A_TOKEN = 1e-7
_SECONDS_TO_TRAIN_A_TOKEN = 1.5e-5
_SECONDS_FOR_A_WEIGHT_AND_TOKEN = 1.5e-11
_SECONDS_FOR_A_COSTLY_TOKEN = 2e-3
_SECONDS_FOR_A_PLUGIN_TOKEN = 1.5e-5
_SECONDS_TO_START_TRAINING = 1.0


def missing(
    runs: Sequence[GridRun], outcomes: Outcomes, purpose: Purpose = "grid"
) -> list[GridRun]:
    """The runs that have yet to be done. One that failed has been."""
    return [
        run
        for run in runs
        if (outcome := outcomes.get(run.key)) is None
        or (purpose == "test" and not (outcome.test or outcome.error or run.is_slow))
    ]


def do_runs(
    runs: Sequence[GridRun], purpose: Purpose, cluster: str = "", progress: Progress = SILENT
) -> Iterator[tuple[GridRun, Outcome]]:
    """Each run as it ends. `cluster` is the address of a dask scheduler."""
    if runs and cluster.strip():
        from lmstudio.analysis.experiments.cluster import on_cluster

        yield from on_cluster(runs, purpose, cluster.strip(), progress)
        return
    runner = Runner()
    for number, run in enumerate(runs):
        stage = _stage(progress, number, len(runs))
        stage.report(0)
        yield run, runner.outcome(run, purpose, stage)


def forecast(runs: Sequence[GridRun], outcomes: Outcomes) -> str:
    """Such as "24 runs, 6 of them done. The rest take about 3 min here."."""
    left, count = missing(runs, outcomes), f"{len(runs):,} run{'' if len(runs) == 1 else 's'}"
    if not left:
        return f"{count}, {'all ' if len(runs) > 1 else ''}done."
    time = f"about {duration(max(likely_seconds(runs, outcomes), 1)).replace('.0 ', ' ')}"
    if len(left) == len(runs):
        return f"{count}, {time} on this computer."
    return f"{count}: {len(runs) - len(left):,} done, and {time} for the rest."


def likely_seconds(runs: Sequence[GridRun], outcomes: Outcomes) -> float:
    """For the missing runs. Those of a kind that are done correct the guess for its others."""
    taken, guessed, left = dict[str, float](), dict[str, float](), dict[str, float]()
    for run in runs:
        kind, outcome = run.request.spec.kind.name, outcomes.get(run.key)
        guess = sum(_guess(request, run.source) for request in with_its_bases(run.request))
        if outcome is None:
            left[kind] = left.get(kind, 0) + guess
        elif not outcome.error:
            taken[kind] = taken.get(kind, 0) + outcome.seconds
            guessed[kind] = guessed.get(kind, 0) + guess
    datasets = {run.data: run.source for run in missing(runs, outcomes)}
    building = sum(len(source.train.ids) for source in datasets.values())
    fitting = sum(left[kind] * taken.get(kind, 1) / guessed.get(kind, 1) for kind in left)
    return fitting + building * _SECONDS_TO_BUILD_A_TOKEN


def _guess(request: FitRequest, dataset: Dataset) -> float:
    kind, settings = request.spec.kind, request.spec.settings
    if kind.cost == "costly" and not kind.trains_in_steps:
        pace = _SECONDS_FOR_A_PLUGIN_TOKEN if kind.plugin else _SECONDS_FOR_A_COSTLY_TOKEN
        return (len(dataset.valid.ids) + len(dataset.test.ids)) * pace
    if not kind.trains_in_steps:
        return 1e-3 + len(dataset.valid.ids) * _SECONDS_TO_SCORE_A_TOKEN
    try:
        resolved = settings.values() | (kind.preview(settings, dataset) if kind.preview else {})
    except InputError:
        return 1e-3
    weights = resolved.get("parameters", 0)
    per_token = _SECONDS_TO_TRAIN_A_TOKEN + weights * _SECONDS_FOR_A_WEIGHT_AND_TOKEN
    limit: float = 60 * (resolved.get("minutes") or float("inf"))
    epochs = resolved.get("epochs") or (float("inf") if resolved.get("minutes") else 1)
    training: float = epochs * len(dataset.train.ids) * per_token
    return _SECONDS_TO_START_TRAINING + min(training, limit)


def _stage(progress: Progress, number: int, count: int) -> Progress:
    def report(fraction: float, _: str) -> None:
        progress.report((number + fraction) / count, f"Run {number + 1:,} of {count:,}")

    return Progress(report, progress.cancelled)
