import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import lmstudio
from lmstudio.analysis.decoding.generate import Sampling, generate
from lmstudio.analysis.tasks.word_surprisal import word_surprisals
from lmstudio.errors import InputError
from lmstudio.models.base import Context
from lmstudio.models.pretrained.batches import Reading, prefix_trees
from lmstudio.models.pretrained.windows import Windows
from tests.models.making import dataset_of, fit
from tests.models.pretrained.tiny import END, library_log_probs, save_tiny_model, tiny_tokenizer

SENTENCES = [
    "The keys to the cabinet are on the table.",
    "the",
    "猫 sat on the mat 🙂",
    "the dog ran",
]


def load(folder, settings=""):
    return lmstudio.train(None, f"pretrained:name={folder},{settings}")._model


def scores(model, *texts):
    return model.log_probs(model.encode(texts)).tolist()


@pytest.fixture(params=["gpt2", "gpt_neox", "llama", "mistral", "opt"])
def folder(request, tiny_folder):
    return tiny_folder(request.param)


@pytest.fixture
def model(tiny_folder):
    return load(tiny_folder())


def test_scores_equal_the_librarys_alone_and_in_a_padded_batch(folder):
    model, expected = load(folder), []
    for sentence in SENTENCES:
        ids = tiny_tokenizer()(sentence)["input_ids"]
        alone = library_log_probs(folder, ids[:-1], ids)
        assert scores(model, sentence) == pytest.approx(alone, abs=1e-4)
        expected += alone
    assert scores(model, *SENTENCES) == pytest.approx(expected, abs=1e-4)


def test_a_shared_beginning_is_read_once_and_each_text_sees_only_its_own():
    readings = [Reading((9, 1, 2), range(3)), Reading((9, 1, 3), range(3, 6))]
    (tree,) = prefix_trees(readings, 4)
    assert (tree.tokens.tolist(), tree.positions.tolist()) == ([[9, 1, 2, 3]], [0, 1, 2, 2])
    assert tree.sees[3].tolist() == [True, True, False, True]
    assert tree.rows.tolist() == [0, 1, 2, 0, 1, 3]
    assert len(list(prefix_trees(readings, 3))) == 2


def test_no_prediction_depends_on_a_later_token(folder):
    model = load(folder)
    assert scores(model, "the cat sat")[:2] == pytest.approx(scores(model, "the cat ran")[:2])


def test_a_checkpoint_in_bfloat16_is_computed_in_float32_and_leaves_torch_alone(
    tmp_path, monkeypatch
):
    folder = save_tiny_model(tmp_path / "half", "llama", torch.bfloat16)
    defaults = []
    monkeypatch.setattr(torch, "set_default_dtype", defaults.append)
    model = load(folder)
    assert set(defaults) <= {torch.float32}, "other threads see the default while it loads"
    ids = model.tokenizer.ids(SENTENCES[0])
    expected = library_log_probs(folder, ids[:-1], ids)
    assert scores(model, SENTENCES[0]) == pytest.approx(expected, abs=1e-4)


def test_windows_by_hand():
    assert list(Windows(4, 2).over(9)) == [(0, 0, 4), (2, 4, 6), (4, 6, 8), (5, 8, 9)]
    assert list(Windows(4, 2).over(3)) == [(0, 0, 3)]
    assert [Windows(4, 2).read_from(n) for n in range(8)] == [0, 0, 0, 0, 2, 2, 4, 4]


def test_a_long_text_scores_each_token_once_after_a_start_token_in_every_window(folder):
    trained = lmstudio.train(None, f"pretrained:name={folder},context=4,stride=2")
    text = "The keys to the cabinet are on the table"
    ids = trained._model.tokenizer.ids(text)
    assert len(ids) == 9
    expected = [
        *library_log_probs(folder, ids[0:3], ids[0:4]),
        *library_log_probs(folder, ids[2:5], ids[4:6]),
        *library_log_probs(folder, ids[4:7], ids[6:8]),
        *library_log_probs(folder, ids[5:8], ids[8:9]),
    ]
    assert scores(trained._model, text) == pytest.approx(expected, abs=1e-4)
    perplexity = lmstudio.compare(trained, [text])["models"][0]["perplexity"]
    assert perplexity == pytest.approx(math.exp(-sum(expected) / 9), rel=1e-4), "by token"


@pytest.mark.parametrize(
    ("settings", "message"), [("context=33", "at most 32"), ("context=4,stride=5", "at most the")]
)
def test_windows_that_cannot_be_are_refused(tiny_folder, settings, message):
    with pytest.raises(InputError, match=message):
        load(tiny_folder(), settings)


def test_the_cache_gives_what_reading_afresh_does_across_windows_and_branches(folder):
    model = load(folder, "context=6")
    ids = model.tokenizer.ids(SENTENCES[0] + " the cat sat")
    cursor = model.cursor(Context(tuple(ids[:1])))
    for length in range(1, len(ids)):
        afresh = model.distribution(Context(tuple(ids[:length])))
        assert cursor.distribution() == pytest.approx(afresh, rel=1e-3)
        cursor.then(5).distribution()
        cursor = cursor.then(ids[length])


def test_generation_reads_each_token_once_and_stops_at_the_models_end_token(model):
    lengths = []
    hook = model.network.register_forward_pre_hook(lambda _, x: lengths.append(x[0].shape[1]))
    generate(model, "the cat", Sampling(max_tokens=4, greedy=True))
    hook.remove()
    assert lengths == [3, 1, 1, 1]
    samples = generate(model, "the", Sampling(max_tokens=25, temperature=100), 40)
    assert {s.ending for s in samples} == {"end", "limit"}
    assert not any(END in s.text or "�" in s.text for s in samples)


def test_spaces_around_a_text_change_nothing(model):
    assert scores(model, " the cat ") == scores(model, "the cat")
    assert model.context("the cat ") == model.context("the cat")
    assert model.tokenizer.tokenize(" the cat") == ["the", "▁cat"]
    assert model.tokenizer.spans(" the cat") == [(1, 4), (5, 8)]


def test_the_bytes_of_a_character_are_named_and_share_its_place(model):
    tokenizer, text = model.tokenizer, "猫 sat ü"
    assert tokenizer.tokenize(text) == [
        "<0xE7>",
        "<0x8C>",
        "<0xAB>",
        "▁sat",
        "▁",
        "<0xC3>",
        "<0xBC>",
    ]
    assert tokenizer.spans(text) == [(0, 1), (0, 1), (0, 1), (2, 5), (5, 6), (6, 7), (6, 7)]
    assert tokenizer.decode(tokenizer.ids(text)) == text
    assert tokenizer.decode(tokenizer.ids(text)[:2]) == "<0xE7><0x8C>"
    assert len(tokenizer.ids("\ud800")) == 3


def test_a_typed_special_token_is_text(model):
    ids = model.tokenizer.ids(f"the{END}")
    assert 0 not in ids
    assert model.tokenizer.decode(ids) == f"the{END}"


def test_rows_beyond_the_tokens_are_not_symbols(tiny_folder):
    model = load(tiny_folder("gpt_neox"))
    p = model.distribution(Context())
    assert (len(p), p.sum()) == (model.network.config.vocab_size - 7, pytest.approx(1))


def test_threads_share_a_model_and_its_tokenizer(model):
    texts = SENTENCES * 10
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda text: scores(model, text), texts))
    for text, found in zip(texts, together, strict=True):
        assert found == pytest.approx(scores(model, text), abs=1e-5)
    assert pickle.loads(pickle.dumps(model.tokenizer)) == model.tokenizer


def test_running_text_is_cut_and_read_as_one(tiny_folder):
    text = "the cat sat\n\nthe dog ran\n" + "The keys are on the table. " * 14 + "ends"
    model = fit(f"pretrained:name={tiny_folder()}", dataset_of(text, sentences="none"))
    encoded = model.encode([text])
    assert (len(encoded), len(encoded.stretches) > 10) == (1, True)
    assert encoded.ids.tolist() == tiny_tokenizer()(text)["input_ids"]


def test_a_words_probability_plain_and_corrected(folder):
    model = load(folder)
    ids = model.tokenizer.ids("the table.")
    spaced = np.array(
        [
            token.startswith("Ġ")
            for token in tiny_tokenizer().convert_ids_to_tokens(range(len(model.vocabulary)))
        ]
    )
    p = [model.distribution(Context(tuple(ids[:n]))) for n in range(4)]
    boundary = [row[spaced].sum() + row[0] for row in p]
    plain = [p[0][ids[0]], p[1][ids[1]] * p[2][ids[2]]]
    corrected = [plain[0] * boundary[1] / p[0][~spaced].sum(), plain[1] * boundary[3] / boundary[1]]

    _, words, nothing = word_surprisals(model, ["the dog ran", "the table.", ""])
    assert nothing == []
    assert [(w.word, w.tokens) for w in words] == [("the", range(1)), ("table.", range(1, 3))]
    assert [w.bits for w in words] == pytest.approx(-np.log2(plain), abs=1e-3)
    assert [w.corrected_bits for w in words] == pytest.approx(-np.log2(corrected), abs=1e-3)
