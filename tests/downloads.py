"""Caches that hold a download of each kind, and things of other programs."""

import numpy as np
from huggingface_hub import hf_hub_download

from lmstudio import error_log, hub
from lmstudio.text import library
from tests.models.pretrained.mock_hub import serving


def downloaded(tmp_path, monkeypatch):
    """Gives the mock hub. The sizes are 5,000, 3,000, 2,000 and 1,000 bytes."""
    caches, files = tmp_path / "caches", tmp_path / "served"
    files.mkdir()
    for name, size in {"config.json": 400, "tokenizer.json": 600, hub.WEIGHTS: 4000}.items():
        (files / name).write_text("{}".ljust(size))
    (files / "README.md").write_text("abc")
    monkeypatch.setattr(library, "download_folder", lambda: caches / "texts")
    monkeypatch.setattr(error_log, "path", lambda: tmp_path / "errors.log")
    with serving(caches, monkeypatch) as server:
        server.models = dict.fromkeys(["tiny/ours", "tiny/theirs", "tiny/pictures"], files)
        hub.download("tiny/ours")
        hf_hub_download("tiny/pictures", "config.json")
        hf_hub_download("tiny/theirs", "tokenizer.json")
        hf_hub_download("tiny/theirs", "config.json")
        hub.unpack({f"{hub.WEIGHTS}/000000": np.zeros(3000, np.uint8)}, None)
        library.download_folder().mkdir()
        library.catalogue()["names"].path.write_bytes(bytes(2000))
        (library.download_folder() / "my notes.txt").write_text("mine")
        yield server
