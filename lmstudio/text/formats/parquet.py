"""Parquet and Arrow tables, as Hugging Face serves its datasets."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import pyarrow
import pyarrow.ipc
import pyarrow.parquet

from lmstudio.text.formats import nested
from lmstudio.text.formats.base import Input, Record


def read(file: Input) -> Iterator[Record]:
    return nested.records_of(enumerate(rows_of(file), 1), file)


def rows_of(file: Input) -> Iterator[dict[str, Any]]:
    size = 0
    with file.parsing():
        for batch in _batches(file):
            # A text that recurs is stored once, so a small file may still hold too much.
            size += batch.nbytes
            file.check_unpacked(size)
            classes = _class_names(batch.schema)
            for row in batch.to_pylist():
                for column, names in classes.items():
                    row[column] = names.get(row[column])
                yield row


def _batches(file: Input) -> Iterator[Any]:
    source = pyarrow.BufferReader(file.data)
    if file.data.startswith(b"PAR1"):
        table = pyarrow.parquet.ParquetFile(source)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        file.check_unpacked(sum(group.total_byte_size for group in groups))
        for done, batch in enumerate(table.iter_batches(batch_size=100, use_threads=False)):
            file.report(100 * done / table.metadata.num_rows)
            yield batch
    elif file.data.startswith(b"ARROW1"):
        stored = pyarrow.ipc.open_file(source)
        yield from map(stored.get_batch, range(stored.num_record_batches))
    else:
        yield from pyarrow.ipc.open_stream(source)


def _class_names(schema: Any) -> dict[str, dict[int, str]]:
    """Hugging Face stores a label as a number, and the names of the numbers beside the table."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return {
        column: dict(enumerate(feature["names"]))
        for column, feature in described.get("info", {}).get("features", {}).items()
        if isinstance(feature, dict) and "names" in feature and column in schema.names
    }
