"""Each reader on the kinds of file that people bring."""

import io
import json
import textwrap

import docx
import pyarrow
import pyarrow.parquet
import pytest

from benchmarks import savers
from lmstudio.errors import InputError
from lmstudio.text.formats.catalogue import OLD_OFFICE
from lmstudio.text.reading import ReadingDetails

ROWS = [("spam", "Win a boat today"), ("ham", "See you at noon"), ("ham", "The bus is late")]
TEXTS = [text for _, text in ROWS]
OBJECTS = [{"label": label, "text": text} for label, text in ROWS]


def conllu(*words):
    return "".join(f"{place}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t_\n" for place, word in words) + "\n"


def test_conllu_gives_words_as_written_and_a_document_for_each_newdoc(texts):
    first = conllu((1, "Vamos"), ("2-3", "al"), (2, "a"), (3, "el"), ("3.1", "x"), (4, "mar"))
    text = f"# newdoc id = a\n{first}{conllu((1, '#'))}# newdoc id = b\n{conllu((1, 'Sí'))}"
    assert texts("a.txt", text) == ["Vamos al mar\n#", "Sí"]


@pytest.mark.parametrize(
    "text",
    [
        "-DOCSTART- -X- O\n\nOwls NNS O\n#hunt VB B-X\n. . O\n\nBats NNS O\nsleep VB O\n",
        "#\thttp://a\n1\tOwls\tO\n2\t#hunt\tB-a\n3\t.\tO\n\n1\tBats\tO\n2\tsleep\tO\n",
        "<text>\n<s>\nOwls\tN\n#hunt\tV\n.\tN\n</s>\n<s>\nBats\tN\nsleep\tV\n</s>\n</text>\n",
        "Owls\tO\n#hunt\tB-act\n.\tO\n\t\nBats\tO\nsleep\tO\n",
        "".join(f"d 0 {n} {w} NN\n" for n, w in enumerate(["Owls", "#hunt", "."]))
        + "\nd 0 0 Bats NN\nd 0 1 sleep VB\n",
    ],
)
def test_other_files_with_a_token_on_each_line(texts, text):
    assert texts("train", text) == ["Owls #hunt .\nBats sleep"]


@pytest.mark.parametrize(
    "text",
    [
        "\tIt was late.\n\tWe ran home.\n\tIt rained.\n",
        "Well, it is\nYes, he said\nNo, not so\n",
        "床前明月光,疑是地上霜。\n举头望明月,低头思故乡。\n白日依山尽,黄河入海流。\n",
        "Rain falls\nWind blows\n\nSun shines\nSnow melts\n",
        "emma\nolivia\n\nava\nmia\n",
        "[1] A note.\n[2] Another.\n",
        "<s> a b </s>\n<s> c </s>\n",
    ],
)
def test_text_that_looks_a_little_like_a_format_stays_text(texts, text):
    assert texts("a.txt", text) == [text]


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_table_with_a_title_in_a_txt_file(rows, separator):
    lines = ["Mail in March", "", *map(separator.join, [("label", "text"), *ROWS])]
    assert rows("a.txt", "\n".join(lines)) == ROWS


@pytest.mark.parametrize(
    "value",
    [
        {"version": 1, "data": {"rows": OBJECTS}},
        {f"id{n}": each for n, each in enumerate(OBJECTS)},
        {"label": [label for label, _ in ROWS], "text": TEXTS},
        {key: {str(n): each[key] for n, each in enumerate(OBJECTS)} for key in OBJECTS[0]},
        {"spam": TEXTS[:1], "ham": TEXTS[1:]},
        [{"tokens": text.split(), "ner_tags": [0] * 4, "label": label} for label, text in ROWS],
        [{"post": {"said": text, "url": f"http://a/{text[0]}"}, "label": k} for k, text in ROWS],
    ],
)
def test_json_of_many_shapes(rows, value):
    assert rows("a.json", json.dumps(value)) == ROWS


def test_json_below_a_comment_or_in_a_fence(rows):
    assert rows("a.json", f"// exported\n```json\n{json.dumps(OBJECTS)}\n```") == ROWS


def test_a_conversation_is_the_lines_of_one_text(texts):
    turns = [{"role": "user", "content": TEXTS[0]}, {"role": "bot", "content": TEXTS[1]}]
    other = [{"role": "user", "content": TEXTS[2]}]
    lines = "\n".join(json.dumps({"messages": each}) for each in (turns, other))
    assert texts("a.jsonl", lines) == ["\n".join(TEXTS[:2]), TEXTS[2]]


def test_a_field_inside_another_can_be_chosen(texts):
    data = json.dumps([{"translation": {"en": text, "et": "See on siin."}} for text in TEXTS])
    assert texts("a.json", data, text_column="translation.en") == TEXTS


def test_parquet_from_hugging_face_has_named_labels(rows):
    features = {"info": {"features": {"label": {"names": ["ham", "spam"]}}}}
    table = pyarrow.table({"text": TEXTS, "label": [1, 0, 0]})
    table, data = table.replace_schema_metadata({"huggingface": json.dumps(features)}), io.BytesIO()
    pyarrow.parquet.write_table(table, data)
    assert rows("a.parquet", data.getvalue()) == ROWS
    data = io.BytesIO()
    with pyarrow.ipc.new_stream(data, table.schema) as stream:
        stream.write(table)
    assert rows("a.arrow", data.getvalue()) == ROWS


def test_a_workbook_with_a_title_row_and_a_sheet_of_figures(read):
    mail = [["Mail in March"], [], ["Label", "Text"], *((int(k == "spam"), t) for k, t in ROWS)]
    corpus = read(
        "a.xlsx",
        savers.workbook({"Totals": [["Made by the post office"], [4]], "Mail": mail, "Empty": []}),
    )
    assert [(d.label, d.text) for d in corpus.documents] == list(zip("100", TEXTS, strict=True))
    assert corpus.notes == ("a.xlsx: passed over the sheets Totals.",)


def saved(document):
    data = io.BytesIO()
    document.save(data)
    return data.getvalue()


def test_word_chapters_with_their_tables_and_without_page_headers(texts):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_heading("One")
    document.add_paragraph("The fer").add_run("ry\tleft.").bold = True
    document.add_table(1, 2).rows[0].cells[1].text = "In a cell."
    document.add_heading("Two")
    assert texts("a.docx", saved(document)) == ["One\n\nThe ferry left.\n\nIn a cell.", "Two"]


def test_a_word_document_that_is_a_table(rows):
    document = docx.Document()
    document.add_paragraph("Mail")
    table = document.add_table(0, 2)
    for cells in [("Label", "Text"), *ROWS]:
        for cell, text in zip(table.add_row().cells, cells, strict=True):
            cell.text = text
    assert rows("a.docx", saved(document)) == ROWS


def test_epub_chapters_follow_the_spine(texts):
    assert texts("a.epub", savers.epub(TEXTS, per_chapter=1)) == TEXTS


def test_html(texts):
    page = """<html><body><header>Site</header><main><h1>Tides</h1><script>x()</script>
    <p>The <b>ti</b>de&nbsp;turns
    at six.<sup><a href="#n">1</a></sup><br>Go.</p><!-- no --><ul><li>a<li>b</ul></main>"""
    assert texts("a.html", page) == ["Tides\n\nThe tide\u00a0turns at six.\nGo.\n\na\n\nb"]
    assert texts("a.html", "".join(f"<article>{text}</article>" for text in TEXTS)) == TEXTS


def test_markdown(texts):
    page = (
        "---\ntitle: A\n---\n# Tides\nThe *tide* [turns](http://a).\n\n```\nx = 1\n```\n- `one`\n"
    )
    assert texts("a.md", page) == ["Tides\n\nThe tide turns.\n\none"]
    assert texts("a.md", page, format="text") == [page]


def test_tei_gives_a_document_for_each_division(texts):
    book = """<?xml version="1.0"?><TEI xmlns="http://www.tei-c.org/ns/1.0">
    <teiHeader><p>Terms of use, at some length, as they always are.</p></teiHeader><text><body>
    <div><head>One</head><p>The <hi>ti</hi>de<note>Of the sea.</note> turns&hellip;</p></div>
    <div><lg><l>Rain fell</l><l>all day</l></lg><s><w>It</w><w>is</w></s></div>
    </body></text></TEI>"""
    assert texts("a.xml", book) == ["One\n\nThe tide turns…", "Rain fell\nall day\n\nIt is"]


@pytest.mark.parametrize(
    "record",
    [
        '<mail id="{2}"><label>{0}</label><said>{1}</said></mail>',
        '<row Id="{2}" Label="{0}" Body="{1}"/>',
        '<doc id="{2}" label="{0}">\n{1}\n</doc>',
    ],
)
def test_xml_records_with_or_without_a_root(rows, record):
    records = "\n".join(record.format(*row, n) for n, row in enumerate(ROWS))
    assert rows("a.xml", records) == rows("a.xml", f"<all>{records}</all>") == ROWS


def test_xml_opens_no_other_file(read, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    entity = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    with pytest.raises(InputError, match="not valid XML"):
        read("a.xml", f"{entity}<a><p>&e;</p></a>")


def test_a_wikipedia_dump(texts):
    page = "<page><title>T</title><ns>{}</ns>{}<revision><text>{}</text></revision></page>"
    source = (
        "{{Infobox|a=b}}\n'''Owls''' hunt [[mouse|mice]].&lt;ref&gt;Vale, 1990&lt;/ref&gt;\n"
        "[[File:a.png|thumb|An owl]][[Category:Birds]]"
    )
    pages = page.format(0, "", source) + page.format(1, "", "Talk")
    pages += page.format(0, "<redirect/>", "#REDIRECT [[Owl]]")
    assert texts("a.xml", f"<mediawiki>{pages}</mediawiki>") == ["Owls hunt mice."]


def test_webvtt(texts):
    captions = (
        "WEBVTT\nKind: captions\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Anna>the<00:01.500><c> ferry</c>\n\nNOTE check this\n\n"
        "second\n00:00:02.000 --> 00:00:03.000\nthe ferry\nsalt &amp; wind\n"
    )
    assert texts("a.vtt", captions) == ["the ferry\nsalt & wind"]


def test_a_pdf_in_two_columns_with_running_heads_and_hyphens(texts):
    def column(left, lines):
        return [(left, 700 - 12 * n, line) for n, line in enumerate(lines)]

    story = " ".join(f"The {word} boat left the harbour." for word in map(chr, range(97, 123)))
    lines = textwrap.wrap(story, 40)
    lines += ["It was a well-known and very won-", "derful sight, and it became well-", "known."]
    pages = []
    for number, at in enumerate(range(0, len(lines), 8), 1):
        body = column(40, lines[at : at + 4]) + column(320, lines[at + 4 : at + 8])
        pages.append([(40, 770, f"Journal of Boats {number}"), *body, (300, 30, str(number))])
    ending = "\n\nIt was a well-known and very wonderful sight, and it became well-known."
    assert texts("a.pdf", savers.pdf_of_pages(pages)) == [story + ending]


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<{'1' * 64}>/U<{'2' * 64}>>>"
DRM = {"META-INF/encryption.xml": '<e><CipherReference URI="b/c%200.xhtml"/></e>'}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", savers.pdf_of_pages([[], []]), "scanned"),
        ("a.pdf", savers.pdf_of_pages([[(9, 9, "a")]], LOCK), "encrypted"),
        ("a.epub", savers.epub(TEXTS, **DRM), "encrypted"),
        ("a.docx", OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.doc", OLD_OFFICE + "WordDocument".encode("utf-16-le"), "Save it as .docx"),
        ("a.docx", savers.zipped({"word/document.xml": "<w"}), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(read, name, data, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(name, data)


@pytest.mark.parametrize(
    ("line", "labelled"),
    [
        ("12/31/24, 9:41\u202fPM - {0}: {1}", True),
        ("[09:4{2}] <{0}> {1}", True),
        ("2024-01-0{2}T10:00:00Z {1}", False),
        ("LJ001-000{2} {1}", False),
        ("{2}. {1}", False),
        ("{1}<br /><br />", False),
    ],
)
def test_the_offer_reads_logs_and_lists_right(read, line, labelled):
    text, findings = "\n".join(line.format(*row, n) for n, row in enumerate(ROWS)), ReadingDetails()
    read("a.txt", text, findings)
    documents = read("a.txt", text, **findings.advice[0].offers[0].changes).documents
    assert [line.strip() for d in documents for line in d.text.splitlines()] == TEXTS
    assert [d.label for d in documents] == ([k for k, _ in ROWS] if labelled else [None])


def test_parse_trees(read, texts):
    trees = "(3 (2 It) (4 (2 's) (3 warm)))\n(S (NP (DT the) (NN owl)) (. .))"
    assert "--drop tree." in read("a.txt", trees).notes[0]
    assert " ".join(texts("a.txt", trees, drop="tree")[0].split()) == "It 's warm the owl ."


def test_digits_do_not_look_like_language(read):
    assert "does not look like language" in read("a.txt", "0.25 1.5 7 12\n" * 20).notes[0]


def test_one_odd_file_does_not_stop_a_folder(read):
    pairs, scan = "It is cold.\tOn külm.\nI like tea.\tSee on hea.\n", savers.pdf_of_pages([[]])
    corpus = read("a.zip", savers.zipped({"a.txt": pairs, "b.pdf": scan, "c.txt": "Rain."}))
    assert [document.text for document in corpus.documents] == [pairs, "Rain."]
    assert corpus.notes[0] == "a.txt was read as plain text." and "scanned" in corpus.notes[1]
    with pytest.raises(InputError, match="which column"):
        read("a.zip", savers.zipped({"a.txt": pairs, "b.pdf": scan}))
    with pytest.raises(InputError, match="scanned"):
        read("a.zip", savers.zipped({"b.pdf": scan}))


def test_articles_in_loose_xml(texts):
    articles = (
        '<doc id="1">\nSalt\n\nR&D found 1 < 2.\n</doc>\n<doc id="2">\n<![CDATA[a & b]]>\n</doc>'
    )
    assert texts("wiki_00", articles) == ["Salt\n\nR&D found 1 < 2.", "a & b"]


def test_fields_beside_the_paragraphs_of_xml_are_left_out(texts):
    items = "".join(f"<item><id>n{len(t)}</id><body><p>{t}</p></body></item>" for t in TEXTS)
    assert texts("a.xml", f"<news>{items}</news>") == TEXTS


def test_messages_without_text_are_counted(read):
    corpus = read("a.json", json.dumps({"messages": [*OBJECTS, {"photo": "a.png"}]}))
    assert corpus.notes == ("a.json: passed over 1 row with no text.",)


def test_a_bad_byte_long_before_the_first_accent(texts):
    data = b"it\x92s\n" + b"plain\n" * 100_000 + "üle järve".encode()
    assert texts("a.txt", data)[0].endswith("üle järve")


@pytest.mark.parametrize(("line", "piece"), [("MAIL:{0} {1}", "first"), ("{1} .@{0}", "last")])
def test_a_code_at_either_end_is_offered_as_the_label(read, line, piece):
    text = "\n".join(line.format(*row) for row in ROWS)
    assert f"--label-piece {piece}." in read("a.txt", text).notes[0]
    assert [d.text.strip() for d in read("a.txt", text, label_piece=piece).documents] == TEXTS


def test_a_run_of_signs_can_separate_columns(rows):
    lines = (f"{n} ||| {label} ||| {text}\n" for n, (label, text) in enumerate(ROWS * 2))
    assert rows("a.txt", "".join(lines), text_column="3") == ROWS * 2


def test_a_column_that_numbers_sentences_is_not_their_text(read):
    with pytest.raises(InputError, match="which column"):
        read("a.csv", "Sentence #,Word,Tag\nSentence: 1,Owls,O\n,hunt,O\n")


@pytest.mark.parametrize("rule", ["|---|---|", "| :--- | ---: |"])
def test_the_rule_under_a_header_is_no_row(rows, rule):
    lines = ["| label | text |", rule, *(f"| {label} | {text} |" for label, text in ROWS)]
    assert rows("a.txt", "\n".join(lines)) == ROWS
