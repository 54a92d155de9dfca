"""A panel's figure, drawn at one go."""

import contextlib

from lmstudio.gui.export.figure import at_once
from lmstudio.gui.export.panel_copy import PanelCopy
from lmstudio.gui.export.portable_svg import portable


def svg_from(figure):
    return portable(at_once(figure.svg()), figure.inches.toTuple())


@contextlib.contextmanager
def figure_of(panel):
    copy = PanelCopy(panel.name, panel.workspace, panel)
    try:
        with copy.drawing():
            list(copy.fill())
            list(copy.lay_out())
            yield copy.figure
    finally:
        copy.close()
