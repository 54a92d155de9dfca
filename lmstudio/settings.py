"""Frozen dataclasses of settings that describe themselves.

Forms, sliders, sweeps, command-line specs and saved files all derive from these descriptions.
"""

from __future__ import annotations

import dataclasses
import math
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from lmstudio.errors import InputError

_YES_NO = {"true": True, "yes": True, "on": True, "1": True}
_YES_NO |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Setting:
    """The description of one setting. For a list, the range and choices hold for each item."""

    help: str
    label: str = ""
    low: float | None = None
    high: float | None = None
    #: The part of the range that a slider or a sweep covers, where the whole is too wide.
    slider: tuple[float, float] | None = None
    logarithmic: bool = False
    choices: tuple[str, ...] = ()
    #: What happens when the value is None, such as "estimated".
    automatic: str = "automatic"
    name: str = ""
    default: Any = None
    type: type = float
    is_list: bool = False
    optional: bool = False

    @property
    def span(self) -> tuple[float, float] | None:
        """The range to slide or sweep over, if there is one. A list of weights has its items'."""
        if self.type not in (int, float) or (self.is_list and self.type is int):
            return None
        if self.slider or self.low is None or self.high is None:
            return self.slider
        return self.low, self.high

    def parse(self, text: str) -> Any:
        """The value that `text` spells. A list is written `512/256`, an empty one `none`."""
        text = text.strip()
        if self.optional and text.lower() in ("auto", self.automatic):
            return None
        if self.is_list:
            items = [] if text.lower() in ("", "none") else text.split("/")
            return tuple(self._parse_item(item.strip()) for item in items)
        return self._parse_item(text)

    def write(self, value: Any) -> str:
        """The inverse of `parse`."""
        if value is None:
            return "auto"
        if isinstance(value, tuple):
            return "/".join(map(self.write, value)) or "none"
        if isinstance(value, bool):
            return str(value).lower()
        return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)

    def checked(self, value: Any) -> Any:
        """`value` in this setting's own type, or an error that says what is allowed."""
        if value is None and self.optional:
            return None
        if not self.is_list:
            return self._checked_item(value)
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(map(self._checked_item, items))

    def _parse_item(self, text: str) -> Any:
        try:
            if self.type is bool:
                return _YES_NO[text.lower()]
            return self.type(text.lower() if self.choices else text)
        except (KeyError, ValueError):
            raise self._refusal(text) from None

    def _checked_item(self, value: Any) -> Any:
        try:
            typed = self.type(value)
        except (TypeError, ValueError, OverflowError):
            raise self._refusal(value) from None
        if (
            typed != value
            or (self.choices and typed not in self.choices)
            or (self.type is float and not math.isfinite(typed))
            or (self.low is not None and typed < self.low)
            or (self.high is not None and typed > self.high)
        ):
            raise self._refusal(value)
        return typed

    def _refusal(self, value: Any) -> InputError:
        names = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        wanted = "one of " + ", ".join(self.choices) if self.choices else names[self.type]
        if self.low is not None and self.high is not None:
            wanted += f" from {self.low:.10g} to {self.high:.10g}"
        elif self.low is not None:
            wanted += f" of at least {self.low:.10g}"
        return InputError(f"{self.name} must be {wanted}, not {value!r}.")


def setting(default: Any, help: str, **description: Any) -> Any:
    """Declare a field of a `Settings` dataclass. The keywords are those of `Setting`."""
    return dataclasses.field(default=default, metadata={"setting": Setting(help, **description)})


@cache
def _describe(cls: type) -> dict[str, Setting]:
    hints = typing.get_type_hints(cls)
    described = {}
    for field in dataclasses.fields(cls):
        hint, given = hints[field.name], field.metadata["setting"]
        optional = isinstance(hint, types.UnionType)
        hint = typing.get_args(hint)[0] if optional else hint
        is_list = typing.get_origin(hint) is tuple
        described[field.name] = dataclasses.replace(
            given,
            name=field.name,
            label=given.label or field.name.replace("_", " "),
            default=field.default,
            type=typing.get_args(hint)[0] if is_list else hint,
            is_list=is_list,
            optional=optional,
        )
    return described


@dataclass(frozen=True)
class Settings:
    """Base class. A field is an int, float, bool or str, or a tuple of one, and may be None."""

    def __post_init__(self) -> None:
        for name, described in self.described().items():
            object.__setattr__(self, name, described.checked(getattr(self, name)))

    @classmethod
    def described(cls) -> Mapping[str, Setting]:
        return _describe(cls)  # type: ignore[arg-type]  # A class is hashable.

    @classmethod
    def setting(cls, name: str) -> Setting:
        if name not in cls.described():
            known = ", ".join(cls.described()) or "none"
            raise InputError(f"There is no setting {name!r} here. The settings are: {known}.")
        return cls.described()[name]

    def replace(self, **changes: Any) -> Self:
        for name in changes:
            self.setting(name)
        return dataclasses.replace(self, **changes)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.described()}

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        described = self.described()
        return {n: value for n, value in self.values().items() if value != described[n].default}
