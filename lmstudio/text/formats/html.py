"""Web pages, without their scripts, menus and margins."""

from __future__ import annotations

from collections.abc import Iterator

from lxml import etree

from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.elements import Element, name_of, text_of
from lmstudio.text.formats.plain import chapters_as_records

_ROLES = {
    "hidden": "head script style noscript template nav aside footer svg math button select "
    "textarea iframe rt rp",
    "block": "p div section article main header blockquote h1 h2 h3 h4 h5 h6 ul ol li dl dt dd "
    "table tr td th caption figure figcaption hr address details summary form fieldset",
    "line": "br",
    "verbatim": "pre",
}
_ROLE_OF_TAG = {tag: role for role, tags in _ROLES.items() for tag in tags.split()}
_MARGINS = ("navigation", "banner", "contentinfo", "search", "doc-noteref", "doc-pagebreak")


def read(file: Input) -> Iterator[Record]:
    with file.parsing():
        root = parse(file.text)
    if root is None:
        return iter(())
    main = next(iter(root.xpath("//main | //*[@role='main']")), root)
    whole = text_of(main, _role)
    articles = [text_of(each, _role) for each in main.xpath(".//article[not(ancestor::article)]")]
    is_collection = sum(map(len, articles)) > 0.8 * len(whole)
    return chapters_as_records(articles if is_collection else [whole], file)


def parse(source: str) -> Element | None:
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    return etree.fromstring(source.encode(), parser) if source.strip() else None


def plain_text(source: str) -> str:
    root = parse(source)
    return "" if root is None else text_of(root, _role)


def _role(element: Element) -> str:
    name = name_of(element)
    if element.get("hidden") is not None or element.get("role") in _MARGINS:
        return "hidden"
    if name == "sup" and element.find("a") is not None:
        return "hidden"  # The mark of a footnote.
    return _ROLE_OF_TAG.get(name, "inline")
