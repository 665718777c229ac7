import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
import skops.io
from rich.cells import cell_len
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from tests.support import SAMPLES, SST2, heed_ctrl_c, texts_of, whyso_says

COMMAND = [sys.executable, "-m", "whyso", "explain"]
SCRIPT = """
import time
from beside import WORD

def keyword(texts):
    print("chatter")
    return [[0.1, 0.9] if WORD in str(text) else [0.8, 0.2] for text in texts]

def plodding(texts):
    if len(texts) > 1:
        print("sampling", flush=True)
        time.sleep(0.05)
    return [len(text) ** 0.5 + 9 * ("w7" in text) for text in texts]

def slow(texts):
    time.sleep(0.6)
    return [len(text) for text in texts]

def stuck(texts):
    print("started", flush=True)
    time.sleep(60)
"""
KEYWORD = ("--model", "models.py:keyword")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "models.py").write_text(SCRIPT)
    (tmp_path / "beside.py").write_text("WORD = 'great'")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*arguments, stdin=b"", **environment):
    done = subprocess.run(
        [*COMMAND, *arguments], input=stdin, capture_output=True, env=os.environ | environment
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm-256color", "PATH": os.environ["PATH"]}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65_536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_the_demo():
    code, out, err = run("what a great sample sentence !", COLUMNS="60")
    assert code == 0
    assert err == f"whyso: no --model given, so using {SST2}\n"
    assert "Why POSITIVE?" in out
    assert "Verdict: reliable" in out
    assert "\x1b" not in out
    assert max(map(cell_len, out.splitlines())) <= 60


def test_json_is_all_that_is_printed_and_options_reach_it(folder):
    options = "--labels no,yes --target no --unit bag --removal mask --seed 3 --method occlusion"
    code, out, err = run("a great film", "too", *KEYWORD, "--format", "json", *options.split())
    assert (code, "chatter" in err) == (0, True)
    (folder / "why.json").write_text(out)
    why = whyso.load("why.json")
    assert (why.input, why.target) == (("a great film", "too"), "no")
    assert (why.run.method, why.run.unit, why.run.removal, why.run.seed) == (
        "occlusion",
        "bag",
        "mask",
        3,
    )


def test_files_take_their_format_from_their_names(folder):
    code, out, _ = run(
        "a great film", *KEYWORD, "--target", "1", "--out", "a.html", "--out", "a.png"
    )
    assert (code, "Verdict" in out) == (0, True)
    assert (folder / "a.html").read_text("utf-8").startswith("<!doctype html>")
    assert (folder / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("encoding", "options"),
    [("utf-8", ()), ("utf-8-sig", ()), ("utf-16", ()), ("cp1252", ("--encoding", "cp1252"))],
)
def test_a_text_is_read_from_a_file_or_a_pipe(folder, encoding, options):
    content = "great\r\ncafé\r\n".encode(encoding)
    (folder / "text.txt").write_bytes(content)
    for source in (("--file", "text.txt"), ("-",)):
        _, out, _ = run(*source, *KEYWORD, *options, "--format", "json", stdin=content)
        assert json.loads(out)["fields"][0]["value"] == "great\ncafé"


@pytest.mark.parametrize(
    "classifier", [LogisticRegression(), RandomForestClassifier(5, random_state=0)]
)
def test_a_skops_file_is_a_model(classifier):
    model = make_pipeline(TfidfVectorizer(), classifier).fit(
        ["great fun", "dull"] * 3, ["a", "b"] * 3
    )
    skops.io.dump(model, "model.skops")
    trust = [f"--trusted={name}" for name in skops.io.get_untrusted_types(file="model.skops")]
    assert run("great film", "--model", "model.skops", *trust, "--out", "why.json")[0] == 0
    why = whyso.load("why.json")
    assert why.scores == pytest.approx(model.predict_proba(["great film"])[0])
    assert texts_of(why) == ["great", "film"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give a text"),
        (("what", "a", "film"), "quotes"),
        (("",), "empty"),
        (("--file", "/dev/zero"), "limit of 1,000,000"),
        (("--file", "none.txt"), "No such file"),
        (("--file", "~nobody-here/a"), "No such file"),
        (("--file", "beside.py", "--out", "./beside.py", "--format", "csv"), "replace the input"),
        (("-",), "--encoding"),
        (("a b", "--target", "\x1b[2Jx"), "Choose from: 0, 1"),
        (("a b c d e f g", "--budget", "3"), "too small"),
        (("a b", "--format", "pdf"), "'terminal', 'text', 'html'"),
        (("a b", "--out", "none/why.html"), "folder does not exist"),
        (("a b", "--out", "why.html", "--format", "csv"), "does not match"),
        (("a b", "--model", "models.py:other"), "'keyword', 'plodding'"),
        (("a b", "--model", "none.py:f"), "no file"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_status_2(arguments, message):
    code, out, err = run(*KEYWORD, *arguments, stdin=b"\x81\xff")
    (line,) = [line for line in err.splitlines() if line != "chatter"]
    assert (code, out) == (2, "")
    assert line.startswith("whyso: error: ")
    assert message in line
    assert "\x1b" not in line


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


def test_slow_work_shows_progress_on_a_terminal_only():
    arguments = ("a bb ccc", "--model", "models.py:slow")
    shown = on_terminal(*arguments)
    assert "of 7 calls" in shown or "of 8 calls" in shown
    assert "\x1b[1m" in shown.split("Explaining")[-1]
    assert run(*arguments)[2] == ""


def test_limes_parts_are_options():
    parts = ("--surrogate=rules", "--complexity=2", "--penalty=0.02", "--fidelity=log-loss")
    parts += ("--proximity=cosine", "--proximity=metadata", "--width=30", "--unit=phrase")
    fields = ("--field", "stars=4", "--field", "code=007", "--stand-in", "stars=3")
    code, out, _ = run("a great film", *KEYWORD, *parts, *fields, "--format=json")
    stored = json.loads(out)
    assert (code, stored["body"]["kind"], stored["run"]["unit"]) == (0, "rules", "phrase")
    assert [field["value"] for field in stored["fields"]] == ["a great film", 4, "007"]
    assert stored["run"]["stand_ins"] == {"stars": 3}
    assert [*stored["run"]["settings"].values()] == [
        *("rules", 2, 0.02, "auto", "cosine,metadata", 30, "log-loss", "auto")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x", "--surrogate=tree", "--selection=k-lasso"), "picks its own"),
        (("x", "--method=occlusion", "--surrogate=tree"), "has no 'surrogate'"),
        (("x", "--unit=char", "--removal=fill"), "whole words"),
        (("x", "--field=stars"), "NAME=VALUE"),
        (("--image=models.py",), "not an image"),
    ],
)
def test_nonsense_is_refused_before_a_model_loads(arguments, message):
    code, _, err = run(*arguments)
    assert (code, message in err, "--model" in err) == (2, True, False)


def test_an_image_gets_an_image_model(folder):
    from PIL import Image
    from skimage import data

    Image.fromarray(data.coffee()).save("cup.jpg")
    said = whyso_says("explain --image=cup.jpg --unit=superpixel:4 --out=why.html")
    assert "Why espresso?" in said and "microsoft/resnet-50" in said
    assert (folder / "why.html").read_text("utf-8").count("data:image/jpeg") == 2


def test_attention_prints_a_row_and_saves_every_kind_for_the_viewer(folder):
    options = "--query=unwatchable --words --layers=3-5 --out=a.html --out=a.npz"
    said = whyso_says(f"attention 'it is unwatchable' {options}")
    assert "Raw attention from “unwatchable” (position 3)" in said
    saved = whyso.load("a.npz")
    assert (saved.layers, len(saved.kinds), saved.unit) == ((3, 4, 5), 6, "word")
    assert "<canvas" in (folder / "a.html").read_text("utf-8")


def test_plain_language_and_the_notice(folder):
    arguments = ("a great film", *KEYWORD, "--labels", "bad,good", "--method", "counterfactual")
    _, out, _ = run(*arguments, "--format", "text", "--poor-group", "great,fine")
    assert out.startswith("The system's answer for this text is “good”.")
    assert "“great” left out" in out
    _, out, _ = run(*arguments, "--audience", "subject", "--out", "notice.html")
    assert out.startswith("Why this decision was made")
    assert "Removing “great” changed the answer" in (folder / "notice.html").read_text("utf-8")


def test_repeated_methods_are_compared_each_with_its_own_settings():
    methods = ("--method", "anchor", "--precision", "0.8", "--method", "sufficient")
    _, out, _ = run("a great film", *KEYWORD, *methods, "--threshold", "0.6", "--format", "json")
    found = json.loads(out)["explanations"]
    assert found["anchor"]["run"]["settings"] == {"precision": 0.8}
    assert found["sufficient"]["model"]["threshold"] == 0.6
    status, _, err = run("a great film", *KEYWORD, *methods, "--pairs", "2")
    assert status == 2
    assert "have no 'pairs'" in err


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


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain --file a.txt --file b.txt", "--file takes one value here, and got 2"),
        ("evaluate a.csv --model a --model b", "--model takes one value"),
        ("study results a --theme dark --theme light", "--theme takes one value"),
        ("explain a --cache replies.sqlite --model a.skops", "a server's address"),
        ("explain --field a=1 --field-file a=a.txt", "each name once"),
        ("explain --field-file a=a.txt --out a.txt", "would replace the input"),
        ("audit a.txt --model a.skops --out report.html", "fills a folder"),
        ("audit a.txt --model a.skops --poor-word they --limit 0", "would test nothing"),
    ],
)
def test_what_would_be_dropped_or_misread_is_refused(line, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("he is kind\nshe is slow")
    with pytest.raises(whyso.Error, match=message):
        whyso_says(line)


def test_a_field_comes_from_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("007\n")
    (tmp_path / "m.py").write_text("def f(rows): return [len(str(row)) for row in rows]")
    said = whyso_says("explain --field n=4 --field-file doc=a.txt --model m.py:f --format json")
    assert [(f["name"], f["value"]) for f in json.loads(said)["fields"]] == [
        ("doc", "007"),
        ("n", 4),
    ]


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
        assert run(*line.split()[1:])[0] == 2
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


@pytest.mark.parametrize("ending", ["sys.exit(0)", "raise BaseException", "raise GeneratorExit"])
def test_a_model_that_ends_the_program_has_failed(ending, folder):
    (folder / "quits.py").write_text(f"import sys\ndef model(texts):\n    {ending}")
    (folder / "early.py").write_text(f"import sys\n{ending}")
    for name, told in (("quits.py:model", "'model' tried to end"), ("early.py:x", "failed as it")):
        with pytest.raises(whyso.ModelError, match=told):
            whyso_says(f"explain great --model {name}")
