"""The texts and pretrained models that are kept on this computer, and removing them."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lmstudio import hub
from lmstudio.errors import InputError
from lmstudio.text import library

if TYPE_CHECKING:
    from huggingface_hub import CachedRepoInfo, HFCacheInfo

#: "unpacked" is the weights that a saved file carried.
DownloadKind = Literal["text", "model", "tokens", "unpacked"]
KIND_NAMES: dict[DownloadKind, str] = {
    "text": "library text",
    "model": "pretrained model",
    "tokens": "a model's tokens",
    "unpacked": "weights from a saved file",
}


@dataclass(frozen=True)
class Download:
    name: str
    kind: DownloadKind
    bytes: int
    path: Path
    #: Whether it has files that this program did not fetch. Another one may need them.
    shared: bool = False


def size_in_words(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.0f} kB"


def model_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def scan_models() -> HFCacheInfo | None:
    """None if there is no cache, or it cannot be read."""
    from huggingface_hub import CacheNotFound, scan_cache_dir

    try:
        return scan_cache_dir(model_folder())
    except (CacheNotFound, OSError, ValueError):
        return None


def list_downloads() -> list[Download]:
    """The largest first. Of Hugging Face's cache, only models with a tokenizer are our business."""
    cache = scan_models()
    models = filter(None, map(_model, cache.repos if cache else ()))
    return sorted([*_texts(), *models, *_unpacked()], key=lambda one: (-one.bytes, one.name))


def _texts() -> list[Download]:
    texts = library.download_folder().glob("*.txt")
    return [
        Download(path.stem, "text", path.stat().st_size, path)
        for path in texts
        if path.stem in library.catalogue()
    ]


def _unpacked() -> list[Download]:
    # A folder whose name begins with a dot is still being written.
    folders = hub.unpacked_folder().glob("[!.]*")
    return [
        Download(
            folder.name[:8], "unpacked", sum(f.stat().st_size for f in folder.glob("*")), folder
        )
        for folder in folders
    ]


def _model(repo: CachedRepoInfo) -> Download | None:
    files = {file.file_path for revision in repo.revisions for file in revision.files}
    names, ours = {file.name for file in files}, hub.fetched_here(repo.repo_path)
    if repo.repo_type != "model" or not (ours or names.intersection(hub.TOKEN_FILES)):
        return None
    has_weights = any(name.endswith((".safetensors", ".bin")) for name in names)
    kind: DownloadKind = "model" if has_weights else "tokens"
    return Download(repo.repo_id, kind, repo.size_on_disk, repo.repo_path, bool(files - ours))


def remove(download: Download) -> None:
    """All of it, even if it is `shared`: the caller has made that plain to the user."""
    try:
        if download.kind == "text":
            download.path.unlink(missing_ok=True)
        elif download.kind == "unpacked":
            shutil.rmtree(download.path)
        else:
            _remove_model(download.path)
    except OSError:
        pass  # The library only logs its refusals, so what is left is what tells.
    if download.path.exists():
        raise InputError(
            f"Cannot remove all of {download.name}: it is in use, or belongs to another user. "
            f"Close the programs that use it, this one too, and delete {download.path}."
        )


def _remove_model(folder: Path) -> None:
    from huggingface_hub import DeleteCacheStrategy

    # By its folder, since a copy of the model under another name can have the same commits.
    DeleteCacheStrategy(
        expected_freed_size=0,
        blobs=frozenset(),
        refs=frozenset(),
        repos=frozenset({folder}),
        snapshots=frozenset(),
        cache_dir=folder.parent,
    ).execute()


def remove_by_name(name: str) -> Download:
    """For the command, which cannot ask, and so leaves alone what another program fetched."""
    downloads = {one.name: one for one in list_downloads()}
    if name not in downloads:
        raise InputError(f"No download is called {name}. lmstudio doctor lists them.")
    if downloads[name].shared:
        raise InputError(
            f"Another program downloaded all or part of {name}, and may need it. To remove it "
            f"anyway, use Help › Downloads or delete {downloads[name].path}."
        )
    remove(downloads[name])
    return downloads[name]
