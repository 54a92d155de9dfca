import json
import math

import pyarrow
import pyarrow.parquet
import pytest

from lmstudio.errors import InputError
from lmstudio.text import item_reading
from lmstudio.text.item_reading import read_item_table, read_item_tables
from lmstudio.text.item_table import ItemTable

HEADINGS = ("id", "sentence", "rt")
ROWS = [["007", "Yes, it is.", "1.50"], ["008", "No café here.", ""]]


def read(tmp_path, name, text, *named, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_item_table(tmp_path / name, named)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", 'id,sentence,rt\n007,"Yes, it is.",1.50\n008,No café here.,\n', "utf-8"),
        (
            "a.csv",
            "Study;;\r\nid;sentence;rt\r\n007;Yes, it is.;1.50\r\n;;\r\n008;No café here.\r\n",
            "cp1252",
        ),
        ("a.txt", "id\tsentence\trt\n007\tYes, it is.\t1.50\n008\tNo café here.\t\n", "utf-16"),
        (
            "a.jsonl",
            '{"id": "007", "sentence": "Yes, it is.", "rt": 1.50}\n'
            '{"ID": "008", "sentence": "No café here."}',
            "utf-8",
        ),
    ],
)
def test_every_cell_stays_as_typed(tmp_path, name, text, encoding):
    table = read(tmp_path, name, text, encoding=encoding)
    assert (table.headings, table.rows) == (HEADINGS, ROWS)
    assert table.usual_item_column() == 1


def test_parquet_and_spreadsheets(tmp_path):
    columns = dict(zip(HEADINGS, map(list, zip(*ROWS, strict=True)), strict=True))
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    for row in (["Study 1"], HEADINGS, *ROWS):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    tables = read_item_tables(tmp_path)
    assert [(table.headings, table.rows) for table in tables] == [(HEADINGS, ROWS)] * 2
    with pytest.raises(InputError, match="several tables"):
        read_item_table(tmp_path)


def test_repeated_missing_and_clashing_headings_lose_nothing(tmp_path):
    table = read(tmp_path, "a.csv", ",word,rt,rt,rt_2,table_word\n0,If,1,2,3,x\n")
    assert table.headings == ("column_1", "word", "rt", "rt_3", "rt_2", "table_word")
    assert table.rows == [["0", "If", "1", "2", "3", "x"]]
    assert table.headings_beside(["word"])[1::4] == ["table_word_2", "table_word"]


def test_a_word_on_each_row_may_be_a_heading_or_a_quotation_mark(tmp_path):
    words = ['"The', "word", "text", 'ends."']
    text = "word\tsentence\n" + "".join(f"{word}\t1\n" for word in words)
    table = read(tmp_path, "a.tsv", text)
    assert table.cells(table.usual_item_column()) == words
    assert read(tmp_path, "b.csv", "word\nthe\nword\n").cells(0) == ["the", "word"]


def test_without_a_header_no_row_is_lost(tmp_path):
    table = read(tmp_path, "a.tsv", "the cat sleeps\tthe cat sleep\nit is here\tit are here\n")
    assert (table.headings, len(table.rows)) == (("column_1", "column_2"), 2)
    assert table.column("2") == 1
    assert read(tmp_path, "a.txt", "Yes, it is.\nNo, never.\n").rows == [
        ["Yes, it is."],
        ["No, never."],
    ]


@pytest.mark.parametrize(
    ("cells", "figures"),
    [
        (["1.5", "NA", "", "-2e1"], [1.5, math.nan, math.nan, -20]),
        (["369,5", "1.200,25", "7"], [369.5, 1200.25, 7]),
        (["1,200", "369"], [1200, 369]),
    ],
)
def test_figures(cells, figures):
    table = ItemTable("t", ("rt",), [[cell] for cell in cells])
    assert table.figures(0) == pytest.approx(figures, nan_ok=True)


def test_refusals_name_the_cause(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="line 2: 3 cells"):
        read(tmp_path, "a.csv", "sentence,id\nYes, it is.,1\nNo.,2\nSo.,3\n")
    with pytest.raises(InputError, match="no rows"):
        read(tmp_path, "a.csv", "id,sentence\n")
    with pytest.raises(InputError, match="HTML, not a table"):
        read(tmp_path, "a.html", "<html><p>Hello</p></html>")
    monkeypatch.setattr(item_reading, "MOST_CELLS", 3)
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path, "a.json", json.dumps([{"text": "a", "id": 1}] * 2))
