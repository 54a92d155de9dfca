import random
import textwrap

from lmstudio.analysis.evaluation.copies import copied_from


def words(seed, count=600):
    return " ".join(random.Random(seed).choices(["tide", "owl", "a", "harbour", "sings"], k=count))


def test_only_the_copied_lines_are_found():
    copied, new = textwrap.wrap(words(1), 47), textwrap.wrap(words(2), 47)
    found = copied_from(textwrap.wrap(words(1), 72), copied + new)
    assert found[: len(copied) - 1].all()
    assert not found[len(copied) :].any()


def test_a_text_without_spaces_is_found():
    text = words(1).replace(" ", "")
    assert copied_from(textwrap.wrap(text, 72), textwrap.wrap(text, 50))[:-1].all()
