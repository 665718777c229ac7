"""A command's input: arguments, files, standard input and fields."""

import json

import pytest

from tests.cli.running import KEYWORD, run
from tests.support import whyso_says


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


def test_a_field_comes_from_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("007\n")
    (tmp_path / "m.py").write_text("def f(rows): return [len(str(row)) for row in rows]")
    said = whyso_says("explain --field n=4 --field-file doc=a.txt --model m.py:f --format json")
    assert [(f["name"], f["value"]) for f in json.loads(said)["fields"]] == [
        ("doc", "007"),
        ("n", 4),
    ]


def test_chat_messages_are_the_input():
    _, out, _ = run(
        "--message=system=Be brief", "--message=user=a=great", *KEYWORD, "--format=json"
    )
    assert [field["value"] for field in json.loads(out)["fields"]] == ["Be brief", "a=great"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a", "--message=user=b"), "chat messages or another input"),
        (("--message=b",), "with its role"),
        (("a", "--image=a.png"), "an image or a text"),
        (("a", "--file=beside.py"), "as an argument or with --file"),
        (("a b", "c d", "--field=n=1"), "one text at most"),
        (("a b", "--field=text=c"), "one text at most"),
    ],
)
def test_two_inputs_at_once_are_refused(arguments, message):
    code, _, err = run(*arguments, *KEYWORD)
    assert (code, message in err) == (2, True)
