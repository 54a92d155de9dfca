"""What exists: a card for each dataset and each model."""

from __future__ import annotations

from functools import partial
from itertools import groupby

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QVBoxLayout, QWidget

from lmstudio.gui import terms, theme
from lmstudio.gui.sidebar.dataset_card import DatasetCard
from lmstudio.gui.sidebar.model_card import ModelCard
from lmstudio.gui.sidebar.pretrained_dialog import PretrainedDialog
from lmstudio.gui.widgets.basics import (
    Label,
    button,
    column,
    discard,
    holder,
    literal,
    row,
    scrolling,
    tooltip,
)
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.models.registry import all_kinds
from lmstudio.workspace.workspace import LOADING, SAVING, WRITING, Workspace


class Sidebar(QWidget):
    edit_dataset_wanted = Signal(int)
    export_wanted = Signal(int)
    #: See `PluginLinks.wanted`.
    plugin_action_wanted = Signal(str, int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.dataset_cards: dict[int, DatasetCard] = {}
        self.model_cards: dict[int, ModelCard] = {}
        self._datasets, self._models = column(), column()
        self._scrolled_to: object = None
        #: The window fills this menu with the ways to bring a text.
        self.text_menu = QMenu(self)
        self.open = button("Open…", role="link")
        self.open.setMenu(self.text_menu)
        self.loading = ProgressLine(workspace.cancel_loading)
        self.measure = Label(role="muted")
        self.add = button("+ Add model", role="add")
        self.kinds = QMenu(self)
        #: The window sets this to its ways of bringing a user's own model.
        self.own_models: QMenu | None = None
        self.kinds.aboutToShow.connect(self._list_kinds)
        self.add.setMenu(self.kinds)
        cards = column(
            self.loading,
            self._datasets,
            row(Label("MODELS", "heading"), None, self.measure),
            self._models,
            None,
        )
        self._area = scrolling(holder(cards))
        self._area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._area.verticalScrollBar().rangeChanged.connect(
            lambda _, most: cards.setContentsMargins(0, 0, 3 if most else 0, 0)
        )
        # Open and Add model stay in view however many cards there are.
        heading = row(Label("TEXT", "heading"), None, self.open)
        self._box = column(heading, self._area, self.add, stretch=1)
        self.setLayout(self._box)
        self.loading.hide()
        workspace.changed.connect(self._drop_gone)
        self._next_card = QTimer(self, singleShot=True, interval=0)
        self._next_card.timeout.connect(self.follow)

    @property
    def is_filling(self) -> bool:
        """Whether cards are still to come. One is made at a time, since many would be a stall."""
        return self._next_card.isActive()

    def follow(self) -> None:
        workspace = self._workspace
        self.setFixedWidth(theme.current().px(224 if theme.current().presenting else 252))
        had = len(self.dataset_cards)
        self._follow_datasets()
        self._follow_models(may_add=len(self.dataset_cards) == had)
        self.add.setEnabled(bool(workspace.datasets))
        parts = {entry.dataset.tuning_part for entry in workspace.models if entry.dataset}
        words = {"valid": "validation", "train": "training"}
        texts = " or ".join(words[part] for part in sorted(parts, reverse=True))
        self.measure.setText(f"{texts} perplexity" if parts else "")
        about = terms.TRAINING_PERPLEXITY if "train" in parts else terms.VALIDATION
        self.measure.setToolTip(tooltip(f"{terms.PERPLEXITY}\n{about}"))

    def tick(self) -> None:
        """Follow the progress of jobs, which changes with no signal."""
        jobs = self._workspace.jobs
        progress = jobs.progress(WRITING) or jobs.progress(SAVING) or jobs.progress(LOADING)
        if progress:
            self.loading.follow(progress)
        self.loading.setVisible(progress is not None)
        for dataset_card in self.dataset_cards.values():
            dataset_card.tick()
        for model_card in self.model_cards.values():
            model_card.tick()

    def put_on_top(self, card: QWidget) -> None:
        self._box.insertWidget(0, card)

    def show_kinds(self) -> None:
        self.kinds.popup(self.add.mapToGlobal(self.add.rect().topRight()))

    def edit_toy(self) -> None:
        """Put the keyboard in the toy corpus, so that typing replaces it."""
        self.follow()
        if active := self._workspace.active:
            editor = self.dataset_cards[active.id].editor
            editor.setFocus()
            editor.selectAll()

    def add_model(self, kind: str, _: bool = False) -> None:
        if kind == "pretrained":
            PretrainedDialog(self._workspace, self).open()
        else:
            self._workspace.selection.set(model_id=self._workspace.add_model(kind, start=False))

    def _drop_gone(self) -> None:
        """At once, so that no key or click finds the card of a text or model that is gone."""
        workspace, cards = self._workspace, self.model_cards
        for gone in self.dataset_cards.keys() - {entry.id for entry in workspace.datasets}:
            discard(self.dataset_cards.pop(gone))
        kinds = {entry.id: entry.spec.kind for entry in workspace.models}
        for model_id in [i for i, card in cards.items() if kinds.get(i, False) is not card.kind]:
            discard(cards.pop(model_id))

    def _follow_datasets(self) -> None:
        workspace, cards = self._workspace, self.dataset_cards
        for place, entry in enumerate(workspace.datasets):
            if entry.id not in cards:
                cards[entry.id] = DatasetCard(workspace, entry.id)
                cards[entry.id].edit_wanted.connect(self.edit_dataset_wanted)
            _put(self._datasets, place, cards[entry.id])
            cards[entry.id].follow(entry, entry is workspace.active)

    def _follow_models(self, may_add: bool) -> None:
        workspace, cards = self._workspace, self.model_cards
        selected = workspace.selection.model_id
        place = 0
        for entry in workspace.models:
            if entry.id not in cards:
                if not may_add:
                    self._next_card.start()
                    continue
                may_add, cards[entry.id] = False, ModelCard(workspace, entry)
                cards[entry.id].export_wanted.connect(self.export_wanted)
                if links := cards[entry.id].plugin:
                    links.wanted.connect(self.plugin_action_wanted)
            _put(self._models, place, cards[entry.id])
            cards[entry.id].follow(entry, entry.id == selected)
            place += 1
        # A new card grows when its model is first fitted.
        fitted = any(entry.id == selected and entry.fitted for entry in workspace.models)
        if (selected, fitted) != self._scrolled_to and selected in cards:
            self._scrolled_to = selected, fitted
            QTimer.singleShot(50, self, self._scroll_to_selected)

    def _scroll_to_selected(self) -> None:
        if card := self.model_cards.get(self._workspace.selection.model_id or 0):
            self._area.ensureVisible(0, card.geometry().bottom(), 0, 0)
            self._area.ensureVisible(0, card.geometry().top(), 0, 0)

    def _list_kinds(self) -> None:
        # The list fills a small screen as it is. A plug-in's card can be duplicated.
        kinds = [kind for kind in all_kinds() if not kind.plugin]
        if [a.data() for a in self.kinds.actions() if a.data()] == [kind.name for kind in kinds]:
            return
        self.kinds.clear()
        for heading, family in groupby(kinds, key=lambda kind: kind.family):
            self.kinds.addAction(literal(f"{heading} models".upper())).setEnabled(False)
            for kind in family:
                # A menu writes what follows a tab in a second column.
                action = QAction(f"{kind.title}\t{kind.summary}", self.kinds)
                action.setData(kind.name)
                action.triggered.connect(partial(self.add_model, kind.name))
                self.kinds.addAction(action)
        if self.own_models:
            self.kinds.addSeparator()
            self.kinds.addMenu(self.own_models)


def _put(box: QVBoxLayout, place: int, card: QWidget) -> None:
    if box.indexOf(card) != place:
        box.removeWidget(card)
        box.insertWidget(place, card)
