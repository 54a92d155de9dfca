import pytest

MODEL = "--model pretrained:name=tiny/gpt2"


def test_every_question_needs_no_data(command, mock_hub):
    (scored,) = command.models(f"score {MODEL} -", stdin="the cat sat\n")
    assert scored["sentences"][0]["tokens"] == ["the", "▁cat", "▁sat"]
    p = 10 ** scored["sentences"][0]["log10"][2]
    (listed,) = command.models(f"next {MODEL} --top 0 --context", "the cat")
    assert {row["token"]: row["p"] for row in listed["next"]}["▁sat"] == pytest.approx(p, rel=1e-4)
    for word in ("sat", "▁sat"):
        (explained,) = command.models(f"explain {MODEL} --word {word} --context", "the cat")
        assert explained["p"] == pytest.approx(p, rel=1e-4)
    assert "exp" in explained["text"]
    (drawn,) = command.models(f"generate {MODEL} --max-tokens 3 --prompt the")
    assert drawn["samples"][0].startswith("the")
    (row,) = command.models(f"compare {MODEL} --test test.txt")
    assert (row["overlap"], row["bits_per_char"] > 0) == (None, True)


def test_a_file_never_starts_a_download_and_a_packed_one_needs_none(command, mock_hub):
    compare = f"compare {MODEL} --train train.txt --valid valid.txt --save"
    (saved,) = command.models(f"{compare} packed.lmstudio --pack-weights")
    command.models(f"{compare} plain.lmstudio")
    mock_hub.forget_downloads()
    (opened,) = command.models("compare --open packed.lmstudio")
    assert opened["perplexity"] == saved["perplexity"]
    assert command("compare --open plain.lmstudio") != 0
    assert "tiny/gpt2 has not been downloaded" in command.err
    assert not mock_hub.requests
