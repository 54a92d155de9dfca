"""Small imitations of public corpora, and the real ones."""

import contextlib
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

import lmstudio
from benchmarks.savers import zipped
from lmstudio.analysis.notes import on_text
from lmstudio.errors import InputError
from lmstudio.progress import Progress
from lmstudio.text.advice import Ambiguous
from lmstudio.text.reading import ReadingDetails, each_line, read_corpus, read_to_score

INPUTS = Path(__file__).parent / "inputs"
PLAIN = (INPUTS / "plain.txt").read_text().splitlines()
OWLS = ["Owls hunt .", "Bats sleep ."]
REVIEWS = ["it drags and drags", "i left early", "a warm little film", "the cast is a joy"]


def opened(*paths, **settings):
    paths = [INPUTS / path for path in paths]
    return lmstudio.dataset(paths, valid_share=0, test_share=0, **settings)


def offered(path):
    """The settings behind the first button that the window would show, if there is one."""
    findings = ReadingDetails()
    with contextlib.suppress(Ambiguous):
        read_corpus([INPUTS / path], findings=findings)
    advice = findings.question or next(iter(findings.advice), None)
    return dict(advice.offers[0].changes) if advice else {}


@pytest.mark.parametrize(
    ("name", "sentences", "labels"),
    [
        ("strings.json", PLAIN, ""),
        ("wrapped-strings.json", PLAIN, ""),
        ("plain.txt.bz2", PLAIN, ""),
        ("plain.txt.xz", PLAIN, ""),
        ("plain.tar.gz", PLAIN, ""),
        ("numbered-sentences.txt", PLAIN, ""),
        ("reviews", REVIEWS, "bad bad good good"),
        ("same-stem", REVIEWS, "neg neg pos pos"),
        ("names", ["Aino", "Eero", "Veikko", "Nuno", "Ines", "Tiago"], "north " * 3 + "south " * 3),
        ("tiny.conllu", OWLS, ""),
        ("one-token-a-line.txt", OWLS, ""),
        ("film.srt", ["The ferry leaves at nine.", "Then we should run."], ""),
        ("posts.xml", ["the ferry is late", "it always is"], ""),
    ],
)
def test_read_with_no_option(name, sentences, labels):
    train = opened(name).train
    assert (list(train.texts), list(train.labels)) == (sentences, labels.split())
    assert offered(name) == {}


@pytest.mark.parametrize(
    ("name", "options", "first", "labels"),
    [
        ("utterance-ids.txt", "--drop id", "i would like some soup", ""),
        ("marks-then-id.txt", "--drop end-id", "open the gate", ""),
        ("chat.txt", "--drop time --label-piece prefix", "are you up", "A B A"),
        ("fasttext.txt", "--label-piece prefix", "Why is my loaf flat?", "bread soup bread soup"),
        ("bars.txt", "--label-piece prefix", "A warm little film .", "3 0 3 0"),
        ("tagged.txt", "--drop tag", "The ferry left .", ""),
        (
            "two-repeating-columns.tsv",
            "--label-column 1",
            "The owl saw a mouse.",
            "bk1 bk1 bk2 bk2",
        ),
    ],
)
def test_read_with_the_option_that_a_note_names(name, options, first, labels):
    note = on_text(opened(name))[0]
    assert name in note and f": {options}." in note
    dataset = opened(name, **offered(name))
    assert (dataset.train.texts[0], list(dataset.train.labels)) == (first, labels.split())
    assert not dataset.corpus.notes


def test_poems_are_read_from_their_lines():
    poems = opened("poems-with-ids.json").corpus.documents
    assert [poem.label for poem in poems] == ["North", "North", "South"]
    assert poems[0].text == "Rain fell on the shed.\nThe cat stayed in."


def test_files_named_one_by_one_are_labelled_by_their_suffixes():
    assert opened("same-stem/reviews.pos", "same-stem/reviews.neg").labels == ("neg", "pos")


def test_a_table_is_one_whatever_its_name():
    train = opened("Messages").train
    assert list(train.labels) == ["ham", "spam", "ham", "spam"]
    assert train.texts[0] == "I am at the gate. Where are you?"


def test_two_columns_of_text_are_a_question():
    with pytest.raises(InputError, match=r"which column of pairs.txt.*2 'Oota.'.*--text-column"):
        opened("pairs.txt")
    assert opened("pairs.txt", text_column="2").train.texts[0] == "Oota."


@pytest.mark.parametrize("name", ["already-tokens.txt", "segmented-ja.txt"])
def test_tokenized_text_keeps_word_tokens_and_gets_a_note(name):
    dataset = opened(name)
    assert dataset.tokenizer.name == "word"
    assert "--tokens space" in on_text(dataset)[0]
    assert not any("--tokens" in note for note in on_text(opened(name, tokens="space")))


def test_a_token_on_each_line_keeps_its_tokens(tmp_path):
    (tmp_path / "a.conll").write_text("It PRP\n's VBZ\nlate. JJ\nSo RB\n")
    assert list(opened(tmp_path / "a.conll").token_counts) == ["It", "'s", "late.", "So"]
    assert len(opened(tmp_path / "a.conll", tokens="word").train) == 1


def test_the_end_mark_ends_a_document():
    stories = opened("stories.txt").corpus.documents
    assert [story.text.split()[1] for story in stories] == ["fox", "mole", "hen"]
    assert "endoftext" not in "".join(story.text for story in stories)


def test_one_long_line():
    words = gzip.decompress((INPUTS / "one-long-line.txt.gz").read_bytes()).split()
    assert sum(opened("one-long-line.txt.gz").token_counts.values()) == len(words) > 100_000


def test_cells_that_spill_over_are_joined():
    dataset = opened("spill-over.csv")
    assert len(dataset.train) == 6
    assert dataset.train.texts[2] == "Bring bread, milk, and some jam"
    assert "spill-over.csv: in 1 of its rows the text spills over" in dataset.corpus.notes[0]


def test_a_quotation_that_runs_over_rows_is_text():
    texts = opened("quote-over-rows.tsv").train.texts
    assert (len(texts), texts[0], texts[2]) == (6, '"We leave at nine.', 'It will be cold."')


def test_a_short_first_row_is_no_header():
    texts = opened("short-first-row.tsv", text_column="1").train.texts
    assert list(texts) == ["Wait.", "Please sit down here.", "It is cold today."]


def test_a_line_without_a_stop_is_a_sentence():
    assert len(opened("line-without-stop.txt").train) == 5


def test_lines_to_score_keep_their_numbers():
    lines = each_line(read_to_score(INPUTS / "with-blank-line.txt"))
    assert [(each.line, each.text) for each in lines] == [(1, "owls hunt"), (3, "hunt owls")]


@pytest.mark.parametrize("encoding", ["auto", "utf-8"])
@pytest.mark.parametrize("name", ["one-stray-byte.txt", "cut-mid-letter.txt"])
def test_one_bad_byte_spoils_one_letter(name, encoding):
    corpus = opened(name, encoding=encoding).corpus
    text = corpus.documents[0].text
    assert text.startswith("Tüdruk sõitis üle järve") and text.count("\ufffd") == 1
    assert corpus.notes[0].startswith(f"{name}: bytes that are not valid utf-8")


def test_a_zip_from_macos_keeps_its_names(rows):
    data = zipped({"XXnn/a.txt": "hea", "mure/a.txt": "halb"}).replace(b"XXnn", "õnn".encode())
    assert rows("mac.zip", data) == [("mure", "halb"), ("õnn", "hea")]


def test_spaces_beside_a_quotation_mark_stay(texts):
    assert texts("a.csv", 'text,n\n"He said ""no"" , and" ,1\n') == ['He said "no" , and']


def test_two_gutenberg_books_in_one_file(texts):
    book = (
        "Terms\n*** START OF THE PROJECT GUTENBERG EBOOK A ***\n{}\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK A ***\nLicence\n"
    )
    long = "One.\n" * 20_000
    assert texts("a.txt", book.format(long) + book.format("Two.")) == [long + "\n", "Two.\n"]


def test_colour_codes_go_from_json(texts):
    assert texts("a.jsonl", json.dumps({"text": "the \x1b[31mtide\x1b[m"})) == ["the tide"]


@pytest.mark.parametrize("inner", ["", '"a"'])
def test_json_that_is_nested_too_deeply(read, inner):
    with pytest.raises(InputError, match="nested too deeply"):
        read("a.json", "[" * 100_000 + inner + "]" * 100_000)


def test_a_zip_of_many_files_shows_progress(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({f"{n:03}.txt": "a b" for n in range(100)}))
    shown = []
    read_corpus([tmp_path / "a.zip"], Progress(lambda fraction, _: shown.append(fraction)))
    assert shown == sorted(shown) and len(set(shown)) >= 100


@pytest.mark.parametrize(
    ("name", "words", "never"),
    [
        ("berp-transcript.txt", "i to like", "33_1_0001"),
        ("cola-in_domain_dev.tsv", "the to a", "gj04"),
        ("cooking.valid", "How to a", "__label__dough"),
        ("en_pud.conllu", "the of in", "PUNCT"),
        ("harvard_sentences.json", "the The of", "http"),
        ("nltk-names.zip", "", "Kantrowitz"),
        ("sst-dev.txt", "the and a", "|"),
        ("tatoeba-cmn.txt", "I is you", "我"),
        ("tinystories_sample.txt", "the and was", "endoftext"),
        ("wikitext2-valid.txt", "the of and", "unk"),
    ],
)
def test_real_corpora_give_their_words(shared, name, words, never):
    path = shared / "data" / "layouts" / name
    dataset = opened(path, **offered(path))
    commonest = list(dataset.token_counts)[:12]
    assert set(words.split()) <= set(commonest)
    assert all(token.isalpha() or not any(map(str.isalnum, token)) for token in commonest[:8])
    assert never not in dataset.token_counts


def test_real_prose_gets_no_advice(shared):
    data = shared / "data"
    for path in (*data.glob("texts/*.txt"), *data.glob("udhr/*.txt"), data / "ptb" / "valid.txt"):
        assert offered(path) == {}, path.name


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "main.py", *map(str, arguments), "--model", "mle:order=1", "--json"],
        capture_output=True,
        check=True,
        cwd=Path(__file__).parents[3],
    )
    return json.loads(done.stdout)


def test_each_table_of_a_command_has_its_own_text_column():
    training = "--train", INPUTS / "labelled.csv", "--text-column", "text"
    result = command("score", INPUTS / "stimuli.csv", *training, "--item-column", "good")
    rows = [(each["line"], each["tokens"][0]) for each in result["models"][0]["sentences"]]
    assert rows == [(2, "See"), (3, "Win")]


def test_the_options_that_a_note_names_work_on_the_command_line():
    options = "--drop", "time", "--label-piece", "prefix"
    result = command("score", INPUTS / "chat.txt", "--train", INPUTS / "chat.txt", *options)
    assert result["models"][0]["sentences"][0]["tokens"] == ["are", "you", "up", "</s>"]


def test_german_dates_and_abbreviations_end_no_sentence():
    sentences = ["Am 10. Dezember kam das Boot.", "Dazu vgl. Kap. 4. des Buches.", "Es regnete."]
    dataset = lmstudio.dataset(text=" ".join(sentences), sentences="prose", language="de")
    assert list(dataset.train.texts) == sentences
