import csv
import gzip
import math
import threading
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmstudio import memory
from lmstudio.errors import Cancelled, InputError
from lmstudio.models.arpa import is_arpa, read_arpa, restore_arpa, why_not_arpa, write_arpa
from lmstudio.models.arpa import reader as arpa_reader
from lmstudio.models.arpa import writer as arpa_writer
from lmstudio.models.arpa.spelling import escape, unescape
from lmstudio.progress import Progress
from tests.models.making import INPUTS, after, dataset_of, fit, probabilities, zipfian

CLEAN = (INPUTS / "clean.arpa").read_text()
EXACT = ["jm", "wb", "absolute", "backoff", "katz", "kn", "mkn"]
TEXT = zipfian(0, 120, 60)
ASKED = [*TEXT.splitlines()[:10], *zipfian(1, 20, 65).splitlines()]
PRUNED = """\\data\\
ngram 1=5
ngram 2=1
ngram 3=1
\\1-grams:
-99 <s> -0.1
-0.5 </s>
-0.6 a -0.2
-0.7 b -0.3
-0.8 c
\\2-grams:
-0.4 <s> a -0.05
\\3-grams:
-0.25 a b c
\\end\\
"""

pytestmark = pytest.mark.filterwarnings("error")


def log10(model, *sentences):
    return (model.log_probs(model.encode(sentences)) / math.log(10)).tolist()


def assert_scores_like_clean(model, rain="rain"):
    assert sum(log10(model, f"{rain} falls")) == pytest.approx(-0.505846, abs=1e-6)
    assert sum(log10(model, f"falls {rain}")) == pytest.approx(-2.656773, abs=2e-6)


@pytest.fixture
def opened(tmp_path):
    def opened(content):
        path = tmp_path / "typed.arpa"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_arpa(path)

    return opened


@pytest.fixture
def exported(tmp_path):
    def exported(model, name="exported.arpa"):
        write_arpa(model, tmp_path / name)
        return tmp_path / name

    return exported


@pytest.mark.parametrize(
    "name", ["clean.arpa", "windows.arpa", "spaces.arpa", "packed.arpa.gz", "decimal-comma.arpa"]
)
def test_files_as_they_are_really_saved(name):
    model = read_arpa(INPUTS / name)
    assert_scores_like_clean(model)
    assert model.notes == ()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.upper().replace("RAIN", "rain").replace("FALLS", "falls"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.rstrip(),
        CLEAN + "words after the end\n",
        CLEAN.encode("utf-16"),
    ],
    ids=["capitals", "old Mac", "empty lines", "no last line end", "postscript", "UTF-16"],
)
def test_other_spellings_of_the_same_file(opened, content):
    assert_scores_like_clean(opened(content))


@pytest.mark.parametrize(
    ("written", "typed"), [("ra\u00a0in", "ra\u00a0in"), ("cafe\u0301", "café"), ("雨", "雨")]
)
def test_tokens_beyond_ascii(opened, written, typed):
    assert_scores_like_clean(opened(CLEAN.replace("rain", written)), typed)


def test_the_size_of_a_piece_changes_nothing(monkeypatch, opened):
    monkeypatch.setattr(arpa_reader, "_PIECE", 1)
    assert_scores_like_clean(opened(CLEAN))
    with pytest.raises(InputError, match="line 14:"):
        opened(CLEAN.replace("-0.221849", "oops"))


def test_a_file_cut_short_is_refused():
    with pytest.raises(InputError, match="ends inside the 2-grams"):
        read_arpa(INPUTS / "cut-short.arpa")


def test_a_file_cut_at_any_byte_is_refused_or_noted(opened):
    for length in range(CLEAN.index("\\end\\") + 4):
        try:
            assert "cut short" in opened(CLEAN[:length]).notes[0]
            assert length > CLEAN.index("rain <unk>")
        except InputError:
            assert not CLEAN[:length].endswith("rain <unk>\n")


def test_a_wrong_count_is_noted_with_both_counts():
    model = read_arpa(INPUTS / "wrong-count.arpa")
    assert model.notes == ("The header promises 6 2-grams, but the file lists 4.",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("Just some prose.\n", "not an ARPA model"),
        (bytes(range(256)) * 20, "binary"),
        (gzip.compress(CLEAN.encode())[:60], "damaged or cut short"),
        (CLEAN.replace("-0.221849", "nan"), "line 14: 'nan' is not a log10"),
        (CLEAN.replace("-0.221849", "0.6"), "line 14: 0.6 is above 0"),
        (CLEAN.replace("rain falls", "rain"), "line 14: expected a probability, 2 words"),
        (CLEAN.replace("rain falls", "rain pours"), "line 14: 'pours' is not among the 1-grams"),
        (CLEAN.replace("\\2-grams", "\\3-grams"), "line 12: expected .2-grams"),
        (CLEAN.replace("2=4", "2=four"), "line 3: expected a count"),
        (CLEAN.replace("2=4", "2=4000000000"), "limit of 100,000,000"),
        ("\\data\\\n" + "x" * 1_300_000, "a line of over"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "file",
)
def test_a_bad_file_gets_its_cause(opened, content, cause):
    with pytest.raises(InputError, match=cause):
        opened(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_arpa(tmp_path / "missing.arpa")


def test_a_repeated_ngram_is_noted(opened):
    model = opened(CLEAN.replace("2=4", "2=5").replace("\\2-grams:", "\\2-grams:\n-3 rain falls"))
    assert_scores_like_clean(model)
    assert "repeat an n-gram: 1." in model.notes[0]


def test_a_pruned_file_with_a_missing_context(opened, exported):
    model = opened(PRUNED)
    expected = [-0.4, -0.05 - 0.2 - 0.7, -0.25, -0.5]
    for version in (model, read_arpa(exported(model)), restore_arpa(model.state())):
        assert log10(version, "a b c") == pytest.approx(expected)
        assert math.log10(after(version, "a")["b"]) == pytest.approx(expected[1])
        steps = version.explain(version.context("a"), version.vocabulary.id_of("b")).steps
        assert [float(step.term) for step in steps] == pytest.approx(
            10 ** -np.array([0.95, 0.9, 0.7])
        )
        assert version.size == 7
        assert "no <unk>" in version.notes[0]
        assert log10(version, "new") == [-math.inf, pytest.approx(-0.5)]


def test_files_of_real_toolkits(shared, exported):
    table = (shared / "reference" / "arpa-scores.tsv").read_text().splitlines()
    notes = {}
    for row in csv.DictReader(table, delimiter="\t"):
        model = read_arpa(shared / "data" / "arpa" / row["file"])
        expected = [float(value) for value in row["log10"].split()]
        for version in (model, read_arpa(exported(model))):
            assert log10(version, row["sentence"]) == pytest.approx(expected, abs=1e-4)
        notes[row["file"]] = " ".join(model.notes)
    assert "cannot end a sentence" in notes["irstlm.arpa"]
    assert "not normalised" in notes["quicklm.arpa"]
    assert "not normalised" not in notes["srilm.arpa.gz"]


def test_recognising_a_model_by_its_content(tmp_path):
    files = {"a.lm": CLEAN.encode(), "b.gz": gzip.compress(CLEAN.encode()), "c.txt": b"\\data\\ x"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert [is_arpa(tmp_path / name) for name in [*files, "gone", ""]] == [True] * 2 + [False] * 3


def test_a_damaged_state_is_refused():
    state = dict(read_arpa(INPUTS / "clean.arpa").state())
    for damaged in ({}, state | {"keys.2": state["keys.2"][:1]}):
        with pytest.raises(InputError, match="damaged"):
            restore_arpa(damaged)


@pytest.mark.parametrize("spec", [*(f"{kind}:" for kind in EXACT), "jm:base=unigram,weight=1,"])
def test_exports_read_back_with_the_same_probabilities(spec, exported, monkeypatch):
    monkeypatch.setattr(arpa_writer, "_NGRAMS_PER_PIECE", 100)
    every_word_follows = dataset_of("w0 w0\nw0 w1\nw0 <unk>\nw1 w0 w1\nw0")
    for dataset in (dataset_of(TEXT), dataset_of(TEXT, unknown_word=False), every_word_follows):
        for order in (1, 2, 3, 12):
            model = fit(f"{spec}order={order}", dataset)
            imported = read_arpa(exported(model, "model.arpa.gz"))
            assert imported.vocabulary == model.vocabulary
            assert log10(imported, *ASKED) == pytest.approx(log10(model, *ASKED), abs=1e-5)
            assert "normalised" not in " ".join(imported.notes)


@pytest.mark.parametrize("tokens", ["space", "char"])
def test_tokens_that_the_format_cannot_hold(exported, tokens):
    line = "a <s> b </s> <U+0020> 1\\/2 \\end\\ \x01 õ\u00a0b"
    model = fit("wb", dataset_of(line, tokens=tokens))
    imported = read_arpa(exported(model))
    assert imported.vocabulary == model.vocabulary
    assert probabilities(imported, line) == pytest.approx(probabilities(model, line), rel=1e-5)


@given(st.lists(st.sampled_from(["<", "U+00", "20>", "3C>", "s>", "/", " ", "\t", "<U+0020>"])))
def test_escapes_are_reversible(parts):
    written = escape(word := "".join(parts))
    assert unescape(written) == word
    assert written not in ("<s>", "</s>")
    assert not set(written) & set(" \t")


@pytest.mark.parametrize(
    ("spec", "settings", "cause"),
    [
        ("stupid", {}, "scores"),
        ("addk", {}, "back off"),
        ("uniform", {}, "has none"),
        ("kn", {"end_symbol": False}, "switched off"),
    ],
)
def test_other_models_say_why_not(spec, settings, cause, exported, tmp_path):
    model = fit(spec, dataset_of("a b", **settings))
    assert cause in why_not_arpa(model)
    with pytest.raises(InputError, match=cause):
        exported(model)
    assert not list(tmp_path.iterdir())


def test_a_cancelled_export_leaves_the_old_file(tmp_path):
    path, cancelled = tmp_path / "model.arpa", threading.Event()
    path.write_text("old")
    progress = Progress(lambda _, words: "Writing" in words and cancelled.set(), cancelled)
    with pytest.raises(Cancelled):
        write_arpa(fit("kn", TEXT), path, progress)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_file_that_cannot_fit_in_memory_is_refused_at_its_header(opened, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=4 * 10**9))
    with pytest.raises(InputError, match=r"has 4\.0 GB\. typed\.arpa has 90,000,005 n-grams"):
        opened(PRUNED.replace("2=1", "2=0").replace("3=1", "3=90000000").replace("-0.8", "oops"))


def test_an_export_that_cannot_fit_in_memory_is_refused(exported, monkeypatch, tmp_path):
    model = fit("kn", TEXT)
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1000))
    with pytest.raises(InputError, match="Export a lower order"):
        exported(model)
    assert not list(tmp_path.iterdir())


def kenlm_scores(path, sentences):
    kenlm = pytest.importorskip("kenlm", reason="the optional peer is missing: pip install kenlm")
    config = kenlm.Config()
    config.show_progress = False
    peer = kenlm.Model(str(path), config)
    return [score for sentence in sentences for score, _, _ in peer.full_scores(sentence)]


@pytest.mark.parametrize("kind", EXACT)
def test_kenlm_loads_our_exports_and_agrees(kind, exported):
    for text, order in [(TEXT, 2), (TEXT, 3), (TEXT, 6), ("w0 w1", 5)]:
        model = fit(f"{kind}:order={order}", text)
        assert kenlm_scores(exported(model), ASKED) == pytest.approx(log10(model, *ASKED), abs=1e-4)


def test_we_agree_with_kenlm_on_another_toolkits_file(shared, tmp_path):
    path = tmp_path / "srilm.arpa"
    path.write_bytes(gzip.decompress((shared / "data" / "arpa" / "srilm.arpa.gz").read_bytes()))
    model, random = read_arpa(path), np.random.default_rng(0)
    common = np.argsort(-model.distribution(model.context("")))[:60]
    words = [word for word in model.vocabulary.spell(common) if word != "</s>"]
    sentences = [" ".join(random.choice(words, 8)) for _ in range(200)]
    assert log10(model, *sentences) == pytest.approx(kenlm_scores(path, sentences), abs=1e-4)
