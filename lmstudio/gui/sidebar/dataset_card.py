"""A dataset in the sidebar. A toy corpus is edited right here."""

from __future__ import annotations

from collections import Counter
from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QCheckBox, QFrame, QMenu

from lmstudio.analysis import notes
from lmstudio.gui import terms, theme
from lmstudio.gui.widgets.basics import ElidedLabel, Label, button, column, row, set_flag, tooltip
from lmstudio.gui.widgets.canvas import Canvas, fill
from lmstudio.gui.widgets.corpus_editor import CorpusEditor
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.gui.widgets.settings_form import SettingsForm
from lmstudio.progress import Progress
from lmstudio.text.corpus import PARTS, Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.text.tokenizers import pretrained_name
from lmstudio.workspace.entries import DatasetEntry
from lmstudio.workspace.workspace import Workspace

_TOO_LONG = "That is too long for a toy corpus. Use File > Paste a text."
_ABOUT_LABELS = (
    "Each line starts with its label, and a colon or a tab. A line without one has the label above."
)


#: Notes on reading that are longer than this wait behind the Notes button.
_LONGEST_NOTE = 160


def size_in_tokens(dataset: Dataset) -> str:
    """Without the ends of sentences or documents, which are not in the text."""
    parts = [dataset.part(part) for part in PARTS]
    tokens = sum(len(p.ids) - (len(p) if dataset.settings.end_symbol else 0) for p in parts)
    # Punctuation marks are tokens too, so "words" would contradict any other count of words.
    unit = "token" if dataset.tokenizer.unit == "word" else dataset.tokenizer.unit
    return f"{tokens:,} {unit if tokens == 1 else unit + 's'} · V = {len(dataset.vocabulary):,}"


def _notes_on(dataset: Dataset, progress: Progress) -> tuple[list[str], list[str]]:
    """Those that the user should see at once, and all of them."""
    everything = [*notes.on_text(dataset), notes.on_rare_tokens(dataset)]
    return notes.on_reading(dataset), list(filter(None, everything))


class _SplitBar(Canvas):
    def __init__(self) -> None:
        super().__init__("Training, validation and test shares")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(7)
        #: In tokens, since sentences and documents differ in length.
        self.sizes = [0, 0, 0]

    def draw(self, painter: QPainter) -> None:
        x = 0.0
        roles, meanings = (
            ("muted", "faint", "border"),
            (terms.TRAINING, terms.VALIDATION, terms.TEST),
        )
        for size, role, meaning in zip(self.sizes, roles, meanings, strict=True):
            if size:
                area = QRectF(x, 0, (self.width() + 2) * size / sum(self.sizes), self.height())
                fill(painter, area.adjusted(0, 0, -2, 0), theme.current().color(role), 2)
                self.mark(area, f"{size / sum(self.sizes):.1%} of the tokens\n{meaning}")
                x = area.right()


class DatasetCard(QFrame):
    #: Asks for the import dialog on this dataset's id.
    edit_wanted = Signal(int)

    def __init__(self, workspace: Workspace, dataset_id: int) -> None:
        super().__init__()
        self._workspace, self.id = workspace, dataset_id
        self._entry: DatasetEntry | None = None
        self._notes_job = job = object()
        self.destroyed.connect(lambda: workspace.jobs.cancel(job))
        self.setProperty("role", "card")
        self.name = ElidedLabel(role="strong")
        self.more = button("⋯", role="icon", tip="Text menu")
        menu = QMenu(self)
        self.choose = menu.addAction("Show this text", self._choose)
        menu.addAction("Tokens, vocabulary and split…", lambda: self.edit_wanted.emit(self.id))
        menu.addAction("Remove, with its models", partial(workspace.remove_dataset, dataset_id))
        self.more.setMenu(menu)
        self.figures, self.shares = Label(role="muted", wrap=True), Label(role="muted", wrap=True)
        self._split = _SplitBar()
        self.editor = CorpusEditor("Toy corpus", "One sentence on each line")
        self.editor.flooded.connect(lambda _: workspace.tell(_TOO_LONG))
        self.editor.textChanged.connect(self._typed)
        self.labelled = QCheckBox("labels, as in “spam: win now”")
        self.labelled.setToolTip(tooltip(_ABOUT_LABELS))
        self.labelled.clicked.connect(self._typed)
        self.labels = Label(role="muted", wrap=True)
        self.switches = SettingsForm(DatasetSettings, ["end_symbol", "unknown_word"])
        self.switches.edited.connect(lambda name, on: workspace.edit_dataset(self.id, **{name: on}))
        self.notes = Label(role="warning", wrap=True)
        self.about = button("Notes", self._show_notes, "link", "How it was read and split")
        self.about.setCheckable(True)
        self._described: tuple[Dataset, bool] | None = None
        self._urgent_notes, self._all_notes = list[str](), list[str]()
        self.error = Label(role="error", wrap=True)
        self.progress = ProgressLine(self._cancel)
        box = column(
            row(self.name, self.more, stretch=0),
            self.editor,
            row(self.figures, self.about, spacing=0, stretch=0),
            self._split,
            self.shares,
            self.notes,
            self.switches,
            self.labelled,
            self.labels,
            self.error,
            self.progress,
            spacing=3,
        )
        box.setContentsMargins(10, 6, 8, 8)
        self.setLayout(box)
        self.notes.hide()
        self.about.hide()
        self.progress.hide()

    def follow(self, entry: DatasetEntry, active: bool) -> None:
        self._entry = entry
        set_flag(self, "selected", active and len(self._workspace.datasets) > 1)
        self.name.setText(entry.name)
        self.setAccessibleName(entry.name)
        self.choose.setVisible(not active)
        self.setToolTip(tooltip(entry.corpus.credit))
        self.error.say(entry.error)
        editable = entry.corpus.typed and active
        self.editor.setVisible(editable)
        self.editor.setFixedHeight(theme.current().px(104))
        self.labelled.setVisible(editable)
        self.labelled.setChecked(entry.corpus.labelled_text is not None)
        lines = (
            Counter(line.label for line in entry.corpus.documents if line.label) if editable else {}
        )
        self.labels.say(" · ".join(f"{label[:20]} {n}" for label, n in list(lines.items())[:8]))
        self.switches.setVisible(editable and not pretrained_name(entry.settings.tokens))
        self.switches.show_settings(entry.settings)
        if editable and self.editor.toPlainText() != (text := entry.corpus.typed_text):
            self.editor.blockSignals(True)
            self.editor.setPlainText(text)
            self.editor.blockSignals(False)
        self.figures.setEnabled(not entry.stale)
        if entry.dataset and self._described != (entry.dataset, active):
            self._described = entry.dataset, active
            self._describe(entry.dataset, active)

    def tick(self) -> None:
        progress = self._workspace.dataset_progress(self.id)
        if progress:
            self.progress.follow(progress)
        self.progress.setVisible(progress is not None and progress.seconds > 0.3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._choose()

    def _choose(self) -> None:
        self._workspace.selection.set(dataset_id=self.id)

    def _cancel(self) -> None:
        """Go back to the text and settings that were last built."""
        if built := self._entry and self._entry.dataset:
            self._workspace.edit_dataset(self.id, built.corpus, **built.settings.values())
        else:
            self._workspace.remove_dataset(self.id)

    def _describe(self, dataset: Dataset, active: bool) -> None:
        sizes = self._split.sizes = [len(dataset.part(part).ids) for part in PARTS]
        self.figures.setText(size_in_tokens(dataset))
        self.figures.setToolTip(tooltip(f"{terms.TOKEN}\n{terms.VOCABULARY}"))
        whole = sizes[0] == sum(sizes)
        shares = (
            f"{name} {100 * size / sum(sizes):.0f}%"
            for name, size in zip(("train", "validation", "test"), sizes, strict=True)
        )
        words = "used whole for training" if whole else " · ".join(shares)
        self.shares.say(words if active else "")
        self.shares.setToolTip(tooltip(notes.on_held_out(dataset)))
        self._split.setVisible(active and not whole)
        self._split.update()
        work = partial(_notes_on, dataset)
        self._workspace.jobs.submit(
            self._notes_job, "quick", work, self._take_notes, self.error.say
        )

    def _take_notes(self, found: tuple[list[str], list[str]]) -> None:
        self._urgent_notes, self._all_notes = found
        self._show_notes()

    def _show_notes(self) -> None:
        active = self._described is not None and self._described[1]
        words = " ".join(self._urgent_notes)
        if self.about.isChecked():
            words = "\n".join(self._all_notes)
        elif len(words) > _LONGEST_NOTE:
            words = "See Notes for how it was read."
        self.about.setVisible(active and bool(self._all_notes))
        set_flag(self.notes, "role", "warning" if self._urgent_notes else "muted")
        self.notes.say(words if active else "")

    def _typed(self) -> None:
        if self._entry:
            read = Corpus.labelled_toy if self.labelled.isChecked() else Corpus.toy
            corpus = read(self.editor.toPlainText(), self._entry.corpus.name)
            self._workspace.edit_dataset(self.id, corpus)
