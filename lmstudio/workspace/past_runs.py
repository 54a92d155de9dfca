"""Trained models that the plan has left behind, kept so that undo can bring them back."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from lmstudio.models.base import Model
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.fits import Fit
from lmstudio.workspace.plan import ModelKey, Plan, UndoStack

#: About how much memory they may take. Past it, the oldest steps of the undo history go.
MOST_BYTES = 1_000_000_000
#: A weight is 4 bytes. An unfinished run also holds five working copies, such as Adam's moments.
_BYTES_PER_WEIGHT, _COPIES_WHILE_UNFINISHED = 4, 6
#: A dataset's ids, sentences and counts, for each token of training text.
_BYTES_PER_TOKEN = 100


@dataclass(frozen=True)
class PastRun:
    fit: Fit
    checkpoints: tuple[Model, ...] = ()
    rewound: Fit | None = None

    @property
    def bytes(self) -> int:
        history = self.fit.model.history
        copies = _COPIES_WHILE_UNFINISHED if history and not history.finished else 1
        earlier = [model for model in self.checkpoints if model is not self.fit.model]
        return self.fit.size * _BYTES_PER_WEIGHT * (copies + len(earlier))


class PastRuns:
    def __init__(self) -> None:
        #: By the model's id and its key, oldest first.
        self._runs: dict[tuple[int, ModelKey], PastRun] = {}
        self._grew = False

    def put(self, model_id: int, run: PastRun) -> None:
        self._runs[model_id, run.fit.key] = run
        self._grew = True

    def has(self, model_id: int, key: ModelKey) -> bool:
        return (model_id, key) in self._runs

    def take(self, model_id: int, key: ModelKey) -> PastRun | None:
        return self._runs.pop((model_id, key), None)

    def trim(self, undo: UndoStack, in_use: Collection[Dataset | None]) -> None:
        """Keep exactly what undo and redo can reach, and shorten their reach if that is too much.

        Checkpoints go before any step does, and the last step always stays.
        """
        if not self._grew:
            return
        self._grew = False
        self._keep_only(step.plan for step in (*undo.past, *undo.future))
        for place, run in self._runs.items():
            if self._bytes(in_use) > MOST_BYTES:
                self._runs[place] = replace(run, checkpoints=(), rewound=None)
        while self._bytes(in_use) > MOST_BYTES and len(undo.past) > 1:
            del undo.past[0]
            self._keep_only(step.plan for step in (*undo.past, *undo.future))

    def _keep_only(self, plans: Iterable[Plan]) -> None:
        ids = {model_id for model_id, _ in self._runs}
        wanted = {(m.id, plan.key_of(m)) for plan in plans for m in plan.models if m.id in ids}
        self._runs = {place: run for place, run in self._runs.items() if place in wanted}

    def _bytes(self, in_use: Collection[Dataset | None]) -> int:
        datasets = {run.fit.request.dataset for run in self._runs.values()}
        tokens = sum(len(d.train.ids) for d in datasets if d and d not in in_use)
        return tokens * _BYTES_PER_TOKEN + sum(run.bytes for run in self._runs.values())
