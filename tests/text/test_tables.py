import json
from pathlib import Path

import pytest

from lmstudio.errors import InputError
from lmstudio.text.dataset import build_dataset
from lmstudio.text.reading import ReadingSettings, read_corpus

INPUTS = Path(__file__).parent / "inputs"
ROWS = [
    ("spam", "Win a prize, today only"),
    ("ham", "Lunch at noon?"),
    ("spam", 'Your "free" gift is waiting'),
    ("ham", "The train is late again"),
]
CSV = (INPUTS / "labelled.csv").read_text(encoding="utf-8")
BODY = CSV.partition("\n")[2]
OBJECTS = [{"id": n, "Label": label, "TEXT": text} for n, (label, text) in enumerate(ROWS)]


@pytest.fixture
def rows(tmp_path):
    def read(name, text, **settings):
        (tmp_path / name).write_bytes(text.encode())
        corpus = read_corpus([tmp_path / name], settings=ReadingSettings(**settings))
        return [(document.label, document.text) for document in corpus.documents]

    return read


@pytest.mark.parametrize("name", ["labelled.csv", "labelled-excel.csv"])
def test_labelled_tables(name):
    train = build_dataset(read_corpus([INPUTS / name])).train
    assert list(zip(train.labels, train.texts, strict=True)) == ROWS


SAVINGS = {
    "titles.csv": "Messages, March\n\nText\n" + CSV + ",\n",
    "separator-line.csv": "sep=,\r\n" + CSV.replace("\n", "\r\n"),
    "no-header.csv": BODY,
    "own-headings.csv": "kind,wording\n" + BODY,
    "padded.csv": CSV.replace(',"', ' , "').replace('"\n', '" ,\n'),
    "label-case.csv": CSV.replace('spam,"Your', 'SPAM ,"Your'),
    "broken-cell.csv": CSV.replace("at noon", "at\nnoon"),
    "repeated-header.csv": CSV.replace("ham,", "label,text\nham,", 1),
    "unquoted.tsv": "".join(f"{label}\t{text}\n" for label, text in ROWS),
    "indexed.csv": "|Text|Label\n" + "".join(f"{n}|{t}|{k}\n" for n, (k, t) in enumerate(ROWS)),
    "lines.jsonl": "\ufeff" + "\n\n".join(map(json.dumps, OBJECTS)),
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_other_savings_give_the_same_rows(rows, name):
    assert rows(name, SAVINGS[name]) == ROWS


def test_one_column(rows):
    assert rows("a.csv", "text\nWell, no\nYes\n") == [(None, "Well, no"), (None, "Yes")]
    assert rows("a.csv", 'text,\n"Well, no",\nYes,\n') == [(None, "Well, no"), (None, "Yes")]
    assert rows("a.csv", "Well, it is\nYes\nNo\n")[0] == (None, "Well, it is")


def test_a_stray_quotation_mark_in_a_tsv_is_text(rows):
    assert rows("a.tsv", 'label\ttext\na\t"So it goes\nb\tOn\n') == [
        ("a", '"So it goes'),
        ("b", "On"),
    ]


def test_columns_can_be_chosen(rows):
    table = "en,et,kind\nthe boat is here,paat on siin sadamas,a\n"
    table += "it is cold today,täna on väga külm,b\n"
    with pytest.raises(InputError, match=r"which column.*1 en, 2 et, 3 kind"):
        rows("a.csv", table)
    assert rows("a.csv", table, text_column="ET", label_column="3")[1] == ("b", "täna on väga külm")
    assert rows("a.txt", table, text_column="1", format="table")[0] == (None, "the boat is here")
    with pytest.raises(InputError, match="no text column 'fi'"):
        rows("a.csv", table, text_column="fi")


def test_messages_stay_whole_and_numbers_are_labels(rows, tmp_path):
    assert rows("a.jsonl", '{"text": "Hi. Call me.", "label": 0}\n{"text": "No. Why?", "label": 1}')
    train = build_dataset(read_corpus([tmp_path / "a.jsonl"])).train
    assert (train.texts, train.labels) == (["Hi. Call me.", "No. Why?"], ["0", "1"])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", CSV + "ham,Well, no\n", "line 6: 3 cells"),
        ("a.csv", CSV + 'ham,"Never closed\nham,x\n', "line 6: a quotation mark"),
        ("a.csv", "label,text\n", "no row holds a text"),
        ("a.csv", "label\nspam\nham\n", "which column"),
        ("a.csv", "text,class,category\nsome words,a,b\n", "holds the labels"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": }\n', "line 3: not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"txt": "b"}\n', "line 2: there is no 'text'"),
        ("a.jsonl", "{}\n", "which column"),
    ],
)
def test_faults_are_named(rows, name, text, cause):
    with pytest.raises(InputError, match=cause):
        rows(name, text)


def test_a_label_typed_another_way_takes_its_commonest_spelling(tmp_path):
    path = tmp_path / "mail.csv"
    rows = "spam.,a\nspam,b\nham,c\nspam,d\nｓｐａｍ,e\nSPAM,f\n"
    path.write_text("label,text\n" + rows, encoding="utf-8")
    labels = [document.label for document in read_corpus([path]).documents]
    assert labels == ["spam", "spam", "ham", "spam", "spam", "spam"]


def test_rows_with_no_text_are_counted_in_a_note(tmp_path):
    path = tmp_path / "mail.jsonl"
    path.write_text('{"text": "a"}\n{"text": null}\n{"text": ""}\n')
    assert read_corpus([path]).notes == ("mail.jsonl: passed over 2 rows with no text.",)
