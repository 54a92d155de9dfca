"""The migration from format 3: it turns that manifest into one of format 4.

Format 4 has two more settings, which a preset may turn on. A network that was trained before they
existed must go on without them.
"""

from __future__ import annotations

from typing import Any

from lmstudio.workspace.storage.older_json import field_of, list_of, scenes_of

_TURNED_OFF: dict[str, dict[str, Any]] = {
    "ffnn": {"context_noise": 0.0},
    **{kind: {"variational": False} for kind in ("rnn", "gru", "lstm")},
}


def migrate(manifest: Any) -> Any:
    for scene in scenes_of(manifest):
        for model in list_of(scene, "models"):
            for stored in (field_of(model, "stored"), *list_of(model, "checkpoints")):
                _turn_off(stored, str(field_of(model, "kind")))
        for runs in list_of(scene, "runs"):
            for run in list_of(runs, "runs"):
                # A run's `model` begins with its spec.
                _turn_off(field_of(run, "stored"), str(field_of(run, "model")).partition(":")[0])
    return manifest


def _turn_off(stored: Any, kind: str) -> None:
    if isinstance(resolved := field_of(stored, "resolved"), dict):
        stored["resolved"] = _TURNED_OFF.get(kind, {}) | resolved
