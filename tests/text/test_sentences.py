import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmstudio.text.corpus import Document
from lmstudio.text.normalising import normalise
from lmstudio.text.sentences import guess_layout, split_sentences

#: A bar marks each sentence end, and is taken out before splitting.
PARAGRAPHS = [
    "Mr. Hale met J. R. Orr at 3 p.m. in St. Ives. |So did I. |“Why?” she asked. |“Go!” |He went.",
    "See fig. 2 and No. 5. |The U.S. Senate left the U.S. |It cost 3.5 m... or more. |No. |Yes.",
    "the boat left. |mr. hale stayed. |why?",
    "Ta sündis 24. veebruaril 1918. a. hommikul. |Vt. lk. 5 jne. |"
    "„Tere!“ ütles hr. Tamm. |„Tule.“ |Ja nii.",
    "А. С. Пушкин жил в г. Москве, на ул. Арбат. |Это было в 1831 г. |"
    "— Да? — спросил он. |И т. д. |Всё.",
    "डॉ. राम घर गए। |क्या वह आएँगे? |हाँ॥ |ठीक है।",
    "ذهب د. أحمد إلى البيت. |هل عاد؟ |نعم.",
    '他说：“船来了。”|我们走吧！|好吗?|票价是３．５元．|她说：“走！"|对。',
]


@pytest.mark.parametrize("marked", PARAGRAPHS)
def test_sentence_ends(marked):
    expected = [sentence.strip() for sentence in marked.split("|")]
    assert list(split_sentences(marked.replace("|", ""), "prose")) == expected


SENTENCES = [
    f"The ferry number {n} left the quay, {'and turned ' * (n % 7)}at last." for n in range(2000)
]


@pytest.mark.parametrize("width", [35, 72, 120])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_wrapping_changes_nothing(width, line_end):
    text = line_end.join(textwrap.wrap(" ".join(SENTENCES), width))
    assert guess_layout([Document("a", text)]) == "prose"
    assert list(split_sentences(text, "prose")) == SENTENCES


def test_wrapped_chinese_gains_no_spaces():
    sentence = "小船早上从湖边出发，到了中午才靠岸。"
    text = "\n".join(textwrap.wrap(sentence * 9, 25))
    assert list(split_sentences(text, "prose")) == [sentence] * 9


def test_headings_and_list_items_stand_alone():
    text = "# Boats\nThe ferry leaves the quay at dawn and\n"
    text += "returns at dusk. Bring these things with\nyou:\n- A coat\n- A hat\n"
    assert list(split_sentences(text, "prose")) == [
        "# Boats",
        "The ferry leaves the quay at dawn and returns at dusk.",
        "Bring these things with you:",
        "- A coat",
        "- A hat",
    ]


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("\n".join(SENTENCES[:50]), "lines"),
        ("\n".join(sentence[:-1] for sentence in SENTENCES[:50]), "lines"),
        ("the cat sat\nthe dog ran\nwho ran ?\n", "lines"),
        ("<s> One. Two. </s>\n", "lines"),
        ("\n".join(SENTENCES[:3]).replace("\n", " "), "prose"),
        ("Title\n" + " ".join(SENTENCES[:5]) + "\nAnother title\n" + SENTENCES[6], "prose"),
    ],
    ids=range(6),
)
def test_layout(text, layout):
    assert guess_layout([Document("a", text)]) == layout


def test_normalise():
    assert normalise("<s> <s> o\u0303un \t ja\u00a0pirn </s>\r") == "õun ja\u00a0pirn"
    assert normalise("</s> a <s>") == "</s> a <s>"
    assert normalise("<s> </s>") == ""


@given(st.text("aB1 .!?\"'\n。好", max_size=60), st.sampled_from(["lines", "prose"]))
def test_splitting_loses_only_white_space(text, layout):
    assert "".join("".join(split_sentences(text, layout)).split()) == "".join(text.split())


def test_lower_case_prose_is_unwrapped_on_request():
    assert list(split_sentences("the tide\nturns. we\nsail.", "prose")) == [
        "the tide turns.",
        "we sail.",
    ]
