"""With `--split random`, every documented command and function answers as commit f3fee11 did."""

import json

import pytest

from tests.released.questions import HERE, answers

RELEASED = json.loads((HERE / "answers.json").read_text())


def assert_holds(answer, released, tolerance, place):
    """The answer may have more keys than the released one."""
    if isinstance(released, dict):
        for key, item in released.items():
            assert_holds(answer[key], item, tolerance, f"{place}.{key}")
    elif isinstance(released, list):
        assert len(answer) == len(released), place
        for index, item in enumerate(released):
            assert_holds(answer[index], item, tolerance, f"{place}[{index}]")
    elif isinstance(released, float):
        assert answer == pytest.approx(released, rel=tolerance), place
    else:
        assert answer == released, place


@pytest.mark.parametrize("name", RELEASED)
def test_the_released_answers_hold(name, tmp_path):
    # Networks train in single precision, which processors round differently.
    tolerance = 2e-3 if name.startswith("network") else 1e-8
    assert_holds(answers(name, tmp_path, "random"), RELEASED[name], tolerance, name)
