"""Markdown, without its marks, addresses and blocks of code."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from lmstudio.text.formats import html
from lmstudio.text.formats.base import Input, Record
from lmstudio.text.formats.plain import chapters_as_records

_FRONT_MATTER = re.compile(r"\A---\n\w[\w-]*:.*\n(?:.*\n){0,100}?(?:---|\.\.\.)\n")


def read(file: Input) -> Iterator[Record]:
    # Indented lines are more often quotations or verse than code.
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")
    parser.block.ruler.before("table", "progress", lambda *_: _go_on(file))
    parser.inline.ruler.before("text", "progress", lambda *_: _go_on(file))
    with file.parsing():
        blocks = parser.parse(_FRONT_MATTER.sub("", file.text))
        text = "\n\n".join(filter(None, map(_text_of, blocks)))
    return chapters_as_records([text], file)


def _go_on(file: Input) -> bool:
    """A rule that matches nothing, so that the parser can be cancelled."""
    file.progress.check()
    return False


def _text_of(token: Token) -> str:
    if token.type == "inline":
        return "".join(map(_text_of, token.children or ()))
    if token.type == "html_block":
        return html.plain_text(token.content)
    if token.type in ("softbreak", "hardbreak") or token.content.startswith("<br"):
        return "\n"
    is_word = token.type == "html_inline" and token.content.lower() == "<unk>"
    return token.content if token.type in ("text", "code_inline") or is_word else ""
