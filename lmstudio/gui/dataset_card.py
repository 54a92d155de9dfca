"""A dataset in the sidebar. A toy corpus is edited right here."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QFrame, QMenu, QPlainTextEdit

from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import ElidedLabel, Label, button, column, row, set_flag, tooltip
from lmstudio.gui.widgets.canvas import Canvas, fill
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.gui.widgets.settings_form import SettingsForm
from lmstudio.text.corpus import PART_NAMES, PARTS, Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.workspace.entries import DatasetEntry
from lmstudio.workspace.workspace import Workspace


class _SplitBar(Canvas):
    def __init__(self) -> None:
        super().__init__("Training, validation and test shares")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(7)
        self.sizes = [0, 0, 0]

    def draw(self, painter: QPainter) -> None:
        x = 0.0
        for part, size, role in zip(PARTS, self.sizes, ("muted", "faint", "border"), strict=True):
            if size:
                area = QRectF(x, 0, (self.width() + 2) * size / sum(self.sizes), self.height())
                fill(painter, area.adjusted(0, 0, -2, 0), theme.current().color(role), 2)
                self.mark(area, f"{size:,} {PART_NAMES[part]} sentences")
                x = area.right()


class DatasetCard(QFrame):
    #: Asks for the import dialog on this dataset's id.
    edit_wanted = Signal(int)

    def __init__(self, workspace: Workspace, dataset_id: int) -> None:
        super().__init__()
        self._workspace, self.id = workspace, dataset_id
        self._entry: DatasetEntry | None = None
        self.setProperty("role", "card")
        self.name = ElidedLabel(role="strong")
        self.more = button("⋯", role="icon", tip="Text menu")
        menu = QMenu(self)
        menu.addAction("Tokens, vocabulary and split…", lambda: self.edit_wanted.emit(self.id))
        menu.addAction("Remove, with its models", partial(workspace.remove_dataset, dataset_id))
        self.more.setMenu(menu)
        self.figures, self.shares = Label(role="muted", wrap=True), Label(role="muted", wrap=True)
        self._split = _SplitBar()
        self.editor = QPlainTextEdit(placeholderText="One sentence on each line")
        self.editor.setAccessibleName("Toy corpus")
        self.editor.setTabChangesFocus(True)
        self.editor.textChanged.connect(self._typed)
        self.switches = SettingsForm(DatasetSettings, ["end_symbol", "unknown_word"])
        self.switches.edited.connect(lambda name, on: workspace.edit_dataset(self.id, **{name: on}))
        self.error = Label(role="error", wrap=True)
        self._progress = ProgressLine(workspace.undo)
        box = column(
            row(self.name, self.more, stretch=0),
            self.editor,
            self.figures,
            self._split,
            self.shares,
            self.switches,
            self.error,
            self._progress,
            spacing=3,
        )
        box.setContentsMargins(10, 6, 8, 8)
        self.setLayout(box)
        self._progress.hide()

    def follow(self, entry: DatasetEntry, active: bool) -> None:
        self._entry = entry
        set_flag(self, "selected", active and len(self._workspace.datasets) > 1)
        self.name.setText(entry.name)
        self.setToolTip(tooltip(entry.corpus.credit))
        self.error.say(entry.error)
        editable = entry.corpus.typed and active
        self.editor.setVisible(editable)
        self.editor.setFixedHeight(theme.current().px(104))
        self.switches.setVisible(editable)
        self.switches.show_settings(entry.settings)
        if editable and self.editor.toPlainText() != (text := entry.corpus.documents[0].text):
            self.editor.blockSignals(True)
            self.editor.setPlainText(text)
            self.editor.blockSignals(False)
        self.figures.setEnabled(not entry.stale)
        if entry.dataset:
            self._describe(entry.dataset, active)

    def tick(self) -> None:
        progress = self._workspace.jobs.progress(("dataset", self.id))
        if progress:
            self._progress.follow(progress)
        self._progress.setVisible(progress is not None and progress.seconds > 0.3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._workspace.selection.set(dataset_id=self.id)

    def _describe(self, dataset: Dataset, active: bool) -> None:
        parts = [dataset.part(part) for part in PARTS]
        sizes = self._split.sizes = [len(part) for part in parts]
        ends = sum(sizes) * (dataset.vocabulary.end is not None)
        tokens = sum(len(part.ids) for part in parts) - ends
        unit = dataset.tokenizer.unit
        self.figures.setText(f"{tokens:,} {unit}s · V = {len(dataset.vocabulary):,}")
        self.figures.setToolTip(tooltip("V is the number of symbols that a model can predict."))
        whole = sizes[0] == sum(sizes)
        shares = (
            f"{name} {100 * size / sum(sizes):.0f}%"
            for name, size in zip(("train", "validation", "test"), sizes, strict=True)
        )
        self.shares.say(("used whole for training" if whole else " · ".join(shares)) * active)
        self._split.setVisible(active and not whole)
        self._split.update()

    def _typed(self) -> None:
        if self._entry:
            corpus = Corpus.toy(self.editor.toPlainText(), self._entry.corpus.name)
            self._workspace.edit_dataset(self.id, corpus)
