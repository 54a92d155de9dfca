"""The window that shows the manual, the keys and the glossary, and searches them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import (
    QDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QTextBrowser,
    QTextEdit,
    QWidget,
)

from lmstudio.gui import theme
from lmstudio.gui.help import manual, reference
from lmstudio.gui.help.manual import ManualPage
from lmstudio.gui.widgets.basics import Label, button, column, holder, row
from lmstudio.progress import Progress
from lmstudio.workspace.workspace import Workspace

_PLACE = Qt.ItemDataRole.UserRole
_IMAGE_WIDTH = 640


@dataclass(frozen=True)
class _Contents:
    pages: list[ManualPage]
    images: dict[str, QImage]


def _read(keys: ManualPage, image_pixels: int, progress: Progress) -> _Contents:
    pages = manual.read_pages()
    pages[1:1] = [keys, reference.glossary_page()]
    smooth = Qt.TransformationMode.SmoothTransformation
    images = {}
    for path in manual.folder().glob("*.png"):
        images[path.name] = QImage(str(path)).scaledToWidth(image_pixels, smooth)
    return _Contents(pages, images)


def _page_style() -> str:
    look = theme.current()
    border, inset, accent = (look.color(role).name() for role in ("border", "inset", "accent"))
    return (
        f"table {{ border-collapse: collapse; margin: 6px 0; }} a {{ color: {accent}; }}"
        f"th, td {{ border: 1px solid {border}; padding: 4px 8px; }}"
        f"th {{ background: {inset}; text-align: left; }}"
        f"pre {{ background: {inset}; white-space: pre-wrap; }} h2, h3 {{ margin-top: 16px; }}"
    )


class HelpWindow(QDialog):
    def __init__(self, workspace: Workspace, keys: ManualPage, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Help")
        px = theme.current().px
        self.resize(min(px(980), parent.width()), min(px(680), parent.height()))
        self._contents = _Contents([], {})
        #: The name of the page on show and an anchor in it, after those that led here.
        self._visited = [(manual.FIRST_PAGE, "")]
        self.query = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True)
        self.query.setAccessibleName("Search the manual")
        self.query.textChanged.connect(self._list)
        self.found = Label(role="muted", wrap=True)
        self.places = QListWidget()
        self.places.setAccessibleName("Pages")
        self.places.setWordWrap(True)
        self.places.setSpacing(px(2))
        self.places.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.places.currentItemChanged.connect(self._chosen)
        self.back = button("‹ Back", self._go_back, "link")
        self.text = QTextBrowser(openLinks=False)
        self.text.setAccessibleName("Page")
        self.text.anchorClicked.connect(self._follow_link)
        side = holder(column(row(self.query, self.back), self.found, self.places, stretch=2))
        side.setFixedWidth(px(250))
        layout = row(side, self.text, spacing=8, stretch=1)
        layout.setContentsMargins(8, 8, 8, 8)
        self.setLayout(layout)
        QShortcut(QKeySequence(QKeySequence.StandardKey.Find), self, self.query.setFocus)
        read = partial(_read, keys, round(_IMAGE_WIDTH * parent.devicePixelRatioF()))
        workspace.jobs.submit("help", "quick", read, self._take, self.found.say)

    @property
    def page_name(self) -> str:
        return self._visited[-1][0]

    def go_to(self, name: str, anchor: str = "") -> None:
        if (name, anchor) != self._visited[-1]:
            self._visited.append((name, anchor))
        self.draw_page()

    def draw_page(self) -> None:
        name, anchor = self._visited[-1]
        self.back.setEnabled(len(self._visited) > 1)
        page = next((page for page in self._contents.pages if page.name == name), None)
        if page is None:
            return
        document, look = self.text.document(), theme.current()
        self.text.setStyleSheet(f"font-size: {look.px(14)}px")
        document.setDefaultStyleSheet(_page_style())
        document.setDocumentMargin(look.px(16))
        for file, image in self._contents.images.items():
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(file), image)
        self.text.setHtml(page.html.replace("<img ", f'<img width="{_IMAGE_WIDTH}" '))
        self.text.scrollToAnchor(anchor)
        self._highlight()
        if not self.query.text().strip():
            self.places.blockSignals(True)
            self.places.setCurrentRow(self._contents.pages.index(page))
            self.places.blockSignals(False)

    def _take(self, contents: _Contents) -> None:
        self._contents = contents
        self._list()

    def _list(self) -> None:
        """The pages or, while there is a query, the sections that answer it."""
        query, pages = self.query.text().strip(), self._contents.pages
        listed = [(page.title, page.name, "") for page in pages]
        if query:
            listed = [
                (" › ".join(dict.fromkeys([page.title, part.heading])), page.name, part.anchor)
                for page, part in manual.search(pages, query)
            ]
        self.found.say("No page has all of these words." if pages and not listed else "")
        self.places.blockSignals(True)
        self.places.clear()
        for words, name, anchor in listed:
            QListWidgetItem(words, self.places).setData(_PLACE, (name, anchor))
        if query and listed:
            self.places.setCurrentRow(0)
            # Each letter typed replaces the place, so that Back does not spell the query out.
            self._visited[-1] = listed[0][1:]
        self.places.blockSignals(False)
        self.draw_page()

    def _chosen(self, item: QListWidgetItem | None) -> None:
        if item:
            self.go_to(*item.data(_PLACE))

    def _go_back(self) -> None:
        self._visited.pop()
        self.draw_page()

    def _follow_link(self, url: QUrl) -> None:
        name = url.fileName() or self.page_name
        if url.scheme() in ("http", "https"):
            QDesktopServices.openUrl(url)
        elif any(page.name == name for page in self._contents.pages):
            self.go_to(name, url.fragment())

    def _highlight(self) -> None:
        marks, document = [], self.text.document()
        # A single letter would be marked all over the page.
        for word in (word for word in self.query.text().split() if len(word) > 1):
            cursor = QTextCursor(document)
            while not (cursor := document.find(word, cursor)).isNull():
                mark = QTextEdit.ExtraSelection()
                mark.cursor = cursor
                mark.format.setBackground(theme.current().ramp(0.25))
                marks.append(mark)
        self.text.setExtraSelections(marks)
