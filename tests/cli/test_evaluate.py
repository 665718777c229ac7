"""`whyso evaluate`."""

import subprocess

import whyso
from tests.cli.running import COMMAND, KEYWORD


def test_evaluate_reads_a_file_with_weights_from_elsewhere(folder):
    rows = [f'"a {"very " * n}great film";"{{""great"": 1}}"' for n in range(6)]
    (folder / "rows.csv").write_text("\n".join(["Plot;Theirs", *rows]))
    (folder / "mine.py").write_text(
        "def lengths(case):\n    return [-len(f.text) for f in case.features]"
    )
    methods = ("--method", "occlusion", "--method", "mine.py:lengths", "--weights", "theirs")
    command = [*COMMAND[:-1], "evaluate", "rows.csv", *KEYWORD, *methods, "--out", "report.json"]
    done = subprocess.run([*command, "--text", "plot"], capture_output=True, text=True)
    assert done.stdout.startswith("Which method should you believe?")
    assert whyso.load("report.json").recommended == ("occlusion", "theirs")
    done = subprocess.run([*command, "--attention"], capture_output=True, text=True)
    assert (done.returncode, "take no '--method'" in done.stderr) == (2, True)
