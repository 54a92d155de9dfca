from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.dataset import DatasetSettings
from lmstudio.text.preview import previews

SETTINGS = DatasetSettings(min_count=2, valid_share=0, test_share=0)


def test_a_small_corpus_is_built_whole():
    (shown,) = previews(Corpus("c", (Document("d", "a b\na", "x"),)), SETTINGS)
    assert [(s.tokens, s.unknown, s.label) for s in shown.sentences] == [
        (["a", "b"], [False, True], "x"),
        (["a"], [False], "x"),
    ]
    assert (shown.labels, len(shown.dataset.train)) == ([("x", 1)], 2)


def test_an_excerpt_does_not_guess_which_words_are_unknown():
    corpus = Corpus("c", (Document("d", "twice once\n" + "a b c\n" * 20_000 + "twice"),))
    excerpt, whole = previews(corpus, SETTINGS)
    assert (excerpt.dataset, excerpt.sentences[0].unknown) == (None, [False, False])
    assert (len(whole.dataset.train), whole.sentences[0].unknown) == (20_002, [False, True])
