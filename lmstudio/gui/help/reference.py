"""The two pages of Help that are made from the app itself: the keys and the glossary."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lmstudio.gui import terms
from lmstudio.gui.help.manual import ManualPage, page_of
from lmstudio.models.registry import all_kinds
from lmstudio.settings import Settings
from lmstudio.text.dataset import DatasetSettings

KEYS, GLOSSARY = "keys", "glossary"
#: The keys that belong to a control, and so to no action.
_LOCAL_KEYS = (
    ("Tab, Shift+Tab", "Move between cards, controls and panels"),
    ("Arrows", "Walk through a panel's tokens, models or marks"),
    ("Enter", "Select the one that the arrows reached"),
    ("Left, Right in a plot", "Read the points of a line, faster with Shift"),
    ("Up, Down in a plot", "Change line"),
    ("Space or Down in the sentence", "Show each model's likeliest next words"),
    ("Tab among suggestions", "Take the outlined word"),
    ("Down, arrows, Enter among suggestions", "Choose a word, and take it"),
    ("Ctrl+Enter among suggestions", "Let the model finish the sentence"),
    ("Esc among suggestions", "Close them"),
    ("F2, Delete or Backspace", "Rename or remove the model whose card has the focus"),
)


def _escaped(text: str) -> str:
    """Plain text as Markdown."""
    return re.sub(r"[^\w\s]|_", lambda sign: f"&#{ord(sign[0])};", text)


def _table(heading: str, rows: Sequence[tuple[str, str]]) -> str:
    lines = "".join(f"| **{_escaped(keys)}** | {_escaped(does)} |\n" for keys, does in rows)
    return f"## {heading}\n\n| key | does |\n|---|---|\n{lines}\n"


def keys_page(shortcuts: dict[str, list[tuple[str, str]]]) -> ManualPage:
    """`shortcuts` gives, for each menu, the keys and the words of its actions."""
    tables = [_table(menu, rows) for menu, rows in shortcuts.items()]
    return page_of(KEYS, "".join(["# Keys\n\n", *tables, _table("In the views", _LOCAL_KEYS)]))


def definitions() -> dict[str, str]:
    """Each term of `terms.py`, with its tooltip."""
    tips = (tip for name, tip in vars(terms).items() if name.isupper() and isinstance(tip, str))
    return dict(sorted((tip.partition(": ")[0], tip) for tip in tips if ": " in tip))


def glossary_page() -> ManualPage:
    parts = ["# Glossary", "The same sentences appear when the pointer rests on a term."]
    for term, tip in definitions().items():
        meaning = tip.partition(": ")[2]
        parts += [f"### {_escaped(term)}", _escaped(meaning[:1].upper() + meaning[1:])]
    kinds = all_kinds()
    parts.append("## Kinds of model")
    parts += [f"**{_escaped(kind.title)}**: {_escaped(kind.summary)}" for kind in kinds]
    parts.append("## Settings")
    owners: dict[tuple[str, str], list[str]] = {}
    classes: list[tuple[str, type[Settings]]] = [(kind.title, kind.settings) for kind in kinds]
    classes.append(("Texts", DatasetSettings))
    for owner, settings in classes:
        for setting in settings.described().values():
            owners.setdefault((setting.label, setting.help), []).append(owner)
    for (label, meaning), names in sorted(owners.items(), key=lambda item: item[0][0].lower()):
        used_by = ", ".join(names if len(names) <= 4 else [*names[:3], "and others"])
        parts.append(f"**{_escaped(label)}** ({_escaped(used_by)}): {_escaped(meaning)}")
    return page_of(GLOSSARY, "\n\n".join(parts))
