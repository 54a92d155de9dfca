"""`hf:NAME`: our own models on a pretrained model's tokens."""

import numpy as np
import pytest

import lmstudio
from lmstudio.analysis.tasks.word_surprisal import word_surprisals
from lmstudio.models.base import Context
from lmstudio.text.dataset import DatasetSettings
from tests.models.making import dataset_of, fit
from tests.models.pretrained.tiny import tiny_tokenizer

TRAIN = "the cat sat on the mat\nthe dog ran\nThe keys are on the table."
VALID = "the dog sat on the table.\nZebras 🙂"


@pytest.mark.parametrize("sentences", ["lines", "none"])
def test_our_models_rank_against_it_by_perplexity_and_mix_with_it(tiny_folder, sentences):
    data = dataset_of(TRAIN, VALID, tokens=f"hf:{tiny_folder()}", sentences=sentences)
    assert len(data.vocabulary) == len(tiny_tokenizer())
    assert data.train.ids[:6].tolist() == tiny_tokenizer()("the cat sat on the mat")["input_ids"]
    both = [lmstudio.train(data, s) for s in (f"pretrained:name={tiny_folder()}", "wb:order=2")]
    mixed = lmstudio.train(data, "mix", both)
    result = lmstudio.compare([*both, mixed])
    assert result["ranked_by"] == "perplexity"
    assert [row["oov"] + row["zeros"] for row in result["models"]] == [0, 0, 0]
    assert [row["overlap"] for row in result["models"]] == [None, 0, None]
    *alone, together = (row["perplexity"] for row in result["models"])
    assert together <= 1.001 * min(alone), "its weights were fitted on this text"


def test_with_other_tokens_it_ranks_by_bits_per_character_without_ends(tiny_folder):
    data = dataset_of(TRAIN, VALID, tokens="word")
    both = [lmstudio.train(data, s) for s in (f"pretrained:name={tiny_folder()}", "wb:order=2")]
    result = lmstudio.compare(both)
    assert result["ranked_by"] == "bits per character"
    assert any("ends of sentences are left out" in note for note in result["notes"])
    scored = lmstudio.score(both[0], VALID)["models"][0]["sentences"]
    bits = -sum(sum(sentence["log10"]) for sentence in scored) / np.log10(2)
    assert result["models"][0]["bits_per_char"] == pytest.approx(bits / (len(VALID) + 1))


def test_the_dataset_fetches_only_tokens_and_reopens_with_no_network(mock_hub, tmp_path):
    model = lmstudio.train(lmstudio.dataset(toy=TRAIN, tokens="HF:tiny/gpt2"), "kn")
    assert not mock_hub.sent_weights
    lmstudio.save(model, tmp_path / "work.lmstudio")
    mock_hub.forget_downloads()
    (again,) = lmstudio.load(tmp_path / "work.lmstudio")
    assert (
        lmstudio.score(again, VALID)["models"][0]["sentences"]
        == lmstudio.score(model, VALID)["models"][0]["sentences"]
    )
    assert again._model.tokenizer.end_ids == (0,)
    assert not mock_hub.requests


def test_other_tokens_get_their_end_and_unknown_word_back():
    settings = DatasetSettings(tokens="hf:Some/Model", min_count=3)
    assert (settings.tokens, settings.min_count, settings.end_symbol) == ("hf:Some/Model", 1, False)
    assert settings.replace(tokens="word") == DatasetSettings()


def test_a_network_gives_the_unseen_no_more_than_those_seen_once(tiny_folder):
    once = "abcdefghijklmnopqrstuvwxyz"
    data = dataset_of("the cat sat\n" * 100 + "\n".join(once), tokens=f"hf:{tiny_folder()}")
    counts = np.bincount(data.train.ids, minlength=len(data.vocabulary))
    p = fit("ffnn:epochs=1,embedding=4,hidden=6", data).distribution(Context())
    assert (counts == 0).sum() > 200
    assert 0 < p[counts == 0].sum() <= 1.05 * p[counts == 1].sum()


def test_word_surprisal_by_hand_for_words_and_for_characters():
    (words,) = word_surprisals(fit("mle:order=1", "a a b"), ["a b"])
    assert [w.bits for w in words] == [w.corrected_bits for w in words] == pytest.approx([1, 2])
    # After <s>: a. After a: a space or b. After a space: a. After b: the end.
    (words,) = word_surprisals(fit("mle:order=2", dataset_of("a ab", tokens="char")), ["a ab"])
    assert [w.bits for w in words] == pytest.approx([0, 2])
    assert [w.corrected_bits for w in words] == pytest.approx([1, 1])
    model = fit("addk:order=1", "a a b")
    ((known, new),) = word_surprisals(model, ["a zebra"])
    assert (known.unknown, new.unknown) == (False, True)
    assert new.bits > np.log2(8) + 5, "1/8 for <unk>, and then its spelling"
