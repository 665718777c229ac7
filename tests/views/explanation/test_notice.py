"""What the notice says of the reasons and of the change is true, and can be followed."""

import csv
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.support import ROOT, additive, chances, rendered, words

EXAMPLES = ROOT / "examples"
FOOTER = "Hi team, the editor crashes at startup. Sent from QuickDesk"


@pytest.fixture(scope="module")
def box():
    return whyso.model(whyso.fit_glassbox(EXAMPLES / "tickets.csv", "linear", size=20))


def notice(why):
    return " ".join(rendered(why, "txt", audience="subject").decode().split())


def marked(why, browser):
    """The highlighted texts of the page, and those that are struck out."""
    page = browser.new_page()
    page.set_content(rendered(why, "html", audience="subject").decode())
    styles = "background-color", "line-through"
    return [page.locator(f"[data-feature][style*='{x}']").all_inner_texts() for x in styles]


def test_no_change_is_claimed_only_where_no_removal_changes_the_answer(box):
    with (EXAMPLES / "new_tickets.csv").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    claims = 0
    for why in whyso.explain_many(box, texts):
        # The model adds its words up, so removing all that support the answer goes furthest.
        kept = [f.text for f, w in zip(why.features, why.weights, strict=True) if w <= 0]
        can_flip = box.score([" ".join(kept)]).scores[0, why.labels.index(why.target)] < 0.5
        assert ("the answer changed" in why.describe()) == can_flip
        claims += "No change that was tried" in why.describe()
    assert 0 < claims < 100


@given(st.integers(0, 10_000), st.sampled_from(["occlusion", "lime"]))
def test_the_change_is_the_smallest_for_a_model_that_adds_up(seed, method):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0.3, 1, 14) * (rng.random(14) < 0.6)
    model = additive({f"w{at}": weight for at, weight in enumerate(weights)}, bias=-0.5)
    why = whyso.explain(model, words(14), method=method, budget=None if method != "lime" else 99)
    lead = weights.sum() - 0.5
    lost = np.cumsum(np.sort(np.sign(lead) * weights)[::-1])
    flips = [e.removed for e in why.evidence if np.argmax(e.scores) != np.argmax(why.scores)]
    assert bool(flips) == (lost.max() > abs(lead)) or method == "lime"
    if flips and method == "occlusion":
        assert min(map(len, flips)) == np.argmax(lost > abs(lead)) + 1
    assert why.calls <= (99 if method == "lime" else 14 + 30)


def test_the_change_names_the_strongest_words_first_and_marks_them(browser):
    why = whyso.explain(
        additive({"slow": 1.5, "rude": 2, "cold": 1}, -0.5), "so cold , slow and rude"
    )
    assert "without “rude”, “slow” and “cold”, the answer changed" in why.describe()
    assert marked(why, browser) == [["cold", "slow", "rude"]] * 2
    assert "“so [cold] , [slow] and [rude]”" in notice(why)


def test_a_large_change_is_counted_and_a_repeated_word_is_told_by_its_place():
    def model(texts):
        return chances([text.count("bad") + 5 * ("so bad" in text) - 0.5 for text in texts])

    text = "bad " * 2 + "so bad " + "bad " * 5
    why = whyso.explain(model, text, method="occlusion")
    assert "without 8 of the 9 words (among them the 1st “bad”, " in why.describe()
    assert not re.search(r"\(\d+ of \d+\)|\d more", why.describe())


def test_a_main_reason_that_should_not_count_is_said_to_be_one(box):
    why = whyso.explain(box, FOOTER, poor_reasons=["Sent from QuickDesk"])
    assert why.poor_reasons.survives
    assert "main reasons include something that should not matter: “Sent”" in notice(why)
    assert "A person should check" in notice(why)
    assert "main reasons include" not in notice(whyso.explain(box, FOOTER, poor_reasons=["team"]))


@pytest.mark.parametrize("length", [3, 30, 300])
def test_sentences_that_begin_alike_are_told_apart_and_all_shown(length, browser):
    start = "The applicant has always " + "very often " * length
    ends = {"paid the rent.": 0.8, "kept a job.": 0.7, "missed a payment.": 3}

    def model(texts):
        return chances([sum(w for end, w in ends.items() if end in text) - 1 for text in texts])

    why = whyso.explain(model, " ".join(start + end for end in ends), unit="sentence")
    reasons = re.findall("“(The applicant.*?)”", why.describe().split("In a test")[0])
    assert [next(end for end in ends if end in name) for name in reasons] == sorted(
        ends, key=ends.get, reverse=True
    )
    excerpt = notice(why).split("The decision")[0]
    assert all(f"{end}]" in excerpt for end in ends)
    assert [
        text.endswith(end) for text, end in zip(marked(why, browser)[0], ends, strict=True)
    ] == [True] * 3
    assert len({*re.findall(r"^  (The.*?) +\+\d", str(why), re.MULTILINE)}) == 3


def test_what_was_held_fixed_is_said():
    model = additive({"great": 3})
    assert "never changed a part" in whyso.explain(model, "a great film", fixed=(0, 1)).describe()
    assert "never changed" not in whyso.explain(model, "a great film").describe()


def test_a_failed_check_is_told_as_it_was_made():
    def model(texts):
        return chances([2 if "north" in text else -2 for text in texts])

    told = whyso.explain(model, "from north to north").describe()
    assert "the answer changed" in told
    assert "a test that took out only the strongest part changed little" in told
    told = whyso.explain(model, "north north north", poor_reasons=["north"]).describe()
    assert "it was different" in told
    assert "met no change" not in told
