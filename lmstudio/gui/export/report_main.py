"""The process that draws a report. `workspace/report.py` starts it.

Its arguments are a folder that holds work.lmstudio, and names of panels. It leaves NAME.drawn there
as each panel is done, and then report.html. If it fails, the last line that it prints says why.
"""

from __future__ import annotations

import sys
from pathlib import Path

from lmstudio.errors import InputError, describe
from lmstudio.gui.app import LIBRARIES


def main(folder: Path, panels: list[str]) -> None:
    try:
        from lmstudio.gui.launch import start_qt
    except ImportError as error:
        raise InputError(f"Qt cannot be loaded ({error}). {LIBRARIES}") from error
    from lmstudio.gui.export.report_figures import draw_sections
    from lmstudio.workspace.export import report_page
    from lmstudio.workspace.storage import file as storage
    from lmstudio.workspace.workspace import Workspace

    start_qt(f"Qt cannot start. {LIBRARIES}")
    workspace, sections = Workspace(), []
    storage.restore(workspace, storage.read(folder / "work.lmstudio"))
    workspace.selection.set(conceal=False)
    for name, section in zip(panels, draw_sections(workspace, panels), strict=True):
        sections.append(section)
        (folder / f"{name}.drawn").touch()
    page = report_page.page(workspace, [section for section in sections if section])
    (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
    workspace.close()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2:])
    except (InputError, MemoryError) as error:
        sys.exit(describe(error))
