import base64
import csv
import re
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QPainter, QWheelEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import lmstudio
from lmstudio.analysis.table_text import as_latex, as_markdown, write_csv
from lmstudio.gui.export.figure import at_once
from lmstudio.gui.export.figure_dialog import FigureDialog
from lmstudio.gui.export.portable_svg import portable
from lmstudio.gui.export.report_dialog import ReportDialog
from lmstudio.gui.widgets.basics import scrolling
from lmstudio.gui.widgets.matrix import Box, Heading, Matrix
from lmstudio.gui.widgets.plot import Plot
from lmstudio.text.corpus import Corpus, Document
from tests.gui.dialogs import choose, shown_dialog
from tests.gui.figures import figure_of, svg_from
from tests.gui.test_exports import TEXT, pick, words_in

LEFT = Qt.MouseButton.LeftButton
CTRL, NO_KEY = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.NoModifier


def draw(plot, end=10, x_title="step"):
    plot.reset(x_title, "loss")
    plot.line([0, end], [0, end], "text", str)
    plot.set_range((0, end), (0, end))


def width(plot):
    low, high = plot.box.viewRange()[0]
    return high - low


@pytest.fixture
def scrolled(qtbot):
    plot = Plot("Loss")
    plot.setMinimumHeight(600)
    qtbot.addWidget(area := scrolling(plot))
    area.resize(500, 300)
    area.show()
    draw(plot)
    area.grab()
    return area, plot


def test_the_wheel_scrolls_and_with_ctrl_zooms(scrolled):
    area, plot = scrolled
    whole, at = width(plot), QPointF(250, 150)
    QTest.wheelEvent(area.windowHandle(), at, QPoint(0, -120))
    assert area.verticalScrollBar().value() > 0 and width(plot) == whole
    turn = (at, at, QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, CTRL)
    event = QWheelEvent(*turn, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(plot.view.viewport(), event)
    assert width(plot) == pytest.approx(whole / 1.25)


def test_a_zoom_survives_new_data_until_it_is_reset(scrolled, qtbot):
    _, plot = scrolled
    assert not plot.zoom_buttons.reset.isVisible()
    plot.zoom_buttons.closer.click()
    zoomed = plot.box.viewRange()
    draw(plot, 100, "step (est.)")
    assert plot.box.viewRange() == zoomed
    assert plot.zoom_buttons.reset.isVisible()
    qtbot.mouseClick(plot.zoom_buttons.reset, LEFT)
    assert 100 <= width(plot) < 110
    plot.zoom_buttons.closer.click()
    draw(plot, 100, "epoch")
    assert 100 <= width(plot) < 110 and plot.box.zoom[1]


def test_a_drag_zooms_to_a_box_and_then_pans(scrolled, qtbot):
    _, plot = scrolled

    def drag(start, end):
        viewport = plot.view.viewport()
        start, end = (plot.box.mapViewToScene(QPointF(*p)).toPoint() for p in (start, end))
        qtbot.mousePress(viewport, LEFT, NO_KEY, start)
        for place in ((start + end) / 2, end):
            qtbot.wait(30)
            qtbot.mouseMove(viewport, place)
        qtbot.mouseRelease(viewport, LEFT, NO_KEY, end)
        plot.grab()

    drag((2, 9), (6, 7))
    assert plot.box.viewRange()[0] == pytest.approx([2, 6], abs=0.1)
    drag((5, 8.5), (4, 8.5))
    assert plot.box.viewRange()[0] == pytest.approx([3, 7], abs=0.1)


def export_dialog(studio, panel):
    studio.panel(panel)
    pick(studio, panel, "Export figure…")
    dialog = shown_dialog(studio, FigureDialog)
    studio.wait_until(lambda: dialog.is_ready)
    return dialog


def test_a_figure_is_saved_as_edited_and_at_its_stated_size(studio, tmp_path):
    studio.start(Corpus("Owls", (Document("owls.txt", TEXT),)), "mle")
    dialog = export_dialog(studio, "zipf")
    assert re.match(r"text: Owls .* split: ", dialog.caption.toPlainText())
    (axes,) = dialog.axes.values()
    studio.type(axes.ends[0][0], "0")
    studio.wait_until(lambda: "logarithmic" in dialog.problem.text())
    assert not dialog.saves["PDF"].isEnabled()
    for field, text in {
        axes.ends[0][0]: "1",
        axes.ends[0][1]: "5000",
        axes.titles[0]: "Rang",
        dialog.title: "My <owls>",
    }.items():
        studio.type(field, text)
    dialog.caption.setPlainText("Three lines.")
    for box, value in ((dialog.across, 12.7), (dialog.down, 10.0), (dialog.points, 12)):
        box.setValue(value)
    studio.wait_until(lambda: dialog.is_ready)
    # What happens behind the dialog does not reach the previewed figure.
    studio.start("other words", "mle")
    for kind in ("PNG", "SVG", "PDF"):
        studio.click(dialog.saves[kind])
        choose(studio, tmp_path / "figure")
    studio.click(dialog.copy_caption)
    assert QApplication.clipboard().text() == "Three lines."

    # 12.7 cm is 5 inches.
    image = QImage(tmp_path / "figure.png")
    assert (image.width(), image.height(), image.dotsPerMeterX()) == (1500, 1181, 11811)
    svg = (tmp_path / "figure.svg").read_bytes()
    root = ElementTree.fromstring(svg)
    assert (root.get("width"), root.get("height")) == ("127.00mm", "100.00mm")
    # Type of 12 pixels is 12 points if the 360 points of the width are 360 pixels.
    assert float(root.get("viewBox").split()[2]) == pytest.approx(360)
    assert {"My <owls>", "Rang", "Three lines.", "1,000"} <= set(words_in(svg))
    box = re.search(rb"/MediaBox \[0 0 (\S+) (\S+)\]", (tmp_path / "figure.pdf").read_bytes())
    assert list(map(float, box.groups())) == pytest.approx([360, 283.5], abs=0.6)


def test_a_heat_map_that_is_drawn_in_strips_is_whole(studio):
    words = [f"word{number}" for number in range(35)]
    studio.start(" ".join(words), "mle:order=2", sentence=" ".join(words))
    with figure_of(studio.panel("count_table")) as figure:
        png, svg = at_once(figure.image(1)), svg_from(figure)
    drawn = QImage(png.size(), png.format())
    with QPainter(drawn) as painter:
        QSvgRenderer(svg).render(painter)

    def inked_rows(image):
        rows = range(image.height())
        return sum(
            any(image.pixelColor(x, y).lightness() < 150 for x in range(60, 100)) for y in rows
        )

    assert inked_rows(png) > 35 * 5
    assert inked_rows(drawn) == pytest.approx(inked_rows(png), rel=0.25)


@pytest.mark.parametrize(
    ("family", "written"),
    [
        ("Source Sans 3", "'Source Sans 3', sans-serif"),
        (".AppleSystemUIFont", "system-ui, 'Helvetica Neue', sans-serif"),
    ],
)
def test_an_svgs_font_names_suit_any_viewer(family, written):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg"><text font-family="{family}"/></svg>'
    (text,) = ElementTree.fromstring(portable(svg.encode(), (1, 1)))
    assert text.get("font-family") == written


def test_a_matrix_keeps_its_shape(qtbot, tmp_path):
    qtbot.addWidget(matrix := Matrix("Perplexity"))
    headings = [Heading("2"), Heading("3")], [Heading("k = 0.1"), Heading("k = 1")]
    boxes = [[Box("1.3", value=1.25), Box("2", value=2)], [Box("3", value=3), Box("4", value=4)]]
    matrix.show_boxes("order", *headings, boxes)
    (table,) = matrix.as_tables()
    write_csv(table, tmp_path / "grid.csv")
    with (tmp_path / "grid.csv").open(encoding="utf-8-sig") as file:
        rows = [["order", "k = 0.1", "k = 1"], ["2", "1.25", "2"], ["3", "3", "4"]]
        assert list(csv.reader(file)) == rows
    assert "| 2 | 1.3 | 2 |" in as_markdown(table) and r"3 & 3 & 4 \\" in as_latex(table)
    boxes[0][0] = Box("owl", "12%", value=0.125)
    matrix.show_boxes("order", *headings, boxes)
    shown, values = matrix.as_tables()
    assert (shown.rows[0][1].text, values.rows[0][1].value) == ("owl 12%", 0.125)


def test_the_report_holds_what_was_picked_and_the_file_keeps_it(studio, tmp_path):
    studio.start(Corpus("Mine", (Document("mine.txt", "\n".join([TEXT] * 10)),)), "kn:order=2")
    document = studio.window.saved.document
    for name in ("growth", "zipf", "summary"):
        studio.panel(name)
        pick(studio, name, "Add to report")
    studio.run("report_contents")
    dialog = shown_dialog(studio, ReportDialog)
    studio.click(dialog.remove)
    studio.click(dialog.up)
    studio.click(dialog.add_note)
    dialog.text.setPlainText("A **straight** <line>")
    studio.click(dialog.export)
    in_window = choose(studio, tmp_path / "window.html")
    studio.run("save")
    saved = choose(studio, tmp_path / "work.lmstudio")
    assert not document.modified
    lmstudio.export_html(lmstudio.load(saved), from_file := tmp_path / "file.html")
    for path in (in_window, from_file):
        page = path.read_text(encoding="utf-8")
        zipf, growth = re.findall(r'base64,([^"]*)', page)
        assert base64.b64decode(zipf) == document.picks[0].png
        assert (
            page.index(zipf) < page.index("<strong>straight</strong> &lt;line") < page.index(growth)
        )
        assert "Figure 2. text: Mine" in page and "Settings and seeds" in page
        assert "owls" not in page.replace(zipf, "").replace(growth, "")
    document.set_picks(())
    assert document.modified
