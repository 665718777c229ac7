"""What a release promises, and that it speaks with one voice."""

import dataclasses
import inspect
import json
import re
from collections import defaultdict

import pandas as pd
import pytest

import whyso
from tests.support import ROOT, SAMPLES, whyso_says
from tests.surface import PINNED, commands, surface
from whyso.api.loading import schema
from whyso.cli.methods import MethodFlags
from whyso.cli.models import ModelFlags

REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")
FUNCTIONS = [*filter(inspect.isfunction, (getattr(whyso, name) for name in whyso.__all__))]
COMMANDS = dict(commands())


def test_the_surface_is_as_pinned():
    assert surface() == PINNED.read_text("utf-8"), "If that is meant: python -m tests.surface"
    assert dir(whyso) == sorted(whyso.__all__)


def test_the_reference_has_every_name():
    variables = re.findall(r"^variable (.*)", surface(), re.MULTILINE)
    subcommands = COMMANDS["whyso"].commands
    assert {*whyso.__all__, *variables, *subcommands} <= {*re.findall(r"`(\w+)", REFERENCE)}


def test_each_json_format_has_a_sample_and_is_in_the_reference():
    formats = {*re.findall(r'"(whyso\.\w+)"', json.dumps(schema())), "whyso.attention"}
    sampled = [json.loads(path.read_bytes()) for path in SAMPLES.rglob("*.json")]
    assert {each["format"] for each in sampled if "format" in each} == formats
    assert {*re.findall(r"`(whyso\.\w+)`", REFERENCE.partition("## Stored")[2])} == formats


def test_an_argument_has_one_default_everywhere():
    defaults = defaultdict(set)
    for function in FUNCTIONS:
        for name, each in inspect.signature(function).parameters.items():
            defaults[name] |= {each.default} - {each.empty}
    for command in COMMANDS.values():
        for each in command.params:
            if each.default is not None:
                defaults[f"--{each.name}"].add(each.default)
    assert {name: found for name, found in defaults.items() if len(found) > 1} == {
        "kind": {"raw", "linear", "single"},  # Of different things.
        "methods": {None, ("auto",)},  # An evaluation tries several.
        "sample": {50, None},  # An audit is of all the data.
        "--sample": {"50", "all"},
    }


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_whatever_takes_data_takes_its_columns_and_encoding(function):
    own = {*inspect.signature(function).parameters}
    assert bool({"data", "train"} & own) == ({"text", "encoding"} <= own)


def test_a_models_arguments_and_a_methods_settings_all_have_options():
    def options(group):
        return {each.name for each in dataclasses.fields(group)}

    def is_method(kind):
        return dataclasses.is_dataclass(kind) and hasattr(kind, "cost")

    arguments = {*inspect.signature(whyso.model).parameters} - {"source", "stand_ins"}
    of_server = {"served_model", "cache", "concurrency", "key_env", "extra_body"}
    of_server |= {"request_header", "request_timeout"}
    assert options(ModelFlags) == arguments | {"stand_in"} | of_server
    methods = [getattr(whyso, name) for name in whyso.__all__]
    settings = {name for each in methods if is_method(each) for name in options(each)}
    assert options(MethodFlags) == settings - {"unit", "removal", "kind"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_with_real_options(name):
    shown = whyso_says(f"{name.removeprefix('whyso')} --help")
    example = shown.partition("Example:")[2].strip()
    assert example.startswith(name)
    meant = COMMANDS[max((each for each in COMMANDS if example.startswith(each)), key=len)]
    assert {*re.findall(r"--[\w-]+", example)} <= {each.opts[0] for each in meant.params}
    assert max(map(len, shown.splitlines())) <= 80
    assert name != "whyso" or len(shown.splitlines()) < 24


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_a_result_is_a_data_frame_just_where_it_is_a_csv(sample, tmp_path):
    result = whyso.load(sample)
    if hasattr(result, "to_frame"):
        result.save(tmp_path / "a.csv")
        assert len(result.to_frame()) == len(pd.read_csv(tmp_path / "a.csv"))
    else:
        with pytest.raises(whyso.SettingError, match=r"not one table.*\.html"):
            result.save(tmp_path / "a.csv")
