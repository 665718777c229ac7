"""An explanation in everyday words."""

import re

import numpy as np
import pytest
from msgspec.structs import replace

import whyso
from tests.support import SENTIMENT, additive, chances, words, xor

MODEL = whyso.model(SENTIMENT, labels=["bad", "good"])
JARGON = (
    r"\b(log.odds|weights?|features?|tokens?|surrogate|seed|LIME|Shapley|budget|margin|model|"
    r"anchor|counterfactual|precision|variation|sampling)\b"
)
METHODS = ("lime", "occlusion", "shapley", "interactions", "anchor", "counterfactual", "sufficient")


def test_it_tells_the_decision_the_reasons_the_change_and_the_doubt():
    assert whyso.explain(MODEL, "a great but dull story").describe() == (
        "The system's answer for this text is “good”. It rates this as 88.1% likely. What counted "
        "most for “good” was “great”. What counted against it was “dull”. In a test without "
        "“great”, the answer changed to “bad”. This explanation passed all of its checks."
    )


@pytest.mark.parametrize("method", METHODS)
def test_it_has_no_jargon_and_works_on_a_loaded_file(method, tmp_path):
    why = whyso.explain(MODEL, "a great but dull " + words(10), method=method, poor_reasons=["w1"])
    why.save(tmp_path / "why.json")
    whyso.load(tmp_path / "why.json").save(tmp_path / "notice.txt", audience="subject")
    notice = " ".join((tmp_path / "notice.txt").read_text("utf-8").split())
    assert all(sentence in notice for sentence in why.describe().split(". "))
    assert "“great”" in notice
    assert not re.search(JARGON, notice, re.IGNORECASE)
    assert len(why.describe().split()) < 120


def test_it_claims_a_flip_only_with_evidence():
    why = whyso.explain(additive({"great": 3}, bias=1), "a great film")
    assert "No change that was tried led to another answer" in why.describe()
    why = whyso.explain(MODEL, "a great but dull story")
    assert "changed" not in replace(why, evidence=()).describe()


def test_a_flip_that_sampling_met_is_kept_as_evidence():
    needed = {"w1", "w2", "w3"}
    why = whyso.explain(
        lambda ts: chances([3 if needed & set(t.split()) else -3 for t in ts]), words(6)
    )
    assert "without “w1”, “w2” and “w3”, the answer changed" in why.describe()


def test_reasons_that_failed_their_checks_are_not_given():
    why = whyso.explain(xor("w0", "w1"), words(30), budget=100)
    assert why.trust.level == "unreliable"
    assert "counted" not in why.describe()
    assert "No dependable reasons" in why.describe()


def test_a_poor_fit_names_its_pair_and_no_word_that_the_model_ignores():
    told = whyso.explain(xor("not", "bad"), "it was not bad", unit="word").describe()
    assert "The effect of “not” depended on “bad”" in told
    assert "“it”" not in told


def test_attention_is_not_passed_off_as_a_reason(sst2):
    told = whyso.explain(sst2, "a joy to watch", method="attention").describe()
    assert "counted most" not in told


@pytest.mark.parametrize("method", ["occlusion", "counterfactual"])
def test_the_notice_prints_on_one_page(method, browser, tmp_path):
    rng = np.random.default_rng(0)
    model = additive({f"w{j}": rng.normal(0.02, 0.2) for j in range(300)})
    given = words(300).replace("0 ", "0\n")
    reasons = whyso.PoorReasons(patterns=[r"w\d*[1-7]\b"])
    why = whyso.explain(model, given, method=method, poor_reasons=reasons, budget=400)
    why.save(tmp_path / "notice.html", audience="subject")
    page = browser.new_page()
    page.goto((tmp_path / "notice.html").as_uri())
    assert "Only a part is shown" in page.inner_text("main")
    margins = dict.fromkeys(("top", "right", "bottom", "left"), "1cm")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper, margin=margins))) == 1


@pytest.mark.parametrize(("name", "audience"), [("a.json", "subject"), ("a.html", "child")])
def test_a_notice_that_cannot_be_written_is_refused(name, audience, tmp_path):
    with pytest.raises(whyso.SettingError, match=r"\.html or \.txt|'subject'"):
        whyso.explain(MODEL, "great").save(tmp_path / name, audience=audience)
    assert not list(tmp_path.iterdir())
