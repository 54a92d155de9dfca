"""Refusing work that cannot fit in memory, before it takes any."""

from __future__ import annotations

from lmstudio.errors import InputError

TOO_BIG = "Try a smaller batch size, smaller layers or a smaller vocabulary."
#: Any computer that runs the program has this many bytes to spare, so the system is not asked.
_ALWAYS_FITS = 300_000_000


class NoRoom(InputError):
    """Nothing is wrong with the input, but this computer cannot hold the work."""


def require_memory(needed: int, advice: str = TOO_BIG) -> None:
    """`needed` is in bytes. Asked for too much, many systems kill the program and do not refuse."""
    import psutil

    if needed > (total := psutil.virtual_memory().total):
        raise NoRoom(
            f"This would take about {needed / 1e9:,.1f} GB of memory, and this computer "
            f"has {total / 1e9:,.1f} GB. {advice}"
        )


def has_room_for(more: int) -> bool:
    """Whether so many bytes fit beside what the program holds already."""
    if more < _ALWAYS_FITS:
        return True
    import psutil

    return bool(_held() + more <= psutil.virtual_memory().total)


def require_room_for(more: int, advice: str) -> None:
    """`require_memory`, for bytes that come on top of what the program holds already."""
    if not has_room_for(more):
        require_memory(_held() + more, advice)


def _held() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)
