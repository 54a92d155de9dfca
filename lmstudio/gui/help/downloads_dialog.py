"""Help › Downloads: the texts and models that take room on this computer."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFrame, QPushButton, QWidget

from lmstudio.gui import theme
from lmstudio.gui.saving.question import Answer, ask_user
from lmstudio.gui.widgets.basics import (
    ElidedLabel,
    Label,
    button,
    column,
    discard,
    frame,
    holder,
    row,
    scrolling,
    tooltip,
)
from lmstudio.health.downloads import KIND_NAMES, Download, list_downloads, remove, size_in_words
from lmstudio.progress import Progress
from lmstudio.workspace.workspace import Workspace

_JOB = "downloads"
_ABOUT = (
    "Library texts and pretrained models are kept, so that they work offline. "
    "Removing one changes no saved file."
)
_SHARED = (
    "This program did not download all of it. Other programs share Hugging Face's cache, and "
    "one that uses it will have to download it again."
)
_FETCHED_AGAIN = "It is downloaded again when you next ask for it."
_MODEL = f"{_FETCHED_AGAIN} Other programs that share Hugging Face's cache lose it too."
_RISKS = {
    "text": _FETCHED_AGAIN,
    "model": _MODEL,
    "tokens": _MODEL,
    "unpacked": "They are unpacked again when you next open the file that carries them.",
}


def _listed_after(removing: Download | None, progress: Progress) -> list[Download]:
    if removing:
        remove(removing)
    return list_downloads()


class DownloadsDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._jobs = workspace.jobs
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Downloads")
        px = theme.current().px
        self.total, self.error = Label("Measuring…", "title"), Label(role="error", wrap=True)
        self._list, self._cards = column(), list[QFrame]()
        self.remove_buttons: dict[str, QPushButton] = {}
        close = button("Close", self.reject, "primary")
        close.setDefault(True)
        titles = column(self.total, Label(_ABOUT, "muted", wrap=True), spacing=px(2))
        listing = scrolling(holder(column(self._list, None)))
        whole = column(titles, listing, self.error, row(None, close), spacing=px(12), stretch=1)
        whole.setContentsMargins(*[px(16)] * 4)
        self.setLayout(whole)
        self.resize(px(600), min(px(420), parent.height()))
        self._list_after(None)

    def done(self, result: int) -> None:
        self._jobs.cancel(_JOB)
        super().done(result)

    def _list_after(self, removing: Download | None) -> None:
        self.error.say("")
        work = partial(_listed_after, removing)
        self._jobs.add(_JOB, "files", work, self._show, self.error.say)

    def _show(self, downloads: list[Download]) -> None:
        total = size_in_words(sum(one.bytes for one in downloads))
        self.total.setText(f"{total} in all" if downloads else "Nothing is downloaded")
        for card in self._cards:
            discard(card)
        self.remove_buttons = {}
        self._cards = [self._card(one) for one in downloads]
        for card in self._cards:
            self._list.addWidget(card)
            card.show()

    def _card(self, one: Download) -> QFrame:
        px = theme.current().px
        about = KIND_NAMES[one.kind] + (" · from another program" if one.shared else "")
        kind = Label(about, "warning" if one.shared else "muted")
        remover = self.remove_buttons[one.name] = button("Remove…", partial(self._ask, one), "link")
        remover.setAccessibleName(f"Remove {one.name}")
        names = column(ElidedLabel(one.name, "strong"), kind, spacing=0)
        line = row(names, Label(size_in_words(one.bytes)), remover, spacing=px(12), stretch=0)
        line.setContentsMargins(px(10), px(6), px(8), px(6))
        card = frame("card")
        card.setToolTip(tooltip(str(one.path)))
        card.setLayout(line)
        return card

    def _ask(self, one: Download) -> None:
        words = "&Remove anyway" if one.shared else "&Remove"
        ask_user(
            self,
            f"Remove {one.name} ({size_in_words(one.bytes)}) from this computer?",
            _SHARED if one.shared else _RISKS[one.kind],
            {Answer.Discard: (words, partial(self._list_after, one))},
        )
