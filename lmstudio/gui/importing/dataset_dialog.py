"""What opening a text and changing an open one share: the settings, and a preview that follows."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QFrame, QLayout, QLineEdit, QPushButton, QWidget

from lmstudio import hub
from lmstudio.gui import theme
from lmstudio.gui.importing.preview import PreviewPane
from lmstudio.gui.importing.settings import DatasetForm
from lmstudio.gui.importing.sources import CorpusLoader
from lmstudio.gui.widgets.basics import button, column, frame, holder, row, scrolling
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.progress import Progress
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import Dataset, DatasetSettings
from lmstudio.text.preview import Preview, previews
from lmstudio.text.tokenizers import pretrained_name
from lmstudio.workspace.jobs import JobProgress
from lmstudio.workspace.starter import welcome
from lmstudio.workspace.workspace import Workspace

#: The key of the job that reads the text, and then of the one that previews it.
PREVIEW_JOB = "import preview"
#: Finding sentences is all Python, and makes the window's thread several times slower. So it waits
#: this many seconds for the window to draw a preview, or to take this dialog down.
_HEAD_START = 0.05


def _preview(corpus: Corpus, settings: DatasetSettings, progress: JobProgress) -> None:
    for preview in previews(corpus, settings, progress):
        progress.post(preview)
        if preview.dataset is None:
            progress.pause(_HEAD_START)


def _load_after_closing(loader: CorpusLoader, progress: Progress) -> Corpus:
    progress.pause(_HEAD_START)
    return loader(progress)


def fill_card(card: QFrame, content: QLayout) -> None:
    content.setContentsMargins(12, 10, 12, 10)
    card.setLayout(content)


class DatasetDialog(QDialog):
    """A subclass supplies the corpus, and says in `accept` which dataset the new one replaces."""

    def __init__(
        self, workspace: Workspace, parent: QWidget | None, settings: DatasetSettings, verb: str
    ) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._corpus: Corpus | None = None
        #: The dataset for the present text and settings, if the preview has built all of it.
        self._built: Dataset | None = None
        self.form = DatasetForm(settings)
        self.preview = PreviewPane(self._retry)
        self.progress = ProgressLine(self._cancel)
        self.progress.hide()
        has_text = workspace.active is not None
        tip = "The models are trained on it." if has_text else ""
        self.confirm = button(verb, self.accept, "primary", tip)
        tip = "Keep the current text and its models too, to compare them."
        self.add = button("Add as another dataset", partial(self._commit, None), tip=tip)
        for each in (self.add, self.confirm):
            # Taking the focus ends the typing in a field, so that its value counts.
            each.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

        # Typing and dragging send many changes; the work waits for a short pause in them.
        self._soon = QTimer(self, singleShot=True, interval=120)
        self._soon.timeout.connect(self._work)
        self._ticker = QTimer(self, interval=100)
        self._ticker.timeout.connect(self._show_progress)
        self._ticker.start()
        self.form.changed.connect(self._settings_changed)
        self.form.download_wanted.connect(self._download)
        self.preview.chosen.connect(self._change)

    @property
    def up_to_date(self) -> bool:
        return not self._soon.isActive() and self._workspace.jobs.progress(PREVIEW_JOB) is None

    def done(self, result: int) -> None:
        self._soon.stop()
        self._ticker.stop()
        self._workspace.jobs.cancel(PREVIEW_JOB)
        self._corpus = self._built = None
        super().done(result)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter confirms, except where it presses another button or ends typing in a field."""
        focused = self.focusWidget()
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif not isinstance(focused, QLineEdit):
            (focused if isinstance(focused, QPushButton) else self.confirm).click()

    def _lay_out(self, width: int, *beside: QFrame) -> None:
        """The settings above the preview, with any other cards on their left."""
        px = theme.current().px
        self.resize(QSize(px(width), px(660)).boundedTo(self.screen().availableSize() * 0.94))
        # Each new parent restyles all that it holds, so the outer frames are put together first.
        settings, preview = frame("card"), frame("card")
        right = column(settings, preview, spacing=8, stretch=1)
        cards = scrolling(holder(row(*beside, right, spacing=8, stretch=len(beside))))
        buttons = row(None, button("Cancel", self.reject), self.add, self.confirm)
        whole = column(cards, buttons, spacing=8, stretch=0)
        whole.setContentsMargins(10, 10, 10, 10)
        self.setLayout(whole)
        fill_card(settings, column(self.form))
        fill_card(preview, column(self.preview, self.progress, stretch=0))
        self.add.setVisible(self._workspace.active is not None)

    def _loader(self) -> CorpusLoader | None:
        corpus = self._corpus
        return (lambda progress: corpus) if corpus else None

    def _change(self, changes: Mapping[str, Any]) -> None:
        """Take the settings that a click in the preview asks for."""
        self.form.change(**changes)

    def _settings_changed(self) -> None:
        self._workspace.jobs.cancel(PREVIEW_JOB)
        self._built = None
        self.form.download.hide()
        can_load = self._loader() is not None
        self._allow(can_load)
        if can_load:
            self.preview.dim()
            self._soon.start()

    def _work(self) -> None:
        if self._corpus:
            self.form.split.setEnabled(self._corpus.documents[0].part is None)
            work = partial(_preview, self._corpus, self.form.settings)
            self._workspace.jobs.submit(
                PREVIEW_JOB, "files", work, lambda _: None, self._failed, self._previewed
            )

    def _previewed(self, preview: Preview) -> None:
        self._built = preview.dataset
        self.preview.show_preview(preview)

    def _failed(self, message: str) -> None:
        self._allow(False)
        self.preview.hint(message, can_retry=True, is_error=True)
        self.form.download.setVisible(hub.is_hub_name(pretrained_name(self.form.settings.tokens)))

    def _download(self, name: str) -> None:
        self.form.download.hide()
        work = partial(hub.download, name, None, False)
        jobs = self._workspace.jobs
        jobs.submit(PREVIEW_JOB, "files", work, lambda _: self._retry(), self._failed)

    def _cancel(self) -> None:
        self._workspace.jobs.cancel(PREVIEW_JOB)
        self._allow(self._loader() is not None)
        self.preview.hint("Cancelled.", can_retry=True)

    def _retry(self) -> None:
        self._settings_changed()

    def _allow(self, allowed: bool) -> None:
        self.confirm.setEnabled(allowed)
        self.add.setEnabled(allowed)

    def _show_progress(self) -> None:
        progress = self._workspace.jobs.progress(PREVIEW_JOB)
        if progress:
            self.progress.follow(progress)
        is_slow = progress is not None and (progress.started is None or progress.seconds > 0.25)
        self.progress.setVisible(is_slow)

    def _commit(self, replacing: int | None, is_new: bool = True) -> None:
        """Put the dataset in the workspace, and close. A new one is given models to start with."""
        workspace, loader = self._workspace, self._loader()
        if loader is None or not self.confirm.isEnabled():
            return
        then = partial(welcome, workspace) if is_new else None
        if self._built:
            dataset_id = workspace.put_dataset(self._built, replacing)
            if then:
                then(dataset_id)
        else:
            workspace.load(
                partial(_load_after_closing, loader), self.form.settings, replacing, then
            )
        super().accept()
