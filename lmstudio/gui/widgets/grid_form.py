"""The controls that say what an experiment's grid is: its models, its settings and its seeds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QSpinBox, QWidget

from lmstudio.analysis.experiments.grid import MOST_RUNS, Variable, key_of
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import Label, button, discard, holder, literal, row, tooltip
from lmstudio.gui.widgets.field import Field
from lmstudio.gui.widgets.flow import FlowLayout
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.opened_runs import GridChoice

_VALUES = "Values with commas between them. 1..5 is each whole number from 1 to 5."


class GridForm(QWidget):
    #: The `GridChoice` that the user has made.
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._choice = GridChoice()
        self._entries: Sequence[ModelEntry] = ()
        self._offers: Mapping[str, Variable] = {}
        self.models = button("Models", tip="The models that the experiment starts from.")
        self.vary = button("Vary a setting ▾", tip="Of any of these models, or of the text.")
        self.models_menu, self.vary_menu = QMenu(self), QMenu(self)
        self.models.setMenu(self.models_menu)
        self.vary.setMenu(self.vary_menu)
        self.models_menu.aboutToShow.connect(self._list_models)
        self.vary_menu.aboutToShow.connect(self._list_settings)
        self.seeds = QSpinBox(minimum=1, maximum=MOST_RUNS)
        self.seeds.setAccessibleName("Seeds")
        self.seeds.setToolTip(
            tooltip("How often each network is trained, from other first weights.")
        )
        self.seeds.valueChanged.connect(lambda seeds: self._change(seeds=seeds))
        self._seeds = holder(row(Label("Seeds", "muted"), self.seeds))
        self._flow = FlowLayout()
        for widget in (self.models, self._seeds, self.vary):
            self._flow.addWidget(widget)
        self.setLayout(self._flow)
        #: The values of each varied setting, by its key.
        self.fields: dict[str, Field] = {}
        self._rows: dict[str, QWidget] = {}

    def show_choice(
        self, choice: GridChoice, entries: Sequence[ModelEntry], offers: Mapping[str, Variable]
    ) -> None:
        """`entries` are the models that could be in it."""
        self._choice, self._entries, self._offers = choice, entries, offers
        count = len(choice.models or ())
        self.models.setText(f"{count} model{'' if count == 1 else 's'} ▾")
        self.seeds.setValue(choice.seeds)
        self._seeds.setVisible("seed" in offers or choice.seeds > 1)
        typed = dict(choice.vary)
        for key in self._rows.keys() - typed.keys():
            discard(self._rows.pop(key))
            del self.fields[key]
        for key, values in typed.items():
            if key not in self._rows:
                self._add_row(key)
            if self.fields[key].text() != values:
                self.fields[key].setText(values)
                self.fields[key].setCursorPosition(0)

    def _add_row(self, key: str) -> None:
        field = self.fields[key] = Field()
        offer = self._offers.get(key_of(key))
        field.setAccessibleName(f"Values of {key}")
        field.setToolTip(tooltip(f"{offer.setting.help}\n{_VALUES}" if offer else _VALUES))
        field.setFixedWidth(theme.current().px(195))
        field.textEdited.connect(partial(self._set_values, key))
        remove = button("×", partial(self._remove, key), "icon", f"Stop varying {key}")
        self._rows[key] = holder(row(Label(key, "muted"), field, remove, spacing=4))
        self._flow.addWidget(self._rows[key])

    def _list_models(self) -> None:
        self.models_menu.clear()
        for entry in self._entries:
            action = self.models_menu.addAction(literal(entry.name))
            action.setCheckable(True)
            action.setChecked(entry.id in (self._choice.models or ()))
            action.triggered.connect(lambda _=False, model=entry.id: self._toggle(model))
        self.models_menu.addSeparator()
        for entry in self._entries:
            only = self.models_menu.addAction(literal(f"Only {entry.name}"))
            only.triggered.connect(lambda _=False, model=entry.id: self._change(models=(model,)))

    def _list_settings(self) -> None:
        for old in self.vary_menu.findChildren(QMenu):
            old.deleteLater()
        self.vary_menu.clear()
        of_text = QMenu("Of the text", self.vary_menu)
        varied = {key_of(key) for key, _ in self._choice.vary}
        for key, offer in self._offers.items():
            if key not in varied and key != "seed":
                menu = of_text if offer.of_dataset else self.vary_menu
                action = menu.addAction(literal(offer.setting.label))
                action.triggered.connect(
                    lambda _=False, k=key, o=offer: self._set_values(k, o.values)
                )
        self.vary_menu.addSeparator()
        self.vary_menu.addMenu(of_text)

    def _toggle(self, model: int) -> None:
        """A model on another text starts a grid on that text."""
        texts = {entry.id: entry.dataset_id for entry in self._entries}
        ticked = {one for one in self._choice.models or () if texts[one] == texts[model]}
        self._change(models=tuple(sorted(ticked ^ {model})))

    def _set_values(self, key: str, values: str) -> None:
        self._change(vary=tuple((dict(self._choice.vary) | {key: values}).items()))

    def _remove(self, key: str) -> None:
        self._change(vary=tuple(pair for pair in self._choice.vary if pair[0] != key))

    def _change(self, **changes: object) -> None:
        if (choice := replace(self._choice, **changes)) != self._choice:
            self._choice = choice
            self.changed.emit(choice)
