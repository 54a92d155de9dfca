"""What the menu entry runs, as `python -I start.py [FILE]`."""

import os
import sys

from lmstudio.cli import main

if __name__ == "__main__":
    # -I keeps the user's own Python packages out of this process. These lines keep them out of
    # the processes that it starts, and keep out the plugins of another Qt.
    os.environ["PYTHONNOUSERSITE"] = "1"
    for name in ("PYTHONPATH", "PYTHONHOME", "QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH"):
        os.environ.pop(name, None)
    # menuinst leaves the file's name unquoted on Windows, so it arrives split at its spaces.
    if sys.argv[1:]:
        sys.argv[1:] = [" ".join(sys.argv[1:])]
    main()
