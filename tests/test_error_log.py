import logging
import subprocess
import sys

import pytest

from lmstudio import error_log

#: The user's name, a file's, a class's, a function's, and words of their text.
SECRETS = ("annika", "diary", "Heartbreak", "confide", "my secret")
PROGRAM = """
import json, pathlib, sys, threading
from lmstudio import cli, error_log

error_log.path = lambda: pathlib.Path(__file__).with_name("errors.log")

class Heartbreak(ValueError):
    pass

def confide(*_):
    try:
        json.loads("my secret")
    except ValueError:
        try:
            open(__file__ + ".missing")
        except OSError as error:
            raise Heartbreak("my secret") from error

def in_a_thread(_):
    thread = threading.Thread(target=confide, name="my secret")
    thread.start()
    thread.join()
    return 0

def in_a_job(_):
    from lmstudio.workspace.jobs import Jobs
    jobs = Jobs()
    jobs.submit("my secret", "quick", confide, print, lambda message: None)
    jobs.wait()
    return 0

cli.run = globals()[sys.argv[1]]
if sys.argv[2:]:
    sys.stdout = sys.stderr = None
cli.main()
"""


def run_program(tmp_path, *arguments):
    program = tmp_path / "annika" / "diary.py"
    program.parent.mkdir()
    program.write_text(PROGRAM)
    ran = subprocess.run([sys.executable, program, *arguments], capture_output=True, text=True)
    return ran, program.with_name("errors.log").read_text()


@pytest.mark.parametrize(
    "arguments", [["confide"], ["confide", "no console"], ["in_a_thread"], ["in_a_job"]]
)
def test_an_error_is_logged_with_nothing_of_the_users(tmp_path, arguments):
    ran, log = run_program(tmp_path, *arguments)
    assert [word for word in (*SECRETS, str(tmp_path), sys.prefix) if word in log] == []
    kinds = [line for line in log.splitlines() if "Error" in line]
    assert kinds == ["ValueError", "after FileNotFoundError, errno 2", "after JSONDecodeError"]
    assert "  json/decoder.py:" in log and "  (other code)" in log
    assert "Traceback" not in ran.stderr
    if arguments[0] == "confide":
        assert ran.returncode == 1 and "  lmstudio/cli/__init__.py:" in log
    if arguments in (["confide"], ["in_a_thread"]):
        (line,) = ran.stderr.splitlines()
        assert "Something went wrong" in line and line.endswith("errors.log")


@pytest.fixture
def log_error(tmp_path, monkeypatch):
    monkeypatch.setattr(error_log, "path", lambda: tmp_path / "logs" / "errors.log")
    writer = error_log._LogWriter()

    def log(what, fail=lambda: 1 / 0):
        try:
            fail()
        except Exception:
            writer.handle(logging.makeLogRecord({"msg": what, "exc_info": sys.exc_info()}))

    return log


def test_the_log_keeps_its_newest_entries_whole(log_error, monkeypatch):
    monkeypatch.setattr(error_log, "MOST_BYTES", 1000)
    for number in range(12):
        log_error(f"Fault {number}")
    entries = error_log.read().strip().split("\n\n")
    assert error_log.path().stat().st_size <= 1000 and 1 < len(entries) < 12
    assert all(" UTC\nLanguage Model Studio" in entry for entry in entries)
    assert "Fault 11" in entries[-1]


def test_a_repeated_error_is_one_entry_and_an_endless_one_is_short(log_error):
    def endless():
        endless()

    for _ in range(3):
        log_error("Drawing", endless)
    assert error_log.read().count("RecursionError") == 1
    assert len(error_log.read().splitlines()) < 50


def test_a_log_that_cannot_be_written_is_no_further_error(log_error, tmp_path):
    (tmp_path / "logs").write_text("a file is in the way")
    log_error("Fault")
    assert error_log.read() == ""
