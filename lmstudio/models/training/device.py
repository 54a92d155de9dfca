"""Where training runs."""

from __future__ import annotations

import gc
import os
import shutil
from dataclasses import dataclass
from functools import cache

import torch

# Importing torch leaves a great many objects that live for ever. Unless they are set aside, every
# full collection walks them, and the window stalls.
gc.freeze()

# On the CPU, two caches keep a compiled kernel for each shape of batch, 1,024 by default. That
# grows by about 20 MB with every network trained, and one network needs few of them.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "128")

_CORES = os.cpu_count() or 1
if _CORES > 2:
    # One core is left to the window.
    torch.set_num_threads(min(torch.get_num_threads(), _CORES - 1))


@dataclass(frozen=True)
class Device:
    where: torch.device
    #: Whether matrix products run in bfloat16. Without hardware for it, they would be slower.
    bfloat16: bool = False
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.where.type.upper()

    def mixed_precision(self) -> torch.autocast:
        kind = self.where.type if self.bfloat16 else "cpu"
        return torch.autocast(kind, torch.bfloat16, enabled=self.bfloat16)


CPU = Device(torch.device("cpu"))


@cache
def best_device() -> Device:
    if torch.cuda.is_available():
        return Device(torch.device("cuda"), torch.cuda.is_bf16_supported(including_emulation=False))
    if torch.backends.mps.is_available():
        return Device(torch.device("mps"))
    return Device(CPU.where, _cpu_has_bfloat16(), _unused_gpu())


def _cpu_has_bfloat16() -> bool:
    check = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(check and check())


def _unused_gpu() -> tuple[str, ...]:
    if not shutil.which("nvidia-smi"):
        return ()
    if torch.version.cuda:
        return (
            f"Training on the CPU: this torch needs a driver for CUDA {torch.version.cuda}, and "
            "found no GPU that has one. Update the NVIDIA driver.",
        )
    return (
        "Training on the CPU: there is an NVIDIA driver here, but this torch was built without "
        "CUDA. Install the CUDA build in its place, with the command from "
        "https://pytorch.org/get-started/locally/",
    )


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception of its own. The CPU and MPS raise a plain RuntimeError.
    words = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in words)
