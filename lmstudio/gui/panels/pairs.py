"""Minimal pairs: each model's accuracy by group, and the pairs that it misses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lmstudio.analysis.evaluation.bootstrap import Estimate
from lmstudio.analysis.notation import number
from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.analysis.tasks.pairs import (
    Pairs,
    PairScores,
    all_predict_ends,
    on_ends,
    pair_table,
    pairs_of,
    score_pairs,
)
from lmstudio.arrays import Ints
from lmstudio.gui import comparing, theme
from lmstudio.gui.table_panel import TablePanel
from lmstudio.gui.widgets.basics import ElidedLabel, column, row, scrolling
from lmstudio.gui.widgets.canvas import text_width
from lmstudio.gui.widgets.matrix import Box, Heading, Matrix
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.progress import Progress
from lmstudio.text.item_table import BAD_WORDS, GOOD_WORDS, ItemTable
from lmstudio.workspace.entries import ModelEntry

_WHAT = "Each model's accuracy on minimal pairs"
MOST_GROUPS = 200


@dataclass(frozen=True, eq=False)
class _Group:
    name: str
    members: Ints
    #: For each model.
    accuracies: Sequence[Estimate]


def _prepare(table: ItemTable, good: str, bad: str, progress: Progress) -> Pairs:
    return pairs_of([table], good, bad, progress)


def _tally(scored: Sequence[PairScores], by: str, progress: Progress) -> list[_Group]:
    """All the pairs, and then each group."""
    pairs, groups = scored[0].pairs, []
    named = list(pairs.groups(by).items())[: MOST_GROUPS + 1]
    for name, members in [("all pairs", np.arange(len(pairs.good))), *named]:
        progress.check()
        groups.append(_Group(name or "(empty)", members, [s.accuracy(members) for s in scored]))
    return groups


def _first_difference(good: str, bad: str) -> int:
    """Where the first word that differs begins."""
    pairs = enumerate(zip(good, bad, strict=False))
    shared = next((at for at, (one, other) in pairs if one != other), min(len(good), len(bad)))
    return good.rfind(" ", 0, shared) + 1


def _has_pairs(table: ItemTable) -> bool:
    return None not in (table.column_marked(GOOD_WORDS), table.column_marked(BAD_WORDS))


class PairsPanel(TablePanel):
    view_state = ("_group",)

    def build(self) -> None:
        super().build()
        self.good = self.chooser(
            "good", "good", "Good", "The column of the sentences that should win."
        )
        self.bad = self.chooser(
            "bad", "bad", "Bad", "The column of the sentences that should lose."
        )
        self.by = self.chooser("by", "by", "Groups", "The column that puts the pairs into groups.")
        self.by.activated.connect(lambda: setattr(self, "_group", 0))
        self.matrix = Matrix("Accuracy", 46, 170)
        self.matrix.clicked.connect(self._choose)
        self.heading, self.misses = ElidedLabel(role="strong"), TableView("Misses")
        self.misses.chosen.connect(self._open)
        sides = row(spacing=14)
        sides.addWidget(scrolling(self.matrix), 1)
        sides.addLayout(column(self.heading, self.misses, spacing=2), 1)
        self.body.addLayout(sides, 1)
        self.body.addWidget(self.note)
        self.reveal = self.reveal_button(self.heading, self.misses)
        #: The row of the matrix whose misses are listed.
        self._group, self._by = 0, ""
        self._tallied: tuple[Sequence[PairScores], Sequence[_Group]] | None = None
        self._current: Sequence[PairScores] = ()

    def refresh(self) -> None:
        what = f"{_WHAT} will appear here. Each row of the table has a good sentence and a bad one."
        if (table := self.chosen_table(what, _has_pairs)) is None:
            return
        good = self.offer_columns(self.good, table, table.column_marked(GOOD_WORDS))
        bad = self.offer_columns(self.bad, table, table.column_marked(BAD_WORDS))
        self._by = self.offer_columns(self.by, table, None, "nothing")
        if not (good and bad):
            self.hint(f"Choose the columns of {table.name} with the good and the bad sentences.")
        elif not self.needs_models(_WHAT):
            self.prepare(_prepare, table, good, bad)

    def follow_scores(self, prepared: Pairs) -> None:
        ends = all_predict_ends([entry.model for entry in self.ready_models()])
        found = self.scores(score_pairs, prepared, ends, self.selection.focus.label)
        scored = tuple(scores for _, scores in found)
        if scored:
            self.ask(_tally, scored, self._by, then=partial(self._take, scored), name="groups")
        else:
            self._tallied, self.appendix = None, ()
            self.matrix.show_boxes("", (), (), ())
            self.misses.show_table(Table((), ()))
            self.heading.setText("")
            self.say_notes([])
        self._current = scored
        if self._tallied and self._tallied[0] == scored:
            self._show(*self._tallied)

    def _take(self, scored: Sequence[PairScores], groups: Sequence[_Group]) -> None:
        self._tallied = scored, groups
        if scored == self._current and self._asked:
            self._show(scored, groups)

    def _show(self, scored: Sequence[PairScores], groups: Sequence[_Group]) -> None:
        entries, pairs = self.depicted, scored[0].pairs
        names = [comparing.ranked_name(entry) for entry in entries]
        shown = groups[: MOST_GROUPS + 1]
        boxes = [
            [_box(group, at, model, entries[model].id, name) for model, name in enumerate(names)]
            for at, group in enumerate(shown)
        ]
        columns = [Heading(name, entry.color) for name, entry in zip(names, entries, strict=True)]
        self.matrix.show_boxes("% right", [Heading(group.name) for group in shown], columns, boxes)
        if theme.current().printing:
            # A figure has no tooltips, so it makes room for the models' whole names.
            widths = [
                max(map(text_width, texts)) + theme.current().px(12)
                for texts in ([group.name for group in shown], names)
            ]
            self.matrix.setMinimumWidth(int(widths[0] + widths[1] * len(names)))
        ids = [entry.id for entry in entries]
        model = ids.index(self.selection.model_id) if self.selection.model_id in ids else 0
        at = self._group if self._group < len(shown) else 0
        self.matrix.select((at, ids[model]))
        self._show_misses(entries[model], scored[model], shown[at])
        self.appendix = [pair_table(names, scored)]
        notes = [*pairs.table.notes, *on_ends([entry.model for entry in self.ready_models()])]
        notes += (f"{names[model]}: {note}" for note in scored[model].notes)
        if len(shown) < len(groups):
            notes.append(f"Only the first {MOST_GROUPS} groups are shown.")
        self.say_notes(notes)
        self.set_subtitle(
            f"{len(pairs.good):,} pairs · guessing gets 50% · click a miss to open it"
        )

    def _show_misses(self, entry: ModelEntry, scored: PairScores, group: _Group) -> None:
        """The worst first, and the ties last."""
        pairs, missed = scored.pairs, group.members[scored.credit[group.members] < 1]
        good, bad = scored.good_bits[missed], scored.bad_bits[missed]
        gaps = np.subtract(good, bad, out=np.zeros(len(missed)), where=scored.credit[missed] == 0)
        order = np.argsort(-gaps, kind="stable")

        def cells(place: int) -> list[Cell]:
            at = order[place]
            target = pairs.good[missed[at]], pairs.bad[missed[at]], entry.id
            tip = f"{number(good[at], 5)} bits for the good one, {number(bad[at], 5)} for the bad"
            return [
                Cell(target[0], target=(*target, 0)),
                Cell(target[1], target=(*target, 1)),
                Cell(number(gaps[at]) if gaps[at] else "tie", float(gaps[at]), tip),
            ]

        title = f"{comparing.ranked_name(entry)} misses {len(missed):,} of {len(group.members):,}"
        gap = Column("by, bits", "How much more surprising the model finds the good one.", True)
        self.heading.setText(f"{title}: {group.name}")
        columns = [Column("good"), Column("bad"), gap]
        self.misses.show_table(Table(columns, LazyRows(len(missed), cells), "Misses"))

    def _choose(self, target: tuple[int, int]) -> None:
        self._group = target[0]
        self.selection.set(model_id=target[1])
        self.invalidate()

    def _open(self, target: tuple[str, str, int, int]) -> None:
        """Both sentences, at the first place where they differ."""
        good, bad, model_id, side = target
        models = [entry.model for entry in self.workspace.shown]
        # A model with a memory would read the second sentence of a page after the first.
        apart = good == bad or any(m.crosses_sentences or m.tokenizer.running for m in models)
        focus = replace(
            self.selection.focus,
            sentence=(good, bad)[side],
            position=_first_difference(good, bad),
            probe=None,
            page=() if apart else (good, bad),
        )
        self.selection.set(focus=focus, total=False, model_id=model_id)
        self.show_words()


def _box(group: _Group, at: int, model: int, model_id: int, name: str) -> Box:
    accuracy = group.accuracies[model]
    exact = comparing.estimate_cell(accuracy, 100, "%").tooltip
    tip = f"{name}, {group.name}\n{len(group.members):,} pairs: {exact}"
    is_best = accuracy.value == max(other.value for other in group.accuracies)
    above_chance = max(2 * accuracy.value - 1, 0)
    text = comparing.percent(accuracy.value)
    return Box(text, "", above_chance, tip, (at, model_id), is_best, accuracy.value)
