"""Choosing a device, on machines that are mocked, and leaving the process alone."""

import os
import subprocess
import sys

import pytest
import torch

from lmstudio.errors import InputError
from lmstudio.models.training import device
from lmstudio.models.training.device import device_named


@pytest.fixture
def machine(monkeypatch):
    def equip(cuda=False, mps=False, driver=False):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(torch.version, "cuda", None)
        monkeypatch.setattr(device.shutil, "which", lambda name: name if driver else None)

    return equip


@pytest.mark.parametrize(
    ("has", "asked", "chosen"),
    [
        ({}, "auto", "CPU"),
        ({"cuda": True}, "auto", "CUDA"),
        ({"mps": True}, "auto", "MPS"),
        ({"cuda": True}, "cuda", "CUDA"),
        ({"mps": True}, "mps", "MPS"),
        ({"cuda": True, "mps": True}, "cpu", "CPU"),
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
    assert "CUDA build" in device_named("auto").notes[0]
    with pytest.raises(InputError, match="CUDA build"):
        device_named("cuda")
    assert device_named("cpu").notes == ()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert device_named("auto").notes == ()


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
