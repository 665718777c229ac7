"""Every public name has a complete docstring, and its examples run in a copy of examples/."""

import doctest
import inspect
import re
import shutil

import pytest

import whyso
from tests.support import ROOT
from whyso.core.result import Result

HUB_NAME = re.compile(r'"[\w-]+/(?![\w.-]*\.(csv|json|html|txt|toml)")[\w.-]+"')


def public(module):
    for short in module.__all__:
        value = getattr(module, short)
        if inspect.ismodule(value):
            yield from public(value)
        elif callable(value):
            yield f"{module.__name__}.{short}", value


def is_error(value):
    return inspect.isclass(value) and issubclass(value, Exception)


def is_handed_out(value):
    """Whether whyso makes these, so that users read their attributes and pass no arguments."""
    return inspect.isclass(value) and (issubclass(value, Result) or value is whyso.Case)


def section(value, title):
    found = re.search(rf"^{title}:\n((?:    .*\n?|\n)+)", inspect.getdoc(value) or "", re.M)
    return found[1] if found else ""


def documented(value, title):
    """The names that a section describes. One entry may be of several: "a, b: ..."."""
    entries = re.findall(r"^    ([\w, *]+):", section(value, title), re.M)
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


def arguments(value):
    return {*inspect.signature(value).parameters} - {"self"}


NAMES = {name: value for name, value in public(whyso) if not is_error(value)}
RESULTS = {name: value for name, value in NAMES.items() if is_handed_out(value)}
METHODS = {
    f"{name}.{short}": member
    for name, value in RESULTS.items()
    for short, member in inspect.getmembers(value, inspect.isfunction)
    if not short.startswith("_")
}
FUNCTIONS = {name: value for name, value in NAMES.items() if inspect.isfunction(value)} | METHODS
CLASSES = {name: value for name, value in NAMES.items() if name not in FUNCTIONS | RESULTS}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_arguments_result_and_errors(name):
    function = FUNCTIONS[name]
    assert documented(function, "Args") == arguments(function)
    assert section(function, "Returns") or function.__annotations__["return"] is None
    assert section(function, "Raises") or not arguments(function)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_documents_its_arguments(name):
    kind = CLASSES[name]
    described = documented(kind, "Args") | documented(kind, "Attributes")
    assert kind.__doc__ and (getattr(kind, "_is_protocol", False) or arguments(kind) <= described)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_documents_its_attributes(name):
    kind = RESULTS[name]
    fields = {field for field in kind.__annotations__ if not field.startswith("_")}
    assert fields - {"format", "version"} <= documented(kind, "Attributes")
    properties = inspect.getmembers(kind, lambda member: isinstance(member, property))
    assert [short for short, each in properties if short[0] != "_" and not each.__doc__] == []


def with_downloads_marked(names):
    for name, value in names.items():
        downloads = HUB_NAME.search(section(value, "Examples"))
        yield pytest.param(name, marks=[pytest.mark.integration] * bool(downloads))


@pytest.mark.parametrize("name", [*with_downloads_marked(NAMES | METHODS)])
def test_the_examples_run_and_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    source = inspect.cleandoc("\n" + section((NAMES | METHODS)[name], "Examples"))
    test = doctest.DocTestParser().get_doctest(source, {"whyso": whyso}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted and not failed and "+SKIP" not in source
