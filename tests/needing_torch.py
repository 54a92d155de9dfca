"""Where torch is not installed, the tests that turn out to need it are skipped.

A test needs it if it imports torch, or if the program asks for torch while the test runs.
"""

import threading

import pytest

from lmstudio.models.training import availability
from lmstudio.models.training.availability import NEEDS_TORCH, torch_is_installed

REASON = "needs torch, which is not installed"
_wanted = threading.Event()
was_wanted = _wanted.is_set
#: For a test that needs it in a way that cannot be seen from here, such as in another process.
needs_torch = pytest.mark.skipif(not torch_is_installed(), reason=REASON)


def skip_if_wanted():
    if was_wanted():
        pytest.skip(REASON)


def _is_for_want_of_torch(error):
    is_import = isinstance(error, ModuleNotFoundError) and error.name == "torch"
    return is_import or NEEDS_TORCH in str(error)


def pytest_sessionstart():
    def load_torch():
        _wanted.set()
        raise ModuleNotFoundError(name="torch")

    availability.load_torch = load_torch


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if report.failed and "No module named 'torch'" in str(report.longrepr):
        report.outcome, report.longrepr = "skipped", (str(collector.path), 1, REASON)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    _wanted.clear()
    availability.why_no_torch.cache_clear()
    return (yield from _skipping())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _skipping())


def _skipping():
    try:
        return (yield)
    except (Exception, pytest.fail.Exception) as error:
        if was_wanted() or _is_for_want_of_torch(error):
            pytest.skip(REASON)
        raise
