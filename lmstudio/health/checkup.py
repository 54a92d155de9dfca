"""All the doctor's checks, for the window, the command and the API."""

from __future__ import annotations

import platform
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from lmstudio import error_log, installation
from lmstudio.health.display import check_display
from lmstudio.health.downloads import KIND_NAMES, list_downloads, size_in_words
from lmstudio.health.folders import check_caches, check_disk
from lmstudio.health.networks import check_networks
from lmstudio.progress import Progress

_ORIGINS = {"installer": "from the installer", "clone": "in a clone", "pip": "installed by pip"}


def check_up(progress: Progress) -> dict[str, Any]:
    """It changes nothing, and uses no network."""
    progress.report(0, "Trying the display")
    checks = check_display(progress)
    progress.report(0.2, "Trying PyTorch and the GPU")
    checks += check_networks(progress)
    progress.report(0.9, "Measuring the caches")
    downloads = list_downloads()
    checks += [check_disk(downloads), *check_caches(downloads)]
    return {
        "version": installation.version(),
        "installation": installation.origin(),
        "python": installation.python(),
        "system": f"Python {platform.python_version()} on {platform.platform(terse=True)}",
        "passed": all(check.passed for check in checks),
        "checks": [asdict(check) | {"commands": list(check.commands)} for check in checks],
        "downloads": [asdict(one) | {"path": str(one.path)} for one in downloads],
        "log": str(error_log.path()),
        "notes": [],
    }


def heading(result: dict[str, Any]) -> str:
    origin = _ORIGINS[result["installation"]]
    return f"Language Model Studio {result['version']}, {origin}. {result['system']}."


def as_text(result: dict[str, Any]) -> Iterator[str]:
    yield heading(result)
    yield ""
    for check in result["checks"]:
        yield f"{'ok' if check['passed'] else 'PROBLEM':9}{check['name']:9}{check['detail']}"
        if check["commands"]:
            yield f"{'':18}{check['advice']} In {installation.terminal()}:"
        elif check["advice"]:
            yield f"{'':18}{check['advice']}"
        yield from (f"{'':20}{command}" for command in check["commands"])
    if result["downloads"]:
        yield "\nDownloads"
    for one in result["downloads"]:
        about = KIND_NAMES[one["kind"]] + (", from another program" if one["shared"] else "")
        yield f"{size_in_words(one['bytes']):>10}  {one['name']} ({about})"
    yield f"\nUnexpected errors are logged in {result['log']}"
