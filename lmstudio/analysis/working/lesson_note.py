"""A lecturer's note as HTML: Markdown, with formulas in LaTeX between dollar signs.

A note may come in someone else's file. So its own HTML, links and images stay as typed, and
nothing in the result names a file or an address.
"""

from __future__ import annotations

import base64
import html
import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from lmstudio.analysis.notation import printable
from lmstudio.analysis.working.latex_picture import EM, LatexPicture, latex_picture

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

#: Later formulas of one note stay as typed.
MOST_FORMULAS = 100
#: No space just inside single dollars, and no digit after them: "$5 or $6" is money.
_FORMULA = re.compile(r"\$\$(?:\\.|[^$\\])+\$\$|\$(?!\s)(?:\\.|[^$\\])+(?<!\s)\$(?!\d)", re.DOTALL)

#: Writes the <img> of a formula, given its picture and its source.
ImageWriter = Callable[[LatexPicture, str], str]


def svg_image(picture: LatexPicture, typed: str) -> str:
    """For a browser: it has the size of the text around it, and stands on its line."""
    source = base64.b64encode(picture.svg.encode()).decode()
    style = f"width: {picture.width / EM:.2f}em; vertical-align: {-picture.descent / EM:.2f}em"
    alt = html.escape(typed)
    return f'<img alt="{alt}" style="{style}" src="data:image/svg+xml;base64,{source}">'


def note_html(note: str, color: str, image: ImageWriter = svg_image) -> str:
    """`color` is that of the formulas. The first formula imports the typesetter, which is slow."""
    written: str = _markdown().render(printable(note), {"color": color, "image": image, "count": 0})
    return written


@cache
def _markdown() -> MarkdownIt:
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
    markdown.disable(["link", "image", "autolink", "reference"])
    markdown.inline.ruler.before("escape", "formula", _read_formula)
    markdown.add_render_rule("formula", _write_formula)
    return markdown


def _read_formula(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        state.push("formula", "", 0).content = found[0]
    state.pos = found.end()
    return True


def _write_formula(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    typed = tokens[index].content
    display, picture = typed.startswith("$$"), None
    env["count"] += 1
    if env["count"] <= MOST_FORMULAS:
        picture = latex_picture(typed[2:-2] if display else typed[1:-1], env["color"], display)
    return str(env["image"](picture, typed)) if picture else html.escape(typed)
