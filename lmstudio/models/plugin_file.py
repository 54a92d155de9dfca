"""One version of a user's Python file, as plain data. Holding it runs nothing."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from pathlib import PurePath


@dataclass(frozen=True)
class PluginFile:
    #: The name of the kind that it defines, as specs write it.
    kind: str
    path: str
    source: bytes = field(repr=False)

    @property
    def name(self) -> str:
        return PurePath(self.path).name

    @property
    def digest(self) -> str:
        """Tells this version from the file's others."""
        return hashlib.sha256(self.source).hexdigest()[:16]
