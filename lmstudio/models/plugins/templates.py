"""A file of each sort to start from."""

from __future__ import annotations

from importlib.resources import files

#: By the name of its file in resources/templates: what it is, and when to choose it.
TEMPLATES = {
    "smoother": ("A function of counts", "For a smoother. The n-grams are counted for you."),
    "next_word": ("A next-word distribution", "For anything that you train yourself."),
    "network": ("A network", "An nn.Module, which is trained for you."),
}


def template(name: str) -> bytes:
    return (files("lmstudio.resources") / "templates" / f"{name}.py.txt").read_bytes()
