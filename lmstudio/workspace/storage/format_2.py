"""The migration from format 2: it turns that manifest into one of format 3.

In format 2, a network whose optimiser was left alone says "adamw". Format 3 leaves it to the
preset. A trained network keeps its own, which is among its resolved settings.
"""

from __future__ import annotations

from typing import Any

from lmstudio.workspace.storage.older_json import field_of, list_of, scenes_of

_NETWORKS = ("ffnn", "rnn", "gru", "lstm")


def migrate(manifest: Any) -> Any:
    for scene in scenes_of(manifest):
        for model in list_of(scene, "models"):
            settings = field_of(model, "settings")
            if field_of(model, "kind") in _NETWORKS and field_of(settings, "optimiser") == "adamw":
                settings["optimiser"] = None
    return manifest
