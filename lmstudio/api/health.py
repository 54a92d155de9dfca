"""The part of the Python API that checks this computer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lmstudio.health.checkup import check_up
from lmstudio.health.downloads import remove_by_name, size_in_words
from lmstudio.progress import Progress, Sink


def doctor(*, remove: str | Sequence[str] = (), progress: Sink | None = None) -> dict[str, Any]:
    """Check the display, torch, the GPU, the disk and the caches, and list the downloads.

    Each problem comes with the commands that mend it. Nothing is changed, except that the
    downloads named in `remove` are deleted first.
    """
    removed = [remove_by_name(name) for name in ([remove] if isinstance(remove, str) else remove)]
    notes = [f"Removed {one.name} ({size_in_words(one.bytes)})." for one in removed]
    return check_up(Progress(progress)) | {"notes": notes}
