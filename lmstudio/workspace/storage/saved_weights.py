"""The weights of pretrained models, where the user has them packed into a saved file."""

from __future__ import annotations

from pathlib import Path

from lmstudio import hub
from lmstudio.errors import InputError
from lmstudio.models.pretrained.kind import PretrainedSettings
from lmstudio.models.registry import Spec
from lmstudio.workspace.storage.archive import Reader, Writer


class WeightsWriter:
    """Writes each model's files once."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._folders: dict[Path, str] = {}

    def pack(self, spec: Spec) -> str:
        """The zip's folder that holds them."""
        settings = spec.settings
        assert isinstance(settings, PretrainedSettings)
        try:
            source = hub.find(settings.name, settings.revision)
        except InputError as error:
            raise InputError(
                f"Nothing was saved, since the weights cannot be packed. {error} Get them, or "
                "switch packing off in the model's menu."
            ) from None
        if source not in self._folders:
            folder = self._folders[source] = f"weights/{len(self._folders)}"
            self._writer.arrays(folder, hub.packed(source), compress=False)
        return self._folders[source]


class WeightsReader:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        #: The revision that finds the unpacked files, by the name and revision that were saved.
        self._unpacked: dict[tuple[str, str | None], str] = {}

    def located(self, spec: Spec, folder: str | None) -> Spec:
        """The spec that uses this file's own weights, even those that another scene packed."""
        settings = spec.settings
        assert isinstance(settings, PretrainedSettings)
        key = settings.name, settings.revision
        if folder and key not in self._unpacked:
            self._unpacked[key] = hub.unpack(self._reader.arrays(folder), settings.revision)
        return spec.replace(revision=self._unpacked.get(key, settings.revision))
