"""The result of one check."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnosis:
    name: str
    passed: bool
    #: What was found.
    detail: str
    #: What to do about a problem, and the commands that do it, in order.
    advice: str = ""
    commands: tuple[str, ...] = ()
