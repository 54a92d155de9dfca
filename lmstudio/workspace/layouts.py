"""The named layouts, and the ways to rearrange one."""

from __future__ import annotations

from collections.abc import Callable

from lmstudio.workspace.panel_tree import EMPTY, Direction, Split, Tabs, Tree
from lmstudio.workspace.selection import Selection


def tabs(*names: str) -> Tabs:
    return Tabs(names, names[0])


def split(direction: Direction, *parts: tuple[float, Tree]) -> Tree:
    """Each part is a size and a tree. A lone part needs no split."""
    if len(parts) < 2:
        return parts[0][1] if parts else EMPTY
    return Split(direction, tuple(tree for _, tree in parts), tuple(size for size, _ in parts))


def _with_why(*parts: tuple[float, Tree]) -> Tree:
    return split("row", (73, split("column", *parts)), (27, tabs("why")))


LAYOUTS: dict[str, Tree] = {
    "Overview": _with_why(
        (32, tabs("words")),
        (39, split("row", (1, tabs("smoothing", "next_word", "summary")), (1, tabs("loss")))),
        (29, tabs("generated")),
    ),
    "Corpus": split(
        "row",
        (
            1,
            split(
                "column",
                (1, tabs("zipf", "growth", "counts_of_counts")),
                (1, tabs("concordance", "ngram_list")),
            ),
        ),
        (
            1,
            split(
                "column", (1, tabs("sparsity", "unknown_rate")), (1, tabs("tokenizers", "merges"))
            ),
        ),
    ),
    "Smoothing": _with_why(
        (32, tabs("words")),
        (68, tabs("worksheet", "count_table", "mass", "effective_counts", "sweep", "ngram_list")),
    ),
    "Neural": split(
        "column",
        (33, split("row", (72, tabs("words", "generated")), (28, tabs("loss")))),
        (
            67,
            tabs(
                "forward_pass",
                "step",
                "layers",
                "embeddings",
                "features",
                "neuron",
                "softmax",
                "why_it_wins",
            ),
        ),
    ),
    "Transformer": split(
        "column",
        (24, tabs("words", "generated", "loss")),
        (76, tabs("transformer", "attention", "logit_lens", "ablation")),
    ),
    "Evaluate": split(
        "column",
        (
            62,
            tabs(
                "leaderboard",
                "experiment",
                "transfer",
                "disagreements",
                "classify",
                "surprisal",
                "pairs",
            ),
        ),
        (38, split("row", (73, tabs("words")), (27, tabs("why")))),
    ),
    "Generate": _with_why(
        (42, tabs("generated", "words")), (58, tabs("stepwise", "beam", "fill_gap", "rank"))
    ),
    "Lessons": tabs("lessons"),
}


def current_tree(selection: Selection) -> Tree:
    """The layout on screen, as the user last arranged it."""
    usual = LAYOUTS.get(selection.layout, LAYOUTS["Overview"])
    return selection.arrangements.get(selection.layout, usual)


def arrange(selection: Selection, tree: Tree | None) -> None:
    """Change the layout on screen. None restores its usual arrangement."""
    others = {name: old for name, old in selection.arrangements.items() if name != selection.layout}
    selection.set(arrangements=others if tree is None else others | {selection.layout: tree})


def tiles(tree: Tree) -> list[Tabs]:
    if isinstance(tree, Tabs):
        return [tree] if tree.panels else []
    return [tile for part in tree.parts for tile in tiles(part)]


def _changed(tree: Tree, change: Callable[[Tabs], Tree]) -> Tree:
    """The tree with every tile changed, less the tiles and splits that this leaves empty."""
    if isinstance(tree, Tabs):
        return change(tree)
    parts = zip(tree.sizes, (_changed(part, change) for part in tree.parts), strict=True)
    # A part that was squeezed to nothing may be all that is left.
    return split(tree.direction, *((size or 1, part) for size, part in parts if part.panels))


def without(tree: Tree, *closing: str) -> Tree:
    def closed(tile: Tabs) -> Tree:
        names = tuple(name for name in tile.panels if name not in closing)
        if not names:
            return EMPTY
        return Tabs(names, tile.current if tile.current in names else names[0])

    return _changed(tree, closed) if closing else tree


def showing(tree: Tree, name: str) -> Tree:
    """The tree with this panel in front: where it was, or else beside everything."""
    if name in tree.panels:
        return _changed(tree, lambda tile: Tabs(tile.panels, name) if name in tile.panels else tile)
    return split("row", (2, tree), (1, tabs(name))) if tree.panels else tabs(name)


def moved(tree: Tree, name: str, target: str, side: str) -> Tree:
    """Put a panel to the left, right, top or bottom of the tile of `target`, or in its centre."""

    def placed(tile: Tabs) -> Tree:
        if target not in tile.panels:
            return tile
        if side == "centre":
            return Tabs((*tile.panels, name), name)
        pair = [(1, tabs(name)), (1, tile)]
        direction: Direction = "row" if side in ("left", "right") else "column"
        return split(direction, *(pair if side in ("left", "top") else pair[::-1]))

    return tree if name == target else _changed(without(tree, name), placed)
