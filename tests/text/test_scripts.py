from pathlib import Path

import pytest

import lmstudio
from lmstudio.errors import InputError
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.sentences import split_sentences
from lmstudio.text.tokenizers import WordTokenizer

SCRIPTS = Path(__file__).parent / "inputs" / "scripts"


def training_tokens(name, **settings):
    data = lmstudio.dataset(train=SCRIPTS / name, end_symbol=False, **settings)
    return data.vocabulary.spell(data.train.ids)


def greedy(data, spec="mle:order=8", prompt=""):
    model = lmstudio.train(data, spec)
    return lmstudio.generate(model, prompt, greedy=True)["models"][0]["samples"][0]


@pytest.mark.parametrize("name", ["thai.txt", "quotes-german.txt", "quotes-single.txt"])
def test_a_line_is_generated_as_it_is_written(name):
    assert (
        greedy(lmstudio.dataset(train=SCRIPTS / name))
        == (SCRIPTS / name).read_text("utf-8").strip()
    )


@pytest.mark.parametrize(
    "line",
    [
        "« Tu viens ? » dit-il ; oui !",
        "»Komm«, sagte er. Es kostet 5 € (netto).",
        "the cat , it sat .",
        "ฝนตกหนัก แมวนอน ที่บ้าน",
        "他说：“用Python吧。”",
        "Он сказал — да/нет.",
    ],
)
def test_spacing_follows_the_training_text(line):
    assert greedy(lmstudio.dataset(toy=line)) == line


def test_spacing_carries_over_to_words_that_never_met():
    tokenizer = lmstudio.dataset(toy="„Komm her“ , sagte sie !").tokenizer
    assert (
        tokenizer.join(["sie", ",", "„", "sagte", "“", ",", "her", "!"]) == "sie, „sagte“ , her !"
    )


def test_a_mark_inside_a_word_does_not_cut_it():
    assert training_tokens("catalan.txt") == ["una", "col·lecció", "il·lustrada"]
    assert WordTokenizer().tokenize("צה״ל end.Next a:b") == [
        "צה״ל",
        "end",
        ".",
        "Next",
        "a",
        ":",
        "b",
    ]


def test_a_saved_dataset_keeps_the_rules_that_cut_it():
    assert WordTokenizer(edition=1).tokenize("col·lecció") == ["col", "·", "lecció"]


@pytest.mark.parametrize("name", ["stops-armenian.txt", "stops-burmese.txt"])
def test_the_stops_of_other_scripts(name):
    assert len(lmstudio.dataset(train=SCRIPTS / name, sentences="prose").train) == 3


def test_a_zero_width_space_is_a_boundary():
    words = (SCRIPTS / "zero-width-words.txt").read_text("utf-8").strip().split("\u200b")
    assert training_tokens("zero-width-words.txt", tokens="space") == words
    assert WordTokenizer().tokenize("one\u200btwo") == ["one", "two"]


def test_the_language_chooses_letter_case():
    assert training_tokens("turkish.txt", lowercase=True, language="tr")[::2] == ["ışık", "ışık"]
    assert training_tokens("turkish.txt", lowercase=True)[0] == "işık"
    with pytest.raises(InputError, match="a code such as"):
        training_tokens("turkish.txt", language="Turkish")


@pytest.mark.parametrize(
    ("language", "text", "with_it", "without"),
    [
        ("de", "Das ist ggf. Unsinn. Er kam am 3. Mai. Gut.", 3, 5),
        ("en", "It took an hr. Then it rained.", 2, 1),
        ("el", "Τι κάνεις; Καλά είμαι.", 2, 1),
    ],
)
def test_the_language_chooses_abbreviations_and_stops(language, text, with_it, without):
    counts = [len(list(split_sentences(text, "prose", code))) for code in (language, "")]
    assert counts == [with_it, without]


def test_one_line_without_a_stop_does_not_make_a_list_wrapped():
    lines = ["The ferry left at nine.", "Is there a cafe on the island or should we bring lunch"]
    lines += ["A gull followed it.", "We ate bread.", "The last boat went at six."]
    assert list(lmstudio.dataset(text="\n".join(lines)).train.texts) == lines


def test_a_line_of_a_million_characters_is_a_text_and_not_a_sentence():
    data = build_dataset(
        Corpus("c", (Document("d", "one two three " * 80_000),)), DatasetSettings(end_symbol=False)
    )
    assert data.split == "contiguous" and data.train.lengths.max() < 200
    assert sum(len(data.part(part).ids) for part in ("train", "valid", "test")) == 240_000


def test_endless_flags_and_accents_are_read():
    assert len(WordTokenizer().tokenize("🇪🇪" * 50_000)) == 50_000
    assert len(WordTokenizer().tokenize("a" + "\u0301\u0316" * 25_000)) == 1


def test_a_text_too_large_to_count_is_refused_before_it_is_tokenized(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 1e8}))
    monkeypatch.setattr("lmstudio.memory._ALWAYS_FITS", 0)
    monkeypatch.setattr("lmstudio.text.dataset._sentences_of", None)
    with pytest.raises(InputError, match=r"has 0\.1 GB.* 6,000,000 tokens"):
        lmstudio.dataset(text="a line of it\n" * 461_538 + "ending", tokens="char")
