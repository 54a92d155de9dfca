"""The menu bar. Every action has a name, by which panels and tests can run it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox

from lmstudio.analysis.notation import Notation
from lmstudio.gui import theme
from lmstudio.gui.panels import TITLES
from lmstudio.gui.top_bar import TITLE
from lmstudio.workspace import layouts, starter

if TYPE_CHECKING:
    from lmstudio.gui.window import Window

Key = QKeySequence.StandardKey
_NOTATION_MENUS = {"unit": "&Unit", "start": "&Start symbol", "added": "&Add-k's name"}


class Menus:
    def __init__(self, window: Window) -> None:
        self._window = window
        self.actions: dict[str, QAction] = {}
        self._ticks: dict[QAction, Callable[[], bool]] = {}
        bar = window.menuBar()
        self.file, self.edit, self.view = (
            bar.addMenu(name) for name in ("&File", "&Edit", "&View")
        )
        self._fill_file()
        self._fill_edit()
        self._fill_view()
        self._fill_notation(bar.addMenu("&Notation"))
        self.add(bar.addMenu("&Help"), "about", f"&About {TITLE}", self._about)

    def add(
        self,
        menu: QMenu,
        name: str,
        text: str,
        do: Callable[[], object],
        keys: str | QKeySequence.StandardKey = "",
        ticked: Callable[[], bool] | None = None,
    ) -> QAction:
        action = self.actions[name] = QAction(text, self._window)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: do())
        menu.addAction(action)
        # On the window too, so that the shortcut works while the menu bar is hidden.
        self._window.addAction(action)
        if ticked:
            action.setCheckable(True)
            action.triggered.connect(self.follow)
            self._ticks[action] = ticked
        return action

    def follow(self) -> None:
        workspace = self._window.workspace
        self.actions["undo"].setEnabled(bool(workspace.undo_stack.past))
        self.actions["redo"].setEnabled(bool(workspace.undo_stack.future))
        for name in ("add_model", "edit_dataset"):
            self.actions[name].setEnabled(workspace.active is not None)
        for action, ticked in self._ticks.items():
            action.setChecked(ticked())

    def _fill_file(self) -> None:
        window, menu = self._window, self.file
        files, workspace = window.files, window.workspace
        self.add(menu, "new", "&New", window.saved.new, "Ctrl+N")
        self.add(menu, "open", "&Open…", window.saved.choose, "Ctrl+O")
        menu.addMenu(window.saved.recent_menu)
        self.add(menu, "save", "&Save", window.saved.save, "Ctrl+S")
        self.add(menu, "save_as", "Save &as…", window.saved.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        texts = [
            self.add(menu, "open_text", "Open &text…", files.import_text, "Ctrl+T"),
            self.add(menu, "library", "Corpus &library…", partial(files.import_text, library=True)),
            self.add(menu, "paste_text", "&Paste a text…", files.paste, "Ctrl+Shift+V"),
            self.add(menu, "toy", "Type a to&y corpus", partial(starter.open_toy, workspace)),
        ]
        window.sidebar.text_menu.addActions(texts)
        menu.addSeparator()
        self.add(menu, "import_arpa", "&Import ARPA model…", files.choose_arpa)
        self.add(
            menu,
            "export_arpa",
            "&Export model as ARPA…",
            lambda: files.export_arpa(workspace.selected.id if workspace.selected else None),
        )
        self.add(menu, "report", "Export &HTML report…", window.exports.save_report)
        self.add(menu, "copy_python", "&Copy as Python", window.exports.copy_python)
        menu.addSeparator()
        self.add(menu, "quit", "&Quit", window.close, "Ctrl+Q").setMenuRole(
            QAction.MenuRole.QuitRole
        )

    def _fill_edit(self) -> None:
        window, menu, workspace = self._window, self.edit, self._window.workspace
        self.add(menu, "undo", "&Undo", workspace.undo, Key.Undo)
        self.add(menu, "redo", "&Redo", workspace.redo).setShortcuts(Key.Redo)
        menu.addSeparator()
        self.add(menu, "add_model", "Add &model…", window.sidebar.show_kinds, "Ctrl+M")
        self.add(
            menu,
            "edit_dataset",
            "&Tokens, vocabulary and split…",
            lambda: window.files.import_text(
                editing=active.id if (active := workspace.active) else None
            ),
        )
        menu.addSeparator()
        self.add(menu, "sentence", "Go to the &sentence", window.sentence_bar.take_focus, "Ctrl+L")
        self.add(menu, "draw", "&Draw a sentence", window.sentence_bar.draw_sentence, "Ctrl+D")

    def _fill_view(self) -> None:
        window, menu, selection = self._window, self.view, self._window.workspace.selection
        for number, name in enumerate(layouts.LAYOUTS, 1):
            self.add(
                menu, f"layout_{name}", name, partial(selection.set, layout=name), f"Ctrl+{number}"
            )
        panels = menu.addMenu("Show &panel")
        for name, title in TITLES.items():
            self.add(panels, f"show_{name}", title, partial(window.area.reveal, name))
        self.add(
            menu, "reset_layout", "&Reset this layout", partial(layouts.arrange, selection, None)
        )
        menu.addSeparator()
        self.add(
            menu,
            "show_test",
            "Show &test results",
            lambda: selection.set(show_test=not selection.show_test),
            ticked=lambda: selection.show_test,
        )
        self.add(
            menu,
            "conceal",
            "&Hide values until clicked",
            lambda: selection.set(conceal=not selection.conceal),
            "Ctrl+Shift+H",
            lambda: selection.conceal,
        )
        menu.addSeparator()
        self.add(
            menu,
            "dark",
            "&Dark theme",
            lambda: window.set_theme(replace(theme.current(), dark=not theme.current().dark)),
            "Ctrl+Shift+D",
            lambda: theme.current().dark,
        )
        zoom_in = self.add(menu, "zoom_in", "Zoom &in", partial(window.zoom, 0.1))
        zoom_in.setShortcuts([QKeySequence(Key.ZoomIn), QKeySequence("Ctrl+=")])
        self.add(menu, "zoom_out", "Zoom &out", partial(window.zoom, -0.1), Key.ZoomOut)
        self.add(menu, "zoom_reset", "&Actual size", partial(window.zoom, None), "Ctrl+0")

    def _fill_notation(self, menu: QMenu) -> None:
        selection = self._window.workspace.selection

        def choose(name: str, choice: str) -> None:
            selection.set(notation=selection.notation.replace(**{name: choice}))

        def chosen(name: str, choice: str) -> bool:
            return bool(getattr(selection.notation, name) == choice)

        for name, title in _NOTATION_MENUS.items():
            choices = menu.addMenu(title)
            for choice in Notation.setting(name).choices:
                do, ticked = partial(choose, name, choice), partial(chosen, name, choice)
                self.add(choices, f"{name}_{choice}", choice, do, ticked=ticked)

    def _about(self) -> None:
        QMessageBox.about(
            self._window,
            f"About {TITLE}",
            f"<b>{TITLE}</b> {version('lmstudio-lab')}<p>See how language models work. "
            "Free software under the MIT licence.</p><p>The built-in State of the Union addresses "
            "are in the public domain, transcribed by the American Presidency Project.</p>",
        )
