"""The controls with which a panel chooses a text to measure on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QApplication, QMenu, QPushButton

from lmstudio.gui import terms
from lmstudio.gui.importing.file_actions import choose_file
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, holder, literal, row, tooltip
from lmstudio.gui.widgets.option_chooser import OptionChooser
from lmstudio.text import library
from lmstudio.text.reading import read_corpus, read_pasted
from lmstudio.workspace import other_texts
from lmstudio.workspace.other_texts import TextToMeasure
from lmstudio.workspace.workspace import Workspace


class AddTextButton(QPushButton):
    """Adds a text to measure on, and hands its key to `then`."""

    def __init__(self, workspace: Workspace, then: Callable[[str], object]) -> None:
        super().__init__("Add a text")
        self.setProperty("role", "link")
        self.setToolTip(tooltip("Measure the models on any other text. Nothing trains on it."))
        self._workspace, self._add = workspace, partial(other_texts.add, workspace, then=then)
        self.choices = QMenu(self)
        self.choices.aboutToShow.connect(self.list_choices)
        self.setMenu(self.choices)

    def list_choices(self) -> None:
        menu, selection = self.choices, self._workspace.selection
        menu.clear()
        menu.addAction("From a file…", self._choose_file)
        menu.addAction("From the clipboard", self._paste)
        menu.addSeparator()
        for entry in library.catalogue().values():
            if not entry.url and entry.words < 1_000_000:
                read = partial(library.load, entry.name)
                menu.addAction(literal(entry.title), partial(self._add, read))
        menu.addSeparator()
        for name in selection.added_texts:
            menu.addAction(literal(f"Remove {name}"), partial(other_texts.remove, selection, name))

    def add_file(self, path: Path) -> None:
        self._add(partial(read_corpus, [path]))

    def _choose_file(self) -> None:
        choose_file(self.window(), "Choose a text to measure on", "", self.add_file)

    def _paste(self) -> None:
        if (text := QApplication.clipboard().text()).strip():
            self._add(lambda _: read_pasted(text))
        else:
            self._workspace.tell("There is no text on the clipboard.")


class ShowTestButton(QPushButton):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setProperty("role", "link")
        self.setToolTip(tooltip(terms.TEST))
        self._workspace = workspace
        selection = workspace.selection
        self.clicked.connect(lambda: selection.set(show_test=not selection.show_test))

    def follow(self) -> None:
        dataset, showing = self._workspace.dataset, self._workspace.selection.show_test
        self.setText("Hide test figures" if showing else "Show test figures")
        self.setEnabled(showing or bool(dataset and len(dataset.test)))


class TextChoice:
    """Adds its controls to a panel, and keeps the choice in the option "panel.text"."""

    def __init__(self, panel: Panel) -> None:
        self._workspace = workspace = panel.workspace
        self.chooser = OptionChooser(panel.selection, f"{panel.name}.text", "Text to measure on")
        self.add = AddTextButton(workspace, self.chooser.choose)
        self.test = ShowTestButton(workspace)
        self.test.clicked.connect(partial(self.chooser.choose, None))
        self._widgets = holder(row(Label("on", "muted"), self.chooser)), self.add, self.test
        for widget in self._widgets:
            panel.controls.addWidget(widget)

    def set_visible(self, visible: bool) -> None:
        for widget in self._widgets:
            widget.setVisible(visible)

    def source(self) -> TextToMeasure | None:
        """Bring the controls up to date. None if there is no text at all."""
        self.test.follow()
        sources = other_texts.sources(self._workspace)
        titles = {key: source.title for key, source in sources.items()}
        return sources.get(self.chooser.offer(titles, next(iter(sources), "")))
