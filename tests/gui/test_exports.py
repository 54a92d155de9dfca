import ast
import csv
import html
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QColor, QImage, QPainter, QTextDocumentFragment
from PySide6.QtGui import Qt as Gui
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QLabel, QMenu, QPlainTextEdit, QScrollArea, QWidget

from lmstudio.analysis.table_text import as_html, as_latex, as_markdown, write_csv
from lmstudio.gui import theme
from lmstudio.gui.export.figure import at_once
from lmstudio.gui.export.figure_dialog import FigureDialog
from lmstudio.gui.panels import TITLES
from lmstudio.gui.teaching.lesson_dialog import StepDialog
from lmstudio.gui.widgets.canvas import Canvas
from lmstudio.gui.widgets.word_grid import Place
from lmstudio.lessons.built_in import built_in
from lmstudio.models.arpa import read_arpa
from lmstudio.text import library
from lmstudio.text.corpus import Corpus, Document
from lmstudio.text.item_table import ItemTable
from lmstudio.workspace import layouts
from tests.gui.dialogs import choose, shown_dialog
from tests.gui.figures import figure_of, svg_from
from tests.models.making import INPUTS

TEXT = "owls hunt\nowls sleep\nbats hunt"
AWKWARD = ["<script>", "<b>", "=SUM(A1)", "$", "\\", "%"]


def pick(studio, panel, *path):
    """Choose an item of a panel's menu, by its words at each level."""
    menu = studio.window.area.panel_menu(panel)
    for words in path[:-1]:
        # In older versions of PySide, `action.menu()` lets Python delete the menu.
        menu = next(inner for inner in menu.findChildren(QMenu) if inner.title() == words)
    action = next(action for action in menu.actions() if action.text() == path[-1])
    assert action.isEnabled()
    action.trigger()
    studio.settle()


def words_in(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [(text.text or "").strip() for text in texts]


def svg_of(panel):
    with figure_of(panel) as figure:
        return svg_from(figure)


def colours(image):
    return {image.pixel(x, y) for x in range(image.width()) for y in range(0, image.height(), 3)}


def test_a_figure_is_saved_on_white_whatever_the_theme(studio, tmp_path):
    studio.start(TEXT, "mle", "kn")
    studio.window.set_theme(look := replace(theme.current(), dark=True, zoom=1.3))
    panel = studio.panel("zipf")
    before = panel.content.geometry()
    pick(studio, "zipf", "Export figure…")
    dialog = shown_dialog(studio, FigureDialog)
    studio.wait_until(lambda: dialog.is_ready)
    for kind in ("PNG", "SVG", "PDF"):
        studio.click(dialog.saves[kind])
        choose(studio, tmp_path / "figure")
    assert theme.current() == look and panel.content.geometry() == before
    on_screen = colours(panel.plot.grab().toImage())
    assert look.color("card").rgb() in on_screen and QColor("white").rgb() not in on_screen

    image = QImage(tmp_path / "figure.png")
    assert image.width() > 2000
    for x, y in ((2, 2), (image.width() * 9 // 10, image.height() // 5)):
        assert image.pixelColor(x, y).lightness() > 230
    svg = (tmp_path / "figure.svg").read_bytes()
    assert {"Zipf's law", "rank of the word", "count in training text"} <= set(words_in(svg))
    assert b"<image" not in svg and look.color("window").name().encode() not in svg
    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Font" in pdf and b"/Subtype /Image" not in pdf


def test_an_svg_has_its_lines_where_the_png_has(studio):
    studio.start(TEXT, "mle")
    with figure_of(studio.panel("growth")) as figure:
        png, svg = at_once(figure.image(1)), svg_from(figure)
    assert not re.search(rb"<(polyline|path)[^>]*non-scaling", svg.partition(b"</defs>")[2])
    drawn = QImage(png.size(), png.format())
    with QPainter(drawn) as painter:
        QSvgRenderer(svg).render(painter)

    def blue(image):
        rows = ((y, image.pixelColor(400, y)) for y in range(image.height()))
        return [y for y, color in rows if color.blue() - color.red() > 80]

    assert blue(png) and blue(drawn)[0] == pytest.approx(blue(png)[0], abs=1)
    assert len(blue(drawn)) < 6


def test_a_figure_is_whole_and_names_its_models(studio):
    words = [f"w{number}" for number in range(60)]
    studio.start(" ".join(words), "mle", "kn", sentence=" ".join(words))
    panel = studio.panel("words")
    bar = panel.findChild(QScrollArea).verticalScrollBar()
    bar.setValue(40)
    written = words_in(svg_of(panel))
    assert {*words, *(entry.name for entry in studio.workspace.models)} <= set(written)
    assert not [text for text in written if "click" in text.lower()]
    studio.settle()
    assert bar.value() == 40


def test_a_figure_names_its_text_and_the_settings_of_its_models(studio):
    studio.start(Corpus.toy(TEXT, "Owls\x1b\x9b"), "addk:order=2,k=0.25", sentence="owls hunt")
    svg = svg_of(studio.panel("words"))
    assert "Owls␛<U+009B>" in (caption := " ".join(words_in(svg))) and "k = 0.25" in caption
    assert not re.search("[\x1b\x9b]", svg.decode())
    assert "k = 0.25" not in " ".join(words_in(svg_of(studio.panel("zipf"))))


def test_an_export_leaves_the_panel_on_screen_alone(studio):
    class Watcher(QObject):
        def eventFilter(self, watched, event):
            seen.add(event.type())
            return False

    studio.start(TEXT, "kn", sentence="owls hunt")
    panel, seen, watcher = studio.panel("why"), set(), Watcher()
    for widget in panel.findChildren(QWidget):
        widget.installEventFilter(watcher)
    pick(studio, "why", "Copy figure as", "PNG")
    assert not QApplication.clipboard().image().isNull()
    kinds = QEvent.Type
    assert not seen & {kinds.StyleChange, kinds.PaletteChange, kinds.Resize, kinds.Hide}
    QApplication.clipboard().clear()


def test_a_figure_shows_what_was_revealed_or_sorted_and_no_more(studio):
    studio.start(TEXT, "mle:order=2", sentence="owls hunt")
    studio.run("conceal")
    panel = studio.panel("words")
    studio.click_mark(panel.grid, lambda mark: mark.target == Place(0, 0, 0))
    written = words_in(svg_of(panel))
    # P(owls | <s>) is 2/3, and P(hunt | owls) 1/2.
    assert "0.67" in written and "0.5" not in written
    panel = studio.panel("ngram_list")
    panel.table.horizontalHeader().sectionClicked.emit(0)
    studio.settle()
    listed = [row[0].text for row in panel.table.table.rows]
    assert [text for text in words_in(svg_of(panel)) if text in listed] == listed


def test_copying_a_figure(studio):
    studio.start(TEXT, "kn", sentence="owls hunt")
    studio.panel("summary")
    clipboard = QApplication.clipboard()
    pick(studio, "summary", "Copy figure as", "PNG")
    assert QColor(theme.current().model_color(0)).rgb() in colours(clipboard.image())
    pick(studio, "summary", "Copy figure as", "SVG")
    assert "Kneser-Ney trigram" in words_in(clipboard.mimeData().data("image/svg+xml").data())
    pick(studio, "summary", "Copy figure as", "PDF")
    assert clipboard.mimeData().data("application/pdf").data().startswith(b"%PDF")
    (pasted,) = (Path(url.toLocalFile()) for url in clipboard.mimeData().urls())
    assert pasted.name == "figure.pdf" and pasted.read_bytes().startswith(b"%PDF")
    studio.window.exports.close()
    assert not pasted.parent.exists()
    clipboard.clear()


def test_a_panel_with_nothing_to_show_offers_no_export(studio):
    studio.panel("summary")
    actions = studio.window.area.panel_menu("summary").actions()
    assert [a.isEnabled() for a in actions if "figure" in a.text()] == [False, False]
    for action in ("report", "copy_python"):
        studio.run(action)
        assert "needs a model" in studio.workspace.notice


def test_a_table_as_csv_markdown_and_latex(studio, tmp_path):
    studio.start(TEXT, "uniform")
    studio.panel("summary")
    pick(studio, "summary", "Table", "Save as CSV…")
    with choose(studio, tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        _, (name, perplexity, *_) = csv.reader(file)
    assert (name, float(perplexity)) == ("Uniform", pytest.approx(6))
    for words, row in (("Copy as Markdown", "| Uniform | 6"), ("Copy as LaTeX", "Uniform & 6")):
        pick(studio, "summary", "Table", words)
        studio.settle()
        assert row in QApplication.clipboard().text()


def check_script(studio, folder):
    """Run what "Copy as Python" gives. It must print the window's own numbers."""
    studio.run("copy_python")
    script = folder / "script.py"
    script.write_text(QApplication.clipboard().text(), encoding="utf-8")
    printed = subprocess.check_output([sys.executable, "-X", "utf8", script], encoding="utf-8")
    shown, lines = studio.workspace.shown, printed.splitlines()
    assert len(lines) == 2 * len(shown)
    for entry, perplexity, scores in zip(shown, lines, lines[len(shown) :], strict=False):
        assert perplexity.startswith(entry.name)
        assert float(perplexity.split()[-1]) == pytest.approx(entry.perplexity)
        nats = entry.model.log_probs(entry.model.encode([studio.selection.focus.sentence]))
        assert ast.literal_eval(scores.partition("token ")[2]) == pytest.approx(nats / 2.302585093)


def test_the_script_repeats_a_comparison_on_typed_and_built_in_texts(studio, tmp_path):
    text = TEXT + "\n\"\"\" ''' \\n " + " ".join(AWKWARD)
    hidden, _ = studio.start(text, "addk:order=2,k=0.3", "cache", lowercase=True)
    studio.workspace.set_model(hidden, visible=False)
    name = next(entry.name for entry in library.catalogue().values() if entry.file)
    studio.start(library.load(name), "wb:order=4", sentence="it's \\ owls", tokens="char")
    check_script(studio, tmp_path)


def test_the_script_reads_own_texts_and_arpa_models_from_the_saved_file(studio, tmp_path):
    corpus = Corpus("Mine", (Document("mine.txt", "\n".join([TEXT] * 10)),))
    studio.start(corpus, "kn:order=2", sentence="owls hunt", seed=3)
    studio.workspace.add_imported(read_arpa(INPUTS / "clean.arpa"), "Imported")
    studio.settle()
    studio.run("copy_python")
    assert "Save it" in studio.workspace.notice
    studio.run("save")
    choose(studio, tmp_path / "it's mine.lmstudio")
    check_script(studio, tmp_path)


def as_read(text):
    """What Qt shows for the text of a tooltip, or of a label that guesses its format."""
    return QTextDocumentFragment.fromHtml(text).toPlainText() if Gui.mightBeRichText(text) else text


@pytest.fixture
def awkward(studio):
    lines = [" ".join(AWKWARD[n % 6 :] + AWKWARD[: n % 6 - n % 4]) for n in range(24)]
    documents = (Document(name, "\n".join(lines), label=name) for name in AWKWARD[:3])
    corpus = Corpus("<b>Name", tuple(documents), credit="<script>credit</script>")
    models = "addk:order=2", "kn:order=2", "maxent:epochs=2", "ffnn:epochs=1,embedding=4,hidden=4"
    models += ("transformer:preset=toy,epochs=1",)
    ids = studio.start(corpus, *models, sentence=" ".join(AWKWARD), tokens="space")
    studio.workspace.set_model(ids[1], name="<b>Mine")
    rows = [[word, " ".join(AWKWARD), word, word] for word in AWKWARD]
    table = ItemTable("<b>Items", ("text", "good", "bad", "<b>condition"), rows)
    studio.selection.set(item_tables=(table,))
    studio.set_option("pairs.by", "<b>condition")
    studio.selection.select_token(len("<script> "), ids[1])


def test_awkward_text_stays_text_in_every_view_and_export(studio, awkward, tmp_path):
    drawn, cells = {}, set()
    items = tmp_path / "items.csv"
    lines = (
        f"{a} {b} {a},{a} {b},{b} {a},{a}" for a, b in zip(AWKWARD, reversed(AWKWARD), strict=True)
    )
    items.write_text("\n".join(["text,sentence_good,sentence_bad,condition", *lines]))
    for name in TITLES:
        if name == "lessons":
            continue
        layouts.arrange(studio.selection, layouts.tabs(name))
        panel = studio.panel(name)
        if name in ("surprisal", "pairs"):
            panel.open_table(items)
            studio.settle()
        assert not panel.hint_text, name
        with figure_of(panel) as figure:
            svg = svg_from(figure)
            assert (
                at_once(figure.pdf()).startswith(b"%PDF") and not at_once(figure.image(1)).isNull()
            )
        assert b"<script" not in svg and b"<b>" not in svg
        drawn[name] = " ".join(words_in(svg))
        assert panel.title in drawn[name] and "&lt;" not in drawn[name]
        for table in panel.tables():
            write_csv(table, tmp_path / "table.csv")
            with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
                cells.update(cell for row in csv.reader(file) for cell in row)
            assert not re.search("<script|<b>", as_html(table) + as_latex(table)), name
            assert not re.search(r"(?<!\\)[<$]", as_markdown(table)), name
            assert not re.search(r"(?<!\\)%(?! The first)", as_latex(table)), name
        for canvas in panel.findChildren(Canvas):
            assert not [mark.tip for mark in canvas.marks if "&lt;" in mark.tip], name
    for widget in studio.window.findChildren(QWidget):
        guesses = isinstance(widget, QLabel) and widget.textFormat() != Gui.TextFormat.PlainText
        for text in (widget.toolTip(), widget.text() if guesses else ""):
            assert all(as_read(text).count(tag) >= text.count(tag) for tag in AWKWARD[:2]), text
    for name in ("words", "next_word", "count_table", "worksheet", "ngram_list", "embeddings"):
        assert all(token in drawn[name] for token in AWKWARD), name
    assert {"<script>", "<b>", "'=SUM(A1)", "$", "\\", "%"} <= cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_the_report_has_the_panels_that_were_looked_at_and_no_markup(studio, awkward, tmp_path):
    studio.panel("count_table")
    studio.run("report")
    page = choose(studio, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page
    assert f"<td>{html.escape('<b>Mine')}</td>" in page
    assert 'alt="Count table' in page and 'alt="Training loss' in page and 'alt="Beam' not in page


def test_the_report_has_the_users_lessons_and_no_panel_seen_only_in_a_lesson(studio, tmp_path):
    studio.start(TEXT, "kn", sentence="owls hunt")
    studio.run("add_step")
    dialog = shown_dialog(studio, StepDialog)
    dialog.findChild(QPlainTextEdit).setPlainText("Mind the <owls>")
    dialog.accept()
    studio.window.teaching.player.start(built_in()[0])
    studio.settle()
    studio.panel("beam")
    studio.run("leave_lesson")
    studio.settle()
    studio.run("report")
    page = choose(studio, tmp_path / "report.html").read_text(encoding="utf-8")
    lesson = page.partition("<h2>Lesson: ")[2]
    assert "Mind the &lt;owls&gt;" in lesson and 'alt="Per-word probability' in lesson
    assert "Beam search" not in page


def test_the_apps_own_signs_do_not_reach_latex(studio):
    """pdfLaTeX stops at the star of a best model and at the arrow of a sorted column."""
    studio.start(TEXT, "uniform", "kn")
    for name, expected in (("transfer", r"$\star$"), ("ngram_list", "& count &")):
        latex = as_latex(studio.panel(name).tables()[0])
        assert expected in latex and not set("★▾▴") & set(latex)
