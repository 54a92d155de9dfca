"""Help in the window: its menu, what the search box finds, and the offer of the tour."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from lmstudio.errors import InputError
from lmstudio.gui.help.search_box import MOST_LISTED, Destination, SearchBox, matching
from lmstudio.gui.help.tour import Invitation, Tour
from lmstudio.gui.menus import Menus, plain
from lmstudio.gui.panel_area import PanelArea
from lmstudio.gui.panels import PANELS
from lmstudio.gui.sentence_bar import SentenceBar
from lmstudio.gui.sidebar.sidebar import Sidebar
from lmstudio.gui.widgets.basics import discard
from lmstudio.lessons import own
from lmstudio.lessons.lesson import Lesson
from lmstudio.lessons.player import Player
from lmstudio.models.kind import Kind
from lmstudio.models.registry import all_kinds
from lmstudio.progress import Progress

if TYPE_CHECKING:
    from lmstudio.gui.help.help_window import HelpWindow

#: The preference that says that the tour needs no more offering.
_TOUR_SEEN = "tour_seen"
#: Qt's standard shortcuts include these keys, which few keyboards have.
_RARE_KEYS = [QKeySequence(key) for key in (Qt.Key.Key_Undo, Qt.Key.Key_Redo)]
Catalogue = tuple[tuple[Lesson, ...], list[Kind]]


def _read_catalogue(progress: Progress) -> Catalogue:
    from lmstudio.lessons.built_in import built_in

    return built_in(), all_kinds()


def _about(lesson: Lesson) -> str:
    return "\n".join([lesson.summary, *(step.title for step in lesson.steps)])


def _keys_of(action: QAction) -> str:
    native = QKeySequence.SequenceFormat.NativeText
    usual = (keys for keys in action.shortcuts() if keys not in _RARE_KEYS)
    return ", ".join(dict.fromkeys(keys.toString(native) for keys in usual))


class Guide:
    def __init__(
        self,
        window: QWidget,
        preferences: QSettings,
        menus: Menus,
        area: PanelArea,
        sidebar: Sidebar,
        sentence_bar: SentenceBar,
        player: Player,
    ) -> None:
        self._window, self._preferences, self._menus = window, preferences, menus
        self._area, self._sidebar, self._sentence_bar = area, sidebar, sentence_bar
        self._player, self._workspace = player, player.document.workspace
        self._catalogue: Catalogue = ((), [])
        self.invitation: Invitation | None = None
        self.tour: Tour | None = None
        self.help: HelpWindow | None = None
        self.search = SearchBox(window, self._find)
        self.search.entered.connect(self._fetch_catalogue)

    def add_actions(self) -> None:
        add = partial(self._menus.add, self._menus.help)
        add("search", "&Find a panel, action or lesson", self.search.take_focus, "Ctrl+F")
        add("tour", "One-minute &tour", self.start_tour)
        self._menus.help.addSeparator()
        add("manual", "&Manual", partial(self.open_help, "getting-started.md"), "F1")
        add("keys", "&Keys", partial(self.open_help, "keys"))
        add("glossary", "&Glossary", partial(self.open_help, "glossary"))
        self._menus.help.addSeparator()

    def follow(self, presenting: bool) -> None:
        """A lesson and a talk have the stage to themselves."""
        staged = presenting or self._player.lesson is not None
        self._menus.actions["search"].setEnabled(not presenting)
        if self.invitation:
            self.invitation.setVisible(not staged)
        if self.tour and staged:
            self.tour.end()

    def restyle(self) -> None:
        if self.help:
            self.help.draw_page()

    # The tour

    def offer_tour(self) -> None:
        if not self._preferences.value(_TOUR_SEEN, False, bool):
            self.invitation = Invitation(self.start_tour, self._stop_offering)
            self._sidebar.put_on_top(self.invitation)

    def start_tour(self) -> None:
        self._stop_offering()
        self._player.leave()
        self._workspace.selection.set(layout="Overview")
        self._area.maximise(None)
        if self.tour is None:
            self.tour = Tour(self._window, self._part_named)
            self.tour.ended.connect(self._sentence_bar.take_focus)
        self.tour.go(0)
        # The first stop asks for a sentence.
        self._sentence_bar.take_focus()

    def _stop_offering(self) -> None:
        self._preferences.setValue(_TOUR_SEEN, True)
        if self.invitation:
            discard(self.invitation)
            self.invitation = None

    def _part_named(self, name: str) -> QWidget | None:
        parts: dict[str, QWidget] = {
            "sentence": self._sentence_bar,
            "models": self._sidebar,
            "texts": self._sidebar.open,
            "search": self.search,
        }
        return parts.get(name) or next((t for t in self._area.tiles if name in t.names), None)

    # The manual

    def open_help(self, page: str, anchor: str = "", query: str = "") -> None:
        from lmstudio.gui.help.help_window import HelpWindow
        from lmstudio.gui.help.reference import keys_page

        if self.help is None:
            self.help = HelpWindow(self._workspace, keys_page(self._shortcuts()), self._window)
        self.help.go_to(page, anchor)
        self.help.query.setText(query)
        self.help.show()
        self.help.raise_()
        self.help.activateWindow()

    def _shortcuts(self) -> dict[str, list[tuple[str, str]]]:
        listed: dict[str, list[tuple[str, str]]] = {}
        for name, action in self._menus.actions.items():
            if keys := _keys_of(action):
                menu = self._menus.places[name].partition(" › ")[0] or "While presenting"
                listed.setdefault(menu, []).append((keys, self._menus.titles[name].rstrip("…")))
        return listed

    # The search box

    def _fetch_catalogue(self) -> None:
        def take(catalogue: Catalogue) -> None:
            self._catalogue = catalogue
            self.search.list_results()

        self._workspace.jobs.submit("search", "quick", _read_catalogue, take, self._workspace.tell)

    def _find(self, query: str) -> list[Destination]:
        everything = [*self._actions(), *self._models(), *self._lessons(), *self._terms()]
        look_up = partial(self.open_help, "getting-started.md", query=query)
        in_manual = Destination(f"Search the manual for “{query}”", "Help", look_up)
        found = matching(everything, query)[: MOST_LISTED - 1]
        return sorted([*found, in_manual], key=lambda destination: not destination.enabled)

    def _actions(self) -> list[Destination]:
        found = []
        for name, action in self._menus.actions.items():
            title, _, about = plain(action.text()).partition("\t")
            place = self._menus.places[name]
            if listing := PANELS.get(name.removeprefix("show_")):
                place = f"Panel · {listing.group}"
                found.append(Destination(title, place, action.trigger, listing.summary))
            elif place and name != "search":
                kind = "Layout" if name.startswith("layout_") else place
                where = " · ".join(filter(None, [kind, _keys_of(action)]))
                found.append(Destination(title, where, action.trigger, about, action.isEnabled()))
        return found

    def _models(self) -> list[Destination]:
        has_text = bool(self._workspace.datasets)
        return [
            Destination(
                kind.title,
                "Add a model",
                partial(self._sidebar.add_model, kind.name),
                f"{kind.summary} ({kind.family}, {kind.name})",
                has_text,
            )
            for kind in self._catalogue[1]
        ]

    def _lessons(self) -> list[Destination]:
        found = [
            Destination(one.title, f"Lesson {n}", partial(self._player.start, one), _about(one))
            for n, one in enumerate(self._catalogue[0], 1)
        ]
        titles = self._player.document.lessons
        return found + [Destination(t, "Your lesson", partial(self._play_own, t)) for t in titles]

    def _play_own(self, title: str) -> None:
        try:
            self._player.start(own.playable(self._player.document.lessons, title))
        except InputError as error:
            self._workspace.tell(str(error))

    def _terms(self) -> list[Destination]:
        from lmstudio.gui.help.manual import anchor_of
        from lmstudio.gui.help.reference import GLOSSARY, definitions

        return [
            Destination(term, "Glossary", partial(self.open_help, GLOSSARY, anchor_of(term)))
            for term in definitions()
        ]
