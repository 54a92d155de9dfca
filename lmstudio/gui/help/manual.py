"""The pages of docs/, as HTML that can be searched section by section. Read them on a worker."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

FIRST_PAGE = "getting-started.md"


@dataclass(frozen=True)
class Section:
    heading: str
    anchor: str
    text: str


@dataclass(frozen=True)
class ManualPage:
    #: What links call it, such as "models.md".
    name: str
    html: str
    #: The first has the page's title as its heading.
    sections: tuple[Section, ...]

    @property
    def title(self) -> str:
        return self.sections[0].heading


def folder() -> Path:
    """A wheel carries docs/ inside the package (see setup.py), and a clone has it beside."""
    package = Path(__file__).parents[2]
    installed = package / "resources" / "manual"
    return installed if installed.is_dir() else package.parent / "docs"


def read_pages() -> list[ManualPage]:
    pages = [page_of(path.name, path.read_text("utf-8")) for path in folder().glob("*.md")]
    return sorted(pages, key=lambda page: (page.name != FIRST_PAGE, page.title.lower()))


def anchor_of(heading: str) -> str:
    """As GitHub makes it, so that one link serves both there and here."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def page_of(name: str, source: str) -> ManualPage:
    # Without HTML, since a page may write a token such as <s>.
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(source)
    headings, texts = list[str](), list[list[str]]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        words = "".join(
            " " if child.type == "softbreak" else child.content for child in token.children or ()
        )
        if before and before.type == "heading_open":
            before.attrSet("id", anchor_of(words))
            headings.append(words)
            texts.append([])
        elif texts:
            texts[-1].append(words or token.content)
    sections = tuple(
        Section(heading, anchor_of(heading), " ".join(filter(None, text)))
        for heading, text in zip(headings, texts, strict=True)
    )
    html = markdown.renderer.render(tokens, markdown.options, {})
    return ManualPage(name, html, sections or (Section(name, "", source),))


def search(pages: Sequence[ManualPage], query: str) -> list[tuple[ManualPage, Section]]:
    """The sections that hold every word. Those that have them in their heading come first."""
    words = query.casefold().split()

    def holds(text: str) -> bool:
        return all(word in text.casefold() for word in words)

    def rank(hit: tuple[ManualPage, Section]) -> tuple[bool, int]:
        section = hit[1]
        return not holds(section.heading), -section.text.casefold().count(" ".join(words))

    sections = ((page, section) for page in pages for section in page.sections)
    return sorted(((p, s) for p, s in sections if holds(f"{s.heading} {s.text}")), key=rank)
