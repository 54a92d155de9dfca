"""The centre of the window: the current layout's tiles, in splitters."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from lmstudio.gui.panel import Panel
from lmstudio.gui.panels import TITLES, make_panel
from lmstudio.gui.tab_order import tab_stops
from lmstudio.gui.tile import Tile
from lmstudio.gui.widgets.basics import Label, button, column, discard, holder, row
from lmstudio.workspace import layouts
from lmstudio.workspace.panel_tree import Split, Tabs, Tree
from lmstudio.workspace.workspace import Workspace

_SIDES = {
    "left": "Left of",
    "right": "Right of",
    "top": "Above",
    "bottom": "Below",
    "centre": "Among the tabs of",
}


def _shape(tree: Tree) -> object:
    """What a tree's widgets depend on: not its sizes, or which tabs are in front."""
    if isinstance(tree, Tabs):
        return tree.panels
    return tree.direction, [_shape(part) for part in tree.parts]


class PanelArea(QWidget):
    #: A panel asks for the menu action of this name.
    command = Signal(str)
    #: A panel's menu is about to open, and may be added to.
    menu_opening = Signal(QMenu, Panel)
    maximised_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self.panels: dict[str, Panel] = {}
        #: For a panel that belongs to a layer above the workspace, what else it is made with.
        self.needs: dict[str, tuple[object, ...]] = {}
        self.tiles: list[Tile] = []
        #: The layout and the name of the panel that fills the area, if one does.
        self._maximised: tuple[str, str] | None = None
        self._root: QWidget | None = None
        self._shown: Tree | None = None
        self._box = column()
        self.setLayout(self._box)

    def panel(self, name: str) -> Panel:
        """The one panel of this name, made when it is first asked for."""
        if name not in self.panels:
            panel = self.panels[name] = make_panel(name, self._workspace, *self.needs.get(name, ()))
            panel.setParent(self.window())
            panel.command.connect(self.command)
        return self.panels[name]

    def discard_panels(self) -> None:
        """With all that they hold. `follow` makes those on show again, from their options."""
        for tile in self.tiles:
            tile.release()
        for panel in self.panels.values():
            discard(panel)
            # A refresh that is due would ask a question, and its answer would find no panel.
            for timer in panel.findChildren(QTimer):
                timer.stop()
            panel.forget()
        self.panels, self._shown = {}, None

    def reveal(self, name: str) -> Panel:
        """Bring a panel to the front, adding it to the layout if need be."""
        self._maximised = None
        self._arrange(layouts.showing(self._tree, name))
        return self.panel(name)

    @property
    def maximised(self) -> str | None:
        here = self._maximised and self._maximised[0] == self._selection.layout
        return self._maximised[1] if self._maximised and here else None

    def maximise(self, name: str | None) -> None:
        """Let one panel fill the area. With None or the same name again, restore the rest."""
        self._maximised = (self._selection.layout, name) if name and not self.maximised else None
        self.follow()
        self.maximised_changed.emit()

    def follow(self) -> None:
        """Match the selection's layout, and let the visible panels catch up."""
        tree = layouts.tabs(self.maximised) if self.maximised else self._tree
        focused = self.window().focusWidget()
        displaced = (
            focused if focused and tree != self._shown and self.isAncestorOf(focused) else None
        )
        if displaced:
            # When a panel is hidden, Qt would pass its focus to any widget, and so select a card.
            self.setFocus()
        if self._shown is None or _shape(tree) != _shape(self._shown):
            self._rebuild(tree)
        if tree != self._shown and self._root:
            self._shown = tree
            self._apply(self._root, tree)
        if displaced:
            (displaced if displaced.isVisible() else next(tab_stops(self), self)).setFocus()
        for panel in self.panels.values():
            panel.invalidate()

    def refresh_leaders(self) -> None:
        """After `follow`, so that their workers are busy while the rest of the window paints."""
        for panel in self.panels.values():
            if panel.leads and panel.isVisible():
                panel.refresh_now()

    @property
    def _tree(self) -> Tree:
        """Without the panels that a file names and this version does not have."""
        tree = layouts.current_tree(self._selection)
        return layouts.without(tree, *(name for name in tree.panels if name not in TITLES))

    def _arrange(self, tree: Tree | None) -> None:
        layouts.arrange(self._selection, tree)
        self.follow()

    def _rebuild(self, tree: Tree) -> None:
        for tile in self.tiles:
            tile.release()
        self.tiles, self._shown = [], None
        if self._root:
            discard(self._root)
        self._root = self._build(tree)
        self._box.addWidget(self._root)
        # A layout shows it only later, and until then its panels would pass for up to date.
        self._root.show()

    def _build(self, tree: Tree) -> QWidget:
        if not tree.panels:
            restore = button("Restore this layout", partial(self._arrange, None))
            words = Label("Every panel of this layout is closed.", "hint")
            return holder(column(None, row(None, words, restore, None), None))
        if isinstance(tree, Tabs):
            tile = Tile(list(tree.panels), self.panel)
            tile.tab_chosen.connect(self.reveal)
            tile.maximise.connect(self.maximise)
            tile.menu_wanted.connect(self._open_menu)
            tile.dropped.connect(self._move, Qt.ConnectionType.QueuedConnection)
            self.tiles.append(tile)
            return tile
        across = tree.direction == "row"
        splitter = QSplitter(Qt.Orientation.Horizontal if across else Qt.Orientation.Vertical)
        splitter.setHandleWidth(7)
        splitter.setChildrenCollapsible(False)
        for child in tree.parts:
            splitter.addWidget(self._build(child))
        splitter.splitterMoved.connect(self._remember_sizes)
        return splitter

    def _apply(self, widget: QWidget | None, tree: Tree) -> None:
        if isinstance(widget, Tile) and isinstance(tree, Tabs):
            widget.show_panel(tree.current)
        elif isinstance(widget, QSplitter) and isinstance(tree, Split):
            widget.setSizes([round(10_000 * size / sum(tree.sizes)) for size in tree.sizes])
            for index, child in enumerate(tree.parts):
                self._apply(widget.widget(index), child)

    def _measured(self, widget: QWidget | None, tree: Tree) -> Tree:
        if not (isinstance(widget, QSplitter) and isinstance(tree, Split)):
            return tree
        parts = tuple(self._measured(widget.widget(i), part) for i, part in enumerate(tree.parts))
        sizes = tuple(widget.sizes())
        return Split(tree.direction, parts, sizes if any(sizes) else tree.sizes)

    def _remember_sizes(self) -> None:
        self._shown = self._measured(self._root, self._tree)
        layouts.arrange(self._selection, self._shown)

    def _move(self, name: str, target: str, side: str) -> None:
        self._arrange(layouts.moved(self._tree, name, target, side))

    def _close(self, name: str) -> None:
        self._maximised = None
        self._arrange(layouts.without(self._tree, name))

    def panel_menu(self, name: str) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.menu_opening.emit(menu, self.panel(name))
        menu.addSeparator()
        menu.addAction("Restore" if self.maximised else "Maximise", partial(self.maximise, name))
        others = [tile.current for tile in self.tiles if tile.current != name]
        moving = menu.addMenu("Move")
        moving.setEnabled(bool(others))
        for side, words in _SIDES.items():
            places = moving.addMenu(words)
            for other in others:
                places.addAction(TITLES[other], partial(self._move, name, other, side))
        menu.addAction("Close", partial(self._close, name))
        return menu

    def _open_menu(self, name: str, place: QPoint) -> None:
        self.panel_menu(name).popup(place)
