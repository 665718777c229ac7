import pytest

from tests.citations.support import (
    OPENED,
    QUESTION,
    SOURCES,
    SPANS,
    cite,
    crates,
    reader,
    rendered,
    years,
)
from tests.pages import look, visiting

MARKUP = "<img src=x onerror=alert(1)></script> \x1b[2J' data-x='."
ANSWER = "It opened in 1967. It is 410 metres long. The ferry stopped in 1999."


def test_the_terminal_shows_footnotes_and_what_is_wrong():
    text = " ".join(
        rendered(cite(reader, QUESTION, SOURCES, ANSWER, entailment=years), "txt").split()
    )
    assert "1967. [1] It is 410 metres long. [2] The ferry stopped in 1999. [contradicted]" in text


@pytest.mark.parametrize(("theme", "width"), [("light", 1000), ("dark", 380)])
def test_choosing_a_claim_lights_its_sources(browser, tmp_path, theme, width):
    sources = {MARKUP: MARKUP, **dict(enumerate([*crates(150), *SOURCES]))}
    found = cite(reader, MARKUP, sources, f"{ANSWER} {MARKUP}", entailment=years)
    found.save(tmp_path / "cited.html", theme=theme)
    viewport = {"width": width, "height": 800}
    with visiting(browser, (tmp_path / "cited.html").as_uri(), viewport=viewport) as page:
        claims, lit = page.get_by_role("button"), page.locator("[data-lit]")
        claims.nth(0).click()
        assert lit.all_inner_texts() == [f"[1] {OPENED}"]
        pane, own = page.get_by_role("region").bounding_box(), lit.bounding_box()
        assert pane["y"] < own["y"] < pane["y"] + pane["height"]
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert lit.all_inner_texts() == [f"[2] {SPANS}"]
        look(page, f"citations-{theme}")
        claims.nth(2).click()
        assert not lit.count() and "no citation" in page.get_by_role("status").inner_text()
        assert not page.locator("img").count() and "<img src=x" in page.inner_text("main")
