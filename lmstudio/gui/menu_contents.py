"""What the File, Edit, View, Notation and Help menus hold."""

from __future__ import annotations

from functools import partial
from importlib.metadata import version

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMessageBox, QWidget

from lmstudio.analysis.notation import Notation
from lmstudio.gui import theme
from lmstudio.gui.appearance import Appearance
from lmstudio.gui.export.exports import Exports
from lmstudio.gui.importing.file_actions import FileActions
from lmstudio.gui.menus import Menus
from lmstudio.gui.panel_area import PanelArea
from lmstudio.gui.panels import GROUPS, PANELS
from lmstudio.gui.saving.saved_work import SavedWork
from lmstudio.gui.sentence_bar import SentenceBar
from lmstudio.gui.sidebar.sidebar import Sidebar
from lmstudio.gui.top_bar import TITLE
from lmstudio.gui.widgets.basics import literal, tooltip
from lmstudio.models.arpa import why_not_arpa
from lmstudio.workspace import layouts, starter
from lmstudio.workspace.selection import Selection
from lmstudio.workspace.workspace import Workspace

Key = QKeySequence.StandardKey
_NOTATION_MENUS = {"unit": "&Unit", "start": "&Start symbol", "added": "&Add-k's name"}


def fill_file_menu(
    menus: Menus,
    workspace: Workspace,
    saved: SavedWork,
    files: FileActions,
    exports: Exports,
    sidebar: Sidebar,
) -> None:
    def export_arpa() -> None:
        files.export_arpa(workspace.selected.id if workspace.selected else None)

    def fits_arpa() -> bool:
        model = workspace.latest(workspace.selected.id) if workspace.selected else None
        reason = why_not_arpa(model) if model else "Select a model that is ready."
        menus.actions["export_arpa"].setToolTip(tooltip(reason or ""))
        return not reason

    menus.file.setToolTipsVisible(True)
    menu, add = menus.file, partial(menus.add, menus.file)
    add("new", "&New", saved.new, "Ctrl+N")
    add("open", "&Open…", saved.choose, "Ctrl+O")
    menu.addMenu(saved.recent_menu)
    add("save", "&Save", saved.save, "Ctrl+S")
    add("save_as", "Save &as…", saved.save_as, "Ctrl+Shift+S")
    menu.addSeparator()
    texts = [
        add("open_text", "Open &text…", files.import_text, "Ctrl+T"),
        add("library", "Corpus &library…", partial(files.import_text, library=True)),
        add("paste_text", "&Paste a text…", files.paste, "Ctrl+Shift+V"),
        add("toy", "Type a to&y corpus", partial(starter.open_toy, workspace, sidebar.edit_toy)),
    ]
    sidebar.text_menu.addActions(texts)
    menu.addSeparator()
    add("import_arpa", "&Import ARPA model…", files.choose_arpa)
    add("export_arpa", "&Export model as ARPA…", export_arpa, enabled=fits_arpa)
    add(
        "export_split",
        "Export split as &files…",
        files.export_split,
        enabled=lambda: workspace.dataset is not None,
    )
    add("report_contents", "Report contents…", exports.edit_report)
    add("report", "Export &HTML report…", exports.save_report)
    add("copy_python", "&Copy as Python", exports.copy_python)
    menu.addSeparator()
    add("quit", "&Quit", sidebar.window().close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)


def fill_edit_menu(
    menus: Menus, workspace: Workspace, files: FileActions, sidebar: Sidebar, sentence: SentenceBar
) -> None:
    def has_text() -> bool:
        return workspace.active is not None

    def edit_dataset() -> None:
        if workspace.active:
            files.edit_dataset(workspace.active.id)

    menu, add = menus.edit, partial(menus.add, menus.edit)
    undo = add("undo", "&Undo", workspace.undo, Key.Undo, enabled=lambda: bool(workspace.undo_name))
    redo = add("redo", "&Redo", workspace.redo, enabled=lambda: bool(workspace.redo_name))
    menus.retitle(undo, lambda: f"&Undo {literal(workspace.undo_name)}".strip())
    menus.retitle(redo, lambda: f"&Redo {literal(workspace.redo_name)}".strip())
    redo.setShortcuts(Key.Redo)
    menu.addSeparator()
    add("add_model", "Add &model…", sidebar.show_kinds, "Ctrl+M", enabled=has_text)
    add("add_pretrained", "Add &pretrained model…", lambda: sidebar.add_model("pretrained"))
    add("edit_dataset", "&Tokens, vocabulary and split…", edit_dataset, enabled=has_text)
    menu.addSeparator()
    add("sentence", "Go to the &sentence", sentence.take_focus, "Ctrl+L")
    add("draw", "&Draw a sentence", sentence.draw_sentence, "Ctrl+D")


def fill_view_menu(
    menus: Menus, selection: Selection, area: PanelArea, appearance: Appearance
) -> None:
    menu, add = menus.view, partial(menus.add, menus.view)
    for number, name in enumerate(layouts.LAYOUTS, 1):
        add(f"layout_{name}", name, partial(selection.set, layout=name), f"Ctrl+{number}")
    panels = menu.addMenu("Show &panel")
    groups = {group: panels.addMenu(group) for group in GROUPS}
    for name, listing in PANELS.items():
        # A menu writes what follows a tab in a second column.
        text = f"{listing.title}\t{listing.summary}"
        menus.add(groups[listing.group], f"show_{name}", text, partial(area.reveal, name))
    add("reset_layout", "&Reset this layout", partial(layouts.arrange, selection, None))
    menu.addSeparator()
    add(
        "show_test",
        "Show &test results",
        lambda: selection.set(show_test=not selection.show_test),
        ticked=lambda: selection.show_test,
    )
    add(
        "conceal",
        "&Hide values until clicked",
        lambda: selection.set(conceal=not selection.conceal),
        "Ctrl+Shift+H",
        ticked=lambda: selection.conceal,
    )
    menu.addSeparator()
    add("dark", "&Dark theme", appearance.toggle_dark, "Ctrl+Shift+D", lambda: theme.current().dark)
    zoom_in = add("zoom_in", "Zoom &in", partial(appearance.zoom, 0.1))
    zoom_in.setShortcuts([QKeySequence(Key.ZoomIn), QKeySequence("Ctrl+=")])
    add("zoom_out", "Zoom &out", partial(appearance.zoom, -0.1), Key.ZoomOut)
    add("zoom_reset", "&Actual size", partial(appearance.zoom, None), "Ctrl+0")


def fill_notation_menu(menus: Menus, selection: Selection) -> None:
    def choose(name: str, choice: str) -> None:
        selection.set(notation=selection.notation.replace(**{name: choice}))

    def chosen(name: str, choice: str) -> bool:
        return bool(getattr(selection.notation, name) == choice)

    for name, title in _NOTATION_MENUS.items():
        choices = menus.notation.addMenu(title)
        for choice in Notation.setting(name).choices:
            do, ticked = partial(choose, name, choice), partial(chosen, name, choice)
            menus.add(choices, f"{name}_{choice}", choice, do, ticked=ticked)


def fill_help_menu(menus: Menus, workspace: Workspace, window: QWidget) -> None:
    # Few starts need these dialogs, so they are imported when they are wanted.
    def doctor() -> None:
        from lmstudio.gui.doctor_dialog import DoctorDialog

        DoctorDialog(workspace, window).open()

    def downloads() -> None:
        from lmstudio.gui.help.downloads_dialog import DownloadsDialog

        DownloadsDialog(workspace, window).open()

    def error_log() -> None:
        from lmstudio.gui.help.log_dialog import LogDialog

        LogDialog(workspace, window).open()

    add = partial(menus.add, menus.help)
    add("doctor", "&Check this computer…", doctor)
    add("downloads", "&Downloads…", downloads)
    add("error_log", "&Error log…", error_log)
    menus.help.addSeparator()
    add("about", f"&About {TITLE}", partial(_about, window))


def _about(window: QWidget) -> None:
    QMessageBox.about(
        window,
        f"About {TITLE}",
        f"<b>{TITLE}</b> {version('lmstudio-lab')}<p>See how language models work. "
        "Free software under the MIT licence.</p><p>The built-in State of the Union addresses "
        "are in the public domain, transcribed by the American Presidency Project.</p>",
    )
