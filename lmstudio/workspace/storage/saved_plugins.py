"""A user's own model in a saved file. The file names the plug-in, and holds none of its code."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace

import msgspec

from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.kind import Kind
from lmstudio.models.registry import Spec
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.plan import ModelPlan
from lmstudio.workspace.scene import Scene
from lmstudio.workspace.storage.schema import ModelRecord, PluginRecord, StoredRecord


def plugin_record(scene: Scene, plan: ModelPlan) -> PluginRecord | None:
    if (file := plan.spec.kind.plugin) is None:
        return None
    dataset = scene.networks[plan.id][0].dataset if plan.id in scene.networks else None
    return PluginRecord(path=file.path, digest=file.digest, trained_on=_checksum(dataset))


def _checksum(dataset: Dataset | None) -> int:
    return zlib.crc32(dataset.train.ids.astype("<i4").tobytes()) if dataset else 0


def with_plugins(scene: Scene, kinds: Sequence[Kind], notes: list[str]) -> Scene:
    """The scene with the placeholders of these plug-ins filled, by their path or their name."""
    for kind in kinds:
        assert kind.plugin is not None
        waiting = [(m.id, m.placeholder) for m in scene.plan.models if m.placeholder]
        ids = [n for n, one in waiting if one.plugin_path == kind.plugin.path]
        ids = ids or [n for n, one in waiting if one.plugin_path and one.kind == kind.name]
        scene = with_plugin(scene, kind, ids, notes, needs_weights=True)
    return scene


def with_plugin(
    scene: Scene, kind: Kind, ids: Collection[int], notes: list[str], needs_weights: bool = False
) -> Scene:
    """Fill these placeholders. A network whose weights do not fit comes untrained, with a note.

    With `needs_weights` it stays a placeholder instead.
    """
    for plan in scene.plan.models:
        if plan.id not in ids or plan.placeholder is None:
            continue
        record = msgspec.convert(plan.placeholder.record, ModelRecord)
        spec = Spec(kind, kind.settings()).taking(record.settings)
        try:
            scene = _with_weights(scene, plan, record, spec) if record.stored else scene
        except InputError as error:
            notes.append(f"The saved weights of {record.kind} are not used. {error}")
            if needs_weights:
                continue
        scene = replace(scene, plan=scene.plan.with_model(plan.id, spec=spec, placeholder=None))
    return scene


def _with_weights(scene: Scene, plan: ModelPlan, record: ModelRecord, spec: Spec) -> Scene:
    dataset, restore, file = scene.datasets.get(plan.dataset or 0), spec.kind.restore, record.plugin
    if restore is None:
        raise InputError("The file defines no Network.")
    if not (dataset and file and file.trained_on == _checksum(dataset)):
        raise InputError("They were trained on another text or split.")
    is_edited = spec.kind.plugin is not None and spec.kind.plugin.digest != file.digest

    def restored(stored: StoredRecord) -> Model:
        assert plan.placeholder is not None
        model = restore(spec.settings, dataset, plan.placeholder.arrays[stored.folder])
        edited = ["The file has changed since these weights were trained."] if is_edited else []
        model.notes = tuple(dict.fromkeys([*stored.notes, *model.notes, *edited]))
        return model

    assert record.stored is not None
    latest, earlier = restored(record.stored), tuple(map(restored, record.checkpoints))
    rewound = dict(scene.rewound)
    if record.rewound is not None and record.rewound < len(earlier):
        rewound[plan.id] = earlier[record.rewound]
    return replace(
        scene,
        networks={**scene.networks, plan.id: (latest, record.seconds)},
        checkpoints={**scene.checkpoints, plan.id: earlier},
        rewound=rewound,
    )
