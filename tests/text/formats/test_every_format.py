"""What holds for all formats alike."""

import random
from pathlib import Path

import pytest

from benchmarks.savers import SAVERS, tarred, zipped
from lmstudio.errors import InputError
from lmstudio.text import files
from lmstudio.text.dataset import DatasetSettings, build_dataset

PARAGRAPHS = [
    'The ferry left at nine, and Dr. Vale said "good". A gull sat on the rail for an hour or '
    "more while we ate bread & cheese on the well-worn steps.",
    "Tüdruk sõitis üle järve. Was it far?",
    "The island came into view.",
]
TOKENS = (
    'The ferry left at nine , and Dr. Vale said " good " . A gull sat on the rail for an hour or '
    "more while we ate bread & cheese on the well-worn steps . Tüdruk sõitis üle järve . "
    "Was it far ? The island came into view ."
)
ESTONIAN = (Path(__file__).parents[1] / "inputs" / "clean.txt").read_text("utf-8").splitlines()
OF_CHARACTERS = ["txt", "csv", "jsonl", "json", "conllu", "md", "html", "xml", "srt"]
WHOLE_WHEREVER_CUT = ["txt", "csv", "conllu", "md", "html", "srt"]


def tokens_of(corpus):
    dataset = build_dataset(corpus, DatasetSettings(valid_share=0, test_share=0))
    return " ".join(t for text in dataset.train.texts for t in dataset.tokenizer.tokenize(text))


@pytest.mark.parametrize("suffix", SAVERS)
def test_one_text_gives_the_same_tokens_under_any_name(read, suffix):
    data = SAVERS[suffix](PARAGRAPHS)
    for name in (f"a.{suffix}", "download"):
        corpus = read(name, data)
        assert (tokens_of(corpus), corpus.notes) == (TOKENS, ())


@pytest.mark.parametrize("suffix", [s for s in SAVERS if s not in ("zip", "tar")])
def test_each_format_is_read_inside_an_archive(read, suffix):
    members = {f"a/b.{suffix}": SAVERS[suffix](PARAGRAPHS), "a/LICENSE": b"Free to use."}
    assert tokens_of(read("a.zip", zipped(members))) == TOKENS
    assert tokens_of(read("a.tar", tarred(members))) == TOKENS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1257"])
@pytest.mark.parametrize("suffix", OF_CHARACTERS)
def test_other_encodings_and_line_ends(read, suffix, encoding):
    text = SAVERS[suffix](ESTONIAN).decode()
    words = " ".join(ESTONIAN).replace(",", " ,").replace(".", " .")
    for end in ("\r\n", "\r"):
        data = text.replace("\r", "").replace("\n", end).encode(encoding)
        assert tokens_of(read(f"a.{suffix}", data)) == words


@pytest.mark.parametrize("suffix", SAVERS)
def test_the_limit_holds_after_unpacking(read, monkeypatch, suffix):
    data = SAVERS[suffix](PARAGRAPHS[:1] * 1000)
    monkeypatch.setattr(files, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match=r"limit of 0\.0001 GB"):
        read(f"a.{suffix}", data)


def test_the_limit_holds_for_all_files_together(read, monkeypatch):
    data = SAVERS["odt"](PARAGRAPHS[:1] * 400)
    monkeypatch.setattr(files, "MAX_BYTES", 100_000)
    assert read("a.odt", data).documents
    with pytest.raises(InputError, match=r"b.odt, once unpacked, takes the text past"):
        read("a.zip", zipped({"a.odt": data, "b.odt": data}))


@pytest.mark.parametrize("suffix", [s for s in SAVERS if s not in WHOLE_WHEREVER_CUT])
def test_a_file_that_is_cut_short_says_so(read, suffix):
    data = SAVERS[suffix](PARAGRAPHS)
    with pytest.raises(InputError, match=r"cut short|not valid JSON"):
        read(f"a.{suffix}", data[: min(len(data) * 3 // 5, 700)])


def spoiled(data, chance):
    """Cut at either end, with a stretch left out or overwritten, or in shuffled pieces."""
    start, end = sorted(chance.randrange(len(data)) for _ in range(2))
    size = chance.choice([1, 7, 50])
    pieces = [data[at : at + size] for at in range(20, len(data), size)]
    lines = data.split(b"\n")
    chance.shuffle(pieces)
    chance.shuffle(lines)
    overwritten = data[:start] + chance.randbytes(size) + data[start + size :]
    cuts = [data[:end], data[start:], data[:start] + data[end:]]
    return [*cuts, overwritten, data[:20] + b"".join(pieces), b"\n".join(lines)]


@pytest.mark.parametrize("suffix", SAVERS)
def test_spoiled_files_give_text_or_a_message_that_names_them(read, suffix):
    chance, whole = random.Random(suffix), SAVERS[suffix](PARAGRAPHS * 3)
    for data in (data for _ in range(12) for data in spoiled(whole, chance)):
        try:
            corpus = read(f"spoiled.{suffix}", data)
        except InputError as error:
            assert "\n" not in str(error)
            assert "spoiled" in str(error) or "text.txt" in str(error)
        else:
            assert corpus.documents and all(each.text.strip() for each in corpus.documents)
