"""One module per panel. Each is imported when it is first shown."""

from importlib import import_module
from typing import NamedTuple

from lmstudio.gui.panel import Panel
from lmstudio.workspace.workspace import Workspace

#: The groups of View › Show panel, in order.
GROUPS = MAIN, CORPUS, COUNTS, NETWORKS, TRANSFORMERS, EVALUATION, GENERATION, TEACHING = (
    "Main views",
    "Corpus",
    "Counts and smoothing",
    "Networks",
    "Transformers",
    "Evaluation",
    "Generation",
    "Teaching",
)


class PanelInfo(NamedTuple):
    group: str
    title: str
    #: A few words on what it shows. The menu gives them, and the search box reads them.
    summary: str


#: Every panel, by the name of its module. The class in module `next_word` is `NextWordPanel`.
PANELS = {
    "words": PanelInfo(MAIN, "Per-word probability", "Each model's probability for each token"),
    "why": PanelInfo(MAIN, "Why?", "The arithmetic behind the selected probability"),
    "next_word": PanelInfo(MAIN, "Next word", "The words that each model finds likeliest here"),
    "smoothing": PanelInfo(MAIN, "Smoothing", "Each model's distribution against the raw counts"),
    "summary": PanelInfo(MAIN, "Perplexity", "Perplexity, size and training time"),
    "loss": PanelInfo(MAIN, "Training loss", "Each network's loss curve as it learns"),
    "generated": PanelInfo(MAIN, "Generated text", "Samples from every model, for one prompt"),
    "zipf": PanelInfo(CORPUS, "Zipf's law", "Each token's frequency against its rank"),
    "growth": PanelInfo(
        CORPUS, "Vocabulary growth", "Distinct tokens as the text is read: Heaps' law"
    ),
    "counts_of_counts": PanelInfo(
        CORPUS, "Counts of counts", "How many n-grams were seen once, twice, and so on"
    ),
    "sparsity": PanelInfo(CORPUS, "Sparsity", "How few of the possible n-grams occur"),
    "unknown_rate": PanelInfo(CORPUS, "Unknown words", "What each minimum count turns into <unk>"),
    "tokenizers": PanelInfo(CORPUS, "Tokenizers", "The sentence as words, subwords and characters"),
    "merges": PanelInfo(CORPUS, "Merges", "Byte-pair encoding, merge by merge"),
    "concordance": PanelInfo(CORPUS, "Concordance", "Each place where a word or phrase occurs"),
    "ngram_list": PanelInfo(
        CORPUS, "All n-grams", "Every n-gram of the training text, with its count"
    ),
    "worksheet": PanelInfo(
        COUNTS, "Worksheet", "Counts, adjusted counts and probabilities in one table"
    ),
    "count_table": PanelInfo(COUNTS, "Count table", "Contexts by words as a heat map"),
    "mass": PanelInfo(
        COUNTS, "Where the mass goes", "What a smoother moves from seen words to unseen"
    ),
    "effective_counts": PanelInfo(
        COUNTS, "Effective counts", "Raw counts against smoothed and held-out counts"
    ),
    "sweep": PanelInfo(COUNTS, "Sweep", "Perplexity against a setting, to tune it"),
    "forward_pass": PanelInfo(
        NETWORKS, "Network", "A diagram of the forward pass, and its numbers"
    ),
    "step": PanelInfo(NETWORKS, "One step", "Backpropagation and gradient descent on one word"),
    "layers": PanelInfo(NETWORKS, "Layers", "Activations, gradients and updates over a run"),
    "neuron": PanelInfo(NETWORKS, "Neurons by hand", "Typed weights, worked forward and backward"),
    "softmax": PanelInfo(
        NETWORKS, "Softmax by hand", "Typed logits to cross-entropy and perplexity"
    ),
    "embeddings": PanelInfo(
        NETWORKS, "Embeddings", "A map of word vectors, and nearest neighbours"
    ),
    "features": PanelInfo(NETWORKS, "Features", "The terms of the selected word's logit"),
    "why_it_wins": PanelInfo(NETWORKS, "Why it wins", "Loss by how often training showed the word"),
    "transformer": PanelInfo(
        TRANSFORMERS, "Whole pass", "A transformer as a diagram, part by part"
    ),
    "attention": PanelInfo(TRANSFORMERS, "Attention", "Every head, one head, and one weight"),
    "logit_lens": PanelInfo(TRANSFORMERS, "Layer by layer", "What each layer would predict"),
    "ablation": PanelInfo(TRANSFORMERS, "Switch off", "The sentence without some heads or layers"),
    "leaderboard": PanelInfo(
        EVALUATION, "Leaderboard", "Models in order of merit, and whether a gap is real"
    ),
    "experiment": PanelInfo(EVALUATION, "Experiment", "A grid of models, settings and seeds"),
    "transfer": PanelInfo(EVALUATION, "Other texts", "Each model measured on each text"),
    "disagreements": PanelInfo(
        EVALUATION, "Disagreements", "The sentences on which two models differ most"
    ),
    "classify": PanelInfo(EVALUATION, "Classify", "A model for each label, used as a classifier"),
    "surprisal": PanelInfo(
        EVALUATION, "Surprisal", "Each word of a table, by condition or against reading time"
    ),
    "pairs": PanelInfo(EVALUATION, "Minimal pairs", "How often the grammatical sentence wins"),
    "stepwise": PanelInfo(GENERATION, "Step by step", "Sampling one token at a time"),
    "beam": PanelInfo(GENERATION, "Beam search", "The likeliest sentences, step by step"),
    "fill_gap": PanelInfo(GENERATION, "Fill a gap", "The best words for a blank, given both sides"),
    "rank": PanelInfo(GENERATION, "Rank candidates", "Each model's order of a few sentences"),
    "lessons": PanelInfo(TEACHING, "Lessons", "The built-in lessons, and your own"),
}
TITLES = {name: listing.title for name, listing in PANELS.items()}


def make_panel(name: str, workspace: Workspace, *needs: object) -> Panel:
    module = import_module(f"{__name__}.{name}")
    panel: type[Panel] = getattr(module, name.title().replace("_", "") + "Panel")
    return panel(workspace, name, TITLES[name], *needs)
