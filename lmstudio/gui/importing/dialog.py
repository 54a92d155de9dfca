"""Choosing a text and how it becomes tokens, with a preview that follows every choice."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QFrame,
    QLayout,
    QLineEdit,
    QPushButton,
    QStackedWidget,
    QTabBar,
    QWidget,
)

from lmstudio.gui import theme
from lmstudio.gui.importing.file_actions import local_paths
from lmstudio.gui.importing.preview import PreviewPane
from lmstudio.gui.importing.settings import DatasetForm, ReadingForm
from lmstudio.gui.importing.sources import (
    FilesSource,
    LibrarySource,
    OpenSource,
    PartsSource,
    PasteSource,
    Reader,
    Source,
    already_read,
    is_split,
)
from lmstudio.gui.widgets.basics import button, column, frame, holder, row, scrolling
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.text.preview import Preview, previews
from lmstudio.workspace.jobs import JobProgress
from lmstudio.workspace.starter import welcome
from lmstudio.workspace.workspace import Workspace

#: The key of the job that reads the text, and then of the one that previews it.
_JOB = "import preview"


def _preview(corpus: Corpus, settings: DatasetSettings, progress: JobProgress) -> None:
    for preview in previews(corpus, settings, progress):
        progress.post(preview)


def _fill(card: QFrame, content: QLayout) -> None:
    content.setContentsMargins(12, 10, 12, 10)
    card.setLayout(content)


class ImportDialog(QDialog):
    """Opens on dropped `paths`, pasted `text`, the `library`, or the dataset that is `editing`."""

    def __init__(
        self,
        workspace: Workspace,
        parent: QWidget | None = None,
        paths: Sequence[Path] = (),
        text: str = "",
        library: bool = False,
        editing: int | None = None,
    ) -> None:
        super().__init__(parent)
        self._workspace, self._editing = workspace, editing
        self._corpus: Corpus | None = None
        #: The dataset for the present text and settings, if the preview has built all of it.
        self._built: Dataset | None = None
        self.setWindowTitle("Open a text" if editing is None else "Tokens, vocabulary and split")
        self.setAcceptDrops(editing is None)

        plan = None if editing is None else workspace.plan.dataset(editing)
        self.files, self.paste = FilesSource(), PasteSource()
        self.library, self.parts = LibrarySource(), PartsSource()
        self._sources: dict[str, Source] = {
            "Files": self.files,
            "Paste": self.paste,
            "Library": self.library,
            "Already split": self.parts,
        }
        if plan:
            for unused in self._sources.values():
                unused.setParent(self)  # With no parent, it would outlive the dialog.
                unused.hide()
            self._sources = {"Text": OpenSource(plan.corpus)}
        self.reading = ReadingForm()
        self.form = DatasetForm(plan.settings if plan else DatasetSettings())
        self._lay_out()

        if library:
            self._show_source(self.library)
        self._take(paths, text)
        # Typing and dragging send many changes; the work waits for a short pause in them.
        self._soon = QTimer(self, singleShot=True, interval=120)
        self._soon.timeout.connect(self._work)
        self._ticker = QTimer(self, interval=100)
        self._ticker.timeout.connect(self._show_progress)
        self._ticker.start()
        self._suggested_tokens = "word"
        for source in self._sources.values():
            source.changed.connect(self._text_changed)
        self.reading.changed.connect(self._text_changed)
        self.tabs.currentChanged.connect(self._text_changed)
        self.form.changed.connect(self._settings_changed)
        self._text_changed()
        if library:
            self.library.list.setFocus()
        else:
            (self.confirm if self.confirm.isEnabled() else self.files.add_files).setFocus()

    @property
    def source(self) -> Source:
        return list(self._sources.values())[self.tabs.currentIndex()]

    @property
    def up_to_date(self) -> bool:
        return not self._soon.isActive() and self._workspace.jobs.progress(_JOB) is None

    def accept(self) -> None:
        """Put the text under the current models."""
        active = self._workspace.active
        self._commit(self._editing or (active.id if active else None))

    def done(self, result: int) -> None:
        self._soon.stop()
        self._ticker.stop()
        self._workspace.jobs.cancel(_JOB)
        self._corpus = self._built = None
        super().done(result)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasText())

    def dropEvent(self, event: QDropEvent) -> None:
        self._take(local_paths(event.mimeData()), event.mimeData().text())
        event.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter confirms, except where it presses another button or ends typing in a field."""
        focused = self.focusWidget()
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif not isinstance(focused, QLineEdit):
            (focused if isinstance(focused, QPushButton) else self.confirm).click()

    def _take(self, paths: Sequence[Path], text: str) -> None:
        if paths:
            source = self.parts if self.source is self.parts or is_split(paths) else self.files
            source.add(paths)
            self._show_source(source)
        elif text:
            self.paste.set_text(text)
            self._show_source(self.paste)

    def _lay_out(self) -> None:
        self.tabs, pages = QTabBar(drawBase=False, expanding=False), QStackedWidget()
        self.tabs.setAccessibleName("Where the text comes from")
        for title, source in self._sources.items():
            self.tabs.addTab(title)
            pages.addWidget(source)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        self.preview = PreviewPane(self._retry)
        self.progress = ProgressLine(self._cancel)
        self.progress.hide()

        has_text = self._workspace.active is not None
        verb = "Apply" if self._editing else "Replace the current text" if has_text else "Open"
        self.confirm = button(
            verb, self.accept, "primary", "The models are trained on it." * has_text
        )
        tip = "Keep the current text and its models too, to compare them."
        self.add = button("Add as another dataset", partial(self._commit, None), tip=tip)

        px = theme.current().px
        self.resize(QSize(px(1120), px(620)).boundedTo(self.screen().availableSize() * 0.94))
        # Each new parent restyles all that it holds, so the outer frames are put together first.
        left, settings, preview = frame("card"), frame("card"), frame("card")
        right = column(settings, preview, spacing=8, stretch=1)
        cards = scrolling(holder(row(left, right, spacing=8, stretch=1)))
        buttons = row(None, button("Cancel", self.reject), self.add, self.confirm)
        whole = column(cards, buttons, spacing=8, stretch=0)
        whole.setContentsMargins(10, 10, 10, 10)
        self.setLayout(whole)
        _fill(left, column(self.tabs, pages, self.reading, spacing=8, stretch=1))
        _fill(settings, column(self.form))
        _fill(preview, column(self.preview, self.progress, stretch=0))
        left.setFixedWidth(max(px(275), min(px(330), self.width() // 3)))
        self.add.setVisible(has_text)
        for each in (self.add, self.confirm):
            # Taking the focus ends the typing in a field, so that its value counts.
            each.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        for field in self.findChildren(QLineEdit):
            field.setAcceptDrops(False)

    def _show_source(self, source: Source) -> None:
        self.tabs.setCurrentIndex(list(self._sources.values()).index(source))

    def _reader(self) -> Reader | None:
        if self._corpus:
            return already_read(self._corpus)
        return self.source.reader(self.reading.settings)

    def _text_changed(self) -> None:
        self._corpus = None
        self.form.split.setEnabled(self.source is not self.parts)
        self.reading.setVisible(self.source.reads_files)
        suggested = self.library.entry.tokens if self.source is self.library else "word"
        if self.form.settings.tokens == self._suggested_tokens != suggested:
            self.form.set_tokens(suggested)
        self._suggested_tokens = suggested
        self._settings_changed()

    def _settings_changed(self) -> None:
        self._workspace.jobs.cancel(_JOB)
        self._built = None
        can_read = self._reader() is not None
        self._allow(can_read)
        if can_read:
            self.preview.dim()
            self._soon.start()
        else:
            self.preview.hint(self.source.prompt)

    def _work(self) -> None:
        jobs = self._workspace.jobs
        if self._corpus:
            work = partial(_preview, self._corpus, self.form.settings)
            jobs.submit(_JOB, "files", work, lambda _: None, self._failed, self._previewed)
        elif reader := self._reader():
            jobs.submit(_JOB, "files", reader, self._read, self._failed)

    def _read(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.form.split.setEnabled(corpus.documents[0].part is None)
        if self.focusWidget() in (self.files.add_files, self.files.add_folder):
            self.confirm.setFocus()
        self.library.describe()
        self._work()

    def _previewed(self, preview: Preview) -> None:
        self._built = preview.dataset
        self.preview.show_preview(preview)

    def _failed(self, message: str) -> None:
        self._allow(False)
        self.preview.hint(message, can_retry=True, is_error=True)

    def _cancel(self) -> None:
        self._workspace.jobs.cancel(_JOB)
        self.library.withdraw()
        self._allow(self._reader() is not None)
        self.preview.hint("Cancelled.", can_retry=True)

    def _retry(self) -> None:
        if self.source is self.library:
            self.library.fetch()
        else:
            self._text_changed()

    def _allow(self, allowed: bool) -> None:
        self.confirm.setEnabled(allowed)
        self.add.setEnabled(allowed)

    def _show_progress(self) -> None:
        progress = self._workspace.jobs.progress(_JOB)
        if progress:
            self.progress.follow(progress)
        is_slow = progress is not None and (progress.started is None or progress.seconds > 0.25)
        self.progress.setVisible(is_slow)

    def _commit(self, replacing: int | None) -> None:
        workspace, settings, reader = self._workspace, self.form.settings, self._reader()
        if reader is None or not self.confirm.isEnabled():
            return
        is_edit = replacing is not None and replacing == self._editing
        then = None if is_edit else partial(welcome, workspace)
        if is_edit and settings == workspace.plan.dataset(self._editing or 0).settings:
            pass  # Nothing changed, so the models keep their training.
        elif self._built:
            dataset_id = workspace.put_dataset(self._built, replacing)
            if then:
                then(dataset_id)
        else:
            workspace.load(reader, settings, replacing, then)
        super().accept()
