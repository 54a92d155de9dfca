from hypothesis import given
from hypothesis import strategies as st

from lmstudio.analysis.decoding.copying import CopiedSpan, copied_spans
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset


def spans(text, sample, **settings):
    dataset = build_dataset(Corpus.toy(text), DatasetSettings(**settings))
    return copied_spans(dataset, dataset.vocabulary.ids(dataset.tokenizer.tokenize(sample)))


def test_spans_are_maximal_and_name_their_source():
    text = "z a b c d e f\nx y c d e f g h\nb c d e f"
    assert spans(text, "q a b c d e f g h q") == [CopiedSpan(1, 7, 0, 1), CopiedSpan(3, 9, 1, 2)]


def test_a_short_sample_counts_only_as_a_whole_sentence():
    assert spans("mari\nmaria", "maria", tokens="char") == [CopiedSpan(0, 5, 1)]
    assert spans("mari\nmaria", "mar", tokens="char") == []
    assert spans("a b", "") == spans("a b", "a b a b a b") == []


lines = st.lists(st.sampled_from("ab"), min_size=5, max_size=30).map(" ".join)


@given(st.lists(lines, min_size=1, max_size=6), lines, st.booleans())
def test_agrees_with_searching_for_every_substring(training, sample, end_symbol):
    words = sample.split()
    found = {
        (start, end): sources[0]
        for start in range(len(words))
        for end in range(start + 5, len(words) + 1)
        if (sources := [i for i, t in enumerate(training) if " ".join(words[start:end]) in t])
    }
    maximal = [
        (start, end, source)
        for (start, end), source in found.items()
        if (start - 1, end) not in found and (start, end + 1) not in found
    ]
    result = spans("\n".join(training), sample, end_symbol=end_symbol)
    assert [(span.start, span.end, span.sentence) for span in result] == maximal
