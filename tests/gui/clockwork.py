"""Windows with no threads and no clock, so that a seed alone decides what happens when.

Jobs run on the caller's thread when it says so, their results arrive one at a time, and timers
fire when it says so. So a click can still fall between a question and its answer.
"""

import time

from PySide6.QtCore import QCoreApplication, QEvent, QTimer

from lmstudio.models.history import Controls
from lmstudio.workspace.jobs import JobProgress, Jobs

#: The seconds that pass each time a job reports its progress, and the most that a run may take.
TICK, LONGEST_RUN = 1 / 8, 20


class Clockwork:
    def __init__(self, monkeypatch):
        #: The time of day, which the caller moves on, and the time that jobs have worked.
        self.now = self._worked = self._job_began = 0.0
        self._workspace = None
        note = JobProgress._note

        def tick(progress, fraction, message):
            self._worked += TICK
            if self._worked - self._job_began > LONGEST_RUN:
                for entry in self._workspace.models:
                    self._workspace.controls(entry.id).stop()
            note(progress, fraction, message)

        monkeypatch.setattr(JobProgress, "_note", tick)
        monkeypatch.setattr(Jobs, "_start_worker", lambda jobs, lane: None)
        # Nobody could press Resume.
        monkeypatch.setattr(Controls, "wait_for_turn", lambda controls, progress: controls.stop())
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        monkeypatch.setattr(time, "perf_counter", lambda: self._worked)

    def turn(self, window, random):
        """Let one thing happen, of those that are due. Returns whether there was any."""
        workspace, jobs = window.workspace, window.workspace.jobs
        self._workspace, self._job_began = workspace, self._worked
        QCoreApplication.sendPostedEvents()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        timers = [t for t in window.findChildren(QTimer) if t.isActive() and t.isSingleShot()]
        lanes = [waiting for waiting in jobs._lanes.values() if not waiting.empty()]
        results = [] if jobs._results.empty() else [jobs._results]
        if not (due := timers + lanes + results):
            return False
        chosen = random.choice(due)
        if chosen in timers:
            chosen.stop()
            chosen.timeout.emit()
        elif chosen in lanes:
            jobs._do(chosen.get())
        else:
            plan = workspace.plan
            jobs._deliver(*chosen.get())
            if workspace.plan is not plan:
                window.follow()
        return True
