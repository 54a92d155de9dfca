"""`space`: a token is whatever stands between spaces, as in KenLM."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lmstudio.text.tokenizers.rules import RuleTokenizer

_TOKEN_OR_LINE_END = re.compile(r"[^ \t\n\f\v]+|\n")


@dataclass(frozen=True)
class SpaceTokenizer(RuleTokenizer):
    """Only ASCII white space parts two tokens: a no-break space does not."""

    runs_are_tokens = True
    name: str = "space"

    @property
    def discards(self) -> tuple[str, ...]:
        return ("spacing", *super().discards) if self.running else super().discards

    def runs(self, text: str) -> list[str]:
        if self.running:
            return _TOKEN_OR_LINE_END.findall(text)
        # Normalising has left one plain space wherever there was ASCII white space.
        return text.split(" ") if text else []

    def join_line(self, tokens: Sequence[str]) -> str:
        return " ".join(tokens)
