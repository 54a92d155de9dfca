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


class Listing(NamedTuple):
    group: str
    title: str
    #: A few words on what it shows. The menu gives them, and the search box reads them.
    summary: str


#: Every panel, by the name of its module. The class in module `next_word` is `NextWordPanel`.
PANELS = {
    "words": Listing(MAIN, "Per-word probability", "Each model's probability for each token"),
    "why": Listing(MAIN, "Why?", "The arithmetic behind the selected probability"),
    "next_word": Listing(MAIN, "Next word", "The words that each model finds likeliest here"),
    "smoothing": Listing(MAIN, "Smoothing", "Each model's distribution against the raw counts"),
    "summary": Listing(MAIN, "Perplexity", "Perplexity, size and training time"),
    "loss": Listing(MAIN, "Training loss", "Each network's loss curve as it learns"),
    "generated": Listing(MAIN, "Generated text", "Samples from every model, for one prompt"),
    "zipf": Listing(CORPUS, "Zipf's law", "Each token's frequency against its rank"),
    "growth": Listing(
        CORPUS, "Vocabulary growth", "Distinct tokens as the text is read: Heaps' law"
    ),
    "counts_of_counts": Listing(
        CORPUS, "Counts of counts", "How many n-grams were seen once, twice, and so on"
    ),
    "sparsity": Listing(CORPUS, "Sparsity", "How few of the possible n-grams occur"),
    "unknown_rate": Listing(CORPUS, "Unknown words", "What each minimum count turns into <unk>"),
    "tokenizers": Listing(CORPUS, "Tokenizers", "The sentence as words, subwords and characters"),
    "merges": Listing(CORPUS, "Merges", "Byte-pair encoding, merge by merge"),
    "concordance": Listing(CORPUS, "Concordance", "Each place where a word or phrase occurs"),
    "ngram_list": Listing(
        CORPUS, "All n-grams", "Every n-gram of the training text, with its count"
    ),
    "worksheet": Listing(
        COUNTS, "Worksheet", "Counts, adjusted counts and probabilities in one table"
    ),
    "count_table": Listing(COUNTS, "Count table", "Contexts by words as a heat map"),
    "mass": Listing(
        COUNTS, "Where the mass goes", "What a smoother moves from seen words to unseen"
    ),
    "effective_counts": Listing(
        COUNTS, "Effective counts", "Raw counts against smoothed and held-out counts"
    ),
    "sweep": Listing(COUNTS, "Sweep", "Perplexity against a setting, to tune it"),
    "forward_pass": Listing(NETWORKS, "Network", "A diagram of the forward pass, and its numbers"),
    "step": Listing(NETWORKS, "One step", "Backpropagation and gradient descent on one word"),
    "layers": Listing(NETWORKS, "Layers", "Activations, gradients and updates over a run"),
    "neuron": Listing(NETWORKS, "Neurons by hand", "Typed weights, worked forward and backward"),
    "softmax": Listing(NETWORKS, "Softmax by hand", "Typed logits to cross-entropy and perplexity"),
    "embeddings": Listing(NETWORKS, "Embeddings", "A map of word vectors, and nearest neighbours"),
    "features": Listing(NETWORKS, "Features", "The terms of the selected word's logit"),
    "why_it_wins": Listing(NETWORKS, "Why it wins", "Loss by how often training showed the word"),
    "transformer": Listing(TRANSFORMERS, "Whole pass", "A transformer as a diagram, part by part"),
    "attention": Listing(TRANSFORMERS, "Attention", "Every head, one head, and one weight"),
    "logit_lens": Listing(TRANSFORMERS, "Layer by layer", "What each layer would predict"),
    "ablation": Listing(TRANSFORMERS, "Switch off", "The sentence without some heads or layers"),
    "leaderboard": Listing(
        EVALUATION, "Leaderboard", "Models in order of merit, and whether a gap is real"
    ),
    "experiment": Listing(EVALUATION, "Experiment", "A grid of models, settings and seeds"),
    "transfer": Listing(EVALUATION, "Other texts", "Each model measured on each text"),
    "disagreements": Listing(
        EVALUATION, "Disagreements", "The sentences on which two models differ most"
    ),
    "classify": Listing(EVALUATION, "Classify", "A model for each label, used as a classifier"),
    "surprisal": Listing(
        EVALUATION, "Surprisal", "Each word of a table, by condition or against reading time"
    ),
    "pairs": Listing(EVALUATION, "Minimal pairs", "How often the grammatical sentence wins"),
    "stepwise": Listing(GENERATION, "Step by step", "Sampling one token at a time"),
    "beam": Listing(GENERATION, "Beam search", "The likeliest sentences, step by step"),
    "fill_gap": Listing(GENERATION, "Fill a gap", "The best words for a blank, given both sides"),
    "rank": Listing(GENERATION, "Rank candidates", "Each model's order of a few sentences"),
    "lessons": Listing(TEACHING, "Lessons", "The built-in lessons, and your own"),
}
TITLES = {name: listing.title for name, listing in PANELS.items()}


def make_panel(name: str, workspace: Workspace, *needs: object) -> Panel:
    module = import_module(f"{__name__}.{name}")
    panel: type[Panel] = getattr(module, name.title().replace("_", "") + "Panel")
    return panel(workspace, name, TITLES[name], *needs)
