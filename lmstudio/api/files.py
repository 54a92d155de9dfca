"""The part of the Python API that opens files of models, and writes ARPA files."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from lmstudio.api.models import FilePath, TrainedModel
from lmstudio.api.outputs import check_output
from lmstudio.models.arpa import read_arpa, write_arpa
from lmstudio.progress import Progress, Sink
from lmstudio.workspace.storage.recognising import is_saved_work


def load(
    path: FilePath,
    *,
    tokens: str | None = None,
    lowercase: bool | None = None,
    encoding: str | None = None,
    plugins: Sequence[FilePath] = (),
    device: str = "auto",
    progress: Sink | None = None,
) -> list[TrainedModel]:
    """The models of a workspace file, or the one model of an ARPA file.

    A network that was never started is left out, and so are a model of an unknown kind, one that
    has not been downloaded, and whatever builds on these.
    `tokens`, `lowercase` and `encoding` are for an ARPA file.
    A user's own model is left out too, unless its Python file is one of `plugins`.
    """
    path, stages, started = Path(path), Progress(progress), time.perf_counter()
    if is_saved_work(path):
        # The whole workspace is slow to import, and an ARPA file needs none of it.
        from lmstudio.api.workspace_files import open_workspace

        return open_workspace(path, plugins, device, stages)
    model = read_arpa(path, stages, tokens=tokens, lowercase=lowercase, encoding=encoding)
    seconds = time.perf_counter() - started
    return [TrainedModel(path.name, None, seconds, model, None, _named=True)]


def export_arpa(model: TrainedModel, path: FilePath, *, progress: Sink | None = None) -> None:
    """Write an ARPA file, packed if it is named .gz, .bz2 or .xz, or say why the format cannot."""
    check_output(Path(path), "arpa")
    write_arpa(model._model, Path(path), Progress(progress))
