"""The part of the Python API that runs models on tables of items."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lmstudio.analysis.table_text import write_csv
from lmstudio.analysis.tasks.pairs import (
    all_predict_ends,
    on_ends,
    pair_table,
    pairs_of,
    score_pairs,
)
from lmstudio.analysis.tasks.surprisal import items_of, surprisals, word_rows, word_table
from lmstudio.api.models import FilePath, Models, TrainedModel, distinct
from lmstudio.api.outputs import OutputKind, check_output
from lmstudio.api.questions import Result, models_to_ask, notes_on_texts
from lmstudio.errors import InputError
from lmstudio.progress import Progress, Sink
from lmstudio.text.item_reading import read_item_table, read_item_tables, table_of_records
from lmstudio.text.item_table import ItemTable

#: A file, or a dictionary for each row.
TableSource = FilePath | Sequence[Mapping[str, Any]] | ItemTable


def surprisal(
    models: Models,
    table: TableSource,
    *,
    item_column: str | None = None,
    group_column: str | None = None,
    label: str | None = None,
    encoding: str | None = None,
    csv: FilePath | None = None,
    progress: Sink | None = None,
) -> Result:
    """A row for each word and model: the table's own columns, and the word's surprisal in bits.

    The rows that have one value in `group_column` are read as one passage. `csv` gets the rows too.
    """
    chosen = models_to_ask(models, label)
    check_csv(csv, "surprisal", [table])
    if isinstance(table, str | os.PathLike):
        table = read_item_table(Path(table), (item_column, group_column), encoding)
    elif not isinstance(table, ItemTable):
        table = table_of_records("The table", table)
    items, names = items_of(table, item_column, group_column), distinct(m.name for m in chosen)
    scored = [surprisals(m._model, items, label, share) for m, share in _shares(chosen, progress)]
    if csv:
        write_csv(word_table(names, scored), Path(csv))
    totals = [
        {"name": name, "spec": one.spec, "words": len(items.words)}
        | {"surprisal": float(own.bits.sum()), "notes": [*one.notes, *own.notes]}
        for name, one, own in zip(names, chosen, scored, strict=True)
    ]
    return {
        "rows": list(word_rows(names, scored)),
        "item_column": table.headings[items.item_column],
        "models": totals,
        "notes": [*items.notes, *notes_on_texts(chosen)],
    }


def pairs(
    models: Models,
    tables: TableSource | Sequence[FilePath | ItemTable],
    *,
    good: str | None = None,
    bad: str | None = None,
    by: str | None = None,
    label: str | None = None,
    encoding: str | None = None,
    csv: FilePath | None = None,
    progress: Sink | None = None,
) -> Result:
    """How often each model prefers the good sentence, in all and for each value of the column `by`.

    Without `by`, each of several tables is a group. `csv` gets a row for each pair and model.
    """
    chosen, read = models_to_ask(models, label), list[ItemTable]()
    sources: list[Any] = (
        [tables] if isinstance(tables, str | os.PathLike | ItemTable) else list(tables)
    )
    check_csv(csv, "pairs", sources)
    if all(isinstance(source, Mapping) for source in sources):
        sources = [table_of_records("The table", sources)]
    for source in sources:
        is_read = isinstance(source, ItemTable)
        read += [source] if is_read else read_item_tables(Path(source), (good, bad, by), encoding)
    found, names = pairs_of(read, good, bad), distinct(one.name for one in chosen)
    groups = found.groups(by or (found.table.headings[0] if len(read) > 1 else None))
    ends = all_predict_ends([one._model for one in chosen])
    scored = [
        score_pairs(one._model, found, ends, label, share)
        for one, share in _shares(chosen, progress)
    ]
    if csv:
        write_csv(pair_table(names, scored), Path(csv))
    rows = [
        {
            "name": name,
            "spec": one.spec,
            "accuracy": float(own.credit.mean()),
            "pairs": len(own.credit),
            "groups": {group: float(own.credit[at].mean()) for group, at in groups.items()},
            "notes": [*one.notes, *own.notes],
        }
        for name, one, own in zip(names, chosen, scored, strict=True)
    ]
    on_models = on_ends([one._model for one in chosen])
    return {"models": rows, "notes": [*found.table.notes, *notes_on_texts(chosen), *on_models]}


def check_csv(csv: FilePath | None, kind: OutputKind, sources: Iterable[object]) -> None:
    """An earlier result may be replaced, but not while it is the table that is read."""
    if not csv:
        return
    path = Path(csv)
    files = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise InputError(f"Cannot write {path}: it is the table that is read.")
    check_output(path, kind)


def _shares(
    chosen: Sequence[TrainedModel], progress: Sink | None
) -> list[tuple[TrainedModel, Progress]]:
    stages, count = Progress(progress), len(chosen)
    return [(one, stages.part(at / count, (at + 1) / count)) for at, one in enumerate(chosen)]
