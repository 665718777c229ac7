"""Ctrl-C."""

import signal
import subprocess

import pytest

import whyso
from tests.cli.running import COMMAND
from tests.support import heed_ctrl_c

pytestmark = pytest.mark.integration


def interruptible(*arguments):
    return subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_ctrl_c,
    )


def test_ctrl_c_stops_cleanly_and_keeps_the_old_file(folder):
    (folder / "why.json").write_text("old")
    with interruptible("a b", "--model", "models.py:stuck", "--out", "why.json") as process:
        assert process.stderr.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "whyso: interrupted."
    assert process.returncode == 130
    assert (folder / "why.json").read_text() == "old"


def test_ctrl_c_gives_the_best_answer_so_far(folder):
    text = " ".join(f"w{index}" for index in range(30))
    options = ["--model", "models.py:plodding", "--budget", "1000000", "--out", "why.json"]
    with interruptible(text, *options) as process:
        assert process.stderr.readline() == "sampling\n"
        process.send_signal(signal.SIGINT)
        assert "best answer so far" in process.stderr.read()
    why = whyso.load(folder / "why.json")
    assert (process.returncode, why.run.stopped) == (130, "interrupted")
    assert why.calls < 100_000
    assert why.top(1)[0].text == "w7"
    assert why.trust.matters.passed
