"""What stands in for a saved model whose kind this program does not have, or cannot run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lmstudio.errors import InputError
from lmstudio.models.base import Model, State
from lmstudio.models.kind import Fitting, Kind
from lmstudio.models.registry import Spec
from lmstudio.settings import Settings
from lmstudio.text.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Placeholder:
    """All that a file held of the model, to be saved again as it is."""

    kind: str
    #: Its settings, and whatever else the file said about it.
    record: Mapping[str, Any]
    #: Each group of its arrays, by the group's name in the file.
    arrays: Mapping[str, State] = field(default_factory=dict)
    #: Why a network of a known kind cannot be restored on this computer.
    cause: str = ""
    #: The dataset that such a network's weights belong to.
    trained_on: Dataset | None = None

    @property
    def plugin_path(self) -> str:
        """Where its Python file was when it was saved. Empty if it had none."""
        return str((self.record.get("plugin") or {}).get("path", ""))

    @property
    def message(self) -> str:
        """What is missing."""
        if self.cause:
            return f"{self.cause} Its weights are kept."
        if self.plugin_path:
            return (
                f"Its code is in {self.plugin_path}, and opening a workspace runs no code. "
                "Load that file if you trust it."
            )
        return missing_kind_message(self.kind)

    @property
    def spec(self) -> Spec:
        """Fitting it fails, with the message."""
        title = Spec.of(self.kind, self.record["settings"]).title if self.cause else self.kind
        return Spec(_missing_kind(self.kind, title, self.message), Settings())


def missing_kind_message(name: str) -> str:
    return (
        f"The model kind {name!r} is missing here. It comes from a plug-in or a newer version of "
        "the program. The model cannot be used without it, and is saved again unchanged."
    )


@cache
def _missing_kind(name: str, title: str, message: str) -> Kind:
    def refuse(settings: Settings, fitting: Fitting) -> Model:
        raise InputError(message)

    return Kind(name, title, message, Settings, refuse, bases="many", needs_dataset=False)
