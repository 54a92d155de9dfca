from lmstudio.analysis.merges import merge_history
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset

TEXT = "low low low lower\nnew new newer"


def dataset(text=TEXT, **settings):
    return build_dataset(Corpus.toy(text), DatasetSettings(**settings))


def test_the_first_merges_are_those_counted_by_hand():
    history = merge_history(dataset())
    first, second = history.merges[:2]
    # Three pairs occur four times, and l + o sorts first.
    assert first.leaders[:4] == ((("l", "o"), 4), (("o", "w"), 4), (("▁", "l"), 4), (("e", "w"), 3))
    assert first.words == ((("▁", "l", "o", "w"), 3), (("▁", "l", "o", "w", "e", "r"), 1))
    assert second.leaders[:2] == ((("lo", "w"), 4), (("▁", "lo"), 4))
    assert history.symbols[:3] == (7, 8, 9)
    assert history.tokens[:3] == (32, 28, 24)
    assert history.tokenizer(2).tokenize("slow") == ["▁", "s", "low"]
    assert history.is_complete


def test_the_history_is_what_the_tokenizer_learns():
    text = "The rain in Spain stays mainly in the plain, and the train strains again."
    subwords = dataset(text, tokens="bpe:500", lowercase=True).tokenizer
    history = merge_history(dataset(text, lowercase=True))
    assert tuple(merge.pair for merge in history.merges) == subwords.merges
    for done, tokens in enumerate(history.tokens):
        assert len(history.tokenizer(done).tokenize(text)) == tokens
