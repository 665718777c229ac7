"""The drop-in, against the lime package itself."""

import csv
import pickle
import re
import zlib
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lime import explanation as their_explanation
from lime import lime_base as their_base
from lime import lime_text as theirs
from lime import submodular_pick as their_pick
from matplotlib import pyplot
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from tests.compat.support import assert_same_fits, assert_same_state
from tests.support import ROOT, SENTIMENT, Recorder, corpus, newsgroups_pipeline, words
from whyso.compat.lime import explanation as our_explanation
from whyso.compat.lime import lime_base as our_base
from whyso.compat.lime import lime_text as ours
from whyso.compat.lime import submodular_pick as our_pick
from whyso.compat.lime.exceptions import LimeError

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
        found, expected = (each.as_list(label, positions=True) for each in (one, other))
        assert dict(found) == pytest.approx(dict(expected), abs=1e-6)
    assert_same_fits(one, other)
    assert_same_state(one.random_state, other.random_state)
    np.testing.assert_allclose(one.predict_proba, other.predict_proba, atol=1e-6, strict=True)
    assert (one.class_names, one.mode) == (other.class_names, other.mode)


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


def hashed(texts):
    """Three scores that follow no pattern, so that no two weights tie."""
    return np.array([[zlib.crc32(f"{n}{t}".encode()) % 997 / 997 for n in "abc"] for t in texts])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["a", "bad", "isn't", "é", "中文", "🦜x", "end.\n", "B2"]), min_size=2
    ),
    st.fixed_dictionaries(
        {
            "bow": st.booleans(),
            "char_level": st.booleans(),
            "kernel_width": st.floats(20, 200),
            "feature_selection": st.sampled_from(["highest_weights", "lasso_path", "none"]),
        }
    ),
    st.fixed_dictionaries(
        {
            "top_labels": st.none() | st.integers(0, 4),
            "labels": st.lists(st.integers(0, 2), min_size=1, max_size=2),
            "num_features": st.integers(1, 12),
            "num_samples": st.integers(80, 150),
        }
    ),
    st.integers(0, 2**32 - 1),
)
def test_any_text_gets_the_packages_fit_and_leaves_its_generator(parts, options, arguments, seed):
    text = " ".join(parts[:8])
    assert_same(*(run(p, text, hashed, options, seed, **arguments)[0] for p in (ours, theirs)))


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


@pytest.mark.parametrize("shape", [(60, 8), (12, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("method", ["auto", "highest_weights", "lasso_path", "none"])
def test_the_base_fits_any_numbers_as_the_package_does(shape, method):
    rng = np.random.default_rng(0)
    data = rng.normal(size=shape), rng.random((shape[0], 2)), rng.random(shape[0])
    bases = [package.LimeBase(np.cos) for package in (our_base, their_base)]
    found, expected = (each.explain_instance_with_data(*data, 1, 4, method) for each in bases)
    paths = (each.generate_lars_path(data[0], data[2]) for each in bases)
    for one, other in (*zip(found, expected, strict=True), *zip(*paths, strict=True)):
        np.testing.assert_allclose(one, other, atol=1e-8)


@pytest.mark.parametrize("method", ["feature_selection", "forward_selection"])
def test_a_subclass_of_the_base_can_choose_the_features(method):
    explainer = ours.LimeTextExplainer()
    explainer.base = type("Own", (our_base.LimeBase,), {method: lambda *_: [3]})(np.ones_like)
    assert [*dict(explainer.explain_instance(TEXT, SENTIMENT, num_features=2).as_list())] == [
        "dull"
    ]


def test_an_id_is_the_packages():
    states = [np.random.RandomState(3) for _ in "ab"]
    assert our_explanation.id_generator(9, states[0]) == their_explanation.id_generator(
        9, states[1]
    )
    assert_same_state(*states)


def test_a_regression_and_an_unknown_mode():
    found, expected = (
        module.Explanation(text.TextDomainMapper(text.IndexedString(TEXT)), mode="regression")
        for module, text in ((our_explanation, ours), (their_explanation, theirs))
    )
    for each in (found, expected):
        each.local_exp[1], each.predicted_value, each.max_value = [(1, 2.0), (3, -1.0)], 4.25, 5
        with pytest.raises(NotImplementedError):
            each.available_labels()
    assert found.as_list(label=7) == expected.as_list(label=7)
    assert "4.25" in found.as_html() and "4.25" not in found.as_html(show_predicted_value=False)
    figures = [each.as_pyplot_figure() for each in (found, expected)]
    assert figures[0].axes[0].get_title() == figures[1].axes[0].get_title()
    pyplot.close("all")
    with pytest.raises(LimeError, match="no mode 'ranking'"):
        our_explanation.Explanation(our_explanation.DomainMapper(), mode="ranking")


def test_class_names_may_be_a_mapping_from_columns():
    explainer = ours.LimeTextExplainer(class_names={0: "bad", 1: "good"})
    assert "Why good?" in explainer.explain_instance(TEXT, SENTIMENT, num_samples=20).as_html()


@pytest.mark.parametrize("options", [{}, {"opacity": False}, {"text": False}])
@pytest.mark.parametrize("bow", [True, False])
def test_the_script_for_a_text_is_the_packages(bow, options):
    found, expected = (
        p.TextDomainMapper(p.IndexedString(f'{TEXT} "é"\n', bow=bow)).visualize_instance_html(
            [(0, np.float64(0.25)), (3, -0.5)], np.int64(1), "div", "exp", **options
        )
        for p in (ours, theirs)
    )
    assert found.strip() == expected.strip()


def test_the_script_tints_any_text_in_a_page_of_the_packages(browser):
    text = "🦜 great </script><img/src=x> <!-- & \u2028 dull"
    indexed = ours.IndexedString(text, " ")
    weights = [(1, 0.5), (2, 0.1), (indexed.num_words() - 1, -0.2)]
    script = ours.TextDomainMapper(indexed).visualize_instance_html(weights, 1, "div", "exp")
    page = browser.new_page()
    page.set_content(
        f"<body><script>{(files('lime') / 'bundle.js').read_text('utf-8')}</script><script>"
        "var div = d3.select('body').append('div'), exp = new lime.Explanation(['a', 'b']);"
        f"{script}</script>"
    )
    assert page.locator(".text_div > span").text_content() == text
    tinted = page.locator(".text_div > span > span").all_text_contents()
    assert tinted == ["great", "</script><img/src=x>", "dull"]
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ([["bad", "good"]], {}, "write class_names="),
        ([("bad", "good")], {}, "write class_names="),
        ([np.array([0, 1])], {}, "write class_names="),
        ([{0: "bad", 1: "good"}], {}, "write class_names="),
        (["bad", "good"], {}, "write class_names="),
        ([25, ["bad", "good"]], {}, "kernel, the second"),
        ([0], {}, "above 0"),
        ([None], {}, "above 0"),
        ([], {"class_names": "bad good"}, "class_names must list"),
        ([], {"class_names": 2}, "class_names must list"),
        ([], {"random_state": np.random.default_rng(0)}, "RandomState"),
        ([], {"kernel": lambda distances: distances}, "kernel_width=kernel_width"),
        ([], {"split_expression": lambda text: None}, "return its tokens"),
        ([], {"bow": False, "mask_string": 0}, "mask_string"),
    ],
)
def test_a_slip_in_making_the_explainer_is_named(given, options, cause):
    with pytest.raises(whyso.Error, match=cause):
        ours.LimeTextExplainer(*given, **options).explain_instance(TEXT, SENTIMENT, num_samples=20)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text_instance": [TEXT]}, "one text"),
        ({"text_instance": SENTIMENT, "classifier_fn": TEXT}, "the second argument"),
        ({"classifier_fn": lambda t: SENTIMENT(t).argmax(1), "top_labels": 1}, "predict does not"),
        ({"classifier_fn": lambda t: [0.3, 0.7]}, "one row per input"),
        ({"classifier_fn": lambda t: ["good"] * len(t)}, "predict does not"),
        ({"classifier_fn": lambda t: SENTIMENT(t)[:1]}, r"shape \(1, 2\)"),
        ({"classifier_fn": lambda t: SENTIMENT(t)[:, None]}, "one column per class"),
        ({"classifier_fn": lambda t: SENTIMENT(t)[:, 1:]}, r"labels=\(0,\)"),
        ({"labels": 1}, "must list columns"),
        ({"top_labels": (0, 1)}, "top_labels"),
        ({"distance_metric": "cos"}, "distance_metric 'cos'"),
        ({"model_regressor": "ridge"}, "model_regressor 'ridge'"),
    ],
)
def test_a_slip_in_explaining_is_named(arguments, cause):
    usual = {"text_instance": TEXT, "classifier_fn": SENTIMENT, "num_samples": 20}
    with pytest.raises(whyso.Error, match=cause):
        ours.LimeTextExplainer().explain_instance(**usual | arguments)


@pytest.mark.parametrize(("data", "cause"), [(TEXT, "list of texts"), ({5: TEXT}, "list.column.")])
def test_a_slip_in_picking_is_named(data, cause):
    with pytest.raises(whyso.InputError, match=cause):
        our_pick.SubmodularPick(ours.LimeTextExplainer(), data, SENTIMENT, "full")
