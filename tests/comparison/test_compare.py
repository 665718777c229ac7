"""Comparisons of methods and of models, and their report."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import whyso
from tests.support import (
    SAMPLES,
    Recorder,
    additive,
    codes,
    damaged,
    rugged_game,
    without_new_nulls,
)
from tests.tiny import deep
from whyso.comparison.report import COMPARISONS as views

SAMPLE = SAMPLES / "comparison-v1.json"
METHODS = ["lime", "shapley", "occlusion", "counterfactual", "anchor"]


def test_methods_share_answers_and_give_what_they_give_alone():
    game = rugged_game(11, 0)
    model = Recorder(game)
    both = whyso.compare(model, game.text, methods=METHODS, budget=400)
    asked = [*model.inputs]
    assert both.calls == len(asked) < sum(both[name].calls for name in both)
    edits = [text for text in asked if text not in ("", game.text)]
    assert len(edits) - len(set(edits)) == 1  # The counterfactual is run again.
    for name in METHODS:
        assert both[name] == whyso.explain(model, game.text, method=name, budget=400)
    first = both.agreement[0]
    assert (first.first, first.second) == ("lime", "shapley")
    assert first.correlation == pytest.approx(
        stats.spearmanr(both["lime"].weights, both["shapley"].weights)[0]
    )


def test_each_explanation_gets_its_own_warnings():
    def picky(texts):
        return [{"short": 1 / len(text), "long": len(text)} for text in texts]

    both = whyso.compare(picky, "a b", methods=["lime", "shapley"])
    assert [codes(both[name]) for name in both] == [["empty-input"]] * 2
    assert both["shapley"].labels == ("short", "long")


def test_models_are_explained_for_one_label():
    weights = {"a": 3, "b": -1, "c": 0.5}
    opposite = additive({word: -weight for word, weight in weights.items()})
    both = whyso.compare({"old": additive(weights), "new": opposite}, "a b c")
    assert both["old"].target == both["new"].target == 1
    assert (both.agreement[0].overlap, both.agreement[0].correlation) == (0, pytest.approx(-1))


def test_inputs_that_were_cut_differently_are_compared_by_word():
    model = additive({"a": 3, "b": -1, "c": 2})
    methods = {"words": "lime", "bags": whyso.Lime(unit="bag")}
    (match,) = whyso.compare(model, "a b c b d", methods=methods).agreement
    assert (match.overlap, match.correlation) == (1, pytest.approx(1))


def test_a_model_with_its_tokenizer_is_one_model():
    both = whyso.compare(deep("bert"), "a fine cast", methods=["lime", "lime", "rollout"])
    assert list(both) == ["lime (1)", "lime (2)", "rollout"]
    with pytest.raises(whyso.SettingError, match="one explanation"):
        whyso.compare(deep("bert"), "a fine cast")


def test_every_view_names_every_side(tmp_path):
    names = {"<b>one</b>": "lime", "=two\x1b": "sufficient"}
    both = whyso.compare(additive({"a": 3}), "a b", methods=names)
    for ending in ("txt", "html", "csv", "svg"):
        both.save(tmp_path / f"both.{ending}")
        content = (tmp_path / f"both.{ending}").read_text("utf-8")
        assert "=two\\x1b" in content
    assert "<b>" not in both._repr_html_()
    assert "'=two" in (tmp_path / "both.csv").read_text("utf-8")
    both.save(tmp_path / "both.json")
    assert whyso.load(tmp_path / "both.json") == both


def test_version_1_still_opens_whole():
    loaded = whyso.load(SAMPLE)
    assert list(loaded) == ["shapley", "sufficient"]
    stored = json.loads(SAMPLE.read_bytes())
    assert without_new_nulls(json.loads(views.render(loaded, "json")), stored) == stored


@settings(max_examples=150)
@given(data=st.data())
def test_whatever_loads_can_be_shown(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "both.json"
    path.write_text(damaged(SAMPLE, data))
    with suppress(whyso.FileError):
        loaded = whyso.load(path)
        assert not any(b"\x1b" in views.render(loaded, name) for name in ("txt", "html", "csv"))
