import errno
import gzip
import io
import threading
from pathlib import Path

import pytest

from benchmarks.savers import zipped
from lmstudio.errors import Cancelled, InputError
from lmstudio.progress import Progress
from lmstudio.text import files
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.reading import (
    ReadingSettings,
    read_corpus,
    read_parts,
    read_pasted,
    read_sentences,
)

INPUTS = Path(__file__).parent / "inputs"
CLEAN = (INPUTS / "clean.txt").read_text(encoding="utf-8")
CLEAN_TOKENS = [line.replace(",", " ,").replace(".", " .").split() for line in CLEAN.splitlines()]
WHOLE = DatasetSettings(valid_share=0, test_share=0)


def read(*paths, **settings):
    return read_corpus(paths, settings=ReadingSettings(**settings))


def tokens_of(corpus):
    dataset = build_dataset(corpus, WHOLE)
    return [dataset.tokenizer.tokenize(text) for text in dataset.train.texts]


def write(folder, contents):
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


@pytest.mark.parametrize(
    "name", ["clean", "bom-crlf", "utf16", "windows-1257", "decomposed", "gaps"]
)
def test_every_saving_gives_the_same_tokens(name):
    assert len(CLEAN_TOKENS) == 5
    assert tokens_of(read(INPUTS / f"{name}.txt")) == CLEAN_TOKENS


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("old-mac.txt", CLEAN.replace("\n", "\r").encode()),
        ("big-endian.txt", CLEAN.encode("utf-16-be")),
        ("dos.txt", CLEAN.encode() + b"\x1a"),
        ("no-break.txt", CLEAN.replace(" ja ", "\u00a0ja ").replace("paat", "pa\u00adat").encode()),
        ("notes.md", CLEAN.encode()),
        ("packed.TXT.GZ", gzip.compress(CLEAN.encode("cp1257"))),
        (
            "mac.zip",
            zipped({"a/text.txt": CLEAN, "__MACOSX/a/._text.txt": "x", "a/b.png": bytes(9)}),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_savings(tmp_path, name, data):
    assert tokens_of(read(write(tmp_path, {name: data}) / name)) == CLEAN_TOKENS


def test_an_encoding_can_be_chosen(tmp_path):
    path = write(tmp_path, {"a.txt": "да".encode("koi8-r")}) / "a.txt"
    assert read(path, encoding="koi8-r").documents[0].text == "да"
    with pytest.raises(InputError, match="not valid utf-8"):
        read(path, encoding="utf-8")
    for name in ("klingon", "base64"):
        with pytest.raises(InputError, match="no encoding called"):
            ReadingSettings(encoding=name)


def test_wrapped_prose():
    assert build_dataset(read(INPUTS / "wrapped.txt")).train.texts == [
        "Dr. Vale paid $3.50 for the ferry, e.g. the slow one.",
        '"It isn\'t far," she said.',
        "Was it worth it?",
        "Nobody in the U.S. knew.",
    ]


@pytest.mark.parametrize("tokens", ["word", "space", "char", "bpe:60"])
def test_markup_stays_as_typed(tokens):
    typed = (INPUTS / "markup.txt").read_text(encoding="utf-8")
    dataset = build_dataset(read(INPUTS / "markup.txt"), DatasetSettings(tokens=tokens))
    spelled = dataset.vocabulary.spell(dataset.train.ids[:-1])
    assert "".join(dataset.tokenizer.join(spelled).split()) == "".join(typed.split())


@pytest.mark.parametrize("tokens", ["word", "space"])
def test_markers(tokens):
    dataset = build_dataset(read(INPUTS / "markers.txt"), DatasetSettings(tokens=tokens))
    vocabulary, train = dataset.vocabulary, dataset.train
    assert train.lengths.tolist() == [5, 5, 7]
    assert train.sentence(1)[1] == vocabulary.unknown
    assert vocabulary.words[train.sentence(2)[1]] == "<s>"
    assert train.ids.tolist().count(vocabulary.end) == 3


def test_labels_from_folders_or_files(tmp_path):
    contents = {"pos/1.txt": "good", "pos/2": "fine", "neg/1.txt": "bad", "neg/empty.txt": ""}
    folder = write(tmp_path / "reviews", contents | {".git/x": "no", "pos/a.png": b"\0"})
    archive = write(tmp_path, {"reviews.zip": zipped(contents)}) / "reviews.zip"
    for source in (folder, archive):
        corpus = read(source)
        assert [(d.text, d.label) for d in corpus.documents] == [
            ("bad", "neg"),
            ("good", "pos"),
            ("fine", "pos"),
        ]
        assert corpus.name == "reviews"
        assert "empty.txt" in corpus.notes[0]
    assert [d.label for d in read(folder / "pos").documents] == ["1", "2"]
    assert [d.label for d in read(folder, labels="file").documents] == ["1", "1", "2"]
    assert {d.label for d in read(folder, labels="none").documents} == {None}
    assert read(folder / "pos" / "1.txt").documents[0].label is None


def test_separate_parts(tmp_path):
    write(tmp_path, {"a": "one two\nthree", "b": "four"})
    dataset = build_dataset(read_parts({"train": tmp_path / "a", "test": tmp_path / "b"}))
    assert (dataset.train.texts, dataset.valid.texts, dataset.test.texts) == (
        ["one two", "three"],
        [],
        ["four"],
    )


def test_gutenberg_header_is_optional():
    book = (
        "The Project Gutenberg eBook of Tides\r\n\r\n"
        "*** START OF THE PROJECT GUTENBERG EBOOK TIDES ***\r\n\r\nProduced by volunteers\r\n\r\n"
        "The tide turned.\r\n\r\n*** END OF THE PROJECT GUTENBERG EBOOK TIDES ***\r\nThe licence."
    )
    assert read_pasted(book).documents[0].text.strip() == "The tide turned."
    kept = read_pasted(book, settings=ReadingSettings(strip_gutenberg=False))
    assert kept.documents[0].text == book.replace("\r", "")


@pytest.mark.parametrize("word", ["BMW", "MZ", "ID3", "OTTO"])
def test_a_text_may_begin_as_a_binary_format_does(word):
    assert read_sentences(f"{word} über alles\n".encode()) == [f"{word} über alles"]


@pytest.mark.parametrize("plain_lines", [0, 500])
def test_terminal_colours_and_the_dos_end_mark_are_no_part_of_a_text(plain_lines):
    coloured = b"the \x1b[01;31m\x1b[Ktide\x1b[m\x1b[K turns\r\n"
    data = coloured + b"the tide turns\r\n" * plain_lines + b"\x1a"
    assert read_sentences(data) == ["the tide turns"] * (1 + plain_lines)


def test_a_guessed_code_page_is_named():
    (note,) = read(INPUTS / "windows-1257.txt").notes
    assert "1257" in note
    assert read(INPUTS / "windows-1257.txt", encoding="cp1257").notes == ()
    assert read(INPUTS / "utf16.txt", INPUTS / "bom-crlf.txt", INPUTS / "markers.txt").notes == ()


def test_text_to_score():
    data = "<s> One. Two. </s>\r\n\r\nüks\r\n".encode("utf-16")
    for source in (data, io.BytesIO(gzip.compress(data))):
        assert read_sentences(source) == ["<s> One. Two. </s>", "üks"]
    assert read_sentences(INPUTS / "windows-1257.txt") == CLEAN.splitlines()
    with pytest.raises(InputError, match="standard input is empty"):
        read_sentences(b"\n")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b"", "empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n\t", "empty"),
        ("a.txt", bytes(range(256)) * 9, "binary"),
        ("a.docx", zipped({"word/document.xml": "<w/>"}), "empty"),
        ("a.txt", b"\x01\x02\x03" * 50, "binary"),
        ("a.txt", b"\0", "binary"),
        ("a.zst", b"\x28\xb5\x2f\xfd\x04\x58\x21\0\0tide", "Zstandard.*Unpack it first"),
        ("a.7z", b"7z\xbc\xaf\x27\x1c\0\4" + bytes(24), "7-Zip.*Unpack it first"),
        ("a.rtf", rb"{\rtf1\ansi the tide}", "rich text"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj", "PDF"),
        ("a.gz", gzip.compress(CLEAN.encode())[:-30], "damaged or cut short"),
        ("a.zip", b"PK but no more", "damaged or cut short"),
        ("a.zip", zipped({"a.png": bytes(9)}), "holds no text files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named_with_the_cause(tmp_path, name, data, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(write(tmp_path, {name: data}) / name)


def test_missing_and_unreadable_files(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"gone.txt does not exist"):
        read(tmp_path / "gone.txt")
    path = write(tmp_path, {"locked.txt": "text"}) / "locked.txt"

    def deny(*_):
        # File modes would not stop an administrator, or anyone on Windows.
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(Path, "open", deny)
    with pytest.raises(InputError, match=r"locked.txt: permission denied"):
        read(path)


def test_limits(tmp_path, monkeypatch):
    assert files.MAX_BYTES == 10**9
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    monkeypatch.setattr(files, "MAX_FILES", 3)
    big = b"a b\n" * 3000
    write(tmp_path, {"a.txt": big, "a.gz": gzip.compress(big), "a.zip": zipped({"a.txt": big})})
    write(tmp_path / "halves", {"1.txt": big[:6000], "2.txt": big[:6000]})
    for name in ("a.txt", "a.gz", "a.zip", "halves"):
        with pytest.raises(InputError, match=r"limit of 1e-05 GB"):
            read(tmp_path / name)
    with pytest.raises(InputError, match="limit of 3 files"):
        read(write(tmp_path / "many", {f"{n}.txt": "a" for n in range(4)}))


def test_reading_can_be_cancelled():
    cancelled = threading.Event()
    with pytest.raises(Cancelled):
        read_corpus([INPUTS / "clean.txt"], Progress(lambda *_: cancelled.set(), cancelled))


@pytest.mark.parametrize(
    ("name", "layout", "sentence"),
    [
        ("texts/pride-and-prejudice.txt", "prose", "Mr. Bennet replied that he had not."),
        ("texts/kalevala.txt", "prose", "Elias Lönnrot (1802- 1884)"),
        ("texts/shakespeare.txt", "prose", "O happy dagger!"),
        ("texts/hongloumeng.txt", "prose", "此开卷第一回也．"),
        (
            "udhr/eng.txt",
            "prose",
            "All human beings are born free and equal in dignity and rights.",
        ),
        ("names.txt", "lines", "emma"),
        (
            "ptb/valid.txt",
            "lines",
            "the use of N toll numbers has been expanding rapidly in recent years",
        ),
    ],
)
def test_real_files_need_no_setting(shared, name, layout, sentence):
    dataset = build_dataset(read(shared / "data" / name), WHOLE)
    assert dataset.layout == layout
    assert sentence in dataset.train.texts
    assert dataset.train.lengths.max() < 300
    assert not any("Gutenberg-tm" in text or "\ufffd" in text for text in dataset.train.texts)


def test_a_folder_of_languages(shared):
    dataset = build_dataset(read(shared / "data" / "udhr"))
    assert " ".join(dataset.labels) == "arb cmn_hans deu eng est fin fra hin rus spa"


@pytest.mark.parametrize("name", ["windows-1257.txt", ""])
def test_a_stray_nul_is_one_bad_byte(name):
    data = (INPUTS / name).read_bytes() if name else CLEAN.encode()
    assert read_sentences(b"a\0b\n" + data) == ["a\ufffdb", *CLEAN.splitlines()]
