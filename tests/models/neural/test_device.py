"""Choosing a device, on machines that are mocked, and leaving the process alone."""

import os
import subprocess
import sys

import pytest
import torch

from lmstudio.errors import SEE_DOCTOR, InputError
from lmstudio.models.training import gpu_state
from lmstudio.models.training.device import device_named
from tests.stand_in_gpu import StandInGpu


@pytest.fixture
def machine(monkeypatch):
    def equip(cuda=False, mps=False, driver=False):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        if cuda or mps:
            StandInGpu(monkeypatch, "cuda" if cuda else "mps")
        monkeypatch.setattr(torch.version, "cuda", None)
        monkeypatch.setattr(gpu_state.shutil, "which", lambda name: name if driver else None)

    return equip


@pytest.mark.parametrize(
    ("has", "asked", "chosen"),
    [
        ({}, "auto", "CPU"),
        ({"cuda": True}, "auto", "CUDA"),
        ({"mps": True}, "auto", "MPS"),
        ({"cuda": True}, "cuda", "CUDA"),
        ({"mps": True}, "mps", "MPS"),
        ({"cuda": True}, "cpu", "CPU"),
    ],
)
def test_the_device_chosen(machine, has, asked, chosen):
    machine(**has)
    assert (device_named(asked).name, device_named(asked).notes) == (chosen, ())


@pytest.mark.parametrize("kind", ["ffnn", "lstm", "transformer", "maxent"])
@pytest.mark.parametrize(
    ("asked", "cause"), [("cuda", "no NVIDIA GPU"), ("mps", "no Apple GPU"), ("tpu", "auto, cpu")]
)
def test_a_device_that_is_not_there_is_refused(machine, kind, asked, cause, toy, fit):
    machine()
    with pytest.raises(InputError, match=cause):
        fit(kind, toy(), device=asked)


def test_the_cpu_can_be_chosen_beside_a_gpu(machine, toy, fit):
    machine(mps=True)
    assert fit("ffnn:epochs=1", toy(), device="cpu").history.device == "CPU"
    assert fit("maxent:epochs=1", toy(), device="mps").history.device == "CPU"


def test_a_gpu_that_torch_cannot_use_is_reported_unless_it_is_not_wanted(machine, monkeypatch):
    machine(driver=True)
    assert "built without CUDA" in device_named("auto").notes[0]
    assert device_named("auto").notes[0].endswith(SEE_DOCTOR)
    with pytest.raises(InputError, match="built without CUDA"):
        device_named("cuda")
    assert device_named("cpu").notes == ()
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    assert "Update the NVIDIA driver" in device_named("auto").notes[0]


@pytest.mark.parametrize("value", ["-1", "", " -1", "-1,0", "none", "7"])
def test_a_hidden_gpu_is_not_blamed_on_the_driver(machine, monkeypatch, value):
    machine(driver=True)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert device_named("auto").notes == ()
    with pytest.raises(InputError, match="CUDA_VISIBLE_DEVICES"):
        device_named("cuda")


def test_only_a_program_that_asks_has_its_process_tuned():
    program = """
import gc, os, warnings
import torch
from lmstudio.models.training.libraries import load_torch, tune_process
from tests.models.making import fit

def process():
    return gc.get_freeze_count(), torch.get_num_threads(), dict(os.environ), warnings.filters[:]

os.cpu_count = lambda: 3
torch.set_num_threads(3)
before = process()
fit("lstm:epochs=1", "a b c")
assert process() == before
tune_process()
load_torch.__wrapped__()
assert gc.get_freeze_count() > before[0] and torch.get_num_threads() == 2
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="It asks GNU's OpenMP.")
def test_threads_spin_only_briefly_while_they_wait():
    # OpenMP prints its settings as it loads, so the rest of torch need not be waited for.
    program = """
import os
from lmstudio.models.training import libraries
load = libraries._load_libraries
libraries._load_libraries = lambda: (load(), os._exit(0))
libraries.load_torch()
"""

    def settings(**chosen):
        given = {n: v for n, v in os.environ.items() if n != "GOMP_SPINCOUNT"} | chosen
        given |= {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_DISPLAY_ENV": "verbose"}
        return subprocess.run(
            [sys.executable, "-c", program], env=given, capture_output=True
        ).stderr

    assert b"GOMP_SPINCOUNT = '1000'" in settings()
    assert b"GOMP_SPINCOUNT = '30000000000'" in settings(OMP_WAIT_POLICY="active")
