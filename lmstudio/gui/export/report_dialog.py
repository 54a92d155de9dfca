"""Putting the report's figures and notes in order, and writing the notes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QDialog, QListWidget, QPlainTextEdit, QWidget

from lmstudio.gui import theme
from lmstudio.gui.export.preview import FigurePreview
from lmstudio.gui.widgets.basics import Label, button, column, row
from lmstudio.workspace.storage.schema import Pick, PickedFigure, PickedNote

_HOW = (
    "To add a figure, choose Add to report in a panel's ⋯ menu. With nothing in this list, the "
    "report has the usual figures."
)
_NOTE = r"Write Markdown, such as ## A heading, and formulas such as $\frac{c + 1}{N + V}$."


def _name(pick: Pick) -> str:
    if isinstance(pick, PickedFigure):
        return f"Figure: {pick.title}"
    return f"Note: {' '.join(pick.text[:80].split())}"


class ReportDialog(QDialog):
    """It edits a draft, so Cancel brings back whatever was removed."""

    def __init__(
        self,
        parent: QWidget,
        picks: Sequence[Pick],
        keep: Callable[[tuple[Pick, ...]], object],
        export: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Report contents")
        self._picks, self._export = list(picks), export
        px = theme.current().px
        self.list = QListWidget()
        self.list.setAccessibleName("Figures and notes")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.currentRowChanged.connect(self._show)
        self.preview, self.about = FigurePreview(), Label(role="muted", wrap=True)
        self.text = QPlainTextEdit()
        self.text.setAccessibleName("Note or caption")
        self.text.setTabChangesFocus(True)
        self.text.textChanged.connect(self._take_text)
        self.add_note = button("Add a note", self._add_note)
        self.up = button("Up", lambda: self._move(-1))
        self.down = button("Down", lambda: self._move(1))
        self.remove = button("Remove", self._remove)
        self.export = button("Export HTML report…", self._accept_and_export, "primary")
        changes = row(self.add_note, self.up, self.down, self.remove)
        chosen = column(self.preview, self.about, self.text)
        chosen.setStretch(0, 4)
        chosen.setStretch(2, 1)
        self.ok = button("OK", self.accept)
        buttons = row(self.export, None, self.ok, button("Cancel", self.reject))
        beside = row(column(self.list, changes), chosen, spacing=10, stretch=1)
        whole = column(Label(_HOW, "muted", wrap=True), beside, buttons, spacing=10, stretch=1)
        whole.setContentsMargins(12, 12, 12, 12)
        self.setLayout(whole)
        self.accepted.connect(lambda: keep(self._kept()))
        self.resize(px(940), px(540))
        self._list(len(self._picks) - 1)

    def _kept(self) -> tuple[Pick, ...]:
        """Without notes that were left empty."""
        return tuple(p for p in self._picks if isinstance(p, PickedFigure) or p.text.strip())

    def _accept_and_export(self) -> None:
        self.accept()
        self._export()

    def _list(self, current: int) -> None:
        self.list.blockSignals(True)
        self.list.clear()
        self.list.addItems([_name(pick) for pick in self._picks])
        self.list.setCurrentRow(current)
        self.list.blockSignals(False)
        self._show(current)

    def _show(self, place: int) -> None:
        pick = self._picks[place] if place >= 0 else None
        self.up.setEnabled(place > 0)
        self.down.setEnabled(0 <= place < len(self._picks) - 1)
        self.remove.setEnabled(pick is not None)
        self.preview.setVisible(isinstance(pick, PickedFigure))
        if isinstance(pick, PickedFigure):
            self.preview.show_image(QImage.fromData(pick.png, "PNG"))  # type: ignore[arg-type]
        self.about.say(_NOTE if isinstance(pick, PickedNote) else "Caption" if pick else "")
        self.text.setEnabled(pick is not None)
        self.text.blockSignals(True)
        self.text.setPlainText(pick.text if pick else "")
        self.text.blockSignals(False)

    def _take_text(self) -> None:
        place = self.list.currentRow()
        self._picks[place] = replace(self._picks[place], text=self.text.toPlainText())
        self.list.item(place).setText(_name(self._picks[place]))

    def _add_note(self) -> None:
        place = self.list.currentRow() + 1
        self._picks.insert(place, PickedNote(text=""))
        self._list(place)
        self.text.setFocus()

    def _move(self, by: int) -> None:
        place = self.list.currentRow()
        self._picks.insert(place + by, self._picks.pop(place))
        self._list(place + by)

    def _remove(self) -> None:
        place = self.list.currentRow()
        del self._picks[place]
        self._list(min(place, len(self._picks) - 1))
