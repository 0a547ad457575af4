"""`make gpu-check` reports what it has found, even where it runs out of time."""

import os
import sys
from pathlib import Path

import pytest
from gpu import check


@pytest.mark.parametrize(
    ("program", "verdict"),
    [("pass", "passed"), ("1 / 0", "FAILED"), ("import time; time.sleep(100)", "UNFINISHED")],
)
def test_verdicts(monkeypatch, program, verdict):
    monkeypatch.setattr(check, "GRACE_SECONDS", 0)
    seconds = 0.2 if verdict == "UNFINISHED" else 100
    assert check.run([sys.executable, "-c", program], os.environ, seconds, print) == verdict


def test_a_failure_is_printed_before_the_run_ends(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import os\ndef test_first(): assert 1 + 1 == 3\ndef test_second(): os._exit(9)\n"
    )
    path = str(Path(__file__).parents[1])
    command, lines = [*check.PYTEST, tmp_path], []
    assert check.run(command, os.environ | {"PYTHONPATH": path}, 100, lines.append) == "FAILED"
    assert "E   assert (1 + 1) == 3" in lines
