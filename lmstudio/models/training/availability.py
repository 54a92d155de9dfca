"""Whether torch is there. Some computers have no build of it, and count models need none."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.util import find_spec

from lmstudio.errors import SEE_DOCTOR, InputError
from lmstudio.models.training.libraries import load_torch

NEEDS_TORCH = "This model needs PyTorch, which"


@cache
def torch_is_installed() -> bool:
    """Instant, since it loads nothing. A torch that is installed may still fail to load."""
    return find_spec("torch") is not None


@cache
def why_no_torch() -> str:
    """Load torch. Empty if that works. It is tried once, as a half-done import cannot be redone."""
    try:
        load_torch()
        # A failed install can leave an empty folder, which imports as if it were torch.
        import_module("torch.nn")
    except MemoryError:
        raise
    except Exception:  # A broken install fails in many ways. The doctor says which.
        state = "cannot be loaded" if torch_is_installed() else "is not installed"
        return f"{NEEDS_TORCH} {state}. Count models work without it. {SEE_DOCTOR}"
    return ""


def require_torch() -> None:
    """Call this before importing a module that imports torch."""
    if problem := why_no_torch():
        raise InputError(problem)
