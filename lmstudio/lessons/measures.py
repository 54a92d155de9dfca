"""What a lesson can ask about its texts and models. Wherever a text is wanted, a model will do."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lmstudio.analysis.by_hand.backward import WorkedNetwork, read_goal
from lmstudio.analysis.by_hand.sheet import Line
from lmstudio.analysis.by_hand.softmax import work_out
from lmstudio.analysis.counts import mass, sparsity
from lmstudio.analysis.counts.effective_counts import CountClasses
from lmstudio.analysis.decoding import generate
from lmstudio.analysis.decoding.beam import BeamSettings, beam_search
from lmstudio.analysis.decoding.copying import copied_spans
from lmstudio.analysis.decoding.draft import Draft
from lmstudio.analysis.evaluation import measurement
from lmstudio.analysis.evaluation.contender import Contender
from lmstudio.analysis.evaluation.evaluate import Evaluation, evaluate, part_for
from lmstudio.analysis.evaluation.loss_by_count import breakdown
from lmstudio.analysis.evaluation.paired_test import paired_test
from lmstudio.analysis.evaluation.passage import Passage
from lmstudio.analysis.merges import merge_history
from lmstudio.analysis.networks import descent, embedding_map
from lmstudio.analysis.networks.analogy import answers
from lmstudio.analysis.networks.neuron import read_network
from lmstudio.analysis.notation import Notation
from lmstudio.analysis.score import score
from lmstudio.analysis.tasks.classify import train_classifier
from lmstudio.analysis.tasks.rank import OrderTest
from lmstudio.analysis.tasks.word_surprisal import word_surprisals
from lmstudio.models import capabilities
from lmstudio.models.base import Model
from lmstudio.models.capabilities import HasEmbeddings, HasFeatures
from lmstudio.models.history import History
from lmstudio.models.ngram.counts import Counts
from lmstudio.models.ngram.model import NgramModel
from lmstudio.models.registry import Spec
from lmstudio.models.trace import EMBEDDED, HasTrace
from lmstudio.models.transformer_pass import Ablation, BlockPass, HasTransformerPass
from lmstudio.text import statistics
from lmstudio.text.corpus import Part
from lmstudio.text.dataset import Dataset
from lmstudio.text.vocabulary import START
from lmstudio.workspace.options import PanelState

MEASURES: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (math.log2, math.exp, abs, min, max)
}

#: How many samples a figure about generated text rests on.
SAMPLES = 20


def measure(function: Callable[..., Any]) -> Callable[..., Any]:
    MEASURES[function.__name__] = function
    return function


def _dataset(subject: Dataset | Model) -> Dataset:
    dataset = subject.dataset if isinstance(subject, Model) else subject
    assert dataset is not None
    return dataset


def _ids(dataset: Dataset, ngram: str) -> list[int]:
    vocabulary = dataset.vocabulary
    return [vocabulary.start if t == START else vocabulary.id_of(t) for t in ngram.split()]


def _evaluation(model: Model, part: Part) -> Evaluation:
    return evaluate(model, part_for(model, _dataset(model), part))


def _measured(model: Model, part: Part) -> measurement.Measurement:
    return measurement.measure(model, Passage.of(_dataset(model), part))


def _history(model: Model) -> History:
    assert model.history is not None
    return model.history


# Texts


@measure
def symbols(text: Dataset | Model) -> int:
    """V."""
    return len(text.vocabulary)


@measure
def types(text: Dataset | Model) -> int:
    """How many different tokens the training text has."""
    return len(_dataset(text).token_counts)


@measure
def tokens(text: Dataset | Model) -> int:
    """In the training text, without the ends."""
    return sum(_dataset(text).token_counts.values())


@measure
def sentences(text: Dataset | Model) -> int:
    return len(_dataset(text).train)


@measure
def count(text: Dataset | Model, ngram: str) -> int:
    return Counts.of(_dataset(text)).count(_ids(_dataset(text), ngram))


@measure
def followers(text: Dataset | Model, context: str) -> int:
    """How many different tokens were seen after it."""
    return len(Counts.of(_dataset(text)).followers(_ids(_dataset(text), context))[0])


@measure
def predecessors(text: Dataset | Model, ngram: str) -> int:
    """How many different tokens were seen before it: its continuation count."""
    counts, ids = Counts.of(_dataset(text)), _ids(_dataset(text), ngram)
    node = counts.node(ids)
    return int(counts.table(len(ids), adjusted=True).count[node]) if node >= 0 else 0


@measure
def ngrams(text: Dataset | Model, order: int, figure: str) -> Any:
    """A field of `Sparsity`: possible, seen, seen_once or unseen_share."""
    row = sparsity.sparsity(_dataset(text), order)[-1]
    return {**vars(row), "unseen_share": row.unseen_share}[figure]


@measure
def seen_times(text: Dataset | Model, order: int, times: int) -> int:
    """n_r."""
    return Counts.of(_dataset(text)).table(order).n(times)


@measure
def forced_share(text: Dataset | Model, order: int) -> float:
    """The share of contexts that were only ever followed by one token."""
    kinds = np.bincount(Counts.of(_dataset(text)).level(order).parents())
    return np.count_nonzero(kinds == 1) / np.count_nonzero(kinds)


@measure
def ranked(text: Dataset | Model, rank: int) -> int:
    """The count of the token of this rank."""
    return int(statistics.zipf(_dataset(text)).counts[rank - 1])


@measure
def held_out_count(text: Dataset | Model, order: int, raw: int) -> float:
    held_out = CountClasses(_dataset(text), order).held_out
    return math.nan if held_out is None else float(held_out[raw])


@measure
def pieces(text: Dataset | Model, sentence: str) -> int:
    return len(text.tokenizer.tokenize(sentence))


@measure
def cut(text: Dataset | Model, sentence: str) -> str:
    return " · ".join(text.tokenizer.tokenize(sentence))


# One prediction, and one sentence


@measure
def p(model: Model, context: str, word: str, label: str | None = None) -> float:
    return float(model.distribution(model.context(context, label))[model.vocabulary.id_of(word)])


@measure
def likeliest(model: Model, context: str, label: str | None = None) -> str:
    return model.vocabulary.symbol(int(model.distribution(model.context(context, label)).argmax()))


@measure
def unseen_mass(model: Model, context: str) -> float:
    """What goes to the words that never followed the context in training."""
    return mass.where_mass_goes(model, model.context(context), 0, Notation()).all_unseen.smoothed


@measure
def sentence_probability(model: Model, sentence: str, label: str | None = None) -> float:
    return math.exp(score(model, [sentence], label)[0].total)


@measure
def sentence_perplexity(model: Model, sentence: str) -> float | None:
    return score(model, [sentence])[0].perplexity


@measure
def logit(model: Model, context: str, word: str, label: str | None = None) -> float:
    assert isinstance(model, HasFeatures)
    return float(model.logits(model.context(context, label))[model.vocabulary.id_of(word)])


# A model as a whole


@measure
def perplexity(model: Model, part: Part = "valid") -> float | None:
    return _evaluation(model, part).perplexity


@measure
def zero_share(model: Model, part: Part = "valid") -> float:
    evaluation = _evaluation(model, part)
    return evaluation.zeros / evaluation.tokens


@measure
def unknown_share(model: Model, part: Part = "valid") -> float:
    evaluation = _evaluation(model, part)
    return evaluation.unknown / evaluation.tokens


@measure
def bits_per_char(model: Model, part: Part = "valid") -> float | None:
    estimate = _measured(model, part).bits_per_char
    return estimate.value if estimate else None


@measure
def bits_per_char_on(model: Model, text: Dataset) -> float | None:
    """On a text's validation part, for a model that was not trained on it."""
    estimate = measurement.measure(model, Passage.of(text, "valid")).bits_per_char
    return estimate.value if estimate else None


@measure
def bits_where_new(model: Model, order: int) -> float:
    """Per token, over the validation n-grams that training never saw."""
    dataset = _dataset(model)
    return breakdown([model], dataset, dataset.valid, order).bands[0].losses[0] / math.log(2)


@measure
def margin(model: Model, part: Part) -> float:
    """Half the width of the 95% interval of its perplexity."""
    estimate = _measured(model, part).perplexity
    low, high = estimate.interval if estimate and estimate.interval else (math.nan, math.nan)
    return (high - low) / 2


@measure
def win_share(model: Model, rival: Model, part: Part) -> float:
    """The share of sentences that it finds likelier than its rival does."""
    return float(np.mean(_measured(model, part).nats < _measured(rival, part).nats))


@measure
def really_beats(model: Model, rival: Model, part: Part) -> bool:
    pair = [Contender("", model), Contender("", rival)]
    return paired_test(pair, Passage.of(_dataset(model), part)).winner == 0


@measure
def swap_accuracy(model: Model) -> float:
    return OrderTest.of(Passage.of(_dataset(model), "valid"), "swap").accuracy(model).share.value


@measure
def classified(text: Dataset | Model, spec: str, figure: str) -> float:
    """The accuracy or the baseline of a classifier with one such model for each label."""
    dataset = _dataset(text)
    confusion = train_classifier(Spec.parse(spec), dataset).confusion(dataset.valid)
    return {"accuracy": confusion.accuracy, "baseline": confusion.baseline}[figure]


@measure
def size(model: Model) -> int:
    return model.size


@measure
def setting(model: Model, name: str, index: int = 0) -> Any:
    """As it was given, or as it was fitted."""
    given = model.settings.values() if isinstance(model, NgramModel) else {}
    value = (given | model.resolved)[name]
    return value[index] if isinstance(value, tuple) else value


@measure
def curve(model: Model, which: str, point: str) -> float:
    """The first, last or best point of the training or validation curve, in bits per token."""
    history = _history(model)
    losses = [p.loss for p in (history.training if which == "training" else history.validation)]
    return {"first": losses[0], "last": losses[-1], "best": min(losses)}[point] / math.log(2)


@measure
def neighbours(model: Model, word: str, how_many: int) -> str:
    assert isinstance(model, HasEmbeddings)
    directions = embedding_map.directions_of(model.embeddings())
    near = embedding_map.neighbours(directions, model.vocabulary.id_of(word), how_many)
    return ", ".join(model.vocabulary.symbol(other) for other, _ in near)


@measure
def analogy(model: Model, a: str, b: str, c: str) -> str:
    """a is to b as c is to this."""
    assert isinstance(model, HasEmbeddings)
    directions, id_of = embedding_map.directions_of(model.embeddings()), model.vocabulary.id_of
    return model.vocabulary.symbol(answers(directions, id_of(a), id_of(b), id_of(c), 1)[0][0])


@measure
def p_after_steps(model: Model, context: str, word: str, rate: float, steps: int = 1) -> float:
    """On a copy that learns from this word alone."""
    target = model.vocabulary.id_of(word)
    step = descent.descend(model, model.context(context), target, rate, steps - 1)
    return float(step.after[target])


@measure
def gradient(model: Model, context: str, word: str, name: str, unit: int | str) -> float:
    """∂L/∂ of a parameter's number, or of a point's at the last token. A logit's unit is a word."""
    assert isinstance(model, HasTrace)
    trace = model.trace(model.context(context), model.vocabulary.id_of(word))
    gradients = trace.gradients[name][-1] if name in trace.values else trace.gradients[name].ravel()
    return float(gradients[model.vocabulary.id_of(unit) if isinstance(unit, str) else unit])


@measure
def gradient_size(model: Model, context: str, word: str, back: int) -> float:
    """The length of the gradient at the embedding of the token so far before the last one."""
    assert isinstance(model, HasTrace)
    trace = model.trace(model.context(context), model.vocabulary.id_of(word))
    return float(np.linalg.norm(trace.gradients[EMBEDDED][-1 - back]))


@measure
def layer(model: Model, title: str, figure: str) -> Any:
    """The last activation, saturated, gradient or update that the run measured in a layer."""
    return getattr([p for p in _history(model).layers if p.layer == title][-1], figure)


@measure
def among(words: str, others: str) -> bool:
    """For lists such as `neighbours` gives."""
    return set(words.split(", ")) <= set(others.split(", "))


# Inside a transformer. Layers and heads count from 1, and positions from 0, which is the start.


def _block(model: Model, context: str, layer: int) -> BlockPass:
    assert isinstance(model, HasTransformerPass)
    return model.transformer_pass(model.context(context)).blocks[layer - 1]


@measure
def attention(model: Model, context: str, key: int, layer: int = 1, head: int = 1) -> float:
    """The weight that the context's last token gives to the one at this position."""
    return float(_block(model, context, layer).attention_weights[head - 1, -1, key])


@measure
def dot_product(model: Model, context: str, query: int, key: int) -> float:
    """In the first head of the first layer."""
    return float(_block(model, context, 1).dot_products(0)[query, key])


@measure
def p_without(model: Model, context: str, word: str, layer: int, *heads: int) -> float:
    """With these heads of one layer switched off."""
    assert isinstance(model, HasTransformerPass)
    off = Ablation(frozenset((layer - 1, head - 1) for head in heads))
    return float(p(model.without(off), context, word))


@measure
def p_after_layer(model: Model, context: str, word: str, layer: int) -> float:
    """By the logit lens. Layer 0 is the embedding."""
    assert isinstance(model, HasTransformerPass)
    stream = model.transformer_pass(model.context(context)).residual_stream
    logits = model.logits_from(stream[layer, -1])
    return float(capabilities.softmax(logits)[model.vocabulary.id_of(word)])


@measure
def last_word(model: Model, text: str) -> float:
    """The product of the probabilities of its tokens."""
    return math.exp2(-word_surprisals(model, [text])[0][-1].bits)


@measure
def merged(text: Dataset | Model, number: int, figure: str) -> Any:
    """The symbol that byte-pair encoding makes in this merge, or the count of its pair."""
    pair, count = _dataset(text).derived(merge_history).merges[number - 1].leaders[0]
    return {"symbol": "".join(pair), "count": count}[figure]


# What is typed into the panels


@measure
def option(panels: PanelState, key: str) -> Any:
    return panels[key]


@measure
def softmax(panels: PanelState, word: str) -> float:
    """A word's probability, from the logits that are typed into the Softmax panel."""
    typed: dict[str, Any] = {"softmax.temperature": 1, **panels}
    worked = work_out(
        "logits", typed["softmax.numbers"], typed["softmax.temperature"], "", Notation()
    )
    return worked.columns[worked.probabilities][worked.words.index(word)].value


def _by_hand(panels: PanelState) -> WorkedNetwork:
    """The network in Neurons by hand. Options that a step leaves out have their defaults."""
    defaults = {"output": "same", "target": "", "loss": "half_squared", "rate": 0.5}
    typed: dict[str, Any] = defaults | {k.removeprefix("neuron."): v for k, v in panels.items()}
    inputs, layers = read_network(typed["inputs"], typed["weights"])
    output = typed["activation"] if typed["output"] == "same" else typed["output"]
    goal = read_goal(typed["target"], typed["loss"], typed["rate"], len(layers[-1]), output)
    return WorkedNetwork(inputs, layers, typed["activation"], output, goal)


@measure
def neuron(panels: PanelState, name: str, figure: str, index: int = 0) -> float:
    """A figure of a neuron by hand, such as h1. `index` counts its inputs, and then the bias."""
    worked = {each.neuron.name: each for each in _by_hand(panels).neurons}[name]
    lines: dict[str, Sequence[Line | None]] = {
        "sum": [worked.sum],
        "output": [worked.output],
        "output gradient": [worked.output_gradient],
        "sum gradient": [worked.sum_gradient],
        "gradient": worked.gradients,
        "updated": worked.updated,
    }
    given = {"input": worked.neuron.inputs, "weight": (*worked.neuron.weights, worked.neuron.bias)}
    return given[figure][index] if figure in given else _value_of(lines[figure][index])


@measure
def loss_by_hand(panels: PanelState, when: str) -> float:
    """Before the update, or after it."""
    network = _by_hand(panels)
    return _value_of({"before": network.loss, "after": network.loss_after}[when])


def _value_of(line: Line | None) -> float:
    if line is None:
        raise LookupError("Without a target there is no loss, and no gradient.")
    return line.value


# Generating


@measure
def tempered(model: Model, context: str, word: str, temperature: float) -> float:
    sampling = generate.Sampling(temperature=temperature)
    drawn = generate.reshape(model.distribution(model.context(context)), sampling, model.vocabulary)
    return float(drawn[model.vocabulary.id_of(word)])


@measure
def choices(model: Model, context: str, top_p: float) -> int:
    """How many words can be drawn."""
    sampling = generate.Sampling(top_p=top_p)
    drawn = generate.reshape(model.distribution(model.context(context)), sampling, model.vocabulary)
    return int(np.count_nonzero(drawn))


@measure
def greedy(model: Model, prompt: str) -> str:
    return generate.generate(model, prompt, generate.Sampling(greedy=True))[0].text


@measure
def beam(model: Model, prompt: str, width: int) -> str:
    """The best sentence that a beam of this width finds."""
    start = Draft(prompt)
    best = beam_search(model, start, BeamSettings(width)).results[0]
    return model.tokenizer.join([*start.tokens(model), *model.vocabulary.spell(best.ids[:-1])])


@measure
def real_words(model: Model, dictionary: Dataset) -> float:
    """Of the words in `SAMPLES` samples, the share that the other text has."""
    samples = generate.generate(model, "", generate.Sampling(max_tokens=200), SAMPLES)
    written = [word for sample in samples for word in dictionary.tokenizer.tokenize(sample.text)]
    return float(np.mean([word in dictionary.token_counts for word in written]))


@measure
def copied_share(model: Model) -> float:
    """Of the tokens of `SAMPLES` samples, the share inside stretches of the training text."""
    samples = generate.generate(model, count=SAMPLES)
    copied = 0
    for sample in samples:
        spans = copied_spans(_dataset(model), sample.ids)
        copied += len({place for span in spans for place in range(span.start, span.end)})
    return copied / sum(len(sample.ids) for sample in samples)
