"""Every kind of model, and the specs that name them, such as `mkn:order=5`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from lmstudio.errors import InputError
from lmstudio.models.base import Model
from lmstudio.models.kind import Fitting, Kind
from lmstudio.settings import Settings

#: Each built-in kind's name, and the module of this package that holds it as `KIND`.
MODULES = {
    "uniform": "uniform",
    "mle": "ngram.mle",
    "addk": "ngram.add_k",
    "jm": "ngram.jelinek_mercer",
    "wb": "ngram.witten_bell",
    "absolute": "ngram.absolute",
    "backoff": "ngram.backoff",
    "gt": "ngram.good_turing",
    "katz": "ngram.katz",
    "kn": "ngram.kneser_ney",
    "mkn": "ngram.modified_kneser_ney",
    "stupid": "ngram.stupid",
    "maxent": "maxent.kind",
    "ffnn": "neural.ffnn",
    "rnn": "neural.rnn",
    "gru": "neural.gru",
    "lstm": "neural.lstm",
    "transformer": "neural.transformer.kind",
    "pretrained": "pretrained.kind",
    "cache": "cache",
    "mix": "mix",
    "arpa": "arpa.kind",
}
_registered: dict[str, Kind] = {}


def register(kind: Kind) -> Kind:
    """Add a kind to the menus, the specs and the files that can be opened."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", kind.name):
        raise InputError(f"A kind's name is one lower-case word, such as 'mkn', not {kind.name!r}.")
    if has_kind(kind.name) and kind_named(kind.name) != kind:
        raise InputError(f"There is already a model kind {kind.name!r}. Choose another name.")
    _registered[kind.name] = kind
    return kind


def register_plugin(kind: Kind) -> Kind:
    """As `register`, but it takes the place of an earlier version of the same file."""
    if kind.name in (other.name for other in plugin_kinds()):
        _registered[kind.name] = kind
    return register(kind)


def plugin_kinds() -> list[Kind]:
    return [kind for kind in list(_registered.values()) if kind.plugin]


def has_kind(name: str) -> bool:
    return name in MODULES or name in _registered


def kind_named(name: str) -> Kind:
    if name in _registered:
        return _registered[name]
    if name not in MODULES:
        names = ", ".join(kind.name for kind in all_kinds())
        raise InputError(f"There is no model kind {name!r}. The kinds are: {names}.")
    kind: Kind = import_module(f"lmstudio.models.{MODULES[name]}").KIND
    return kind


def all_kinds() -> list[Kind]:
    """Those that a spec alone can make, family by family."""
    kinds = [kind_named(name) for name in MODULES | _registered]
    families = [kind.family for kind in kinds]
    kinds.sort(key=lambda kind: families.index(kind.family))
    return [kind for kind in kinds if not kind.from_file]


def ngram_name(order: int) -> str:
    return {1: "unigram", 2: "bigram", 3: "trigram"}.get(order, f"{order}-gram")


@dataclass(frozen=True)
class Spec:
    """A kind with its settings."""

    kind: Kind
    settings: Settings

    @classmethod
    def of(cls, kind_name: str, values: dict[str, Any]) -> Spec:
        kind = kind_named(kind_name)
        return cls(kind, kind.settings().replace(**values))

    @classmethod
    def parse(cls, text: str) -> Spec:
        """Read `kind` or `kind:key=value,key=value`."""
        name, _, listed = text.partition(":")
        kind = kind_named(name.strip().lower())
        values = {}
        for pair in filter(str.strip, listed.split(",")):
            key, equals, value = pair.partition("=")
            if not equals:
                raise InputError(
                    f"In {text!r}, {pair.strip()!r} is not key=value. "
                    "Write decimals with a point, and lists as 512/256."
                )
            try:
                described = kind.settings.setting(key.strip().lower())
                values[described.name] = described.parse(value)
                described.checked(values[described.name])
            except InputError as error:
                raise InputError(f"{kind.name}: {error}") from None
        return cls(kind, kind.settings(**values))

    def __str__(self) -> str:
        shown = self.settings.changed()
        if (order := getattr(self.settings, "order", None)) is not None:
            shown = {"order": order} | shown
        listed = ",".join(f"{n}={self.settings.setting(n).write(v)}" for n, v in shown.items())
        return f"{self.kind.name}:{listed}" if listed else self.kind.name

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process is sent the kind's name, and finds the kind in its own registry.

        A plug-in travels with its code, which the other process runs.
        """
        if self.kind.rebuild:
            return _rebuilt, (self.kind.rebuild, self.settings.values())
        return Spec.of, (self.kind.name, self.settings.values())

    @property
    def title(self) -> str:
        """A name for people, such as "Kneser-Ney trigram"."""
        if own_title := getattr(self.settings, "title", ""):
            return own_title
        order = getattr(self.settings, "order", None)
        if order is None or self.kind.trains_in_steps:
            return self.kind.title
        return f"{self.kind.short_title or self.kind.title} {ngram_name(order)}"

    def replace(self, **changes: Any) -> Spec:
        return Spec(self.kind, self.settings.replace(**changes))

    def taking(self, values: Mapping[str, Any]) -> Spec:
        """With those of the values that it has a setting for, and that the setting allows."""
        spec = self
        for name, value in values.items():
            with contextlib.suppress(InputError):
                spec = Spec(spec.kind, spec.settings.replace(**{name: value}))
        return spec

    def fit(self, fitting: Fitting) -> Model:
        return self.kind.fit(self.settings, fitting)


def _rebuilt(rebuild: Callable[[], Kind], values: Mapping[str, Any]) -> Spec:
    kind = rebuild()
    return Spec(kind, kind.settings()).taking(values)
