"""A reading that is not language is noticed, and the offer that comes with it reads it right."""

import pytest

from lmstudio.text import library
from lmstudio.text.advice import check_language, sample_lines
from lmstudio.text.reading import ReadingDetails, ReadingSettings, read_corpus

SAID = [f"the {bird} flew over the {place}" for bird in ("owl", "tern") for place in "abcde"]


def read(folder, text, **settings):
    (path := folder / "a.txt").write_text(text, encoding="utf-8")
    findings = ReadingDetails()
    corpus = read_corpus([path], settings=ReadingSettings(**settings), findings=findings)
    return " ".join(document.text for document in corpus.documents).split(), findings.advice


@pytest.mark.parametrize(
    "line",
    [
        "0:0{n}\n{said}\n",
        "0:00:0{n}.000,0:00:1{n}.000\n{said}\n\n",
        "[00:0{n}.50]{said}\n",
        "[00:0{n}.000 --> 00:1{n}.000]  {said}\n",
        "{said} {n}\n",
    ],
)
def test_the_offer_leaves_only_what_was_said(tmp_path, line):
    text = "".join(line.format(n=n, said=said) for n, said in enumerate(SAID))
    _, [advice] = read(tmp_path, text)
    assert read(tmp_path, text, **advice.offers[0].changes) == (" ".join(SAID).split(), [])


def test_the_offer_turns_entities_into_their_characters(tmp_path):
    text = "\n".join([*SAID, *["it &apos;s salt &amp; bread"] * 3])
    _, [advice] = read(tmp_path, text)
    words, _ = read(tmp_path, text, **advice.offers[0].changes)
    assert words[-5:] == ["it", "'s", "salt", "&", "bread"]


@pytest.mark.parametrize(
    "line", ["\\section{Birds}\n@ \\cite{a}\n", 'x = {\n "text": "@"\n};\n', "@ caf=C3=A9 an=\nd\n"]
)
def test_source_code_gets_a_warning(tmp_path, line):
    _, [advice] = read(tmp_path, "".join(line.replace("@", said) for said in SAID))
    assert "source code" in advice.cause


def test_real_speeches_get_no_advice():
    for document in library.load(library.DEFAULT_CORPUS).documents:
        assert check_language(sample_lines([document.text]), "a", ReadingSettings()) is None
