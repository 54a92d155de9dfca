"""The files of a pretrained model: in a folder, downloaded from Hugging Face, or unpacked.

Only `download` uses the network. `find` never does.
"""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmstudio.atomic import put_in_place
from lmstudio.download_errors import why_it_failed
from lmstudio.errors import InputError
from lmstudio.progress import SILENT, Progress

WEIGHTS, WEIGHTS_INDEX = "model.safetensors", "model.safetensors.index.json"
#: Any one of these holds a tokenizer's vocabulary.
TOKEN_FILES = ("vocab.json", "tokenizer.model", "tokenizer.json")
#: In the order of downloading, which leaves a tokenizer incomplete until its last file is there.
_SMALL_FILES = (
    *("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("merges.txt", *TOKEN_FILES),
)
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_SHARD_NAME = re.compile(r"\w[\w.-]*\.safetensors", re.ASCII)
#: The revision of a model that was unpacked from a saved file ends with this and a checksum.
_UNPACKED = "+"
#: Other programs share Hugging Face's cache. This file, in a model's folder there, lists what
#: this one fetched.
_RECEIPT = "fetched-by-lmstudio.txt"
_PIECE = 4 << 20
_downloading = threading.Lock()


class NotDownloaded(InputError):
    """The files are not on this computer, and nobody has asked for them to be fetched."""


def is_hub_name(name: str) -> bool:
    """Whether it is spelled like one. A folder of the same name wins."""
    return _HUB_NAME.fullmatch(name) is not None


def find(name: str, revision: str | None = None, weights: bool = True) -> Path:
    """The folder that has the model's tokenizer and, unless `weights` is off, its weights."""
    revision, _, checksum = (revision or "").partition(_UNPACKED)
    if checksum.isalnum() and (unpacked_folder() / checksum).is_dir():
        return unpacked_folder() / checksum
    if not name:
        raise InputError("Name a model or a folder, as in pretrained:name=distilbert/distilgpt2.")
    if (folder := Path(name).expanduser()).is_dir():
        names = [file.name for file in folder.iterdir()]
        _check_files(name, names, weights)
        if weights and (missing := set(weight_files(folder)) - set(names)):
            raise InputError(f"{name} is incomplete: it lacks {min(missing)}.")
        return folder.absolute()
    if not is_hub_name(name):
        raise InputError(f"There is no folder {name}, and that is not a name on Hugging Face.")
    if revision and not re.fullmatch(r"\w[\w-]*([./]\w[\w-]*)*", revision):
        raise InputError(f"revision must be a branch, a tag or a commit, not {revision!r}.")
    from huggingface_hub import try_to_load_from_cache

    with _plain_errors(name):
        config = try_to_load_from_cache(name, "config.json", revision=revision or None)
    if isinstance(config, str) and _is_complete(Path(config).parent, weights):
        return Path(config).parent
    what = f"{name} has" if weights else f"The tokens of {name} have"
    raise NotDownloaded(f"{what} not been downloaded to this computer.")


def download(
    name: str,
    revision: str | None = None,
    weights: bool = True,
    progress: Progress = SILENT,
    check: Callable[[Path, int], None] = lambda folder, parameters: None,
) -> Path:
    """As `find`, but what is missing is fetched.

    Before the weights are, `check` can refuse the model by its other files and its size.
    """
    try:
        return find(name, revision, weights)
    except NotDownloaded:
        progress.report(0, f"Looking for {name}")
    from huggingface_hub import HfApi

    revision = (revision or "").partition(_UNPACKED)[0] or None
    with _plain_errors(name), _cancellable(progress):
        info = HfApi().model_info(name, revision=revision, timeout=20)
        names = [file.rfilename for file in info.siblings or ()]
        _check_files(name, names, weights)
        quiet = partial(_DownloadBar, progress.part(0, 0))
        # Asking by the revision's name records which commit it stands for, for use offline.
        folder = _fetch(name, revision, "config.json", quiet, info.sha).parent
        fetch = partial(_fetch, name, folder.name)
        index = [WEIGHTS_INDEX] if weights else []
        for file in (*_SMALL_FILES, *index):
            if file in names:
                fetch(file, quiet)
        if weights:
            check(folder, info.safetensors.total if info.safetensors else 0)
            shards = [WEIGHTS] if WEIGHTS in names else weight_files(folder)
            for done, file in enumerate(shards):
                stage = progress.part(done / len(shards), (done + 1) / len(shards))
                fetch(file, partial(_DownloadBar, stage))
    return folder


def _fetch(name: str, revision: str | None, file: str, bar: Any, commit: str | None = None) -> Path:
    """One file. `commit` is what `revision` stands for, if that is a branch or a tag."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    was_here = isinstance(try_to_load_from_cache(name, file, revision=commit or revision), str)
    path = Path(hf_hub_download(name, file, revision=revision, tqdm_class=bar))
    if not was_here:
        with (path.parents[2] / _RECEIPT).open("a", encoding="utf-8") as receipt:
            print(f"{path.parent.name}/{file}", file=receipt)
    return path


def fetched_here(model_folder: Path) -> set[Path]:
    """The files that this program downloaded, of a model in Hugging Face's cache."""
    receipt = model_folder / _RECEIPT
    lines = receipt.read_text("utf-8", "replace").splitlines() if receipt.exists() else []
    return {model_folder / "snapshots" / line for line in lines}


def revision_of(folder: Path, asked: str | None) -> str | None:
    """The revision that finds exactly this folder again. The user's own folder has none."""
    if folder.parent == unpacked_folder():
        return asked
    return folder.name if folder.parent.name == "snapshots" else None


def read_json(file: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        values = json.loads(file.read_bytes()) if file.exists() else {}
    except (OSError, ValueError):
        values = None
    if not isinstance(values, dict):
        raise InputError(f"{file} is damaged: it is not a JSON object.")
    return values


def weight_files(folder: Path) -> list[str]:
    if (folder / WEIGHTS).exists() or not (folder / WEIGHTS_INDEX).exists():
        return [WEIGHTS]
    shards = sorted(set(map(str, read_json(folder / WEIGHTS_INDEX).get("weight_map", {}).values())))
    if not shards or not all(map(_SHARD_NAME.fullmatch, shards)):
        raise InputError(
            f"{folder / WEIGHTS_INDEX} must list safetensors files that lie beside it."
        )
    return shards


def packed(folder: Path) -> dict[str, NDArray[np.uint8]]:
    """A model's files for a saved file, in numbered pieces that are read as they are written."""
    pieces = {}
    for name in (*_SMALL_FILES, WEIGHTS_INDEX, *weight_files(folder)):
        if (file := folder / name).exists() and file.stat().st_size:
            data = np.memmap(file, np.uint8, "r")
            for number, start in enumerate(range(0, len(data), _PIECE)):
                pieces[f"{name}/{number:06}"] = np.asarray(data[start : start + _PIECE])
    return pieces


def unpack(pieces: Mapping[str, NDArray[Any]], revision: str | None) -> str:
    """Write what `packed` gave to this computer's cache, and return the revision that finds it.

    The folder is named by a checksum, so a saved file cannot replace the weights of another.
    """
    checksum, files = hashlib.sha256(), {key: key.partition("/")[0] for key in sorted(pieces)}
    for key, name in files.items():
        if name not in (*_SMALL_FILES, WEIGHTS_INDEX) and not _SHARD_NAME.fullmatch(name):
            raise InputError("A packed model has a file that is no part of a model.")
        checksum.update(f"{key}:{pieces[key].nbytes}".encode())
        checksum.update(pieces[key].data)
    folder = unpacked_folder() / checksum.hexdigest()[:32]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix="."))
        try:
            for key, name in files.items():
                with (draft / name).open("ab") as file:
                    file.write(pieces[key].data)
            put_in_place(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return (revision or "").partition(_UNPACKED)[0] + _UNPACKED + folder.name


def unpacked_folder() -> Path:
    """Where the weights that saved files carry are kept."""
    from platformdirs import user_cache_path

    return user_cache_path("lmstudio-lab", appauthor=False) / "unpacked"


def _is_complete(folder: Path, weights: bool) -> bool:
    has_tokens = any((folder / name).exists() for name in TOKEN_FILES)
    needed = weight_files(folder) if weights else ()
    return has_tokens and all((folder / name).exists() for name in needed)


def _check_files(name: str, files: Collection[str], weights: bool) -> None:
    if weights and "config.json" not in files:
        raise InputError(f"{name} is not a model that transformers saved: it has no config.json.")
    if weights and WEIGHTS not in files and WEIGHTS_INDEX not in files:
        if any(file.endswith(_PICKLES) for file in files):
            raise InputError(
                f"{name} has only pickled weights, and loading a pickle can run any code. "
                "Choose a model that has model.safetensors."
            )
        raise InputError(f"{name} has no weights: there is no model.safetensors.")
    if not any(file in files for file in TOKEN_FILES):
        raise InputError(f"{name} has no tokenizer: there is no tokenizer.json.")


class _DownloadBar:
    """Takes the place of the library's progress bar. Its `update` is where Cancel takes effect."""

    def __init__(self, progress: Progress, total: int | None = None, **_: Any) -> None:
        self._progress, self._total, self._done = progress, total or 0, 0

    def __enter__(self) -> _DownloadBar:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def update(self, size: int) -> None:
        self._done += size
        total = max(self._total, self._done, 1)
        self._progress.report(self._done / total, f"Downloading {max(total / 1e6, 1):,.0f} MB")


@contextmanager
def _cancellable(progress: Progress) -> Iterator[None]:
    """A download through Xet cannot be stopped, and a plain one only between its chunks."""
    from huggingface_hub import constants

    while not _downloading.acquire(timeout=0.1):
        progress.report(0, "Waiting for another download")
    before = constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE
    constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE = True, 1 << 18
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE = before
        _downloading.release()


@contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    from huggingface_hub import close_session, errors
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    try:
        yield
    except errors.GatedRepoError:
        raise InputError(
            f"{name} is gated. Accept its terms at huggingface.co/{name}, sign in with the "
            "command “hf auth login”, and try again."
        ) from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{name} has no such revision. Leave it out for the newest.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"There is no folder {name}, and Hugging Face has no public model of that name. "
            "Check the spelling: a name is like distilbert/distilgpt2."
        ) from None
    except (httpx.HTTPError, OSError) as error:
        # The next try then reads the computer's proxy and certificates afresh.
        close_session()
        otherwise = "choose a folder that holds the model"
        raise InputError(f"Cannot download {name}: {why_it_failed(error, otherwise)}") from None
