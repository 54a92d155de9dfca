"""The articles of a Wikipedia dump, without their wiki markup."""

from __future__ import annotations

import re
from collections.abc import Iterator

import mwparserfromhell

from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.elements import Element

#: Footnotes and tables. Dropping them first also spares the parser its slowest work.
_ASIDES = re.compile(r"(?s)<ref\b[^<>]*/>|<ref\b[^<>]*>.{0,5000}?</ref>|\n\{\|.{0,50000}?\n\|\}")


def articles(root: Element, file: Input) -> Iterator[Record]:
    pages = root.findall("{*}page")
    for done, page in enumerate(pages):
        file.report(done / len(pages))
        is_article = page.findtext("{*}ns", "0") == "0" and page.find("{*}redirect") is None
        if is_article and (revisions := page.findall("{*}revision")):
            with file.parsing():
                text = _plain_text(revisions[-1].findtext("{*}text", ""))
            yield Record(text, line=page.sourceline)


def _plain_text(source: str) -> str:
    code = mwparserfromhell.parse(_ASIDES.sub("", source))
    # A link with a prefix is a picture, a category or another language.
    code.nodes[:] = [
        node
        for node in code.nodes
        if not isinstance(node, mwparserfromhell.nodes.Wikilink)
        or not re.match(r"[^:]+:\S", str(node.title))
    ]
    return "\n".join(line.strip() for line in code.strip_code().splitlines()).strip()
