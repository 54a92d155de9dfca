import csv
import math

import pytest

from lmstudio.analysis.table import Cell, Column, LazyRows, Table
from lmstudio.analysis.table_text import as_html, as_latex, as_markdown, write_csv

COLUMNS = [Column("word"), Column("p, in %", numeric=True)]
TABLE = Table(
    COLUMNS,
    [
        [Cell("<b>|$\\"), Cell("0.33", 1 / 3, strong=True)],
        [Cell("[öö]\n_"), Cell("1,200", 1200)],
    ],
)


def read_back(table, folder):
    write_csv(table, folder / "table.csv")
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_csv_has_exact_figures(tmp_path):
    assert read_back(TABLE, tmp_path) == [
        ["word", "p, in %"],
        ["<b>|$\\", "0.3333333333333333"],
        ["[öö]\n_", "1200"],
    ]
    assert (tmp_path / "table.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_csv_keeps_a_spreadsheet_from_running_text(tmp_path):
    texts = ["=SUM(A1)", "+1+1", "-x", " @a", "-", "a=b"]
    rows = [[Cell(text), Cell("", -math.inf if text == "-" else -2.5)] for text in texts]
    words, figures = zip(*read_back(Table(COLUMNS, rows), tmp_path)[1:], strict=True)
    assert words == ("'=SUM(A1)", "'+1+1", "'-x", "' @a", "-", "a=b")
    assert set(figures) == {"-2.5", "-inf"}


def test_markdown():
    assert as_markdown(TABLE).splitlines() == [
        "| word | p, in % |",
        "|---|---:|",
        r"| \<b\>\|\$\\ | **0.33** |",
        r"| \[öö\] \_ | 1,200 |",
    ]


def test_latex():
    assert as_latex(TABLE).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\hline",
        r"word & p, in \% \\",
        r"\hline",
        r"\textless{}b\textgreater{}\textbar{}\$\textbackslash{} & \textbf{0.33} \\",
        r"{}[öö] \_ & 1,200 \\",
        r"\hline",
        r"\end{tabular}",
    ]


def test_html():
    assert '<td>&lt;b&gt;|$\\</td><td class="figure"><strong>0.33</strong></td>' in as_html(TABLE)


def test_only_csv_has_every_row_of_a_long_table(tmp_path):
    table = Table(COLUMNS, LazyRows(1200, lambda i: [Cell(f"w{i}x"), Cell(str(i), i)]))
    assert read_back(table, tmp_path)[-1] == ["w1199x", "1199"]
    for text in (as_markdown(table), as_latex(table), as_html(table)):
        assert "w499x" in text and "w500x" not in text
        assert "The first 500 of 1,200 rows." in text


@pytest.mark.parametrize("write", [as_html, as_latex, as_markdown])
def test_control_characters_get_stand_ins(write):
    written = write(Table([Column("a\x00")], [[Cell("b\x1bc\x7f\x9b")]]))
    assert written.replace("\n", "").isprintable()
    assert "b␛c␡" in written or r"b\texttt{U+001B}c\texttt{U+007F}" in written
