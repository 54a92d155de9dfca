"""Where a network runs."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lmstudio.errors import SEE_DOCTOR, InputError
from lmstudio.models.kind import DEVICES
from lmstudio.models.training.gpu_state import GpuState, gpu_state, state_of


@dataclass(frozen=True)
class Device:
    where: torch.device
    #: Whether matrix products run in bfloat16. Without hardware for it, they would be slower.
    bfloat16: bool = False
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.where.type.upper()

    @property
    def is_gpu(self) -> bool:
        return self.where.type != "cpu"

    def mixed_precision(self) -> torch.autocast:
        kind = self.where.type if self.bfloat16 else "cpu"
        return torch.autocast(kind, torch.bfloat16, enabled=self.bfloat16)


CPU = Device(torch.device("cpu"))


def device_named(name: str, suits_mps: bool = True) -> Device:
    """`name` is one of `DEVICES`. "auto" is a GPU on which a trial step works, or else the CPU."""
    if name not in DEVICES:
        raise InputError(f"There is no device {name!r}. The devices are: {', '.join(DEVICES)}.")
    if name == "cpu" or (name == "auto" and not suits_mps and torch.backends.mps.is_available()):
        return cpu_device()
    gpu = gpu_state() if name == "auto" else state_of("mps" if name == "mps" else "cuda")
    if gpu.condition == "works":
        bfloat16 = gpu.kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return Device(torch.device(gpu.kind), bfloat16)
    if name != "auto":
        raise InputError(f"The device {name} is not available: {gpu.cause} {_advice(gpu)}")
    return cpu_device(f"Running on the CPU: {gpu.cause} {_advice(gpu)}" if gpu.is_faulty else "")


def _advice(gpu: GpuState) -> str:
    if gpu.condition == "full":
        return "Close other programs that use it."
    return SEE_DOCTOR if gpu.is_faulty else "Choose cpu or auto."


def cpu_device(note: str = "") -> Device:
    check = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return Device(CPU.where, bool(check and check()), (note,) if note else ())


class _GpuJobs:
    """Counts the jobs that are using the GPU, which may be on several threads."""

    def __init__(self) -> None:
        self._lock, self._count, self._earlier_precision = threading.Lock(), 0, ""

    @contextmanager
    def one_more(self, where: torch.device) -> Iterator[None]:
        # Left alone, cuDNN's recurrent layers round their products to TF32, which has 10 bits
        # where float32 has 23. The setting is the whole program's, so the last job puts it back.
        cudnn: Any = torch.backends.cudnn
        with self._lock:
            if not self._count:
                self._earlier_precision, cudnn.rnn.fp32_precision = cudnn.rnn.fp32_precision, "ieee"
            self._count += 1
        try:
            yield
        except BaseException as error:
            # A traceback holds the variables of each function that it left, tensors and all.
            traceback.clear_frames(error.__traceback__)
            raise
        finally:
            with self._lock:
                self._count -= 1
                if not self._count:
                    cudnn.rnn.fp32_precision = self._earlier_precision
            give_memory_back(where)


_gpu_jobs = _GpuJobs()


@contextmanager
def working_on(where: torch.device) -> Iterator[None]:
    """Around a job on a GPU: float32 means float32 in it, and its memory is given back after it."""
    if where.type == "cpu":
        yield
    else:
        with _gpu_jobs.one_more(where):
            yield


def give_memory_back(where: torch.device) -> None:
    """torch keeps the memory of deleted tensors for itself, where no other program can use it."""
    # A GPU that has failed refuses this too.
    with suppress(RuntimeError):
        if where.type == "cuda":
            torch.cuda.empty_cache()
        elif where.type == "mps":
            torch.mps.empty_cache()


# On a GPU, the quickest way to add many numbers into one place adds them in another order each
# time, so the sum's last digits vary. These two take a way that sorts them first.


def rows_at(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]`, with a gradient that is the same each time."""
    return table.index_select(0, ids) if table.is_cpu else table[ids]


def add_at(totals: Tensor, places: Tensor, numbers: Tensor) -> Tensor:
    """`totals[places] += numbers`, where a place may come many times."""
    if totals.is_cpu:
        return totals.scatter_add_(0, places, numbers)
    return totals.index_put_((places,), numbers, accumulate=True)
