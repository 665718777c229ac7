"""The drop-in has each public name of the lime package, with the same arguments."""

import doctest
import inspect
import pkgutil
import re
from importlib import import_module

import lime
import numpy as np
import pytest

import whyso
from tests.support import SENTIMENT, run_python

OURS = "whyso.compat.lime"
FOR_TABLES = ("lime_tabular", "discretize")
MODULES = [
    name
    for found in pkgutil.walk_packages(lime.__path__, "lime.")
    if (name := found.name.removeprefix("lime.")).split(".")[0] not in ("tests", *FOR_TABLES)
]


def public(package, module):
    """The classes and functions of the package that a module has, its own or imported."""
    return {
        name: value
        for name, value in vars(import_module(f"{package}.{module}")).items()
        if name[0] != "_" and callable(value) and value.__module__.startswith(f"{package}.")
    }


NAMES = [(module, name) for module in MODULES for name in public("lime", module)]


def signature(function):
    return [(p.name, p.default, p.kind) for p in inspect.signature(function).parameters.values()]


def methods(kind):
    return [
        name
        for name, _ in inspect.getmembers(kind, inspect.isfunction)
        if name[0] != "_" or name == "__call__"
    ]


def test_the_walk_reaches_nested_modules():
    assert {("lime_image", "ImageExplanation"), ("utils.generic_utils", "has_arg")} < {*NAMES}


@pytest.mark.parametrize(("module", "name"), NAMES)
def test_a_name_has_the_packages_arguments_methods_and_bases(module, name):
    ours, theirs = public(OURS, module)[name], public("lime", module)[name]
    if not (inspect.isclass(theirs) and issubclass(theirs, Exception)):
        assert signature(ours) == signature(theirs)
    if inspect.isclass(theirs):
        assert {base.__name__ for base in theirs.__mro__} <= {b.__name__ for b in ours.__mro__}
        for method in methods(theirs):
            assert signature(getattr(ours, method)) == signature(getattr(theirs, method))


def instances(package):
    def make(path, *arguments, **options):
        module, _, name = path.rpartition(".")
        return public(package, module)[name](*arguments, **options)

    text, image = make("lime_text.LimeTextExplainer"), make("lime_image.LimeImageExplainer")
    result = text.explain_instance("a great film", SENTIMENT, num_samples=20)
    return [
        *(
            text,
            text.base,
            result,
            result.domain_mapper,
            result.domain_mapper.indexed_string,
            image,
        ),
        image.explain_instance(np.ones((4, 4, 3)), lambda images: images[:, 0, 0], num_samples=5),
        make("lime_text.IndexedCharacters", "a film"),
        make("explanation.Explanation", None, mode="regression"),
        make("wrappers.scikit_image.SegmentationAlgorithm", "slic"),
        make(
            "submodular_pick.SubmodularPick", text, ["a b"], SENTIMENT, "full", 1, 1, num_samples=9
        ),
    ]


def test_every_attribute_of_the_package_is_there():
    for ours, theirs in zip(instances(OURS), instances("lime"), strict=True):
        assert {*vars(theirs)} <= {*vars(ours)}


def documented():
    for module in MODULES:
        for value in public(OURS, module).values():
            members = [getattr(value, name) for name in methods(value)]
            yield from (each for each in (value, *members) if "Args:" in (each.__doc__ or ""))


@pytest.mark.parametrize("entry", dict.fromkeys(documented()), ids=lambda each: each.__qualname__)
def test_an_entry_documents_its_arguments_and_its_examples_run(entry):
    text = inspect.getdoc(entry)
    for name in inspect.signature(entry).parameters.keys() - {"self"}:
        assert re.search(rf"^    \**{name}:", text, re.MULTILINE)
    test = doctest.DocTestParser().get_doctest(text, {}, entry.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


@pytest.mark.parametrize("module", FOR_TABLES)
@pytest.mark.parametrize(
    "statement",
    [
        "import whyso.compat.lime.{}",
        "import whyso.compat.lime.{} as short",
        "from whyso.compat.lime import {}",
        "from whyso.compat.lime.{} import LimeTabularExplainer",
        "from whyso.compat.lime.{} import *",
        "from whyso.compat import lime; lime.{}",
    ],
)
def test_importing_a_module_for_tables_points_to_explain(statement, module):
    advice = r"out of scope.*whyso\.explain\(model, row, background=frame\)"
    with pytest.raises(ImportError, match=advice) as caught:
        exec(statement.format(module), {})
    assert isinstance(caught.value, whyso.Error)


@pytest.mark.integration
def test_only_scikit_images_segmenters_need_it():
    done = run_python(
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['skimage', 'PIL', 'lime', 'matplotlib']))\n"
        "import numpy as np\n"
        "from whyso.compat import lime\n"
        "assert not hasattr(lime, 'lime_audio')\n"
        "explain = lime.lime_image.LimeImageExplainer().explain_instance\n"
        "given = np.ones((2, 2)), lambda images: images[:, 0, 0]\n"
        "print(len(explain(*given, segmentation_fn=lambda _: np.eye(2)).local_exp))\n"
        "explain(*given)\n"
    )
    assert done.stdout == "3\n"
    assert 'pip install "whyso[image]"' in done.stderr.splitlines()[-1]
