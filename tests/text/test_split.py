import pickle
import random
from collections import Counter

import pytest

import lmstudio
from lmstudio.errors import InputError
from lmstudio.text.corpus import PARTS, Corpus, Document
from lmstudio.text.dataset import DatasetSettings, build_dataset


def prose(name, sentences):
    return " ".join(f"Text {name} says thing {n} today." for n in range(sentences))


def build(documents, **settings):
    return build_dataset(Corpus("c", tuple(documents)), DatasetSettings(**settings))


def documents_in(dataset):
    return [set(dataset.part(part).documents.tolist()) for part in PARTS]


def test_twenty_documents_are_held_out_whole():
    dataset = build(Document(str(n), prose(n, 7)) for n in range(20))
    train, valid, test = documents_in(dataset)
    assert dataset.split == "documents"
    assert (len(train), len(valid), len(test), len(train | valid | test)) == (16, 2, 2, 20)
    for part in PARTS:
        sentences = dataset.part(part)
        assert [t.split()[1] for t in sentences.texts] == [str(d) for d in sentences.documents]


def test_the_seed_chooses_the_documents():
    documents = [Document(str(n), prose(n, 2)) for n in range(40)]
    first, again, other = (documents_in(build(documents, seed=seed)) for seed in (0, 0, 1))
    assert first == again != other


def test_fewer_documents_give_up_their_ends():
    dataset = build([Document("a", prose("a", 30)), Document("b", prose("b", 20))])
    assert dataset.split == "contiguous"
    numbers = [[text.split()[4] for text in dataset.part(part).texts] for part in ("valid", "test")]
    assert numbers == [["24", "25", "26", "16", "17"], ["27", "28", "29", "18", "19"]]


def test_a_file_for_each_label_is_never_held_out_whole():
    dataset = build(Document(str(n), prose(n, 20), label=f"language {n}") for n in range(25))
    assert dataset.split == "contiguous"
    assert set(Counter(dataset.test.labels).values()) == {2} and len(dataset.labels) == 25


def test_a_list_of_lines_is_drawn_at_random_and_each_label_keeps_its_share():
    lines = [
        "\n".join(f"{label} {n}" for n in range(size)) for label, size in [("a", 200), ("b", 20)]
    ]
    for seed in range(5):
        dataset = build([Document("a", lines[0], "a"), Document("b", lines[1], "b")], seed=seed)
        assert dataset.split == "random"
        assert Counter(dataset.test.labels) == Counter(dataset.valid.labels) == {"a": 20, "b": 2}


def test_labels_of_few_documents_share_out_what_is_held():
    dataset = build(Document("", prose(n, 2), label=str(n // 2)) for n in range(100))
    assert [len(part) for part in documents_in(dataset)] == [80, 10, 10]
    assert len(dataset.labels) == 50


def test_identical_rows_stay_together():
    rows = [f"row {n % 30} says this" for n in range(90)] + [
        f"ROW  {n} says this" for n in range(30)
    ]
    dataset = build(Document("", row) for row in rows)
    train, valid, test = ({d % 30 for d in part} for part in documents_in(dataset))
    assert (len(train), len(valid), len(test)) == (24, 3, 3)


def test_short_rows_can_be_split_in_their_order():
    dataset = build((Document("", f"row {n}") for n in range(30)), split="contiguous")
    assert list(dataset.test.texts) == ["row 27", "row 28", "row 29"]


def test_one_document_cannot_be_held_out_whole():
    with pytest.raises(InputError, match="too few different documents"):
        build([Document("a", prose("a", 30))], split="documents")


def test_a_dataset_can_be_sent_to_another_process():
    dataset = build([Document("a", prose("a", 30))], tokens="bpe:40", sentences="none")
    dataset.derived(lambda _: "what was derived stays behind")
    sent = pickle.loads(pickle.dumps(dataset))
    assert sent.tokenizer == dataset.tokenizer and sent.vocabulary == dataset.vocabulary
    assert sent.test.stretches.texts == dataset.test.stretches.texts
    assert sent.derived(lambda one: one.layout) == "none"


def own_words(rng, count):
    """Words that hardly another document has."""
    return [f"w{rng.randrange(100_000)}" for _ in range(count)]


def accuracies(path):
    """By default, and with random sentences held out."""
    datasets = (lmstudio.dataset(path), lmstudio.dataset(path, split="random"))
    return [lmstudio.classify(d, "wb:order=1")["models"][0]["accuracy"] for d in datasets]


def test_labels_drawn_by_lot_cannot_be_learned_from_a_folder(tmp_path):
    rng = random.Random(0)
    for n in range(300):
        words, folder = own_words(rng, 6), tmp_path / rng.choice(["heads", "tails"])
        folder.mkdir(exist_ok=True)
        text = " ".join(f"Then {' '.join(rng.choices(words, k=6))}." for _ in range(10))
        (folder / f"{n}.txt").write_text(text)
    honest, flattered = accuracies(tmp_path)
    assert 0.25 < honest < 0.75 and flattered > 0.95


def test_labels_drawn_by_lot_cannot_be_learned_from_repeated_rows(tmp_path):
    rng = random.Random(0)
    rows = [f"{' '.join(own_words(rng, 6))},{rng.choice(['heads', 'tails'])}" for _ in range(400)]
    (tmp_path / "rows.csv").write_text("\n".join(["text,label", *rows * 5]))
    honest, flattered = accuracies(tmp_path / "rows.csv")
    assert 0.25 < honest < 0.75 and flattered > 0.95


def test_classify_says_when_it_was_trained_on_what_it_is_asked(tmp_path):
    rows = [f"the text of row {n},{'ab'[n % 2]}" for n in range(30)]
    (path := tmp_path / "rows.csv").write_text("\n".join(["text,label", *rows * 10]))
    honest, flattered = (
        lmstudio.classify(lmstudio.dataset(path, split=split), "wb")["models"][0]["notes"]
        for split in ("auto", "random")
    )
    assert not honest and flattered[0].startswith("100% of these sentences are also in the")


@pytest.mark.parametrize("as_table", [True, False])
def test_nor_from_copies_that_were_typed_differently(tmp_path, as_table):
    rng = random.Random(0)
    drawn = [(" ".join(own_words(rng, 6)), rng.choice(["heads", "tails"])) for _ in range(400)]
    rows = [(text + end, label) for end in (".", ".", "!", " ...", "?") for text, label in drawn]
    if as_table:
        (tmp_path / "rows.csv").write_text("\n".join(["text,label", *map(",".join, rows)]))
    else:
        for name in ("heads", "tails"):
            lines = [text.capitalize() for text, label in rows if label == name]
            (tmp_path / f"{name}.txt").write_text("\n".join(lines))
    honest, flattered = accuracies(tmp_path)
    assert 0.25 < honest < 0.75 and flattered > 0.95


def test_whole_speeches_are_held_out_of_the_built_in_text():
    dataset = lmstudio.dataset("sotu-2000s")
    train, valid, test = documents_in(dataset)
    assert valid and test and not (train & valid or train & test or valid & test)
