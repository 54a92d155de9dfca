"""Choosing a text, and saying what in its files is text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QTabBar, QWidget

from lmstudio.gui import theme
from lmstudio.gui.importing.dataset_dialog import PREVIEW_JOB, DatasetDialog, fill_card
from lmstudio.gui.importing.dropped import local_paths
from lmstudio.gui.importing.settings import ReadingForm
from lmstudio.gui.importing.sources import (
    CorpusLoader,
    FilesPage,
    LibraryPage,
    PartsPage,
    PastePage,
    SourcePage,
    is_split,
)
from lmstudio.gui.widgets.basics import column, frame
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings
from lmstudio.text.reading import ReadingDetails, ReadingSettings
from lmstudio.workspace.workspace import Workspace


class ImportDialog(DatasetDialog):
    """Make it, and then call `start`."""

    def __init__(self, workspace: Workspace, parent: QWidget | None = None) -> None:
        verb = "Replace the current text" if workspace.active else "Open"
        super().__init__(workspace, parent, DatasetSettings(), verb)
        self.setWindowTitle("Open a text")
        self.setAcceptDrops(True)

    def start(self, paths: Sequence[Path] = (), text: str = "", library: bool = False) -> None:
        """Open on dropped `paths`, pasted `text` or the `library`.

        Making, filling and showing it take a turn of the event loop each, or they would stall it.
        """
        self._later(self._make_pages, partial(self._fill, paths, text, library), self.open)

    def _later(self, step: Callable[[], object], *rest: Callable[[], object]) -> None:
        def take_step() -> None:
            step()
            if rest:
                self._later(*rest)

        # A timer without a delay would go ahead of the window's other timers.
        timer = QTimer(self, singleShot=True, interval=1)
        timer.timeout.connect(take_step)
        timer.start()

    def _make_pages(self) -> None:
        self.files, self.paste = FilesPage(), PastePage()
        self.library, self.parts = LibraryPage(), PartsPage()
        self._pages: dict[str, SourcePage] = {
            "Files": self.files,
            "Paste": self.paste,
            "Library": self.library,
            "Already split": self.parts,
        }

    def _fill(self, paths: Sequence[Path], text: str, library: bool) -> None:
        self.reading = ReadingForm()
        self._add_pages()

        if library:
            self._show_source(self.library)
        self._take(paths, text)
        self._suggested_tokens = "word"
        for page in self._pages.values():
            page.changed.connect(self._source_changed)
        self.tabs.currentChanged.connect(self._source_changed)
        self.reading.changed.connect(self._text_changed)
        self._source_changed()
        if library:
            self.library.list.setFocus()
        else:
            (self.confirm if self.confirm.isEnabled() else self.files.add_files).setFocus()

    @property
    def source(self) -> SourcePage:
        return list(self._pages.values())[self.tabs.currentIndex()]

    def accept(self) -> None:
        """Put the text under the current models."""
        active = self._workspace.active
        self._commit(active.id if active else None)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasText())

    def dropEvent(self, event: QDropEvent) -> None:
        self._take(local_paths(event.mimeData()), event.mimeData().text())
        event.accept()

    def _take(self, paths: Sequence[Path], text: str) -> None:
        if paths:
            source = self.parts if self.source is self.parts or is_split(paths) else self.files
            source.add(paths)
            self._show_source(source)
        elif text:
            self.paste.set_text(text)
            self._show_source(self.paste)

    def _add_pages(self) -> None:
        self.tabs, pages = QTabBar(drawBase=False, expanding=False), QStackedWidget()
        self.tabs.setAccessibleName("Where the text comes from")
        left, px = frame("card"), theme.current().px
        self._lay_out(1200, left)
        for title, page in self._pages.items():
            self.tabs.addTab(title)
            pages.addWidget(page)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        fill_card(left, column(self.tabs, pages, self.reading, spacing=8, stretch=1))
        left.setFixedWidth(max(px(275), min(px(330), self.width() // 3)))
        for field in self.findChildren(QLineEdit):
            field.setAcceptDrops(False)

    def _show_source(self, source: SourcePage) -> None:
        self.tabs.setCurrentIndex(list(self._pages.values()).index(source))

    def _loader(self) -> CorpusLoader | None:
        return super()._loader() or self.source.loader(self.reading.settings, ReadingDetails())

    def _change(self, changes: Mapping[str, Any]) -> None:
        if changes.keys() <= ReadingSettings.described().keys():
            self.reading.change(**changes)
        else:
            super()._change(changes)
        self.confirm.setFocus()

    def _source_changed(self) -> None:
        if self.source is not self.paste:
            self.preview.show_findings(ReadingDetails(), self.reading.settings)
        self.form.split.setEnabled(self.source is not self.parts)
        self.reading.setVisible(self.source.reads_files)
        self._suggest_tokens(self.library.entry.tokens if self.source is self.library else "word")
        self._text_changed()

    def _suggest_tokens(self, suggested: str) -> None:
        """Follow the text, unless the user has chosen other tokens."""
        if self.form.settings.tokens == self._suggested_tokens != suggested:
            self.form.set_tokens(suggested)
        self._suggested_tokens = suggested

    def _text_changed(self) -> None:
        self._corpus = None
        self._settings_changed()
        if self._loader() is None:
            self.preview.show_findings(ReadingDetails(), self.reading.settings)
            self.preview.hint(self.source.prompt)

    def _work(self) -> None:
        findings = ReadingDetails()
        if self._corpus:
            super()._work()
        elif loader := self.source.loader(self.reading.settings, findings):
            read, unread = partial(self._read, findings), partial(self._unread, findings)
            self._workspace.jobs.submit(PREVIEW_JOB, "files", loader, read, unread)

    def _read(self, findings: ReadingDetails, corpus: Corpus) -> None:
        self._corpus = corpus
        self.preview.show_findings(findings, self.reading.settings)
        if self.focusWidget() in (self.files.add_files, self.files.add_folder):
            self.confirm.setFocus()
        if self.source.reads_files:
            self._suggest_tokens("space" if corpus.tokenized else "word")
        self.library.describe()
        self._work()

    def _unread(self, findings: ReadingDetails, message: str) -> None:
        self.preview.show_findings(findings, self.reading.settings)
        self._failed(message)
        if findings.question:
            self.preview.ask(findings.question)

    def _cancel(self) -> None:
        self.library.withdraw()
        super()._cancel()

    def _retry(self) -> None:
        if self.source is self.library:
            self.library.fetch()
        else:
            self._text_changed()
