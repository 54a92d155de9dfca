import threading
import time

import pytest

from lmstudio.errors import InputError
from lmstudio.workspace.jobs import Jobs


@pytest.fixture
def jobs():
    made = Jobs()
    yield made
    made.close()


class Gate:
    """A job that waits to be let through."""

    def __init__(self, result):
        self.entered, self.open, self.result = threading.Event(), threading.Event(), result

    def __call__(self, progress):
        self.entered.set()
        while not self.open.wait(0.005):
            progress.check()
        return self.result


def test_work_runs_on_a_worker_and_its_result_arrives_on_the_asking_thread(jobs):
    seen = []
    jobs.submit(
        "key",
        "quick",
        lambda _: threading.current_thread(),
        lambda worker: seen.extend([worker, threading.current_thread()]),
        pytest.fail,
    )
    jobs.wait()
    assert seen[0] is not threading.current_thread() and seen[1] is threading.current_thread()


@pytest.mark.parametrize(("interrupt", "expected"), [(True, [3]), (False, [1, 3])])
def test_the_newest_request_replaces_older_ones(jobs, interrupt, expected):
    results, first = [], Gate(1)
    jobs.submit("key", "fit", first, results.append, pytest.fail)
    first.entered.wait()
    for work in (lambda _: 2, lambda _: 3):
        jobs.submit("key", "fit", work, results.append, pytest.fail, interrupt=interrupt)
    first.open.set()
    jobs.wait()
    assert results == expected


def test_urgent_results_go_first_and_the_others_keep_their_order(jobs):
    results, later = [], Gate("later")
    jobs.add("view", "views", lambda _: "first view", results.append, pytest.fail)
    jobs.add("view", "views", lambda _: "second view", results.append, pytest.fail)
    jobs.add("view", "views", later, results.append, pytest.fail)
    later.entered.wait()

    def fitted(result):
        results.append(result)
        jobs.submit("sentence", "sentence", lambda _: "scored", results.append, pytest.fail)

    jobs.submit("model", "fit", lambda _: "fitted", fitted, pytest.fail)
    jobs.drain_urgent(time.perf_counter() + 60)
    assert results == ["fitted", "scored"]
    later.open.set()
    jobs.wait()
    assert results[2:] == ["first view", "second view", "later"]


def test_an_urgent_job_that_misses_its_deadline_is_not_waited_for_again(jobs):
    results, slow = [], Gate("fitted")
    jobs.submit("model", "fit", slow, results.append, pytest.fail)
    jobs.drain_urgent(time.perf_counter() + 0.01)
    slow.open.set()
    jobs.drain_urgent(time.perf_counter() + 60)
    assert results == []
    jobs.wait()
    assert results == ["fitted"]


def test_a_quick_question_does_not_wait_behind_training(jobs):
    results = []
    jobs.submit("run", "train", Gate("trained"), results.append, pytest.fail)
    jobs.submit("question", "quick", lambda _: "scored", results.append, pytest.fail)
    jobs.drain(timeout=30)
    assert results == ["scored"] and jobs.progress("run") is not None


def test_a_failure_is_reported_and_the_lane_goes_on(jobs):
    def refuse(_):
        raise InputError("That file is empty.")

    outcomes = []
    jobs.submit("bad", "files", refuse, pytest.fail, outcomes.append)
    jobs.submit("good", "files", lambda _: "read", outcomes.append, pytest.fail)
    jobs.wait()
    assert outcomes == ["That file is empty.", "read"]


def test_closing_cancels_and_joins():
    jobs, gate = Jobs(), Gate(1)
    jobs.submit("run", "train", gate, pytest.fail, pytest.fail)
    gate.entered.wait()
    jobs.close()
    assert not [thread for thread in threading.enumerate() if "lmstudio" in thread.name]
