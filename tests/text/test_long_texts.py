"""What is done in pieces for a long text gives what is done whole for a short one."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import lmstudio
from lmstudio import arrays
from lmstudio.errors import InputError
from lmstudio.text import charset, long_text, packed, split
from lmstudio.text.reading import read_corpus
from lmstudio.workspace.storage import archive
from lmstudio.workspace.storage import file as storage

TEXTS = ["owls hunt", "", "two\nlines", "né 是", "\ud800", "\n", "bats 🦇", "a", "b", "c", "d", "e"]
STORY = "".join(f"Owl {n % 7} saw  bat {n % 5}, né 是. It’s <unk>.\nowls hunt\n" for n in range(40))


def make_everything_long(monkeypatch):
    for module, name, size in [
        (packed, "MOST_IN_A_LIST", 2),
        (packed, "_AT_ONCE", 3),
        (packed, "_SHORTEST_PIECE", 20),
        (packed, "_LONGEST_PIECE", 50),
        (split, "_MOST_SHUFFLED_AT_ONCE", 2),
        (arrays, "_PIECE", 4),
        (lmstudio.text.dataset, "_SENTENCES_AT_ONCE", 3),
        (long_text, "_STEP", 5),
        (archive, "_PIECE", 7),
        (archive, "_SHARD", 40),
    ]:
        monkeypatch.setattr(module, name, size)


def test_packed_texts_read_as_their_list_does(monkeypatch):
    make_everything_long(monkeypatch)
    texts = pickle.loads(pickle.dumps(packed.packed(TEXTS)))
    assert isinstance(texts, packed.PackedTexts) and list(texts) == TEXTS
    assert [texts[index] for index in range(-12, 12)] == 2 * TEXTS
    for first in range(14):
        for last in range(14):
            assert texts[first:last] == TEXTS[first:last]
    assert texts[::-5] == TEXTS[::-5]
    assert list(packed.picked(texts, np.array([7, 9, 3, 3]))) == ["a", "c", "né 是", "né 是"]
    with pytest.raises(IndexError):
        texts[12]


def test_ranges_are_laid_end_to_end_across_pieces(monkeypatch):
    make_everything_long(monkeypatch)
    starts, lengths = np.array([7, 50, 0, 20, 3, 9]), np.array([0, 2, 11, 0, 3, 0])
    assert arrays.ranges(starts, lengths).tolist() == [50, 51, *range(11), 3, 4, 5]


def test_a_mark_is_found_across_steps(monkeypatch):
    make_everything_long(monkeypatch)
    for before in range(12):
        text = "." * before + "<end>..<end>"
        assert long_text.joined(text) == text
        for end in range(len(text) + 1):
            assert long_text.find(text, "<end>", 1, end) == text.find("<end>", 1, end)
            assert long_text.count(text, "<end>", end) == text.count("<end>", 0, end)


def test_damage_is_counted_over_the_pieces_of_a_file(monkeypatch):
    monkeypatch.setattr(charset, "PIECE", 4)
    notes, data = [], "é\ufffd\né\x1b[31mé\n".encode() + b"a\xff\0b"
    assert charset.decode(data, "a.txt", notes=notes) == "é\ufffd\néé\na\ufffd\ufffdb"
    assert "2 in all" in notes[0]


def contents(dataset):
    parts = [dataset.part(name) for name in ("train", "valid", "test")]
    each = [
        (list(part.texts), list(part.stretches.texts), part.ids.tolist(), part.offsets.tolist())
        for part in parts
    ]
    return each, dataset.vocabulary.symbols, [one.text for one in dataset.corpus.documents]


@pytest.mark.parametrize("text", [STORY, "owls hunt\nbats sleep\n" * 20], ids=["mixed", "plain"])
@pytest.mark.parametrize(
    ("tokens", "layout"), [("space", "lines"), ("word", "prose"), ("char", "none")]
)
def test_a_long_text_is_built_saved_and_opened_as_a_short_one_is(
    monkeypatch, tmp_path, text, tokens, layout
):
    short = lmstudio.dataset(text=text, tokens=tokens, sentences=layout)
    expected = lmstudio.compare([lmstudio.train(short, "kn")])
    make_everything_long(monkeypatch)
    long = lmstudio.dataset(text=text, tokens=tokens, sentences=layout)
    lmstudio.save(lmstudio.train(long, "kn"), tmp_path / "long.lmstudio")
    (opened,) = lmstudio.load(tmp_path / "long.lmstudio")
    for dataset in (long, opened.dataset):
        assert isinstance(dataset.train.stretches.texts, packed.PackedTexts)
        assert contents(dataset) == contents(short)
    found = lmstudio.compare([opened])
    assert found["notes"] == expected["notes"]
    for figure in ("perplexity", "bits_per_char"):
        assert found["models"][0][figure] == expected["models"][0][figure]


def test_a_file_that_will_not_fit_is_refused_by_its_size(monkeypatch, tmp_path):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=2e9))
    monkeypatch.setattr("lmstudio.text.files.Collector.unpack", None)
    for size, message in [(9 * 10**8, r"3\.6 GB of memory.* 900 MB"), (10**9 + 1, "limit of 1 GB")]:
        with (tmp_path / "huge.txt").open("wb") as file:
            file.truncate(size)
        with pytest.raises(InputError, match=message):
            read_corpus([tmp_path / "huge.txt"])


def test_saved_work_that_will_not_fit_is_not_called_damaged(monkeypatch, tmp_path):
    lmstudio.save(lmstudio.train(lmstudio.dataset(toy="owls hunt"), "kn"), tmp_path / "a.lmstudio")
    monkeypatch.setattr("lmstudio.memory._ALWAYS_FITS", 0)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=1000))
    with pytest.raises(InputError, match=r"a\.lmstudio is too large to open\..* GB of memory"):
        storage.read(tmp_path / "a.lmstudio")
