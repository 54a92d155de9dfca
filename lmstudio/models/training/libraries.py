"""Loading torch without stopping the other threads, and tuning a process that is all ours."""

from __future__ import annotations

import ctypes
import gc
import importlib.util
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_owns_process = threading.Event()
#: While this is set there is no use in collecting garbage: see `load_torch`.
torch_is_importing = threading.Event()

#: Between operations, torch's threads wait for each other by spinning, for milliseconds on end. If
#: another program has taken a core, the thread that spins holds up the very one that it waits for.
#: With these, a thread soon sleeps instead. The first is for GNU's OpenMP, in turns of its loop,
#: and the second for LLVM's and Intel's, in milliseconds. Each is read once, as torch loads.
_BRIEF_SPINNING = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "1"}


def tune_process() -> None:
    """For the window and the command line. A program that uses the API keeps its own settings.

    It loads nothing: what needs torch is done when torch is first wanted.
    """
    _owns_process.set()
    # A user's model may import torch before `load_torch` does.
    _spin_briefly()
    # On the CPU, two caches keep a compiled kernel for each shape of batch, 1,024 by default. That
    # grows by about 20 MB with every network trained, and one network needs few of them.
    for capacity in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(capacity, "128")
    # cuDNN copies a layer's weights into one block at each step. It costs little, but warns.
    warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")


@cache
def load_torch() -> None:
    """Call this before importing a module that imports torch."""
    _spin_briefly()
    _load_libraries()
    torch_is_importing.set()
    try:
        with long_lived():
            import torch
    finally:
        torch_is_importing.clear()

    if _owns_process.is_set():
        # Importing torch leaves a great many objects that live for ever. Unless they are set
        # aside, every full collection walks them, and the window stalls.
        gc.freeze()
        if (cores := os.cpu_count() or 1) > 2:
            # One core is left to the window.
            torch.set_num_threads(min(torch.get_num_threads(), cores - 1))


@cache
def load_transformers() -> None:
    """Call this before importing a module that imports transformers."""
    load_torch()
    with long_lived():
        importlib.import_module("transformers.modeling_utils")
        importlib.import_module("transformers.models.auto.modeling_auto")


@contextmanager
def long_lived() -> Iterator[None]:
    """For a large import. Collecting garbage among its objects would stall the window."""
    if not (_owns_process.is_set() and gc.isenabled()):
        yield
        return
    modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        gc.enable()


def _spin_briefly() -> None:
    """Unless it is too late, or the user has said how threads are to wait."""
    if "torch" not in sys.modules and "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _BRIEF_SPINNING.items():
            os.environ.setdefault(name, value)


def _load_libraries() -> None:
    """torch's own loading holds the interpreter lock for 0.3 s. A call through ctypes gives it up.

    If a library does not load here, the import loads it or says why it cannot.
    """
    if sys.platform == "linux" and (torch := importlib.util.find_spec("torch")) and torch.origin:
        folder, dlopen = Path(torch.origin).parent / "lib", ctypes.CDLL(None).dlopen
        dlopen.restype = ctypes.c_void_p
        # The order and the flags are torch's own.
        if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            dlopen(bytes(folder / "libtorch_cpu.so"), os.RTLD_NOW)
