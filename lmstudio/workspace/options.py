"""What a panel remembers: the value of a control, or anything else that it saves with the work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

import msgspec

T = TypeVar("T")

#: The options that have been set, as JSON values by key. It is read through `Option`, and so may
#: hold anything, such as the state of a panel that this version does not have.
PanelState = dict[str, Any]


@dataclass(frozen=True)
class Option(Generic[T]):
    #: Such as "rank.view". Saved files and lessons use it, so it never changes.
    key: str
    #: Any type that msgspec can check, such as `Literal["a", "b"]` or `tuple[str, ...]`.
    type: Any
    default: T

    def value_in(self, state: Mapping[str, Any]) -> T:
        """The default, if the state has no value of this option's type."""
        if self.key not in state:
            return self.default
        try:
            return cast(T, msgspec.convert(state[self.key], self.type))
        except (msgspec.ValidationError, UnicodeError):
            return self.default


# The options that are set from outside their own panel.
PROMPT = Option("generated.prompt", str, "")
CONCORDANCE_PHRASE = Option("concordance.phrase", str, "")
#: The position of the key whose attention weight is opened.
ATTENTION_KEY = Option[int | None]("attention.key", int | None, None)
