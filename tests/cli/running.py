"""Running `whyso explain`. Each function returns the exit status, the output and the errors."""

import os
import subprocess
import sys
import warnings
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from whyso.cli import main

COMMAND = [sys.executable, "-m", "whyso", "explain"]
KEYWORD = ("--model", "models.py:keyword")


def run(*arguments, stdin=b""):
    return run_command("explain", *arguments, stdin=stdin)


def run_command(*arguments, stdin=b""):
    """Run it in this process, which saves importing the libraries again."""
    with (
        patch("sys.argv", ["whyso", *arguments]),
        patch("gc.freeze"),
        warnings.catch_warnings(),
        CliRunner().isolation(stdin) as (out, err, _),
    ):
        with pytest.raises(SystemExit) as exit:
            main()
        sys.stdout.flush()
        sys.stderr.flush()
        return exit.value.code, out.getvalue().decode(), err.getvalue().decode()


def run_process(*arguments, stdin=b"", **environment):
    """Run it in a process of its own."""
    done = subprocess.run(
        [*COMMAND, *arguments], input=stdin, capture_output=True, env=os.environ | environment
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()
