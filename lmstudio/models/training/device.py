"""Where training runs."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass

import torch

from lmstudio.errors import InputError
from lmstudio.models.kind import DEVICES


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


def device_named(name: str) -> Device:
    """`name` is one of `DEVICES`. "auto" is a GPU if there is one, and else the CPU."""
    if name not in DEVICES:
        raise InputError(f"There is no device {name!r}. The devices are: {', '.join(DEVICES)}.")
    if name in ("auto", "cuda") and torch.cuda.is_available():
        return Device(torch.device("cuda"), torch.cuda.is_bf16_supported(including_emulation=False))
    if name in ("auto", "mps") and torch.backends.mps.is_available():
        return Device(torch.device("mps"))
    if name == "cuda":
        cause = _why_cuda_is_unusable() or "torch finds no NVIDIA GPU. Choose cpu or auto."
        raise InputError(f"The device cuda is not available: {cause}")
    if name == "mps":
        raise InputError(
            "The device mps is not available: torch finds no Apple GPU. Choose cpu or auto."
        )
    if name == "auto" and (cause := _why_cuda_is_unusable()):
        return Device(CPU.where, _cpu_has_bfloat16(), (f"Training on the CPU: {cause}",))
    return Device(CPU.where, _cpu_has_bfloat16())


def _cpu_has_bfloat16() -> bool:
    check = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(check and check())


def _why_cuda_is_unusable() -> str:
    """Empty where there is no NVIDIA driver, or where the user has hidden the GPUs."""
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return ""
    if torch.version.cuda:
        return (
            f"this torch needs a driver for CUDA {torch.version.cuda}, and found no GPU that has "
            "one. Update the NVIDIA driver."
        )
    return (
        "there is an NVIDIA driver here, but this torch was built without CUDA. Install the CUDA "
        "build in its place, with the command from https://pytorch.org/get-started/locally/"
    )


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA's allocator has an exception of its own. The others raise a plain RuntimeError.
    phrases = (
        "out of memory",
        "can't allocate memory",
        "not enough memory",
        "CUBLAS_STATUS_ALLOC_FAILED",
        "Invalid buffer size",
    )
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in phrases)
