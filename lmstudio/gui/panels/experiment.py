"""A grid of models, settings and seeds: what it will take, its queue, and its results."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QBoxLayout, QWidget

from lmstudio.analysis.experiments.findings import Findings, Wishes, findings
from lmstudio.analysis.experiments.grid import Grid, key_of, offers_for, runs_of
from lmstudio.analysis.experiments.runs import GridRun, describe_model
from lmstudio.analysis.experiments.tables import MODEL, Pivot
from lmstudio.analysis.table import Table
from lmstudio.gui import theme
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.basics import Label, button, column, holder, row, scrolling, tooltip
from lmstudio.gui.widgets.field import Field
from lmstudio.gui.widgets.grid_form import GridForm
from lmstudio.gui.widgets.matrix import Matrix
from lmstudio.gui.widgets.option_chooser import OptionChooser
from lmstudio.gui.widgets.pivot_views import draw_curves, draw_heat_map
from lmstudio.gui.widgets.plot import Plot
from lmstudio.gui.widgets.progress_line import ProgressLine
from lmstudio.gui.widgets.table_view import TableView
from lmstudio.models.fitting import FitRequest
from lmstudio.text.dataset import Dataset
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.opened_runs import GRID, GridChoice, open_run
from lmstudio.workspace.options import Option

_VIEWS = {
    "table": "table",
    "curves": "curves",
    "heat": "heat map",
    "chosen": "best settings, and the gap",
    "runs": "every run",
}
_TESTED = Option[tuple[str, ...]]("experiment.tested", tuple[str, ...], ())
_MOST_TO_CHOOSE_FROM = 200
#: No column has this place, so the figures stay beside their names.
_NO_STRETCH = 10**6
_CLUSTER = (
    "The address of a dask scheduler, such as tcp://127.0.0.1:8786. The text and the runs are sent "
    "to it. Left empty, the runs are done on this computer."
)


class ExperimentPanel(Panel):
    delay = 30

    def build(self) -> None:
        self._build_form()
        self.view = self.choice("view", _VIEWS, "Show")
        self.down = OptionChooser(self.selection, "experiment.down", "Setting down the side")
        self.across = OptionChooser(self.selection, "experiment.across", "Setting across the top")
        self.down.activated.connect(lambda _: self._keep_apart(self.down, self.across))
        self.across.activated.connect(lambda _: self._keep_apart(self.across, self.down))
        self._axes = holder(row(self.down, Label("by", "muted"), self.across))
        self.open = button("Open as a model", self._open)
        self.controls.addWidget(self._axes)
        self.controls.addWidget(self.open)
        self.table, self.plot = TableView("Results", _NO_STRETCH), Plot("Curves")
        self.heat = Matrix("Heat map", 90, 320)
        for picked in (self.table.chosen, self.plot.clicked, self.heat.clicked):
            picked.connect(self._select)
        self._heat = scrolling(self.heat)
        self.note = Label(role="muted", wrap=True)
        for view in (self.table, self.plot, self._heat):
            self.body.addWidget(view, 1)
        self._build_gap()
        self.body.addWidget(self.note)
        self.findings: Findings | None = None
        self._choice = GridChoice()
        self._colors: list[int] = []
        self._selected: GridRun | None = None
        self._drawn: object = None
        #: What is wrong with the grid.
        self._refusal = ""

    def _build_form(self) -> None:
        self.form = GridForm()
        self.form.changed.connect(lambda choice: self.selection.set_option(GRID, choice))
        self.run = button("Run", self._start, "primary")
        self.retry = button("Try the failed runs again", self._retry_failed, "link")
        self.forecast, self.problem = Label(), Label(role="error", wrap=True)
        # It is no option: a file from someone else must not say where the user's text is sent.
        self.cluster = Field()
        self.cluster.setAccessibleName("Cluster")
        # Nor does a figure's caption give it away.
        self.cluster.setProperty("private", True)
        self.cluster.setPlaceholderText("none: this computer")
        self.cluster.setToolTip(tooltip(_CLUSTER))
        self.cluster.setFixedWidth(theme.current().px(165))
        where = holder(row(Label("Cluster", "muted", tip=_CLUSTER), self.cluster))
        self.queue = ProgressLine(self._stop)
        self._clock = QTimer(self, interval=200)
        self._clock.timeout.connect(self._follow_queue)
        starting = row(self.run, self.forecast, self.retry, None, where, spacing=10)
        self._setup = holder(column(self.form, starting, self.problem, self.queue, spacing=4))
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.insertWidget(0, self._setup)

    def _build_gap(self) -> None:
        self.first = OptionChooser(self.selection, "experiment.first", "One setting")
        self.second = OptionChooser(self.selection, "experiment.second", "The other setting")
        self._pair = holder(row(self.first, Label("against", "muted"), self.second))
        tip = "Choose on validation text first. Choosing on test text would spoil its figures."
        self.test = button("Show test figures", self._test, tip=tip)
        self.controls.addWidget(self._pair)
        self.controls.addWidget(self.test)
        self.verdict, self.grounds = Label(role="strong", wrap=True), Label(role="muted", wrap=True)
        self._gap = holder(
            column(Label("Is the gap real?", "heading"), self.verdict, self.grounds, spacing=2)
        )
        self.body.addWidget(self._gap)

    def refresh(self) -> None:
        what, workspace = "A grid of models, settings and seeds", self.workspace
        choice = self.selection.option(GRID)
        pinned = [entry for entry in workspace.models if entry.id in (choice.models or ())]
        first = pinned[0] if pinned else workspace.selected
        texts = (text for text in workspace.datasets if first and text.id == first.dataset_id)
        text = next(texts, workspace.active)
        runnable = [entry for entry in workspace.models if self._can_run(entry)]
        entries = [entry for entry in runnable if text and entry.dataset_id == text.id]
        self._setup.setVisible(bool(entries and text and text.dataset))
        if not (entries and text and text.dataset):
            self._show(None)
            if not self.needs_text(what):
                self.hint(f"{what} will appear here.", "Add a model", "add_model")
            return
        if pinned or choice.models == ():
            self.depicted = tuple(entry for entry in entries if entry in pinned)
        else:
            self.depicted = tuple(entry for entry in entries if entry.visible)
        models = tuple(self._request(entry, text.dataset) for entry in self.depicted)
        offers = offers_for(models)
        # A setting goes with the last model that has it.
        vary = tuple(pair for pair in choice.vary if key_of(pair[0]) in offers)
        self._choice = replace(choice, models=tuple(entry.id for entry in self.depicted), vary=vary)
        self.form.show_choice(self._choice, runnable, offers)
        down, across, *pair = (c.wanted for c in (self.down, self.across, self.first, self.second))
        wishes = Wishes(down, across, (pair[0], pair[1]), self.selection.option(_TESTED))
        outcomes = workspace.experiments.outcomes(text.dataset.corpus)
        grid = Grid(models, vary, choice.seeds)
        self._colors = [entry.color for entry in self.depicted]
        self.ask(findings, grid, outcomes, wishes, then=self._show)
        self.dim(text.stale)
        self._draw()

    def _can_run(self, entry: ModelEntry) -> bool:
        if entry.spec.kind.from_file or self.workspace.plan.model(entry.id).placeholder:
            return False
        return all(self._can_run(self.workspace.entry(base)) for base in entry.bases)

    def _request(self, entry: ModelEntry, dataset: Dataset) -> FitRequest:
        bases = tuple(self._request(self.workspace.entry(base), dataset) for base in entry.bases)
        return FitRequest(entry.spec, dataset, bases, entry.device)

    # Showing

    def _show(self, found: Findings | str | None) -> None:
        self.findings = found if isinstance(found, Findings) else None
        self._refusal = found if isinstance(found, str) else ""
        self._draw()

    def _draw(self) -> None:
        found, experiments = self.findings, self.workspace.experiments
        view = self.view.currentData() if found else None
        self.problem.say(self._refusal or experiments.error)
        self.forecast.say(found.forecast if found else "")
        to_do = len(experiments.to_do(found.runs)) if found else 0
        is_begun = found is not None and to_do < len(found.runs)
        self.run.setText(f"Run the other {to_do:,}" if is_begun and to_do else "Run")
        self.run.setEnabled(to_do > 0)
        self.retry.setVisible(bool(found and found.failed))
        if found and (selected := self._selected):
            self._selected = next((run for run in found.runs if run.key == selected.key), None)
        visible: dict[QWidget, bool] = {
            self.table: view in ("table", "chosen", "runs", None),
            self.plot: view == "curves",
            self._heat: view == "heat",
            self._axes: view in ("table", "curves", "heat") and bool(found and found.axes[1:]),
            self._pair: view == "chosen" and bool(found and found.gap),
            self._gap: view == "chosen" and bool(found and found.gap),
            self.test: view == "chosen" and self._can_test(),
            self.open: self._run_to_open() is not None,
        }
        for widget, is_visible in visible.items():
            widget.setVisible(is_visible)
        if run := self._run_to_open():
            self.open.setText("Open as a model" if self._selected else "Open the best as a model")
            self.open.setToolTip(
                tooltip(f"{describe_model(run.request)}\nClick any result to choose it.")
            )
        self._follow_queue()
        if self._drawn != (drawn := (found, view, self._colors, theme.current())):
            self._drawn = drawn
            self._draw_results(found, view)

    def _draw_results(self, found: Findings | None, view: str | None) -> None:
        self.plotted = found.pivot.table if found and view == "curves" else Table((), ())
        if found is None:
            self.table.show_table(Table((), ()))
            self.note.say("")
            self.set_subtitle("")
            return
        pivot, axes, notes = found.pivot, {axis: axis for axis in found.axes}, list(found.notes)
        self.down.offer(axes, pivot.down)
        self.across.offer(axes, pivot.across)
        by = f" by {' and '.join(filter(None, [pivot.down, pivot.across]))}"
        titles = {"chosen": "The best settings", "runs": "Every run"}
        self.title = titles.get(view or "", pivot.title.capitalize() + by)
        self.set_subtitle(f"{pivot.measure}: lower is better")
        if view == "curves":
            draw_curves(self.plot, pivot, self._row_colors(pivot))
        elif view == "heat":
            draw_heat_map(self.heat, pivot)
            notes.insert(0, "The stronger the shade, the better its rank." if pivot.best else "")
        elif view == "chosen":
            self.table.show_table(found.chosen_table)
            self._draw_gap(found)
        else:
            self.table.show_table(found.runs_table if view == "runs" else pivot.table)
        if view in ("table", "curves", "heat"):
            notes.insert(0, pivot.explanation)
        if not found.axes[1:]:
            notes.append("Choose Vary a setting to make a grid.")
        self.note.say(" ".join(filter(None, notes)))

    def _draw_gap(self, found: Findings) -> None:
        if not found.gap:
            return
        pair = [summary.variant.title for summary in found.pair]
        titles = [*itertools.islice(found.complete, _MOST_TO_CHOOSE_FROM), *pair]
        for chooser, title in zip((self.first, self.second), pair, strict=True):
            chooser.offer({one: one for one in titles}, title)
        self.verdict.say(found.gap.verdict)
        self.grounds.say(found.gap.grounds)

    def _row_colors(self, pivot: Pivot) -> Sequence[int]:
        """A row that is no model takes a colour that no model has."""
        if pivot.down == MODEL:
            models = (next(filter(None, places))[0].variant.model for places in pivot.places)
            return [self._colors[m] if m < len(self._colors) else m for m in models]
        taken = {entry.color for entry in self.workspace.models}
        free = (color for color in itertools.count() if color not in taken)
        return list(itertools.islice(free, len(pivot.rows)))

    def _follow_queue(self) -> None:
        progress = self.workspace.experiments.progress()
        self.queue.setVisible(progress is not None)
        if progress:
            self.queue.follow(progress)
            self._clock.start()
        else:
            self._clock.stop()

    # Acting

    def _start(self) -> None:
        if self.findings:
            # From here on, a model that is added or opened does not join the grid by itself.
            self.selection.set_option(GRID, self._choice)
            self.workspace.experiments.start(self.findings.runs, cluster=self.cluster.text())

    def _retry_failed(self) -> None:
        if self.findings and self.findings.failed:
            self.workspace.experiments.retry(self.findings.failed, self.cluster.text())

    def _stop(self) -> None:
        self.workspace.experiments.stop()
        self.invalidate()

    def _can_test(self) -> bool:
        chosen = self.findings.chosen if self.findings else []
        tested = self.selection.option(_TESTED)
        wanting = any(one.variant.identity not in tested or not one.test for one in chosen)
        return wanting and len(chosen[0].variant.runs[0].source.test) > 0

    def _test(self) -> None:
        variants = [one.variant for one in self.findings.chosen] if self.findings else []
        self.workspace.experiments.start(runs_of(variants), "test", self.cluster.text())
        self.selection.set_option(_TESTED, tuple(variant.identity for variant in variants))

    def _keep_apart(self, chosen: OptionChooser, other: OptionChooser) -> None:
        if chosen.wanted == other.wanted:
            other.choose(None)

    def _select(self, run: GridRun) -> None:
        self._selected = run
        self.heat.select(run)
        self._draw()

    def _run_to_open(self) -> GridRun | None:
        if self.findings is None:
            return None
        best = self.findings.pivot.best
        return self._selected or (best.variant.runs[0] if best else None)

    def _open(self) -> None:
        if run := self._run_to_open():
            self.selection.set_option(GRID, self._choice)
            open_run(self.workspace, run)
