"""The part of the Python API for assignments: own models, checking them, and a shared split."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from lmstudio.analysis.evaluation.check import RUNS, Finding, check_model
from lmstudio.api.models import FilePath
from lmstudio.errors import InputError
from lmstudio.models.plugins import loading
from lmstudio.models.plugins.guard import PluginError
from lmstudio.models.registry import Spec
from lmstudio.progress import Progress, Sink
from lmstudio.text.dataset import Dataset
from lmstudio.text.split_files import write_split


def load_plugin(path: FilePath) -> str:
    """Run a Python file that defines a model, and return the name that specs call it by."""
    return loading.load_plugin(Path(path)).name


def check(
    plugin: FilePath,
    against: str | None = None,
    *,
    spec: str | None = None,
    dataset: Dataset | None = None,
    progress: Sink | None = None,
) -> dict[str, Any]:
    """Whether a plug-in runs, sums to 1, does not peek, allows unknown words and equals `against`.

    `spec` gives it other settings than its defaults, and `dataset` another text than a tiny one.
    """
    try:
        kind = loading.load_plugin(Path(plugin))
    except PluginError as error:
        findings = [Finding(RUNS, False, str(error))]
    else:
        own = Spec.parse(spec or kind.name)
        if own.kind is not kind:
            raise InputError(f"The plug-in's kind is {kind.name}, so {spec} is not its spec.")
        findings = check_model(own, dataset, against or "", Progress(progress))
    return {
        "plugin": str(plugin),
        "passed": all(finding.passed for finding in findings),
        "checks": [asdict(finding) for finding in findings],
        "notes": [],
    }


def export_split(
    dataset: Dataset, folder: FilePath, *, progress: Sink | None = None
) -> dict[str, Any]:
    """Write the training, validation and test parts as files, and the options that read them."""
    written = write_split(dataset, Path(folder), Progress(progress))
    return {"files": [str(path) for path in written.files], "options": written.options}
