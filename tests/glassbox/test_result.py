"""Glass boxes, overviews and trade-offs as files and pages."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whyso
from tests.glassbox.boxes import KINDS, reviews
from tests.support import SAMPLES, damaged
from whyso import glassbox
from whyso.glassbox.report import OVERVIEWS


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_shows_words_and_labels_as_text(kind, browser, tmp_path):
    labels = ("<img src=x onerror=alert(1)>\x1b[2J", "b")
    rows = [row | {"text": row["text"].replace("not", "<<")} for row in reviews(labels=labels)]
    found = whyso.fit_glassbox(rows, kind, size=30)
    found.save(tmp_path / "a.html")
    page = browser.new_page(viewport={"width": 380, "height": 800})
    page.goto((tmp_path / "a.html").as_uri())
    shown = page.inner_text("main")
    assert '"<<"' in shown and "<img src=x" in shown and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert "\x1b" not in str(found)
    if kind == "automaton":
        ends = page.locator(".whyso-states circle[r='8']").count()
        assert ends == len(found.body.patterns) + 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_model_gives_the_answers_that_it_always_gave(kind):
    path = SAMPLES / f"glassbox-{kind}-v1.json"
    said = glassbox.load(path).predict(["a great film", "a dull film", "not so great"])
    assert [*said] == ["good", "bad", "bad" if kind in ("rules", "automaton") else "good"]
    assert json.loads(OVERVIEWS.render(whyso.load(path), "json")) == json.loads(path.read_bytes())


@pytest.mark.integration
@settings(max_examples=250)
@given(st.data())
def test_a_damaged_file_is_refused_or_works(tmp_path_factory, data):
    kinds = (*(f"glassbox-{kind}" for kind in KINDS), "overview", "tradeoff", "probing", "account")
    path = tmp_path_factory.getbasetemp() / "damaged-box.json"
    path.write_text(damaged(SAMPLES / f"{data.draw(st.sampled_from(kinds))}-v1.json", data))
    try:
        found = whyso.load(path)
    except whyso.FileError as error:
        assert "damaged-box.json" in str(error)
        return
    assert "\x1b" not in str(found) + found._repr_html_()
    if isinstance(found, whyso.GlassBox):
        assert whyso.explain(found, "not so great a film").trust.fits.passed
