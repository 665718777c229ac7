"""Starting the workbench as a process, and some models for it that need no torch."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

from benchmarks.workbench import served
from tests.support import heed_ctrl_c

PLAIN_MODELS = """
import time
from tests.support import SENTIMENT as quick, chances

def slow(texts):
    time.sleep(0.01 * len(texts))
    return chances([sum(map(ord, text)) % 7 - 2.5 for text in texts])

def broken(texts):
    raise RuntimeError("out of <b>order</b>")
"""
QUICK, SLOW, BROKEN = 1, 2, 3  # Their positions on a server, after a glass box.


@contextmanager
def serving(*options, cwd):
    """Yield the process of `whyso serve`, and its address."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path.cwd()), *sys.path])}
    arguments = ("serve", "--port", "0", "--no-browser", *options)
    with served(*arguments, cwd=cwd, env=environment, preexec_fn=heed_ctrl_c) as started:
        yield started
