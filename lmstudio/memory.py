"""Refusing work that cannot fit in memory, before it takes any."""

from __future__ import annotations

from lmstudio.errors import InputError

TOO_BIG = "Try a smaller batch size, smaller layers or a smaller vocabulary."


def require_memory(needed: int, advice: str = TOO_BIG) -> None:
    """`needed` is in bytes. Asked for too much, many systems kill the program and do not refuse."""
    import psutil

    if needed > (total := psutil.virtual_memory().total):
        raise InputError(
            f"This would take about {needed / 1e9:,.1f} GB of memory, and this computer "
            f"has {total / 1e9:,.1f} GB. {advice}"
        )
