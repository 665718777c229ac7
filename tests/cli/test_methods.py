"""The options that are a method's settings."""

import json

import pytest

import whyso
from tests.cli.running import KEYWORD, run
from tests.support import whyso_says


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


def test_repeated_methods_are_compared_each_with_its_own_settings():
    methods = ("--method", "anchor", "--precision", "0.8", "--method", "sufficient")
    _, out, _ = run("a great film", *KEYWORD, *methods, "--threshold", "0.6", "--format", "json")
    found = json.loads(out)["explanations"]
    assert found["anchor"]["run"]["settings"] == {"precision": 0.8}
    assert found["sufficient"]["model"]["threshold"] == 0.6
    status, _, err = run("a great film", *KEYWORD, *methods, "--pairs", "2")
    assert status == 2
    assert "have no 'pairs'" in err


def test_any_setting_can_be_given_by_name():
    options = ("--method=lime", "--setting=surrogate=tree", "--setting=complexity=2", "--width=30")
    settings = json.loads(run("a great film", *KEYWORD, *options, "--format=json")[1])["run"][
        "settings"
    ]
    assert (settings["surrogate"], settings["complexity"], settings["width"]) == ("tree", 2, 30)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain a --setting width", "NAME=VALUE"),
        ("explain a --setting names=1", "has no 'names'"),
        ("explain a --setting width=wide", "width"),
        ("explain a --setting width=1 --width 2", "'width' is given twice"),
        ("audit rows.txt --method occlusion --setting no-such=1", "has no 'no_such'"),
        ("evaluate rows.txt --method occlusion --setting width=1", "has no 'width'"),
        ("evaluate rows.txt --setting width=1", "Add --method"),
        ("evaluate rows.txt --attention --setting width=1", "take no '--setting'"),
    ],
)
def test_a_setting_that_would_be_lost_is_refused(line, message, folder):
    (folder / "rows.txt").write_text("a great film\na dull film")
    with pytest.raises(whyso.Error, match=message):
        whyso_says(f"{line} --model models.py:keyword")
