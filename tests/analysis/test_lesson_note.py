import base64
import re
from xml.etree import ElementTree

import pytest

from lmstudio.analysis.working.lesson_note import note_html


def pictures(html):
    return [base64.b64decode(found).decode() for found in re.findall(r'base64,([^"]+)', html)]


def test_markdown_is_set_and_line_ends_are_kept():
    assert note_html("**a** *b*\nc\n\n- `d`", "black") == (
        "<p><strong>a</strong> <em>b</em><br />\nc</p>\n<ul>\n<li><code>d</code></li>\n</ul>\n"
    )


@pytest.mark.parametrize(
    "note",
    [r"$a_1 * b_1 * c$", r"$$\sum_w \frac{c}{N}$$", r"$P(\text{</s>} \mid \text{a & b})$", "$a<b$"],
)
def test_a_formula_is_one_picture_of_outlines(note):
    (svg,) = pictures(note_html(f"So {note}.", "#123456"))
    shapes = list(ElementTree.fromstring(svg))
    assert len(shapes) >= 3 and {shape.get("fill") for shape in shapes} == {"#123456"}


@pytest.mark.parametrize(
    "note",
    [
        r"$\frac{a$",
        "$x^$",
        "$x}$",
        r"$\nonsense x$",
        r"$\includegraphics{a.png}$",
        r"$\def\a{\a\a}\a$",
        r"$x\hspace{99999em}y$",
        r"$\text{猫}$",
        "$" + "x" * 700 + "$",
        "$5 or $6",
        "![a](a.png) [b](b.html)",
    ],
)
def test_what_cannot_or_must_not_be_set_stays_as_typed(note):
    assert note_html(note, "black") == f"<p>{note}</p>\n"


def test_html_is_text_and_a_formula_names_no_file():
    assert note_html("<s> <img src=a.png>", "black") == "<p>&lt;s&gt; &lt;img src=a.png&gt;</p>\n"
    (svg,) = pictures(note_html(r"$\href{a.html}{x} \color{url(a.svg)} y$", "black"))
    assert "a.html" not in svg and "url" not in svg
