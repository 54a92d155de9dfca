from PySide6.QtWidgets import QCheckBox

from lmstudio.analysis.table import Cell, Column, Table
from lmstudio.gui import theme
from lmstudio.gui.widgets.table_view import TableView


def test_a_ticked_checkbox_has_a_frame_and_a_tick(qtbot):
    before, dark = theme.current(), theme.Theme(dark=True)
    theme.apply(dark)
    try:
        qtbot.addWidget(box := QCheckBox())
        pictures = []
        for is_ticked in (False, True):
            box.setChecked(is_ticked)
            image = box.grab().toImage()
            places = [(x, y) for x in range(image.width()) for y in range(image.height())]
            pictures.append([image.pixelColor(x, y).name() for x, y in places])
    finally:
        theme.apply(before)
    empty, ticked = pictures
    frame = dark.color("faint").name()
    assert ticked.count(frame) == empty.count(frame) > 40
    assert ticked != empty


def test_a_short_table_grows_only_in_a_large_window(qtbot):
    qtbot.addWidget(view := TableView("Words"))
    heights = []
    for size, rows in (((1280, 720), 3), ((1920, 1080), 3), ((1920, 1080), 300)):
        view.resize(*size)
        view.show_table(Table([Column("word")], [[Cell("owl")]] * rows, "Words"))
        heights.append(view.rowHeight(0))
    assert heights[0] == heights[2] < heights[1]
