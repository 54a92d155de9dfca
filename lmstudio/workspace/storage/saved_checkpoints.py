"""Which of a run's snapshots go into a saved file."""

from __future__ import annotations

from lmstudio.models.base import Model
from lmstudio.workspace.scene import Scene

#: The most bytes of checkpoints for one network, and for all of them.
NETWORK_BYTES, FILE_BYTES = 100_000_000, 400_000_000


def checkpoints_to_save(scene: Scene, model_id: int) -> list[Model]:
    """As many as fit, spread evenly from the start of the run.

    The latest weights are saved anyway, and the checkpoint on screen is part of the work, so
    neither counts.
    """
    checkpoints = scene.checkpoints.get(model_id, ())
    always = (scene.networks[model_id][0], scene.rewound.get(model_id))
    others = [model for model in checkpoints if model not in always]
    largest = max(map(_bytes, others), default=1)
    count = min(min(NETWORK_BYTES, FILE_BYTES // len(scene.networks)) // largest, len(others))
    chosen = [others[n * len(others) // count] for n in range(count)]
    return [model for model in checkpoints if model in chosen or model in always]


def _bytes(model: Model) -> int:
    return sum(array.nbytes for array in model.state().values())
