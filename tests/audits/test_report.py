"""An audit's report and its stored summary."""

import json
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.support import SAMPLES, damaged, without_new_nulls
from whyso.api.loading import schema

SAMPLE = SAMPLES / "audit-v1" / "summary.json"


@pytest.mark.parametrize("width", [360, 1100])
def test_the_report_stands_alone_and_every_finding_leads_to_examples(out, browser, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((out / "report.html").as_uri())
    assert requests == [(out / "report.html").as_uri()]
    assert page.locator("img, script, b").count() == 0
    assert "<script>alert(1)</script>" in page.locator("main").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    links = page.get_by_role("link", name="Examples").all()
    assert len(links) >= 5
    for link in links:
        assert page.locator(link.get_attribute("href")).locator(".whyso-text").first.is_visible()
    assert "“table” for good, which may be a shortcut" in page.get_by_role("list").inner_text()


@pytest.mark.integration
def test_the_summary_draws_the_same_report(out, tmp_path):
    result = whyso.load(out / "summary.json")
    result.save(tmp_path / "again.html")
    assert (tmp_path / "again.html").read_bytes() == (out / "report.html").read_bytes()
    assert not {"\x1b", "\u202e"} & {*str(result), *(out / "summary.json").read_text("utf-8")}


def test_version_1_still_opens_whole(tmp_path):
    result, stored = whyso.load(SAMPLE), json.loads(SAMPLE.read_bytes())
    assert (result.shortcuts[0].term, result.passed) == ("table", False)
    result.save(tmp_path / "again.json")
    assert without_new_nulls(json.loads((tmp_path / "again.json").read_bytes()), stored) == stored
    jsonschema.validate(stored, schema())


@given(st.data())
def test_a_damaged_summary_is_refused_or_can_be_shown(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged-audit.json"
    path.write_text(damaged(SAMPLE, data))
    with suppress(whyso.FileError):
        result = whyso.load(path)
        assert "\x1b" not in str(result) + result._repr_html_()
