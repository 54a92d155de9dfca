"""Arrangements of panels, as JSON trees that lessons and saved files can hold.

A tree is a tile, `{"tabs": [names], "current": name}`, or a split,
`{"row" or "column": [trees], "sizes": [numbers]}`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lmstudio.workspace.selection import Selection

Tree = dict[str, Any]


def tabs(*names: str) -> Tree:
    return {"tabs": list(names), "current": names[0]}


def split(direction: str, *parts: tuple[float, Tree]) -> Tree:
    return {direction: [tree for _, tree in parts], "sizes": [size for size, _ in parts]}


def direction_of(tree: Tree) -> str:
    return "row" if "row" in tree else "column"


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
        (1, split("column", (1, tabs("sparsity", "unknown_rate")), (1, tabs("tokenizers")))),
    ),
    "Smoothing": _with_why(
        (32, tabs("words")),
        (68, tabs("worksheet", "count_table", "mass", "effective_counts", "sweep", "ngram_list")),
    ),
    "Neural": split(
        "column",
        (38, split("row", (67, tabs("words", "generated")), (33, tabs("loss")))),
        (62, tabs("forward_pass", "neuron", "embeddings", "features", "why_it_wins")),
    ),
    "Evaluate": split(
        "column",
        (62, tabs("leaderboard", "transfer", "disagreements", "classify")),
        (38, split("row", (73, tabs("words")), (27, tabs("why")))),
    ),
    "Generate": _with_why(
        (42, tabs("generated", "words")), (58, tabs("stepwise", "beam", "fill_gap", "rank"))
    ),
    "Lessons": tabs("lessons"),
}


def current_tree(selection: Selection) -> Tree:
    """The layout on screen, as the user last arranged it. Empty if every panel was closed."""
    tree: Tree | None = selection.options.get(f"layout.{selection.layout}")
    return LAYOUTS.get(selection.layout, LAYOUTS["Overview"]) if tree is None else tree


def arrange(selection: Selection, tree: Tree | None) -> None:
    """Change the layout on screen. None restores its usual arrangement."""
    selection.set_option(f"layout.{selection.layout}", tree)


def tiles(tree: Tree) -> list[Tree]:
    if not tree or "tabs" in tree:
        return [tree] if tree else []
    return [tile for child in tree[direction_of(tree)] for tile in tiles(child)]


def _changed(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    """The tree with every tile changed, less the tiles and splits that this leaves empty."""
    if not tree or "tabs" in tree:
        return change(tree) if tree else tree
    direction = direction_of(tree)
    children = (_changed(child, change) for child in tree[direction])
    kept = [(size, child) for size, child in zip(tree["sizes"], children, strict=True) if child]
    return split(direction, *kept) if len(kept) > 1 else kept[0][1] if kept else {}


def without(tree: Tree, name: str) -> Tree:
    def closed(tile: Tree) -> Tree:
        names = [other for other in tile["tabs"] if other != name]
        if not names:
            return {}
        return {"tabs": names, "current": names[0] if tile["current"] == name else tile["current"]}

    return _changed(tree, closed)


def showing(tree: Tree, name: str) -> Tree:
    """The tree with this panel in front: where it was, or else beside everything."""
    if any(name in tile["tabs"] for tile in tiles(tree)):
        return _changed(
            tree, lambda tile: tile | {"current": name} if name in tile["tabs"] else tile
        )
    return split("row", (2, tree), (1, tabs(name))) if tree else tabs(name)


def moved(tree: Tree, name: str, target: str, side: str) -> Tree:
    """Put a panel to the left, right, top or bottom of the tile of `target`, or in its centre."""

    def placed(tile: Tree) -> Tree:
        if target not in tile["tabs"]:
            return tile
        if side == "centre":
            return {"tabs": [*tile["tabs"], name], "current": name}
        pair = [(1, tabs(name)), (1, tile)]
        direction = "row" if side in ("left", "right") else "column"
        return split(direction, *(pair if side in ("left", "top") else pair[::-1]))

    return tree if name == target else _changed(without(tree, name), placed)
