"""Whether this computer has a GPU that works, and if not, why not."""

from __future__ import annotations

import os
import shutil
import warnings
from dataclasses import dataclass
from typing import Literal

import torch
from torch.nn import functional

GpuKind = Literal["cuda", "mps"]
Condition = Literal[
    "works",
    "absent",
    # The user has hidden it with CUDA_VISIBLE_DEVICES.
    "hidden",
    "torch without CUDA",
    "old driver",
    # This build of torch has no code for a GPU of that age.
    "no kernels",
    "full",
    "fails",
]

_OUT_OF_MEMORY = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    # cuBLAS and cuDNN take memory of their own, outside torch's allocator.
    "_STATUS_ALLOC_FAILED",
    "ALLOCATION_FAILED",
    # MPS, asked for one tensor that is larger than it allows.
    "Invalid buffer size",
)


@dataclass(frozen=True)
class GpuState:
    kind: GpuKind
    condition: Condition
    #: Why it cannot be used, as a sentence that follows a colon. Empty if it works.
    cause: str = ""
    #: Where torch sees an NVIDIA GPU: such as "NVIDIA GeForce GTX 1080", and (6, 1).
    name: str = ""
    capability: tuple[int, int] | None = None

    @property
    def is_faulty(self) -> bool:
        """Whether there is a GPU that the user would expect to work, and it does not."""
        return self.condition not in ("works", "absent", "hidden")


def gpu_state() -> GpuState:
    """That of the Apple GPU on a Mac that has one, and else that of the NVIDIA GPU."""
    return state_of("mps" if torch.backends.mps.is_available() else "cuda")


def state_of(kind: GpuKind) -> GpuState:
    """It is tried anew each time, since a GPU can fill up or fail while the program runs."""
    if kind == "mps":
        if not torch.backends.mps.is_available():
            return GpuState(kind, "absent", "torch finds no Apple GPU.")
        return GpuState(kind, *_tried(kind))
    # torch warns of an old driver or an old GPU. The state says the same, where users see it.
    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available():
            return GpuState(kind, *_why_cuda_is_missing())
        try:
            name, capability = torch.cuda.get_device_name(), torch.cuda.get_device_capability()
        except RuntimeError as error:
            return GpuState(kind, *_explained(error))
        return GpuState(kind, *_tried(kind), name, capability)


def _why_cuda_is_missing() -> tuple[Condition, str]:
    # CUDA reads the list up to its first entry that is no GPU, such as -1 or "none".
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if not (first.isdigit() or first.startswith(("GPU-", "MIG-"))):
        return "hidden", "CUDA_VISIBLE_DEVICES hides every NVIDIA GPU."
    if not shutil.which("nvidia-smi"):
        return "absent", "torch finds no NVIDIA GPU."
    if not torch.version.cuda:
        return (
            "torch without CUDA",
            "there is an NVIDIA driver here, but this torch was built without CUDA.",
        )
    if first.isdigit() and int(first) > 0:
        return "hidden", f"CUDA_VISIBLE_DEVICES asks for GPU {first}, and torch does not find it."
    return (
        "old driver",
        f"this torch needs a driver for CUDA {torch.version.cuda}, and found no GPU that has one. "
        "Update the NVIDIA driver.",
    )


def _tried(kind: GpuKind) -> tuple[Condition, str]:
    """torch also calls a GPU available when it can run nothing on it. Only a trial tells."""
    try:
        agrees = torch.allclose(_trial_step(kind), _trial_step("cpu"), atol=0.01)
    except (RuntimeError, TypeError) as error:
        return _explained(error)
    return ("works", "") if agrees else ("fails", "the GPU gave wrong numbers in a trial step.")


@torch.inference_mode(False)
@torch.enable_grad()
def _trial_step(where: str) -> torch.Tensor:
    """The gradient of a tiny bigram network, whose embeddings are also its output weights."""
    table = torch.arange(32.0).sin().view(8, 4).to(where).requires_grad_()
    ids = torch.tensor([3, 1, 4, 1, 5]).to(where)
    loss = functional.cross_entropy(table[ids[:-1]].tanh() @ table.T, ids[1:])
    return torch.autograd.grad(loss, table)[0].cpu()


def _explained(error: Exception) -> tuple[Condition, str]:
    if "no kernel image" in str(error) or "ARCH_MISMATCH" in str(error):
        return "no kernels", "this build of torch has no code for this model of GPU."
    return "full" if is_out_of_memory(error) else "fails", f"{gpu_failure(error)}."


def gpu_failure(error: BaseException) -> str:
    """A clause on what went wrong."""
    if is_out_of_memory(error):
        return "the GPU ran out of memory"
    first_line = str(error).strip().partition("\n")[0][:200].rstrip(".")
    return f"the GPU failed ({first_line or type(error).__name__})"


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA's allocator has an exception of its own. The others raise a plain RuntimeError.
    return isinstance(error, MemoryError) or any(words in str(error) for words in _OUT_OF_MEMORY)
