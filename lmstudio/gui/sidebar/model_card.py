"""A model in the sidebar: its result or progress, and its settings."""

from __future__ import annotations

from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QLineEdit, QMenu

from lmstudio.analysis.evaluation.evaluate import as_perplexity
from lmstudio.analysis.notation import number
from lmstudio.errors import SEE_DOCTOR, InputError
from lmstudio.gui import terms
from lmstudio.gui.comparing import estimate_cell
from lmstudio.gui.sidebar.plugin_links import PluginLinks
from lmstudio.gui.sidebar.run_controls import RunControls
from lmstudio.gui.widgets.basics import (
    Label,
    button,
    column,
    discard,
    holder,
    literal,
    row,
    set_flag,
    tooltip,
)
from lmstudio.gui.widgets.markers import Marker
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.gui.widgets.settings_form import SettingEditor, SettingsForm, WeightsEditor
from lmstudio.models.arpa import why_not_arpa
from lmstudio.models.kind import DEVICES
from lmstudio.settings import Setting
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.workspace import Workspace

#: The key that a Mac calls delete is Backspace.
_DELETE_KEYS = (Qt.Key.Key_Delete, Qt.Key.Key_Backspace)
_DEVICE = Setting(
    "Where it runs. auto takes a graphics card if there is one. A run that is moved goes on "
    "from where it is.",
    "device",
    choices=DEVICES,
    name="device",
    default="auto",
    type=str,
)


def _cancel_job(workspace: Workspace, key: object, *_: object) -> None:
    workspace.jobs.cancel(key)


def _is_refitting(entry: ModelEntry) -> bool:
    """If so, the last fit's lines stay, dimmed. Without them a slider would jump as it is moved."""
    is_cheap = not (entry.trains_in_steps or entry.is_costly)
    return is_cheap and entry.stale and entry.status == "working"


def _is_outdated(entry: ModelEntry) -> bool:
    return entry.stale and not _is_refitting(entry)


class ModelCard(QFrame):
    #: Asks to save this model's id as an ARPA file.
    export_wanted = Signal(int)

    def __init__(self, workspace: Workspace, entry: ModelEntry) -> None:
        super().__init__()
        self._workspace, self.id, self._entry = workspace, entry.id, entry
        self.kind = entry.spec.kind
        placeholder = workspace.plan.model(entry.id).placeholder
        self._takes_bases = self.kind.bases != "none" and placeholder is None
        self._selected = False
        self._shown: object = None
        self._refusal = ""
        self._previewed: object = None
        self._preview_values: dict[str, Any] = {}
        self._preview_job = object()
        self.destroyed.connect(partial(_cancel_job, workspace, self._preview_job))
        self.setProperty("role", "card")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._marker = Marker(entry.color)
        self.name = Label(role="strong", wrap=True)
        self.name.setMinimumWidth(1)
        self.new_name = QLineEdit(placeholderText="Name", maxLength=80)
        self.new_name.setAccessibleName("Model name")
        self.new_name.editingFinished.connect(self._renamed)
        self.figure = Label(role="figure")
        self.measure = button(
            "Measure",
            partial(workspace.evaluate, entry.id),
            "link",
            "Score all of the validation text. That is slow for this model, so it waits for you.",
        )
        self.download = button(
            "Download",
            partial(workspace.download, entry.id),
            "link",
            "Fetch its weights from Hugging Face. It works offline from then on.",
        )
        self.reveal = button("?", self._reveal, "icon", "Reveal the perplexity")
        self._revealed = False
        self.more = button("⋯", role="icon", tip="Model menu")
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.more.setMenu(self.menu)
        self.progress = ProgressLine(partial(workspace.cancel, entry.id))
        self.run = RunControls(workspace, entry.id) if entry.trains_in_steps else None
        self.form = SettingsForm(self.kind.settings, names=())
        self.device = (
            SettingEditor(_DEVICE) if entry.trains_in_steps or self.kind.download else None
        )
        self.fold = button("", self._toggle_fold, "link")
        self._unfolded = False
        #: The settings that it shows while it is open and folded.
        self._in_view: set[str | None] = set()
        self.bases: dict[int, QCheckBox] = {}
        self._bases_box = column(spacing=0)
        self._bases = holder(self._bases_box)
        self.facts, self.notes = Label(role="muted", wrap=True), Label(role="warning", wrap=True)
        self.error = Label(role="error", wrap=True)
        self.mend = button("How to mend it…", self._open_doctor, "link")
        has_file = self.kind.plugin or (placeholder and placeholder.plugin_path)
        self.plugin = PluginLinks(workspace.plan.model(entry.id)) if has_file else None
        titles = self._marker, self.name, self.new_name
        header = row(
            *titles,
            self.figure,
            self.download,
            self.measure,
            self.reveal,
            self.more,
            spacing=4,
            stretch=1,
        )
        parts = (
            self.progress,
            self.run,
            self.facts,
            self.error,
            row(self.mend, None),
            self.plugin,
            *(
                (self.notes, self.form, self.device, row(self.fold, None))
                if self.run
                else (self._bases, self.form, self.device, row(self.fold, None), self.notes)
            ),
        )
        box = column(header, *(part for part in parts if part), spacing=3)
        box.setContentsMargins(8, 5, 6, 7)
        self.setLayout(box)
        self.new_name.hide()
        self.progress.hide()
        self.form.edited.connect(self._edit)
        if self.device:
            self.device.edited.connect(lambda device: workspace.set_model(self.id, device=device))

    def follow(self, entry: ModelEntry, selected: bool) -> None:
        self._entry, self._selected = entry, selected
        workspace = self._workspace
        others = [e.name for e in workspace.models] if self._takes_bases else ()
        self._revealed &= workspace.selection.conceal
        look = workspace.selection.notation, self._concealed
        shown = (entry, selected, look, workspace.datasets, others)
        if shown == self._shown:
            return
        self._shown, self._marker.color = shown, entry.color
        set_flag(self, "selected", selected)
        self.setAccessibleName(entry.name)
        self.name.setText(entry.name)
        self.name.setEnabled(entry.visible)
        is_ngram = self.kind.family == "N-gram"
        about = f"{self.kind.summary}\n{terms.NGRAM}" if is_ngram else self.kind.summary
        self.name.setToolTip(tooltip(about))
        self._show_figure(entry)
        self.error.say(self._refusal or entry.error)
        notes = entry.model.notes if entry.fitted and not _is_outdated(entry) else ()
        # Advice on a run that went wrong must not wait for a click.
        urgent = selected or (entry.history and not entry.history.finished)
        if self.plugin and entry.fitted and not entry.model.is_normalised:
            urgent = True
        self.notes.say("\n".join(notes) if urgent or not notes else "Has a note: click to read.")
        self.mend.setVisible(SEE_DOCTOR in self.error.text() + self.notes.text())
        preview = self._preview(entry)
        self.facts.say(self._facts(entry, preview))
        for label in (self.facts, self.notes):
            label.setEnabled(not _is_refitting(entry))
        self._show_settings(entry, preview)
        if self.device:
            self.device.show_value(entry.device)
            self.device.setVisible(selected and (self._unfolded or entry.device != "auto"))
        self._show_bases(entry)
        self.tick()

    def tick(self) -> None:
        entry, progress = self._entry, self._workspace.progress(self.id)
        slow = progress is not None and (entry.trains_in_steps or progress.seconds > 0.4)
        if progress and slow:
            device = entry.history.device if entry.history else ""
            self.progress.follow(progress, device, paused=self._workspace.controls(self.id).paused)
        self.progress.setVisible(slow)
        self.measure.setVisible(entry.waits_to_be_measured and not entry.stale and progress is None)
        self.download.setVisible(entry.can_download)
        if self.plugin:
            self.plugin.follow(entry)
        if self.run:
            self.run.follow(entry, self._selected)

    def rename(self) -> None:
        self.name.hide()
        self.new_name.setText(self._entry.name)
        self.new_name.show()
        self.new_name.selectAll()
        self.new_name.setFocus()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        self._select()

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self._select()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.rename()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        chosen = self.hasFocus() and self._selected
        if chosen and event.key() == Qt.Key.Key_F2:
            self.rename()
        elif chosen and event.key() in _DELETE_KEYS:
            self._workspace.remove_model(self.id)
        else:
            super().keyPressEvent(event)

    def _open_doctor(self) -> None:
        from lmstudio.gui.doctor_dialog import DoctorDialog

        DoctorDialog(self._workspace, self.window()).open()

    def _select(self) -> None:
        dataset_id = self._entry.dataset_id or self._workspace.selection.dataset_id
        self._workspace.selection.set(model_id=self.id, dataset_id=dataset_id)

    @property
    def _concealed(self) -> bool:
        return self._workspace.selection.conceal and not self._revealed

    def _reveal(self) -> None:
        self._revealed = True
        self.follow(self._entry, self._selected)

    def _show_figure(self, entry: ModelEntry) -> None:
        scores = entry.fitted is not None and not entry.model.is_distribution
        figure = "" if entry.perplexity is None else number(entry.perplexity)
        if figure and entry.is_estimate:
            figure = f"≈ {figure}"
        self.figure.setText("scores" if scores else figure)
        hidden = self._concealed and bool(figure)
        self.figure.setVisible(not hidden)
        self.reveal.setVisible(hidden)
        self.figure.setEnabled(entry.visible and not entry.stale)
        exact = "" if entry.perplexity is None else f"{entry.perplexity:,.3f}\n"
        if entry.is_estimate:
            exact = "An estimate, from the loss curve.\n"
        if estimate := as_perplexity(entry.estimate):
            exact = estimate_cell(estimate).tooltip + "\n"
        self.figure.setToolTip(tooltip(exact + terms.PERPLEXITY))

    def _preview(self, entry: ModelEntry) -> dict[str, Any]:
        """What the preset comes to, and the size. A worker counts it, so it may lag a moment."""
        datasets = {d.id: d.dataset for d in self._workspace.datasets}
        dataset, spec = datasets.get(entry.dataset_id or 0), entry.spec
        if not ((preview := spec.kind.preview) and dataset and self._selected):
            return {}
        if self._previewed != (spec, dataset):
            self._previewed = spec, dataset
            self._workspace.jobs.submit(
                self._preview_job,
                "quick",
                lambda _: preview(spec.settings, dataset),
                self._show_preview,
                lambda _: self._show_preview({}),
            )
        return self._preview_values

    def _show_preview(self, values: dict[str, Any]) -> None:
        self._preview_values, self._shown = values, None
        self.follow(self._entry, self._selected)

    def _facts(self, entry: ModelEntry, preview: dict[str, Any]) -> str:
        facts = [] if entry.visible else ["hidden"]
        if entry.rewound:
            facts.append(f"shown at step {entry.step:,}")
        is_outdated = _is_outdated(entry)
        if entry.evaluation and entry.evaluation.zeros and not (is_outdated or self._concealed):
            facts.append(
                f"{entry.evaluation.zeros:,} of {entry.evaluation.tokens:,} tokens get zero"
            )
        estimate = as_perplexity(entry.evaluation.estimate) if entry.evaluation else None
        if estimate and estimate.interval and not (entry.stale or self._concealed):
            facts.append(f"95% interval {'–'.join(map(number, estimate.interval))}")
        if entry.status == "waiting" and entry.bases:
            facts.append("waits for the models that it builds on")
        if entry.status == "idle" and not (entry.trains_in_steps or entry.can_download):
            facts.append("cancelled: choose Fit again in its menu")
        if self._selected and entry.fitted and not is_outdated:
            facts.append(f"{entry.size:,} {entry.model.size_unit}")
        elif "parameters" in preview:
            facts.append(f"{preview['parameters']:,} parameters")
        if entry.history and entry.status == "ready":
            facts.append(f"trained on {entry.history.device}")
        return " · ".join(facts)

    def _show_settings(self, entry: ModelEntry, preview: dict[str, Any]) -> None:
        main = None if entry.trains_in_steps else entry.spec.kind.main_setting
        folded = self._foldable(entry)
        self.fold.setVisible(self._selected and bool(folded))
        self.fold.setText(
            "Fewer settings ▴" if self._unfolded else f"{len(folded)} more settings ▾"
        )
        self.fold.setAccessibleName(self.fold.text()[:-2])
        wanted = set(self.kind.settings.described())
        if not self._selected:
            wanted &= {main}
        elif not self._unfolded:
            wanted -= folded
        if entry.status == "working" and not entry.stale:
            # While a run goes on, "rate now" stands in for the setting, which would restart it.
            wanted.discard("learning_rate")
        self.form.show_only(wanted)
        fitted = entry.model.resolved if entry.fitted else {}
        self.form.show_settings(
            entry.spec.settings, fitted | preview if entry.stale else preview | fitted
        )
        for name, editor in self.form.editors.items():
            if isinstance(editor, WeightsEditor) and entry.bases:
                names = {other.id: other.name for other in self._workspace.models}
                editor.show_shares_of([names[base] for base in entry.bases])
            if name == "k" and isinstance(editor, SettingEditor):
                editor.label.setText(self._workspace.selection.notation.added)
        self.form.setVisible(bool(wanted))

    def _foldable(self, entry: ModelEntry) -> set[str]:
        """The settings behind the fold. One that was changed is never hidden there."""
        if not self._selected:
            self._in_view = set()
        # One that is put back to its default must not vanish under the pointer.
        self._in_view |= {self.kind.main_setting, *self.kind.basic_settings}
        self._in_view |= entry.spec.settings.changed().keys()
        rest = set(self.kind.settings.described()) - self._in_view
        return rest if len(rest) > 1 else set()

    def _toggle_fold(self) -> None:
        self._unfolded, self._shown = not self._unfolded, None
        self.follow(self._entry, self._selected)

    def _show_bases(self, entry: ModelEntry) -> None:
        """A model can build on those above it in the list."""
        models = self._workspace.models
        builds = self._selected and self._takes_bases
        above = {other.id: other for other in models[: models.index(entry)]} if builds else {}
        if list(above) != list(self.bases):
            for box in self.bases.values():
                discard(box)
            self.bases = {model_id: QCheckBox() for model_id in above}
            for model_id, box in self.bases.items():
                box.clicked.connect(partial(self._choose_base, model_id))
                self._bases_box.addWidget(box)
        for model_id, box in self.bases.items():
            chosen = model_id in entry.bases
            place = (
                f"{entry.bases.index(model_id) + 1}. " if chosen and len(entry.bases) > 1 else ""
            )
            box.setText(literal(place + above[model_id].name))
            box.setChecked(chosen)
            box.setMinimumWidth(1)
        self._bases.setVisible(builds)

    def _choose_base(self, model_id: int, _: bool = False) -> None:
        chosen = tuple(other for other, box in self.bases.items() if box.isChecked())
        one = self.kind.bases == "one"
        self._shown = None
        self._workspace.set_model(self.id, bases=(model_id,) if one else chosen)
        for name, editor in self.form.editors.items():
            if isinstance(editor, WeightsEditor):
                self._edit(name, None)  # Weights set by hand were for the other models.

    def _edit(self, name: str, value: Any) -> None:
        self._refusal, self._shown = "", None
        try:
            self._workspace.edit_model(self.id, start=False, **{name: value})
        except InputError as error:
            self._refusal = str(error)
            self.follow(self._entry, self._selected)

    def _renamed(self) -> None:
        name = self.new_name.text().strip()
        if self.new_name.isVisible():
            self.new_name.hide()
            self.name.show()
            if name != self._entry.name:
                self._workspace.set_model(self.id, name=name)

    def _fill_menu(self) -> None:
        workspace, entry, menu = self._workspace, self._entry, self.menu
        menu.clear()
        if entry.status in ("idle", "failed") and not entry.trains_in_steps:
            menu.addAction("Fit again", partial(workspace.train, self.id))
        menu.addAction("Rename", self.rename)
        menu.addAction(
            "Duplicate",
            lambda: workspace.selection.set(model_id=workspace.duplicate_model(self.id)),
        )
        menu.addAction(
            "Hide" if entry.visible else "Show",
            partial(workspace.set_model, self.id, visible=not entry.visible),
        )
        for dataset in workspace.datasets:
            if dataset.id != entry.dataset_id:
                verb = "Train" if self.kind.needs_dataset else "Evaluate"
                move = partial(workspace.set_model, self.id, dataset=dataset.id)
                menu.addAction(literal(f"{verb} on {dataset.name}"), move)
        if (model := workspace.latest(self.id)) and not why_not_arpa(model):
            menu.addAction("Export as ARPA…", lambda: self.export_wanted.emit(self.id))
        if self.kind.download:
            pack = partial(workspace.set_model, self.id, packed=not entry.packed)
            packing = menu.addAction("Pack the weights into the saved file", pack)
            packing.setCheckable(True)
            packing.setChecked(entry.packed)
        menu.addSeparator()
        menu.addAction("Remove", partial(workspace.remove_model, self.id))
