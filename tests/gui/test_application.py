"""macOS's file-open event. A process has one application object, so this starts another."""

import subprocess
import sys

import lmstudio

OPENS_BY_EVENT = """
import sys
from pathlib import Path
from PySide6.QtCore import QSettings
from PySide6.QtGui import QFileOpenEvent
from lmstudio.gui.launch import launch, start_qt

argument, folder = sys.argv[1], Path(sys.argv[1]).parent
app = start_qt("Qt cannot start.")
window = launch(None, QSettings(str(folder / "preferences.ini"), QSettings.Format.IniFormat))
for path in (str(folder / "my owls.lmstudio"), argument):
    app.sendEvent(app, QFileOpenEvent(path))
while window.workspace.jobs.busy:
    app.processEvents()
print(window.saved.document.path.name, *(model.spec.kind.name for model in window.workspace.models))
window.shut_down()
"""


def test_a_double_clicked_file_replaces_the_demo_and_pythons_arguments_do_not(tmp_path):
    (text := tmp_path / "owls.txt").write_text("owls hunt\nowls sleep\nbats hunt\n")
    data = lmstudio.dataset(train=text, test=text)
    lmstudio.save(lmstudio.train(data, "kn"), tmp_path / "my owls.lmstudio")
    command = [sys.executable, "-c", OPENS_BY_EVENT, text]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ran.stdout.strip() == "my owls.lmstudio kn", ran.stderr
