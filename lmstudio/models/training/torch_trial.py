"""The process in which the doctor tries torch and then the GPU. See `health/trial.py`."""

from __future__ import annotations

import json
from dataclasses import asdict


def main() -> None:
    import torch

    # A build for a newer processor imports, and crashes only when it computes.
    torch.nn.Linear(8, 8)(torch.ones(8, 8)).sum().backward()
    print(json.dumps({"torch": str(torch.__version__)}), flush=True)
    from lmstudio.models.training.gpu_state import gpu_state

    state = gpu_state()
    print(json.dumps({"gpu": asdict(state) | {"is_faulty": state.is_faulty}}), flush=True)


if __name__ == "__main__":
    main()
