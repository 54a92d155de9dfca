"""A real dask scheduler and two workers, each a process that listens only on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lmstudio
from lmstudio.analysis.experiments import cluster

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def scheduler_and_workers(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(lmstudio.__file__).parent.parent)}
    file, processes = tmp_path / "scheduler.json", []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", file, *LOOPBACK]
        processes.append(subprocess.Popen(command, env=environment, cwd=tmp_path))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        deadline = time.monotonic() + 90
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_equal_the_local_ones_though_a_worker_is_killed(scheduler_and_workers, text_file):
    address, workers = scheduler_and_workers
    data, killed_at = lmstudio.dataset(text_file), []
    grid = ["addk", "kn", "stupid"], {"order": "1..5", "k": "1..20", "min_count": "1,2,3"}

    def kill_midway(fraction, message):
        if fraction > 0.2 and not killed_at:
            killed_at.append(fraction)
            workers[0].kill()

    there = lmstudio.experiment(data, *grid, test=True, cluster=address, progress=kill_midway)
    here = lmstudio.experiment(data, *grid, test=True)
    assert killed_at[0] < 0.3 and workers[0].poll() is not None and len(there["runs"]) == 330
    for result in (there, here):
        for row in result["runs"]:
            del row["seconds"]
    assert there == here


def test_an_address_with_no_scheduler_is_named(text_file, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(lmstudio.InputError, match=f"No dask scheduler answers at {address}"):
            lmstudio.experiment(lmstudio.dataset(text_file), "kn", cluster=address)
