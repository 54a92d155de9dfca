"""The places that the import dialog can take a text from, one page each."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFileDialog,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QWidget,
)

from lmstudio.gui.widgets.basics import Label, button, column, row, tooltip
from lmstudio.gui.widgets.corpus_editor import LONGEST_EDITABLE, CorpusEditor
from lmstudio.progress import Progress
from lmstudio.text import library
from lmstudio.text.corpus import PART_NAMES, PARTS, Corpus, Part
from lmstudio.text.files import KNOWN_SUFFIXES, size_limit
from lmstudio.text.reading import (
    ReadingDetails,
    ReadingSettings,
    read_corpus,
    read_parts,
    read_pasted,
)

#: Runs on a worker, so it holds no widget.
CorpusLoader = Callable[[Progress], Corpus]

_TEXT_FILES = f"All files (*);;Usual texts ({' '.join('*' + suffix for suffix in KNOWN_SUFFIXES)})"
_PART_WORDS: dict[str, Part] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def _part_named(path: Path) -> Part | None:
    words = re.findall("[a-z]+", path.name.lower())
    return next((_PART_WORDS[word] for word in reversed(words) if word in _PART_WORDS), None)


def is_split(paths: Sequence[Path]) -> bool:
    """Whether the names say that these are a training file and its held-out files."""
    parts = set(map(_part_named, paths))
    return len(parts) == len(paths) > 1 and "train" in parts and None not in parts


class SourcePage(QWidget):
    changed = Signal()
    #: What the preview says until there is something to read.
    prompt = ""
    #: Whether the reading settings apply.
    reads_files = True

    def loader(self, settings: ReadingSettings, findings: ReadingDetails) -> CorpusLoader | None:
        raise NotImplementedError

    def _browse(self, mode: QFileDialog.FileMode, then: Callable[[list[Path]], object]) -> None:
        is_folder = mode == QFileDialog.FileMode.Directory
        dialog = QFileDialog(self, "Choose a folder" if is_folder else "Choose a text")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(mode)
        if not is_folder:
            dialog.setNameFilter(_TEXT_FILES)
        dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
        dialog.open()


class FilesPage(SourcePage):
    prompt = "Add files or a folder, or drop them here, to see their tokens."

    def __init__(self) -> None:
        super().__init__()
        self.paths: list[Path] = []
        self.list = QListWidget()
        self.list.setAccessibleName("Files")
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        modes = QFileDialog.FileMode
        self.add_files = button("Add files…", lambda: self._browse(modes.ExistingFiles, self.add))
        self.add_folder = button("Add a folder…", lambda: self._browse(modes.Directory, self.add))
        self.remove = button("Remove", self._remove, "link")
        self.remove.setEnabled(False)
        kinds = (
            "Text, PDF, Word, web pages, tables, JSON and more, also in archives. "
            f"Up to {size_limit()}."
        )
        buttons = row(self.add_files, self.add_folder, None, self.remove)
        self.setLayout(column(buttons, Label(kinds, "muted", wrap=True), self.list, stretch=2))

    def add(self, paths: Sequence[Path]) -> None:
        self._show(list(dict.fromkeys([*self.paths, *paths])))

    def loader(self, settings: ReadingSettings, findings: ReadingDetails) -> CorpusLoader | None:
        if not self.paths:
            return None
        return partial(read_corpus, tuple(self.paths), settings=settings, findings=findings)

    def _remove(self) -> None:
        self._show([path for at, path in enumerate(self.paths) if at != self.list.currentRow()])

    def _show(self, paths: list[Path]) -> None:
        self.paths = paths
        self.list.clear()
        for at, path in enumerate(paths):
            self.list.addItem(path.name or str(path))
            self.list.item(at).setToolTip(tooltip(str(path)))
        self.list.setCurrentRow(len(paths) - 1)
        self.remove.setEnabled(bool(paths))
        self.changed.emit()


class PartsPage(SourcePage):
    prompt = "Choose a training file to see its tokens."

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[Part, QLineEdit] = {}
        grid = QGridLayout()
        for at, part in enumerate(PARTS):
            name = PART_NAMES[part]
            field = self.fields[part] = QLineEdit()
            field.setPlaceholderText("a file or folder" if part == "train" else "optional")
            field.setAccessibleName(f"{name} file")
            field.textChanged.connect(self.changed)
            browse = button("…", partial(self._choose, field), "icon", f"Choose the {name} file")
            for across, widget in enumerate((Label(name, "muted"), field, browse)):
                grid.addWidget(widget, at, across)
        about = (
            "For a text that is already split, as benchmarks are. If it is already tokenized "
            "too, choose the tokens “split at spaces”."
        )
        self.setLayout(column(Label(about, "muted", wrap=True), grid, None))

    def add(self, paths: Sequence[Path]) -> None:
        """Put each file where its name says, or else in the first empty field."""
        for path in sorted(paths, key=lambda path: _part_named(path) is None):
            fields = [field for part, field in self.fields.items() if part == _part_named(path)]
            fields += [field for field in self.fields.values() if not field.text()]
            if fields:
                fields[0].setText(str(path))

    def loader(self, settings: ReadingSettings, findings: ReadingDetails) -> CorpusLoader | None:
        typed = {part: field.text().strip().strip('"') for part, field in self.fields.items()}
        files = {part: Path(os.path.expanduser(text)) for part, text in typed.items() if text}
        if "train" not in files:
            return None
        return partial(read_parts, files, settings=settings, findings=findings)

    def _choose(self, field: QLineEdit) -> None:
        self._browse(QFileDialog.FileMode.ExistingFile, lambda paths: field.setText(str(paths[0])))


class PastePage(SourcePage):
    prompt = "Type or paste a text to see its tokens."

    def __init__(self) -> None:
        super().__init__()
        self._long_text = ""
        self.editor = CorpusEditor("Pasted text", "Prose, or a sentence on each line")
        self.editor.textChanged.connect(self.changed)
        self.editor.flooded.connect(self.set_text)
        self._remark = Label(role="muted", wrap=True)
        clear = button("Clear", lambda: self.set_text(""), "link")
        self.setLayout(column(self.editor, row(self._remark, clear, stretch=0), stretch=0))

    def set_text(self, text: str) -> None:
        is_long = len(text) > LONGEST_EDITABLE
        self._long_text = text if is_long else ""
        self._remark.setText(f"Showing the start of {len(text):,} characters." if is_long else "")
        self.editor.setReadOnly(is_long)
        self.editor.setPlainText(text[:5000] if is_long else text)

    def loader(self, settings: ReadingSettings, findings: ReadingDetails) -> CorpusLoader | None:
        text = self._long_text or self.editor.toPlainText()
        if not text or text.isspace():
            return None
        return lambda progress: read_pasted(text, settings=settings, findings=findings)


class LibraryPage(SourcePage):
    prompt = "Download this text to see its tokens."
    reads_files = False

    def __init__(self) -> None:
        super().__init__()
        self._entries = list(library.catalogue().values())
        self._wanted = False
        self.list = QListWidget()
        self.list.setAccessibleName("Library")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setSpacing(2)
        self.list.addItems([entry.title for entry in self._entries])
        self.about, self.credit = Label(wrap=True), Label(role="muted", wrap=True)
        self.download = button("Download", self.fetch)
        self.setLayout(column(self.list, self.about, self.credit, self.download, stretch=0))
        self.list.currentRowChanged.connect(self._chosen)
        self.list.setCurrentRow(0)

    @property
    def entry(self) -> library.Entry:
        return self._entries[self.list.currentRow()]

    def loader(self, settings: ReadingSettings, findings: ReadingDetails) -> CorpusLoader | None:
        """Nothing is fetched until the user asks for it."""
        entry = self.entry
        return (
            partial(library.load, entry.name) if self._wanted or not entry.needs_download else None
        )

    def describe(self) -> None:
        for at, each in enumerate(self._entries):
            remark = "  ·  download" if each.needs_download else ""
            self.list.item(at).setText(f"{each.title}  ·  {each.words:,} words{remark}")
        entry = self.entry
        self.about.setText(entry.description)
        self.credit.setText(f"{entry.licence}. {entry.credit}")
        self.download.setText(f"Download ({entry.size / 1e6:.1f} MB)")
        self.download.setVisible(entry.needs_download)

    def fetch(self) -> None:
        self._wanted = True
        self.changed.emit()

    def withdraw(self) -> None:
        self._wanted = False

    def _chosen(self) -> None:
        self.withdraw()
        self.describe()
        self.changed.emit()
