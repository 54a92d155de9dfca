"""Loading torch's compiled libraries without stopping the other threads."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import sys
from functools import cache
from pathlib import Path


@cache
def load_libraries() -> None:
    """Call this before importing torch, whose own loading holds the interpreter lock for 0.3 s.

    A call through ctypes gives the lock up. If a library does not load here, the import loads it
    or says why it cannot.
    """
    if sys.platform == "linux" and (torch := importlib.util.find_spec("torch")) and torch.origin:
        folder, dlopen = Path(torch.origin).parent / "lib", ctypes.CDLL(None).dlopen
        dlopen.restype = ctypes.c_void_p
        # The order and the flags are torch's own.
        if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            dlopen(bytes(folder / "libtorch_cpu.so"), os.RTLD_NOW)
