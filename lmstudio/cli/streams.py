"""The standard streams, any of which the caller may have closed."""

from __future__ import annotations

import sys
from typing import BinaryIO

from lmstudio.analysis.notation import printable
from lmstudio.errors import InputError


def standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise InputError("Standard input is closed, so - cannot be read. Name a file instead.")
    return sys.stdin.buffer


def tell(message: str) -> None:
    """Write one line to standard error."""
    if sys.stderr is not None:
        print(one_line(message), file=sys.stderr, flush=True)


def one_line(text: str) -> str:
    """With visible stand-ins for whatever a terminal would obey."""
    return printable(text).replace("\n", " ")
