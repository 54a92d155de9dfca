"""The runs of experiments in a saved file."""

from __future__ import annotations

from lmstudio.analysis.experiments.runs import Figures, Outcome, Outcomes, RunKey, Weights
from lmstudio.arrays import Floats
from lmstudio.text.dataset import DatasetSettings
from lmstudio.workspace.storage.archive import Reader, Writer, require
from lmstudio.workspace.storage.schema import (
    FiguresRecord,
    RunRecord,
    RunsRecord,
    StoredRecord,
    as_json_figure,
)


def write_runs(writer: Writer, folder: str, corpus: int, outcomes: Outcomes) -> RunsRecord:
    blocks: dict[str, Floats] = {}

    def written(figures: Figures | None, name: str) -> FiguresRecord | None:
        if figures is None or figures.blocks is None:
            return None
        blocks[name], bits = figures.blocks, figures.bits_per_char
        return FiguresRecord(
            perplexity=as_json_figure(figures.perplexity),
            bits_per_char=None if bits is None else as_json_figure(bits),
            text=figures.text,
            tokens=figures.tokens,
            overlap=figures.overlap,
            discards=figures.discards,
        )

    records = []
    for place, (key, outcome) in enumerate(outcomes.items()):
        stored = None
        if weights := outcome.weights:
            stored = StoredRecord(folder=f"{folder}/{place}", resolved=dict(weights.resolved))
            writer.arrays(stored.folder, weights.arrays, compress=False)
        record = RunRecord(
            model=key.model,
            data=key.data.values(),
            amount=key.amount,
            seconds=outcome.seconds,
            error=outcome.error,
            valid=written(outcome.valid, f"{place}.valid"),
            test=written(outcome.test, f"{place}.test"),
            training=None if outcome.training is None else as_json_figure(outcome.training),
            environment=dict(outcome.environment),
            stored=stored,
        )
        records.append(record)
    writer.arrays(folder, blocks)
    return RunsRecord(corpus=corpus, folder=folder, runs=tuple(records))


def read_runs(reader: Reader, record: RunsRecord) -> Outcomes:
    arrays = reader.arrays(record.folder)

    def read(figures: FiguresRecord | None, name: str) -> Figures | None:
        if figures is None:
            return None
        blocks, bits = arrays[name], figures.bits_per_char
        require(blocks.dtype.kind == "f" and blocks.ndim == 2 and len(blocks) == 4, name)
        return Figures(
            float(figures.perplexity),
            None if bits is None else float(bits),
            figures.text,
            figures.tokens,
            figures.overlap,
            figures.discards,
            blocks,
        )

    return {
        RunKey(run.model, DatasetSettings().replace(**run.data), run.amount): Outcome(
            run.seconds,
            run.error,
            read(run.valid, f"{place}.valid"),
            read(run.test, f"{place}.test"),
            None if run.training is None else float(run.training),
            run.environment,
            Weights(run.stored.resolved, reader.arrays(run.stored.folder)) if run.stored else None,
        )
        for place, run in enumerate(record.runs)
    }
