"""The migration from format 1: it turns that manifest into one of format 2.

The zip's other members are the same in both. Format 1 named their folders after ids, and kept
panel controls, layouts, added texts and lessons together in the selection's "options".
"""

from __future__ import annotations

import bisect
from typing import Any

import msgspec
from msgspec import Struct, field

from lmstudio.errors import InputError
from lmstudio.models.registry import Spec
from lmstudio.text.normalising import normalise

Json = dict[str, Any]

#: Datasets and models with ids from here on were the copies that lessons kept.
FIRST_LESSON_ID = 2**29
#: A drop-down list saved the text of its choice. For each list, the key of each text. Those that
#: are not here, such as "neuron.activation" and "loss.y", had texts that are their keys.
CHOICES = {
    "concordance.order": {
        "as in the text": "text",
        "by what follows": "after",
        "by what precedes": "before",
    },
    "count_table.scope": {"the sentence": "sentence", "the whole corpus": "corpus"},
    "disagreements.view": {"where two disagree": "two", "best and worst for one": "one"},
    "embeddings.method": {"PCA": "pca", "t-SNE": "tsne"},
    "loss.x": {"epochs": "epoch", "steps": "step"},
    "rank.view": {
        "these candidates": "candidates",
        "sentences among shuffles": "shuffle",
        "sentences among swaps": "swap",
    },
    "sweep.setting": {"amount of training text": "amount"},
    "transfer.measure": {"bits per character": "bits_per_character"},
    "worksheet.rows": {"the sentence": "sentence", "every word after the context": "context"},
}
_WORDS = ("title", "text", "ask", "answer")


class _OldDataset(Struct):
    id: int
    corpus: int
    settings: Json
    built: Json | None = None


class _OldTrained(Struct):
    resolved: Json
    seconds: float
    notes: list[str]


class _OldModel(Struct):
    id: int
    kind: str
    bases: list[int]
    name: str
    color: int
    visible: bool
    dataset: int | None = None
    settings: Json = field(default_factory=dict)
    trained: _OldTrained | None = None


class _OldManifest(Struct):
    corpora: list[Json]
    datasets: list[_OldDataset]
    models: list[_OldModel]
    selection: Any = None


class _OldText(Struct):
    #: The id of a dataset.
    kept: int


class _OldRole(Struct):
    spec: str
    #: Keys of the step's texts and models.
    text: str
    bases: list[str]
    name: str
    color: int
    visible: bool
    #: The id of a network or an import. Other models had only their spec.
    kept: int = 0


class _OldStep(Struct):
    #: The first text is the active one.
    texts: dict[str, _OldText]
    models: dict[str, _OldRole]
    view: Json
    select: str = ""


def migrate(manifest: Any) -> Json:
    old = msgspec.convert(manifest, _OldManifest)
    datasets = {record.id: _dataset(record) for record in old.datasets}
    models = {record.id: _model(record) for record in old.models}
    selection = _table(old.selection)
    options = _table(selection.get("options"))
    added = _table(options.get("other_texts")).items()
    return {
        "corpora": [record | {"folder": f"corpora/{n}"} for n, record in enumerate(old.corpora)],
        "scene": {
            "datasets": [_dataset(one) for one in old.datasets if one.id < FIRST_LESSON_ID],
            "models": [_model(one) for one in old.models if one.id < FIRST_LESSON_ID],
        },
        "view": _view(selection),
        "added_texts": {name: text for name, text in added if _string(text).strip()},
        "lessons": [
            {
                "title": _string(lesson.get("title")),
                "steps": [_step(step, datasets, models) for step in _tables(lesson.get("steps"))],
            }
            for lesson in _tables(options.get("lessons.own"))
        ],
    }


def _dataset(old: _OldDataset) -> Json:
    # Format 1 held out sentences at random, and a saved dataset keeps the split that it has.
    settings, built = old.settings | {"split": "random"}, old.built
    if built is not None:
        built = built | {"folder": f"datasets/{old.id}", "split": "random", "word_rules": 1}
    return {"id": old.id, "corpus": old.corpus, "settings": settings, "built": built}


def _model(old: _OldModel) -> Json:
    record = msgspec.structs.asdict(old)
    del record["trained"]
    folder = f"models/{old.id}"
    if old.trained:
        stored = {"folder": folder, "resolved": old.trained.resolved, "notes": old.trained.notes}
        return record | {"stored": stored, "seconds": old.trained.seconds}
    if old.kind == "arpa":
        return record | {"stored": {"folder": folder, "resolved": {}}}
    return record


def _step(record: Json, datasets: dict[int, Json], models: dict[int, Json]) -> Json:
    """A step that is damaged keeps its words."""
    words = {name: _string(record.get(name)) for name in _WORDS}
    try:
        old = msgspec.convert(record, _OldStep)
        ids = {key: number for number, key in enumerate([*old.texts, *old.models], 1)}
        texts = [datasets[text.kept] | {"id": ids[key]} for key, text in old.texts.items()]
        cast = [_role(role, ids, models) | {"id": ids[key]} for key, role in old.models.items()]
    except (msgspec.ValidationError, KeyError, InputError):
        return words
    selected = {"model_id": ids.get(old.select), "dataset_id": texts[0]["id"] if texts else None}
    return words | {
        "scene": {"datasets": texts, "models": cast},
        "view": _view(old.view) | selected,
    }


def _role(role: _OldRole, ids: dict[str, int], models: dict[int, Json]) -> Json:
    if role.kept:
        record = models[role.kept]
    else:
        spec = Spec.parse(role.spec)
        record = {"kind": spec.kind.name, "settings": spec.settings.values()}
    return record | {
        "dataset": ids[role.text] if role.text else None,
        "bases": [ids[base] for base in role.bases],
        "name": role.name,
        "color": role.color,
        "visible": role.visible,
    }


def _view(selection: Json) -> Json:
    arrangements, panel_state = {}, {}
    for key, value in _table(selection.get("options")).items():
        if key.startswith("layout."):
            arrangements[key.removeprefix("layout.")] = _tree(value)
        elif key not in ("other_texts", "lessons.own"):
            panel_state[key] = CHOICES.get(key, {}).get(_string(value), value)
    focus = _focus(_table(selection.get("focus")))
    return selection | {"focus": focus, "arrangements": arrangements, "panel_state": panel_state}


def _tree(old: Any) -> Json | None:
    if not isinstance(old, dict):
        return None
    if not old or "tabs" in old:
        return {"type": "tabs", "panels": old.get("tabs", []), "current": old.get("current", "")}
    direction = "row" if "row" in old else "column"
    parts = [_tree(part) for part in _tables(old.get(direction))]
    return {"type": "split", "direction": direction, "parts": parts, "sizes": old.get("sizes")}


def _focus(old: Json) -> Json:
    """The position counted the characters of the normalised sentence, and not those typed."""
    typed, position = _string(old.get("sentence")), old.get("position")
    if not isinstance(position, int) or normalise(typed) == typed:
        return old
    if position >= len(normalise(typed)):
        return old | {"position": len(typed)}

    def normalised_place(index: int) -> int:
        # The letter keeps a space before the place from being stripped.
        return len(normalise(typed[:index] + "x")) - 1

    after = bisect.bisect_right(range(len(typed)), position, key=normalised_place)
    return old | {"position": after - 1}


# Format 1 promised that nonsense in the selection would not keep a file from opening.


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _tables(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""
