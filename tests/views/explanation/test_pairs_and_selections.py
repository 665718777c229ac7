"""Links between words, and diffs."""

import csv
import io
from itertools import pairwise

import pytest

import whyso
from tests.support import SENTIMENT, chances, rendered, words
from tests.views.explained import on_terminal


def negation(texts):
    return chances([4 * ({"not", "bad"} <= set(text.split())) - 1 for text in texts])


def opened(browser, why, tmp_path, width=900):
    why.save(tmp_path / "why.html")
    page = browser.new_page(viewport={"width": width, "height": 600})
    page.goto((tmp_path / "why.html").as_uri())
    return page


def middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2


@pytest.mark.parametrize("between", ["", "so very ", words(60) + " "])
def test_a_link_joins_the_middles_of_its_two_words(between, browser, tmp_path):
    why = whyso.explain(negation, f"it is not {between}bad today", method="interactions")
    links = opened(browser, why, tmp_path).locator(".whyso-links")
    box = links.locator(".whyso-link").bounding_box()
    ends = [middle(links.get_by_text(word, exact=True)) for word in ("not", "bad")]
    assert [box["x"], box["x"] + box["width"]] == pytest.approx(ends, abs=2)
    narrow = opened(browser, why, tmp_path, 360)
    assert narrow.evaluate("document.documentElement.scrollWidth") <= 360

    lines = on_terminal(why, 50, None).splitlines()
    over, under = next(pair for pair in pairwise(lines) if "┌" in pair[0])
    assert [under[over.index(corner) - 1 :][:3] for corner in "┌┐"] == ["not", "bad"]
    assert max(map(len, lines)) <= 50


def test_pairs_have_rows_of_their_own():
    why = whyso.explain(negation, "not bad", method="interactions")
    *_, row = csv.DictReader(io.StringIO(rendered(why, "csv").decode("utf-8-sig")))
    assert (row["text"], row["partner_text"], row["partner_spans"]) == ("not", "bad", "[4,7)")
    assert float(row["weight"]) == pytest.approx(4)


def test_a_diff_shows_what_went_and_what_came(browser, tmp_path):
    model = whyso.model(SENTIMENT, mask_token="<i>")
    why = whyso.explain(model, "a great dull film", method="counterfactual", removal="mask")
    text = opened(browser, why, tmp_path).locator(".whyso-text")
    assert text.locator("[role=deletion]").all_inner_texts() == ["great"]
    assert text.locator("[role=insertion]").all_inner_texts() == ["<i>"]
    assert "a [-great-] {+<i>+} dull film" in on_terminal(why, 80, None)


@pytest.mark.parametrize("method", ["interactions", "counterfactual", "anchor"])
def test_a_picture_holds_the_finding(method):
    why = whyso.explain(negation, "it is not bad", method=method, poor_reasons=["it"])
    drawn = rendered(why, "svg").decode()
    titles = {
        "interactions": "PAIRS THAT ACT",
        "counterfactual": "LEAST CHANGE",
        "anchor": "THE ANCHOR",
    }
    assert titles[method] in drawn
    assert "POOR REASONS" in drawn
