"""Names that tell models of one kind apart, such as "Feedforward, hidden 256"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from lmstudio.settings import Settings

#: A name gives more differences than these only where it needs them to be distinct.
USUAL_DIFFERENCES = 2


def differences(own: Settings, twins: Sequence[Settings]) -> list[str]:
    """A phrase, such as "hidden 256", for each setting that some twin has otherwise."""
    phrases = []
    for name, value in own.values().items():
        described = own.setting(name)
        is_number = described.type in (int, float)
        # An automatic value goes unsaid, and so does a switch or a choice that was left alone.
        unsaid = value is None or (value == described.default and not is_number)
        if unsaid or all(getattr(twin, name, value) == value for twin in twins):
            continue
        if isinstance(value, bool):
            phrases.append(described.label if value else f"no {described.label}")
        else:
            phrases.append(f"{name.replace('_', ' ')} {described.write(value)}")
    return phrases


def shortened(own: list[str], others: Sequence[list[str]]) -> list[str]:
    """The first few phrases: enough of them to differ from each other list that differs at all."""
    count = USUAL_DIFFERENCES
    while any(other != own and other[:count] == own[:count] for other in others):
        count += 1
    return own[:count]


def numbered(names: Mapping[int, str]) -> dict[int, str]:
    """The names, with a number after each repeat."""
    distinct, uses = {}, Counter[str]()
    for model_id, name in names.items():
        uses[name] += 1
        distinct[model_id] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return distinct
