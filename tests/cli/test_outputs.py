"""The files that a command writes."""

import shutil
import subprocess

import pytest

import whyso
from tests.cli.running import COMMAND, KEYWORD, run, run_process
from tests.support import SAMPLES, whyso_says


def test_files_take_their_format_from_their_names(folder):
    code, out, _ = run(
        "a great film", *KEYWORD, "--target", "1", "--out", "a.html", "--out", "a.png"
    )
    assert (code, "Verdict" in out) == (0, True)
    assert (folder / "a.html").read_text("utf-8").startswith("<!doctype html>")
    assert (folder / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "line",
    [
        "explain great --model box.json --out box.json",
        "explain great --model ./box.json --out link.json",
        "explain great --model loads.py:box --out box.json",
        "explain great --model models.py:keyword --poor-file p.txt --out p.txt",
        "explain great --model models.py:keyword --format text --out models.py",
        "explain great --model models.py:keyword --format text --out beside.py",
        "explain great --model folder --out folder/config.json",
        "explain great --model http://127.0.0.1:9/predict --cache new.json --out new.json",
        "attention great --model folder --out folder/config.json",
        "probe rows.csv --model folder --out folder/config.json",
        "evaluate rows.csv --model box.json --out box.json",
        "evaluate rows.csv --model box.json --method beside.py:x --format json --out beside.py",
        "glassbox rows.csv --imitate --model models.py:keyword --format json --out models.py",
    ],
)
def test_no_output_replaces_an_input(line, folder):
    shutil.copy(SAMPLES / "glassbox-linear-v1.json", "box.json")
    (folder / "link.json").symlink_to("box.json")
    (folder / "loads.py").write_text("import whyso; box = whyso.load('box.json')")
    (folder / "p.txt").write_text("great")
    (folder / "rows.csv").write_text("text,label\ngreat,1\ndull,0\n")
    (folder / "folder").mkdir()
    (folder / "folder" / "config.json").write_text("{}")
    files = [path for path in folder.rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in files]
    if "out beside.py" in line and "explain" in line:  # This process may have imported it already.
        assert run_process(*line.split()[1:])[0] == 2
    else:
        with pytest.raises(whyso.SettingError, match="would replace the input"):
            whyso_says(line)
    assert [path.read_bytes() for path in files] == before


def test_an_output_does_not_replace_standard_input_but_does_an_earlier_output(folder):
    (folder / "a.txt").write_text("a great film")
    with (folder / "a.txt").open() as given:
        done = subprocess.run(
            [*COMMAND, "-", *KEYWORD, "--out", "a.txt"], stdin=given, capture_output=True
        )
    assert (done.returncode, (folder / "a.txt").read_text()) == (2, "a great film")
    assert run("great", *KEYWORD, "--out", "a.txt")[0] == 0
    assert "Verdict" in (folder / "a.txt").read_text("utf-8")
