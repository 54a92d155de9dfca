"""One module per panel. Each is imported when it is first shown."""

from importlib import import_module

from lmstudio.gui.panel import Panel
from lmstudio.workspace.workspace import Workspace

#: The title of each panel, by the name of its module. The class in module `next_word` is called
#: `NextWordPanel`.
TITLES = {
    "words": "Per-word probability",
    "next_word": "Next word",
    "smoothing": "Smoothing",
    "summary": "Perplexity",
    "loss": "Training loss",
    "generated": "Generated text",
    "why": "Why?",
    "zipf": "Zipf's law",
    "growth": "Vocabulary growth",
    "counts_of_counts": "Counts of counts",
    "sparsity": "Sparsity",
    "unknown_rate": "Unknown words",
    "tokenizers": "Tokenizers",
    "concordance": "Concordance",
    "worksheet": "Worksheet",
    "count_table": "Count table",
    "mass": "Where the mass goes",
    "effective_counts": "Effective counts",
    "sweep": "Sweep",
    "ngram_list": "All n-grams",
    "forward_pass": "Forward pass",
    "neuron": "Neurons by hand",
    "embeddings": "Embeddings",
    "features": "Features",
    "why_it_wins": "Why it wins",
    "leaderboard": "Leaderboard",
    "transfer": "Other texts",
    "disagreements": "Disagreements",
    "classify": "Classify",
    "rank": "Rank candidates",
    "fill_gap": "Fill a gap",
    "stepwise": "Step by step",
    "beam": "Beam search",
    "lessons": "Lessons",
}


def make_panel(name: str, workspace: Workspace, *needs: object) -> Panel:
    module = import_module(f"{__name__}.{name}")
    panel: type[Panel] = getattr(module, name.title().replace("_", "") + "Panel")
    return panel(workspace, name, TITLES[name], *needs)
