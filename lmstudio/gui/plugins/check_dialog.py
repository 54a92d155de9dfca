"""What `lmstudio check` says of a model. It stays open, and follows the file and the sliders."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QWidget

from lmstudio.analysis.evaluation.check import Finding, check_model
from lmstudio.gui import theme
from lmstudio.gui.widgets.basics import Label, button, column, discard, holder, row, scrolling
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.models.registry import all_kinds
from lmstudio.workspace.workspace import Workspace


class CheckDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, model_id: int) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace, self._model_id = workspace, model_id
        self._job, self._asked = object(), object()
        self.findings: list[Finding] = []
        self.against = QComboBox()
        self.against.setAccessibleName("Compare with")
        self.against.addItem("no other model", "")
        for kind in all_kinds():
            if kind.family == "N-gram":
                self.against.addItem(kind.title, kind.name)
        self.own_text = QCheckBox("Use the model's own text, not the small practice text")
        self.verdict = Label(role="title", wrap=True)
        self.progress = ProgressLine(self.reject)
        self._lines = column(spacing=10)
        self._shown: list[QWidget] = []
        self._results = holder(column(self._lines, None))
        box = column(
            row(Label("Compare with"), self.against, None),
            self.own_text,
            self.verdict,
            self.progress,
            scrolling(self._results),
            row(None, button("Close", self.reject)),
            spacing=8,
            stretch=4,
        )
        box.setContentsMargins(14, 12, 14, 12)
        self.setLayout(box)
        self.resize(theme.current().px(500), theme.current().px(390))
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._follow)
        self._timer.start()
        self._follow()

    def done(self, result: int) -> None:
        self._timer.stop()
        self._workspace.jobs.cancel(self._job)
        super().done(result)

    def _follow(self) -> None:
        workspace = self._workspace
        entry = next((e for e in workspace.models if e.id == self._model_id), None)
        if entry is None or entry.spec.kind.plugin is None:
            self.reject()
            return
        texts = {text.id: text.dataset for text in workspace.datasets}
        dataset = texts.get(entry.dataset_id or 0) if self.own_text.isChecked() else None
        if (asked := (entry.spec, dataset, self.against.currentData())) != self._asked:
            self._asked = asked
            self.setWindowTitle(f"Check {entry.spec.kind.plugin.name}")
            for widget in (self._results, self.verdict):
                widget.setEnabled(False)
            work = partial(check_model, *asked)
            workspace.jobs.submit(self._job, "plug-ins", work, self._show, partial(self._show, []))
        if progress := workspace.jobs.progress(self._job):
            self.progress.follow(progress)
        self.progress.setVisible(progress is not None)

    def _show(self, findings: list[Finding], refusal: str = "") -> None:
        self.findings = findings
        failed = [finding.name for finding in findings if not finding.passed]
        verdict = f"Failed: {', '.join(failed)}" if failed else "Every check passed"
        self.verdict.setText(refusal or verdict)
        while self._shown:
            discard(self._shown.pop())
        for finding in findings:
            mark, role = ("✓", "strong") if finding.passed else ("✗", "error")
            detail = Label(finding.detail, "muted" if finding.passed else "", wrap=True)
            detail.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            title = Label(f"{mark} {finding.name}", role, wrap=True)
            self._shown.append(holder(column(title, detail, spacing=1)))
            self._lines.addWidget(self._shown[-1])
        for widget in (self._results, self.verdict):
            widget.setEnabled(True)
