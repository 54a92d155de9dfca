"""The command that checks a GPU must pass a good one and fail a bad one."""

import importlib
from pathlib import Path

import pytest
import torch

from tests.models.making import dataset_of, zipfian
from tests.stand_in_gpu import OnGpu, StandInGpu


@pytest.fixture
def check(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    script, text = importlib.import_module("gpu"), dataset_of(zipfian(0, 90, 30), zipfian(1, 9, 30))
    monkeypatch.setattr(script, "speeches", lambda size, characters=False: text)
    return lambda *kinds: (script.main(list(kinds)), capsys.readouterr().out)


def test_a_good_gpu_passes(check, monkeypatch):
    StandInGpu(monkeypatch)
    status, table = check("ffnn", "maxent")
    assert (status, table.count("| agrees |")) == (0, 2) and "Stand-in" in table


def test_one_that_miscalculates_fails(check, monkeypatch):
    StandInGpu(monkeypatch)
    monkeypatch.setattr(OnGpu, "cpu", lambda x, fetch=OnGpu.cpu: fetch(x * 1.001))
    status, table = check("ffnn")
    assert status == 1 and "SCORES DISAGREE" in table


def test_a_run_that_falls_back_fails(check, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("CUDA out of memory")

    StandInGpu(monkeypatch)
    monkeypatch.setattr(OnGpu, "lerp_", refuse, raising=False)
    status, table = check("ffnn")
    assert status == 1 and "LEFT THE DEVICE" in table
