"""Saving, loading and showing an `Evaluation`."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

import whyso
from tests.evaluation.helpers import TEXTS
from tests.support import SAMPLES, SENTIMENT, damaged

EVALUATION_SAMPLES = sorted(SAMPLES.glob("evaluation-*-v1.json"))


def test_the_report_keeps_faithfulness_apart_and_text_as_text(browser, tmp_path):
    found = whyso.evaluate(SENTIMENT, TEXTS, {"<b>mine</b>\x1b": "lime", "=loo": "occlusion"})
    found.save(tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 380, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    text = page.inner_text("main")
    assert (
        text.index("UNDER MASKING")
        < text.index("Only faithfulness ranks")
        < text.index("STABILITY")
    )
    assert "<b>mine</b>\\x1b" in text
    assert page.locator("polyline").count() == 4 * 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert b"'=loo" in saved(found, tmp_path / "a.csv")
    found.save(tmp_path / "report.json")
    assert whyso.load(tmp_path / "report.json") == found


def saved(result, path):
    result.save(path)
    return path.read_bytes()


def test_version_1_still_opens_whole(tmp_path):
    assert [whyso.load(sample).subject for sample in EVALUATION_SAMPLES] == ["attention", "methods"]
    for sample in EVALUATION_SAMPLES:
        assert json.loads(saved(whyso.load(sample), tmp_path / "a.json")) == json.loads(
            sample.read_bytes()
        )


@settings(max_examples=150)
@given(data=st.data())
def test_whatever_loads_can_be_shown(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "evaluation.json"
    path.write_text(damaged(data.draw(st.sampled_from(EVALUATION_SAMPLES)), data))
    with suppress(whyso.FileError):
        loaded = whyso.load(path)
        assert not any(
            b"\x1b" in saved(loaded, path.with_suffix(s)) for s in (".txt", ".html", ".csv")
        )
