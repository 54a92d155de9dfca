"""A lecturer's Markdown and formulas, from the dialog to the lesson bar and the report."""

from PySide6.QtCore import Qt

from lmstudio.gui.teaching.lesson_dialog import StepDialog
from lmstudio.lessons import own
from lmstudio.workspace.export.report_page import ReportedStep, page

NOTE = r"**Add one** after <s>: $\frac{c + 1}{N + V}$, where $N_h \ge 0$ and not $\frac{c$"


def assert_set(html):
    assert "<strong>Add one</strong> after &lt;s&gt;" in html
    assert html.count("<img") == html.count('src="data:image/') == 2
    assert r"not $\frac{c$" in html


def test_a_note_is_set_in_the_dialog_and_the_bar(studio):
    studio.start("owls hunt", "mle")
    teaching = studio.window.teaching
    studio.run("add_step")
    (dialog,) = studio.window.findChildren(StepDialog)
    studio.type(dialog.text, NOTE)
    studio.settle()
    assert_set(dialog.preview.text())
    dialog.accept()
    teaching.player.start(own.playable(teaching.player.document.lessons, "My lesson"))
    studio.settle()
    assert teaching.bar.text.textFormat() == Qt.TextFormat.RichText
    assert_set(teaching.bar.text.text())
    assert teaching.bar.page.verticalScrollBar().maximum() == 0


def test_a_note_is_set_in_the_report(studio):
    assert_set(page(studio.workspace, [], {"Mine": [ReportedStep("One", [NOTE], [])]}))
