"""Whether networks can be trained: torch, and the GPU."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Mapping
from typing import Any

from lmstudio import installation
from lmstudio.health.diagnosis import Diagnosis
from lmstudio.health.trial import run_trial
from lmstudio.models.training.availability import torch_is_installed
from lmstudio.progress import Progress

_TORCH, _GPU = "PyTorch", "GPU"
_WITHOUT = "Count models work without it, but networks and pretrained models do not."
#: The oldest compute capability that the usual CUDA build has code for, and that any has.
_USUAL_BUILD, _ANY_BUILD = (7, 5), (5, 0)


def check_networks(progress: Progress) -> list[Diagnosis]:
    if not torch_is_installed():
        return [_no_torch("It is not installed.")]
    trial = run_trial("lmstudio.models.training.torch_trial", progress)
    if "torch" not in trial.facts:
        return [_no_torch(f"It cannot be loaded: {trial.failure}.")]
    torch = Diagnosis(_TORCH, True, f"Version {trial.facts['torch']}.")
    if "gpu" not in trial.facts:
        advice = "Update the graphics driver. Until then, give networks the device cpu."
        return [torch, Diagnosis(_GPU, False, f"In a trial step, {trial.failure}.", advice)]
    return [torch, _gpu(trial.facts["gpu"])]


def _no_torch(found: str) -> Diagnosis:
    detail = f"{found} {_WITHOUT}"
    if computer := installation.why_torch_has_no_build():
        advice = f"PyTorch is not made for {computer}. Train networks on another computer."
        return Diagnosis(_TORCH, False, detail, advice)
    if installation.origin() == "installer":
        return Diagnosis(_TORCH, False, detail, installation.RUN_THE_INSTALLER)
    advice = "Close the program, and install it."
    commands = installation.install_torch("auto" if shutil.which("nvidia-smi") else "cpu")
    if sys.platform == "win32" and ("WinError 126" in found or "WinError 1114" in found):
        advice = "Close the program, and install Microsoft's C++ runtime and then PyTorch."
        runtime = installation.command("winget", "install", "Microsoft.VCRedist.2015+.x64")
        commands = (runtime, *commands)
    if not torch_is_installed():
        advice += " If no build is found, this Python is too new for it: use an older one."
    return Diagnosis(_TORCH, False, detail, advice, commands)


def _gpu(state: Mapping[str, Any]) -> Diagnosis:
    """`state` has the fields of a `GpuState`."""
    name = state["name"] or ("The Apple GPU" if state["kind"] == "mps" else "The GPU")
    condition, cause = state["condition"], state["cause"]
    if condition == "works":
        return Diagnosis(_GPU, True, f"{name} passed a trial step.")
    if not state["is_faulty"]:
        return Diagnosis(_GPU, True, f"Networks train on the CPU: {cause}")
    detail = f"{name} is not used: {cause}"
    capability = tuple(state["capability"] or _USUAL_BUILD)
    if capability < _ANY_BUILD:
        return Diagnosis(_GPU, False, detail, "It is too old for any PyTorch. The CPU works.")
    if condition in ("torch without CUDA", "no kernels", "old driver"):
        advice = "Close the program, and install the build that suits it, of about 3 GB."
        if condition == "old driver":
            advice = "Or close the program, and install the build that suits this driver."
        build: installation.TorchBuild = "cu126" if capability < _USUAL_BUILD else "auto"
        return Diagnosis(_GPU, False, detail, advice, installation.install_torch(build))
    if condition == "full":
        commands = ("nvidia-smi",) if state["kind"] == "cuda" else ()
        return Diagnosis(_GPU, False, detail, "Close the programs that fill it.", commands)
    return Diagnosis(_GPU, False, detail, "Restart the computer, or update the graphics driver.")
