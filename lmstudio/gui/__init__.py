"""The window. Nothing outside this package imports Qt."""

import contextlib
import ctypes
import importlib.util
import sys
from pathlib import Path

# On Windows, torch's first library is known to fail to start once Qt is loaded (WinError 1114).
# Loading that one ahead of Qt spares the window the seconds that importing all of torch takes.
if sys.platform == "win32" and (_torch := importlib.util.find_spec("torch")) and _torch.origin:
    # If it fails here too, torch says why when the first network is trained.
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(Path(_torch.origin).parent / "lib" / "c10.dll"))
