import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmstudio.analysis.notation import Notation
from lmstudio.analysis.working.chain_rule import work_out_sentence
from lmstudio.analysis.working.formula import work_out
from lmstudio.analysis.working.markup import latex, plain
from lmstudio.models.base import Context
from lmstudio.models.explanation import Explanation, Step
from lmstudio.models.kind import Fitting
from lmstudio.models.registry import Spec
from lmstudio.models.terms import Term, exp
from lmstudio.text.corpus import Corpus
from lmstudio.text.dataset import DatasetSettings, build_dataset
from lmstudio.text.vocabulary import Vocabulary

SPECS = [
    *("uniform", "mle", "addk:k=0.37", "jm:weight=0.999999", "jm:base=unigram", "wb", "absolute"),
    *("backoff:discount=0.001", "gt", "katz", "kn", "mkn:order=4", "stupid", "mix", "cache"),
]


def fit(spec, text, **settings):
    dataset = build_dataset(Corpus.toy(text), DatasetSettings(tokens="space", **settings))
    names = {"mix": ("mle:order=2", "kn"), "cache": ("wb",)}.get(spec, ())
    bases = tuple(Spec.parse(name).fit(Fitting(dataset)) for name in names)
    return Spec.parse(spec).fit(Fitting(dataset, bases))


def text_of(model, context, word, notation=None):
    explanation = model.explain(model.context(context), model.vocabulary.id_of(word))
    return work_out(explanation, model.vocabulary, notation or Notation()).text()


def evaluate(text):
    python = text.replace("−", "-").replace("·", "*").replace("^", "**")
    return eval(python, {"max": max, "exp": math.exp, "e": math.e})


def evaluate_latex(text):
    text = re.sub(r" \\times 10\^\{(-?\d+)\}", r"e\1", text)
    text = re.sub(r"\\mathrm\{(\w+)\}", r"\1", text).replace(r"\cdot", "*").replace(r"\frac", "")
    return evaluate(text.replace("}{", ")/(").replace("{", "(").replace("}", ")"))


words = st.sampled_from("abcde")
corpora = st.lists(st.lists(words, min_size=1, max_size=7).map(" ".join), min_size=1, max_size=12)


@pytest.mark.parametrize("spec", SPECS)
@given(corpora, st.lists(words, max_size=4), words)
def test_what_is_written_evaluates_to_the_probability(spec, lines, before, word):
    model = fit(spec, "\n".join(lines))
    context, word = model.context(" ".join(before)), model.vocabulary.id_of(word)
    explanation = model.explain(context, word)
    working = work_out(explanation, model.vocabulary, Notation())
    if math.isnan(explanation.probability):
        assert working.text().splitlines()[0].endswith("= undefined")
        return
    p = model.distribution(context)[word]
    assert evaluate(plain(working.headline.sides[0].row)) == pytest.approx(p, rel=1e-3)
    for section, step in zip(working.sections, explanation.steps, strict=True):
        for equation in section.equations:
            rows = [side.row for side in equation.sides if side.form != "symbols"]
            values = [evaluate(plain(r)) for r in rows] + [evaluate_latex(latex(r)) for r in rows]
            wanted = float(step.term) if equation is section.equations[0] else values[-1]
            assert values == pytest.approx([wanted] * len(values), rel=3e-3)
    assert sum(section.share for section in working.sections) == pytest.approx(1 if p else 0)


def test_add_one_reads_as_on_the_slide(shared):
    film = (shared / "reference" / "film.txt").read_text()
    lines = text_of(fit("addk:order=3", film), "The film", "got").splitlines()
    assert lines[0] == "P(got | The film) = 2/17 ≈ 0.1176"
    assert "  p(w|h) = (c(h,w) + k)/(c(h) + k · V)" in lines
    assert "         = (1 + 1)/(1 + 1 · 16)" in lines
    unigram = fit("addk:order=1", film, end_symbol=False, unknown_word=False)
    assert "= 3/30 = 1/10 = 0.1" in text_of(unigram, "", "film")


def test_the_notation_renames_the_boundaries_and_k():
    text = text_of(fit("addk:order=3", "x"), "x", "</s>", Notation(start="BOS", added="λ"))
    assert text.startswith("P(EOS | BOS x) = 1/2")
    assert "(c(h,w) + λ)/(c(h) + λ · V)" in text
    assert "<s>" not in text


def test_a_softmax_with_a_negative_bias():
    logit = (Term(41.23456, "θ_w·f(h)") + Term(-40.0, "b_w", "bias")).named("z_w", "logit")
    p = (exp(logit) / Term(10.0, "Z", "normaliser")).named("p(w|h)", "probability")
    explanation = Explanation((), 0, (Step("softmax", p, "", float(p)), Step("logit", logit, "")))
    working = work_out(explanation, Vocabulary(["x"]), Notation())
    assert "= exp(1.235)/10" in working.text()
    assert "= 41.2346 + (−40)" in working.text()
    assert r"z_{w} & = \theta _{w}\cdot f(h) + b_{w}" in working.latex()


def test_latex_takes_tokens_literally():
    model = fit("mle:order=2", r"50%_$ \input{x}")
    working = work_out(model.explain(Context((0,)), 1), model.vocabulary, Notation())
    assert r"P(\text{\textbackslash{}input\{x\}} \mid  \text{50\%\_\$})" in working.latex()
    assert r"\input" not in working.latex()


def test_a_sentence_opens_into_product_log_sum_and_perplexity(shared):
    model = fit("mle:order=2", (shared / "reference" / "toy.txt").read_text())
    text = work_out_sentence(model, "the cat heard", Notation()).text()
    assert "= P(the | <s>) · P(cat | the) · P(heard | cat) · P(</s> | heard)" in text
    assert "= 3/5 · 2/4 · 1/3 · 1/2\n    = 1/20 = 0.05" in text
    assert "= 0.737 + 1 + 1.585 + 1" in text
    assert "≈ 4.322 bits" in text
    assert "= 2^(4.3219/4)\n     ≈ 2.115" in text
    assert "≈ 2.996 nats" in work_out_sentence(model, "the cat heard", Notation("nats")).text()
    impossible = work_out_sentence(model, "the mouse saw the cat", Notation())
    assert plain(impossible.headline.sides[0].row) == "0"
    assert plain(impossible.sections[2].equations[0].sides[-1].row) == "∞"


def test_a_long_sentence_does_not_underflow_to_zero():
    model = fit("uniform", "a b c d e f g h")
    working = work_out_sentence(model, "a " * 399, Notation())
    mantissa, exponent = plain(working.headline.sides[0].row).split("e")
    assert math.log10(float(mantissa)) + int(exponent) == pytest.approx(-400)
