"""The part of the Python API that opens and writes files."""

from __future__ import annotations

import time
from pathlib import Path

from lmstudio.api_models import FilePath, TrainedModel
from lmstudio.models.ngram.arpa import read_arpa, write_arpa
from lmstudio.progress import Progress, Sink


def load(path: FilePath, *, progress: Sink | None = None) -> list[TrainedModel]:
    """The models of a workspace file, or the one model of an ARPA file."""
    started = time.perf_counter()
    model = read_arpa(Path(path), Progress(progress))
    seconds = time.perf_counter() - started
    return [TrainedModel(Path(path).name, None, seconds, model, None, _named=True)]


def export_arpa(model: TrainedModel, path: FilePath, *, progress: Sink | None = None) -> None:
    """Write an ARPA file, gzipped if the name ends in `.gz`, or say why the format cannot."""
    write_arpa(model._model, Path(path), Progress(progress))
