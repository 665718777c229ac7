"""The drop-in, against the lime package itself."""

import csv
import doctest
import inspect
import pickle
import re
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lime import lime_text as theirs
from lime import submodular_pick as their_pick
from matplotlib import pyplot
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from tests.support import ROOT, SENTIMENT, Recorder, corpus, newsgroups_pipeline, words
from whyso.compat.lime import lime_text as ours
from whyso.compat.lime import submodular_pick as our_pick

TEXT = "a great film, a dull end"


@pytest.fixture(
    scope="module", params=["tickets", pytest.param("news", marks=pytest.mark.integration)]
)
def classified(request):
    """A fitted pipeline, and some texts for it."""
    if request.param == "news":
        return newsgroups_pipeline(), [row["text"][-160:] for row in corpus("20news/test")[::36]]
    with (ROOT / "examples" / "tickets.csv").open(encoding="utf-8") as file:
        texts, labels = zip(*[*csv.reader(file)][1:], strict=True)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels)
    return model, [*texts[:2]]


def run(package, text, function, options, seed=0, **arguments):
    """The explanation, and the masks that it was fitted to."""
    explainer, seen = package.LimeTextExplainer(random_state=seed, **options), []
    fit = explainer.base.explain_instance_with_data
    explainer.base.explain_instance_with_data = lambda *a, **k: seen.append(a[0]) or fit(*a, **k)
    return explainer.explain_instance(text, function, **arguments), seen[0]


def assert_same(one, other):
    assert one.available_labels() == other.available_labels()
    for label in other.available_labels():
        assert dict(one.as_map()[label]) == pytest.approx(dict(other.as_map()[label]), abs=1e-6)
        found, expected = (each.as_list(label, positions=True) for each in (one, other))
        assert dict(found) == pytest.approx(dict(expected), abs=1e-6)
        assert np.abs([w for _, w in found]) == pytest.approx(np.abs([w for _, w in expected]))
    assert one.intercept == pytest.approx(other.intercept, abs=1e-6)
    for name in ("score", "local_pred", "predict_proba"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-6, strict=True)
    assert (one.class_names, one.top_labels, one.mode) == (
        other.class_names,
        other.top_labels,
        other.mode,
    )


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({}, {}),
        ({"bow": False}, {}),
        ({"bow": False, "mask_string": "god"}, {"top_labels": 2}),
        ({"char_level": True}, {}),
        ({"char_level": True, "bow": False}, {}),
        ({"split_expression": r"\s+"}, {"labels": (0, 1)}),
        ({"split_expression": "[aeiou ]"}, {}),
        ({"split_expression": str.split}, {}),
        ({"split_expression": lambda text: text.split(" "), "bow": False}, {}),
        ({"feature_selection": "forward_selection"}, {"num_features": 3}),
        ({"feature_selection": "highest_weights"}, {"num_features": 4}),
        ({"feature_selection": "lasso_path"}, {}),
        ({"feature_selection": "none"}, {}),
        ({"feature_selection": "auto"}, {"num_features": 2}),
        ({"kernel_width": 300}, {"distance_metric": "euclidean"}),
        ({"kernel": lambda d, kernel_width: 1 / (1 + d / kernel_width)}, {}),
        ({}, {"model_regressor": Lasso(1e-4)}),
    ],
    ids=lambda given: re.sub(" at 0x\\w+", "", str(given)),
)
def test_on_its_masks_the_weights_are_the_packages(classified, options, arguments):
    pipeline, posts = classified
    assert posts
    for seed, text in enumerate(posts):
        (found, masks), (expected, their_masks) = (
            run(package, text, pipeline.predict_proba, options, seed, num_samples=300, **arguments)
            for package in (ours, theirs)
        )
        assert (masks == their_masks).all()
        assert_same(found, expected)


def test_a_real_transformer_gets_the_packages_weights(sst2):
    def predict(texts):
        rows = sst2(texts, top_k=None, batch_size=64)
        return np.array([[s["score"] for s in sorted(r, key=lambda s: s["label"])] for r in rows])

    text = "It isn't bad, but it drags."
    found, expected = (run(p, text, predict, {}, num_samples=200)[0] for p in (ours, theirs))
    assert dict(found.as_list()) == pytest.approx(dict(expected.as_list()), abs=1e-6)


def test_with_other_seeds_the_masks_come_from_the_same_distribution():
    counts = [
        np.bincount(run(p, words(5), SENTIMENT, {}, seed)[1].astype(int) @ 2 ** np.arange(5))
        for p, seed in ((ours, 1), (theirs, 2))
    ]
    assert (counts[0] != counts[1]).any()
    assert stats.chi2_contingency(counts).pvalue > 0.01


@given(
    st.text("ab é_'.\n中", min_size=1, max_size=20),
    st.sampled_from([r"\W+", r"\W", " ", r"\s+|'", str.split, lambda t: re.findall("[ab]+", t)]),
    st.booleans(),
    st.randoms(),
)
def test_a_text_is_cut_and_edited_as_the_package_does_it(text, split, bow, random):
    for one, other in (
        [p.IndexedString(text, split, bow) for p in (ours, theirs)],
        [p.IndexedCharacters(text, bow) for p in (ours, theirs)],
    ):
        assert (one.as_list, one.inverse_vocab) == (other.as_list, other.inverse_vocab)
        gone = [n for n in range(other.num_words()) if random.random() < 0.5]
        for number in gone:
            assert list(one.string_position(number)) == list(other.string_position(number))
        if gone:
            assert one.inverse_removing(gone) == other.inverse_removing(gone)


@pytest.mark.parametrize(
    "path",
    [
        "lime_text.LimeTextExplainer",
        "lime_text.LimeTextExplainer.explain_instance",
        "lime_text.IndexedString",
        "lime_text.IndexedCharacters",
        "lime_base.LimeBase.explain_instance_with_data",
        "lime_base.LimeBase.feature_selection",
        "submodular_pick.SubmodularPick",
        "explanation.Explanation",
        *(
            f"explanation.Explanation.{name}"
            for name in vars(import_module("lime.explanation").Explanation)
            if name[0] != "_"
        ),
    ],
)
def test_arguments_and_defaults_are_the_packages(path):
    def signature(package):
        module, *names = path.split(".")
        found = import_module(f"{package}.{module}")
        for name in names:
            found = getattr(found, name)
        return [(p.name, p.default, p.kind) for p in inspect.signature(found).parameters.values()]

    assert signature("whyso.compat.lime") == signature("lime")


@pytest.mark.parametrize(
    "entry",
    [
        ours.LimeTextExplainer,
        ours.LimeTextExplainer.explain_instance,
        ours.Explanation,
        our_pick.SubmodularPick,
    ],
    ids=lambda entry: entry.__name__,
)
def test_an_entry_documents_its_arguments_and_its_examples_run(entry):
    text = inspect.getdoc(entry)
    for name in inspect.signature(entry).parameters.keys() - {"self"}:
        assert re.search(rf"^    \**{name}:", text, re.MULTILINE)
    test = doctest.DocTestParser().get_doctest(text, {}, entry.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


def test_every_attribute_of_the_package_is_there():
    explainers = [package.LimeTextExplainer() for package in (ours, theirs)]
    results = [each.explain_instance(TEXT, SENTIMENT, num_samples=50) for each in explainers]
    indexed = [each.domain_mapper.indexed_string for each in results]
    for one, other in (explainers, results, indexed):
        assert set(vars(other)) <= set(vars(one))


def test_a_seeded_script_stays_in_step_past_its_pages():
    def script(package):
        explainer = package.LimeTextExplainer(random_state=7)
        explainer.explain_instance(TEXT, SENTIMENT, num_samples=99).as_html()
        return explainer.explain_instance("dull film great", SENTIMENT, num_samples=99)

    assert_same(pickle.loads(pickle.dumps(script(ours))), script(theirs))


@pytest.mark.parametrize("method", ["full", "sample"])
def test_the_pick_is_the_packages(classified, method):
    pipeline, posts = classified

    def script(package, pick):
        np.random.seed(0)  # noqa: NPY002
        options = {"method": method, "sample_size": min(12, len(posts)), "num_samples": 200}
        options["num_exps_desired"] = min(5, len(posts))
        return pick.SubmodularPick(
            package.LimeTextExplainer(), posts, pipeline.predict_proba, **options
        )

    found, expected = script(ours, our_pick), script(theirs, their_pick)
    assert found.V == expected.V
    for one, other in zip(found.sp_explanations, expected.sp_explanations, strict=True):
        assert_same(one, other)


@pytest.mark.parametrize("bow", [True, False])
def test_a_bound_predict_proba_takes_the_count_vector_path(classified, monkeypatch, bow):
    pipeline, posts = classified
    seen, transform = [], TfidfVectorizer.transform
    monkeypatch.setattr(
        TfidfVectorizer, "transform", lambda self, x: seen.extend(x) or transform(self, x)
    )
    ours.LimeTextExplainer(bow=bow).explain_instance(posts[0], pipeline.predict_proba)
    assert 1 < len(seen) < 10


def test_a_function_gets_each_text_once_and_sorted_by_length():
    model = Recorder(lambda texts: SENTIMENT(texts).squeeze())
    ours.LimeTextExplainer(random_state=0).explain_instance(words(10), model)
    edits = [text for batch in model.batches[1:] for text in batch]
    assert 900 < len(edits) == len(set(edits)) < 2**10
    lengths = [len(text.split()) for text in edits]
    assert lengths == sorted(lengths, reverse=True)


def test_the_page_shows_users_text_as_text(browser, tmp_path):
    text = "great <img src=x onerror=alert(1)> & dull"
    explainer = ours.LimeTextExplainer(class_names={"<i>no": 0, "</script>": 1}, random_state=0)
    result = explainer.explain_instance(text, SENTIMENT, top_labels=2, num_samples=300)
    result.save_to_file(tmp_path / "lime.html")
    page = browser.new_page()
    page.goto((tmp_path / "lime.html").as_uri())
    assert page.locator(".whyso-text").text_content() == text
    assert "Why </script>?" in page.inner_text("body")
    assert page.locator("img, script, i").count() == 0
    assert page.locator("[role=table]").count() == 2
    assert "whyso-text" not in result.as_html(text=False)
    assert "Prediction" not in result.as_html(predict_proba=False)


def test_the_figure_and_the_notebook_view(monkeypatch):
    result = ours.LimeTextExplainer(class_names=["a", "$\\b{$"]).explain_instance(TEXT, SENTIMENT)
    figure = result.as_pyplot_figure()
    figure.canvas.draw()
    (axes,) = figure.axes
    drawn = [
        (t.get_text(), bar.get_width())
        for t, bar in zip(axes.get_yticklabels(), axes.patches, strict=True)
    ]
    assert drawn[::-1] == result.as_list()
    pyplot.close(figure)
    shown = []
    monkeypatch.setattr("IPython.display.display", shown.append)
    result.show_in_notebook(text=TEXT)
    assert ">great<" in shown[0].data


def test_errors_are_clear_and_of_the_packages_kinds():
    explain = ours.LimeTextExplainer().explain_instance
    with pytest.raises(ValueError, match="no words"):
        explain("?!", SENTIMENT)
    with pytest.raises(KeyError, match="Ask for one of: 1"):
        explain(TEXT, SENTIMENT).as_list(0)
    with pytest.raises(whyso.SettingError, match="from 0 to 1"):
        explain(TEXT, SENTIMENT, labels=["good"])
    with pytest.raises(ValueError, match="not in the text"):
        ours.IndexedString("Good", lambda text: [text.lower()])
    with pytest.raises(ValueError, match="no feature_selection 'lasso'"):
        ours.LimeTextExplainer(feature_selection="lasso").explain_instance(TEXT, SENTIMENT)
