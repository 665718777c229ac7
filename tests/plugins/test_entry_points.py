"""Plug-ins are found through entry points, with no change to whyso."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import whyso
from tests.pages import visiting
from tests.support import ROOT, by_text, whyso_says
from whyso.core import entry_points
from whyso.methods.registry import by_name, method_names
from whyso.plugins import check_method, check_model

EXAMPLE = ROOT / "examples" / "plugin"
LEXICON = str(EXAMPLE / "sentiment.lexicon")
TEXT = "a great but slow film"
WEIGHTS = {"a": 0, "great": 3, "but": 0, "slow": -1, "film": 0}


@pytest.fixture
def declare(tmp_path, monkeypatch):
    """Declares entry points in the way that an installed package does."""

    def declare(package, groups):
        folder = tmp_path / "site" / f"{package}-1.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        lines = (
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
            for group, points in groups.items()
        )
        (folder / "entry_points.txt").write_text("".join(lines))
        monkeypatch.syspath_prepend(folder.parent)
        entry_points._installed.cache_clear()

    monkeypatch.syspath_prepend(EXAMPLE)
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    declare("whyso_example", project["entry-points"])
    yield declare
    entry_points._installed.cache_clear()


def test_the_example_conforms(declare):
    check_method("rise")
    check_model(LEXICON)


def test_the_example_gives_the_lexicons_own_weights(declare):
    assert by_text(whyso.explain(LEXICON, TEXT)) == pytest.approx(WEIGHTS, abs=1e-6)
    why = whyso.explain(LEXICON, TEXT, method="rise")
    assert (abs(why.weights - [*WEIGHTS.values()]) < 4 * why.stderr).all()
    assert (why.run.method, why.model.name) == ("rise", "sentiment.lexicon")


def test_the_example_takes_the_options_of_a_model(declare):
    model = whyso.model(LEXICON, labels={"negative": "bad", "positive": "good"}, threshold=0.99)
    assert whyso.explain(model, TEXT).target == "bad"


def test_an_option_of_loading_is_refused_unless_the_plug_in_lists_it(declare, monkeypatch):
    with pytest.raises(whyso.SettingError, match="revision is for"):
        whyso.model(LEXICON, revision="v1")
    kind = type(whyso.model(LEXICON))
    monkeypatch.setattr(kind, "loading_options", ("revision",), raising=False)
    assert isinstance(whyso.model(LEXICON, revision="v1"), kind)


def test_the_command_passes_a_plug_ins_own_settings(declare):
    line = f"explain '{TEXT}' --model {LEXICON} --method rise --setting keep=0.7 --format json"
    assert json.loads(whyso_says(line))["run"]["settings"]["keep"] == 0.7
    assert "rise" in whyso_says("explain --help")


def test_the_example_can_be_compared_and_evaluated(declare):
    both = whyso.compare(LEXICON, TEXT, methods=["rise", "shapley"])
    assert both.agreement[0].overlap == 1
    found = whyso.evaluate(LEXICON, [TEXT, "good but dull", "great and cold"], methods=["rise"])
    assert "rise" in found.results


def test_a_plug_in_cannot_replace_a_built_in_method(declare):
    declare("other", {"whyso.methods": dict.fromkeys(["lime", "auto"], "whyso_example.rise:Rise")})
    assert type(by_name("lime")) is type(by_name("auto")) is whyso.Lime
    assert method_names().count("lime") == 1


def test_two_plug_ins_for_one_name_or_one_model_are_refused(declare):
    groups = {
        "whyso.methods": {"rise": "whyso:Occlusion"},
        "whyso.models": {"words": "whyso_example.lexicon:Lexicon"},
    }
    declare("other", groups)
    with pytest.raises(whyso.Error, match="Several plug-ins are named 'rise'"):
        by_name("rise")
    with pytest.raises(whyso.ModelError, match="'lexicon', 'words' all accept"):
        whyso.model(LEXICON)


def test_a_broken_plug_in_costs_only_itself(declare):
    declare("other", {"whyso.methods": {"gone": "absent:A"}, "whyso.models": {"gone": "absent:B"}})
    with pytest.raises(whyso.Error, match=r"'gone' cannot be imported.*absent"):
        by_name("gone")
    with pytest.warns(UserWarning, match="plug-in 'gone'"):
        assert whyso.explain(LEXICON, TEXT).target == "positive"


def test_a_plug_ins_failure_to_load_a_model_names_it(declare):
    with pytest.raises(whyso.ModelError, match=r"'lexicon' cannot load 'absent\.lexicon'"):
        whyso.model("absent.lexicon")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a process in which pip has installed the example."""
    folder = tmp_path_factory.mktemp("installed")
    source = shutil.copytree(EXAMPLE, folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", folder / "site", source], check=True)
    paths = [str(folder / "site"), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def run(environment, *arguments, **options):
    command = [sys.executable, "-m", "whyso", *arguments]
    return subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE, **options)


@pytest.mark.integration
def test_once_installed_it_works_from_the_command_line(installed, tmp_path):
    with run(installed, "explain", TEXT, "--model", LEXICON, "--method", "rise") as explain:
        assert "Why positive?" in explain.stdout.read()
    # An audit loads the model again, in a process of its own.
    (tmp_path / "rows.txt").write_text("a great film\na dull film\nslow but good\n")
    options = ("--model", LEXICON, "--method", "rise", "--out", "audit")
    assert run(installed, "audit", "rows.txt", *options, cwd=tmp_path).wait() == 0
    assert whyso.load(tmp_path / "audit" / "summary.json").explained == 3


def test_once_installed_it_works_in_the_workbench(installed, browser):
    options = ("--model", LEXICON, "--port", "0", "--no-browser")
    with run(installed, "serve", *options, stderr=subprocess.STDOUT) as server:
        try:
            address = next(filter(None, (re.search(r"http\S+", x) for x in server.stdout)))[0]
            with visiting(browser, address) as page:
                page.select_option("[name=method]", "rise")
                page.fill("[name=text]", TEXT)
                page.click("#go")
                page.get_by_text("Why positive?").wait_for()
                page.get_by_text(re.compile(r"sentiment\.lexicon.*Rise")).wait_for()
        finally:
            server.terminate()
