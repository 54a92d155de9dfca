"""Turning the parameters of a user's function that have defaults into settings, and so sliders."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, make_dataclass, replace
from typing import Any

from lmstudio.errors import InputError
from lmstudio.models.plugins.guard import BadAnswer
from lmstudio.settings import Setting, Settings

Ranges = Mapping[str, tuple[float, float]]


class Parameters:
    """`given` names the arguments that come first. `usual` are settings that its sort always has.

    A parameter with the name of a usual setting is handed its value, and sets its default.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        given: Sequence[str],
        usual: Sequence[Setting],
        ranges: Ranges,
    ) -> None:
        title = function.__name__
        listed = list(inspect.signature(function).parameters.values())
        listed = [p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if len(listed) < len(given):
            raise BadAnswer(f"{title} must take ({', '.join(given)}), and then its settings.")
        described = {setting.name: setting for setting in usual}
        #: Each parameter's name as it is written, by its setting's, which is in lower case.
        self.names: dict[str, str] = {}
        own = {}
        for parameter in listed[len(given) :]:
            name, default = parameter.name.lower(), parameter.default
            if default is parameter.empty and name not in described:
                raise BadAnswer(f"in {title}, give {parameter.name} a default, such as {name}=0.5.")
            if name in self.names or hasattr(Settings, name):
                raise BadAnswer(f"in {title}, the name {parameter.name} is taken. Choose another.")
            if name in described:
                own[name] = described.pop(name)
                if default is not parameter.empty:
                    own[name] = replace(own[name], default=default)
            elif type(default) in (bool, int, float, str):
                own[name] = _described(parameter.name, default, ranges.get(parameter.name))
            else:
                continue
            self.names[name] = parameter.name
        if unknown := sorted(ranges.keys() - set(self.names.values())):
            raise BadAnswer(f"RANGES names {unknown[0]}, which is not a setting of {title}.")
        self.settings = _settings_class([*own.values(), *described.values()])

    def of(self, settings: Settings) -> dict[str, Any]:
        """The keywords to call the function with."""
        return {written: getattr(settings, name) for name, written in self.names.items()}


def _described(name: str, default: Any, span: tuple[float, float] | None) -> Setting:
    described = Setting(f"The parameter {name} in your file.", label=name.replace("_", " "))
    described = replace(described, name=name.lower(), default=default, type=type(default))
    if isinstance(default, bool | str):
        return described
    low, high = span or _span_around(default)
    if not low < high:
        raise BadAnswer(f"in RANGES, {name} needs a lowest and then a highest value.")
    return replace(described, slider=(low, high), logarithmic=low > 0 and high >= 100 * low)


def _span_around(default: float) -> tuple[float, float]:
    if default < 0:
        return 4 * default, -4 * default
    if isinstance(default, int):
        return min(default, 1), max(4 * default, 10)
    if default == 0 or 0.1 < default < 1:
        return 0, 1
    return default / 1000, default * 10


def _settings_class(settings: Sequence[Setting]) -> type[Settings]:
    fields = [
        (
            one.name,
            one.type | None if one.optional else one.type,
            field(default=one.default, metadata={"setting": one}),
        )
        for one in settings
    ]
    made = make_dataclass("PluginSettings", fields, bases=(Settings,), frozen=True)
    try:
        made()
    except InputError as error:
        raise BadAnswer(str(error)) from None
    return made
