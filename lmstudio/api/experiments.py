"""The part of the Python API that runs experiments."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lmstudio.analysis import notes
from lmstudio.analysis.experiments.gap import gap_over_seeds
from lmstudio.analysis.experiments.grid import Grid, expand, runs_of
from lmstudio.analysis.experiments.runner import Purpose
from lmstudio.analysis.experiments.runs import (
    GridRun,
    Outcome,
    Outcomes,
    describe_model,
    with_outcome,
)
from lmstudio.analysis.experiments.schedule import do_runs, forecast, missing
from lmstudio.analysis.experiments.summary import (
    Summary,
    chosen,
    fair_measure,
    notes_on,
    summarise,
)
from lmstudio.analysis.experiments.tables import runs_table
from lmstudio.analysis.table_text import write_csv
from lmstudio.api.models import FilePath, bases_among
from lmstudio.api.outputs import check_output
from lmstudio.api.questions import Result
from lmstudio.errors import InputError
from lmstudio.models.fitting import FitRequest
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress, Sink
from lmstudio.text.dataset import Dataset

#: While runs go on, the file is saved this often, so a killed command loses little.
SECONDS_BETWEEN_SAVES = 60


def experiment(
    dataset: Dataset,
    specs: str | Sequence[str],
    vary: Mapping[str, str | Iterable[Any]] | None = None,
    seeds: int = 1,
    *,
    test: bool = False,
    csv: FilePath | None = None,
    save: FilePath | None = None,
    cluster: str | None = None,
    device: str = "auto",
    announce: Callable[[str], object] | None = None,
    progress: Sink | None = None,
) -> Result:
    """Run each model at each choice of the settings in `vary`, such as `{"order": [1, 2, 3]}`.

    `test` adds the test figures of the settings that validation text chooses. `save` is a workspace
    file: the runs that it holds are not repeated, and the new ones are added to it. `cluster` is
    the address of a dask scheduler. `announce` is told the number of runs and the likely time.
    """
    typed = tuple((key, _as_typed(values)) for key, values in (vary or {}).items())
    grid = Grid(_requests(dataset, specs, device), typed, seeds)
    variants, stages = expand(grid), Progress(progress)
    runs = runs_of(variants)
    if test and not len(dataset.test):
        raise InputError(f"{dataset.corpus.name} has no test text. Hold some out, or give a file.")
    if csv and save and Path(csv).resolve() == Path(save).resolve():
        raise InputError("The table and the workspace cannot be the same file.")
    if csv:
        check_output(Path(csv), "runs")
    outcomes: Outcomes = {}
    file = None
    if save:
        from lmstudio.api.experiment_file import ExperimentFile

        file = ExperimentFile(Path(save), grid)
        outcomes = file.outcomes
    failed = {run.key for run in runs if run.key in outcomes and outcomes[run.key].error}
    outcomes = {key: outcome for key, outcome in outcomes.items() if key not in failed}
    if announce:
        announce(forecast(runs, outcomes))

    def complete(wanted: list[GridRun], purpose: Purpose) -> None:
        nonlocal outcomes
        saved = time.monotonic()
        for run, outcome in do_runs(
            missing(wanted, outcomes, purpose), purpose, cluster or "", stages
        ):
            outcomes = with_outcome(outcomes, run, outcome)
            if file and time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
                file.write(outcomes)
                saved = time.monotonic()

    bests: list[Summary] = []
    try:
        complete(runs, "grid")
        bests = chosen(summarise(variants, outcomes))
        if test:
            complete(runs_of(best.variant for best in bests), "test")
    finally:
        if file and outcomes:
            file.write(outcomes, bests)
    summaries = summarise(variants, outcomes)
    if csv:
        write_csv(runs_table(summaries, outcomes), Path(csv))
    result = _result(summaries, outcomes, test)
    result["notes"] = [*notes.on_text(dataset), *notes_on(summaries, outcomes)]
    if seeds > 1 and all(run.seed is None for run in runs):
        result["notes"].append("These models have no seed, so each setting is run once.")
    return result


def _as_typed(values: object) -> str:
    def written(value: object) -> str:
        if isinstance(value, tuple | list):
            return "/".join(map(written, value)) or "none"
        return "auto" if value is None else str(value)

    if isinstance(values, str) or not isinstance(values, Iterable):
        return written(values)
    if isinstance(values, range) and values.step == 1 and len(values) > 1 and values.start >= 0:
        return f"{values.start}..{values[-1]}"
    return ",".join(map(written, values))


def _requests(dataset: Dataset, specs: str | Sequence[str], device: str) -> tuple[FitRequest, ...]:
    requests: list[FitRequest] = []
    for spec in map(Spec.parse, [specs] if isinstance(specs, str) else specs):
        requests.append(FitRequest(spec, dataset, tuple(bases_among(requests, spec)), device))
    return tuple(requests)


def _result(summaries: Sequence[Summary], outcomes: Outcomes, test: bool) -> Result:
    bests = chosen(summaries)
    result: Result = {
        "runs": [
            _run_row(summary, run, outcomes[run.key])
            for summary in summaries
            for run in summary.variant.runs
        ],
        "summary": [_summary_row(summary) for summary in summaries],
        "ranked_by": fair_measure(summaries)[0],
        "chosen": [_summary_row(best) | (_test_figures(best) if test else {}) for best in bests],
    }
    if len(bests) > 1:
        gap = gap_over_seeds(bests[0], bests[1], "test" if test else "valid")
        result |= {"verdict": gap.verdict, "grounds": gap.grounds}
    return result


def _model(summary: Summary, run: GridRun) -> Result:
    settings = summary.variant.settings.items()
    row = {
        "name": summary.variant.name,
        "spec": str(run.request.spec),
        "settings": {key: list(v) if isinstance(v, tuple) else v for key, v in settings},
    }
    bases = [describe_model(base) for base in run.request.bases]
    return row | {"bases": bases} if bases else row


def _run_row(summary: Summary, run: GridRun, outcome: Outcome) -> Result:
    valid = outcome.valid
    return _model(summary, run) | {
        "seed": run.seed,
        "valid_perplexity": valid.perplexity if valid else None,
        "valid_bits_per_char": valid.bits_per_char if valid else None,
        "seconds": outcome.seconds,
        "error": outcome.error or None,
        "environment": dict(outcome.environment),
    }


def _summary_row(summary: Summary) -> Result:
    perplexity, bits = summary.spread(), summary.spread("bits per character")
    return _model(summary, summary.variant.runs[0]) | {
        "runs": len(summary.valid),
        "mean": perplexity.mean if perplexity else None,
        "sd": perplexity.sd if perplexity else None,
        "bits_per_char": bits.mean if bits else None,
    }


def _test_figures(summary: Summary) -> Result:
    perplexity, bits = summary.spread(part="test"), summary.spread("bits per character", "test")
    return {
        "test_mean": perplexity.mean if perplexity else None,
        "test_sd": perplexity.sd if perplexity else None,
        "test_bits_per_char": bits.mean if bits else None,
    }
