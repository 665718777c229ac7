"""A report as a page and in a notebook."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from tests.views.explained import ARABIC, HOSTILE, TEXT, explained


def page_of(browser, why, tmp_path, width=900, **options):
    why.save(tmp_path / "why.html")
    page = browser.new_context(
        offline=True, viewport={"width": width, "height": 700}, **options
    ).new_page()
    page.events = []
    for kind in ("request", "dialog", "console", "pageerror"):
        page.on(kind, page.events.append)
    page.goto((tmp_path / "why.html").as_uri())
    return page


def contrast(one, other):
    """As WCAG defines it."""

    def luminance(colour):
        channel = np.asarray(colour[:3]) / 255
        linear = np.where(channel <= 0.04045, channel / 12.92, ((channel + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    return max(luminance(one), luminance(other)) / min(luminance(one), luminance(other))


def worst_contrast(page):
    """Of the text in each highlighted word, measured on the pixels."""
    spans = page.locator(".whyso-text span[style*=background]").all()
    assert len(spans) >= 4
    ratios = []
    for span in spans:
        colours = Image.open(io.BytesIO(span.screenshot())).convert("RGB").getcolors(10**6)
        ink = list(map(int, re.findall(r"\d+", span.evaluate("e => getComputedStyle(e).color"))))
        ratios.append(contrast(ink, max(colours)[1]))
    return min(ratios)


def test_a_weight_within_its_error_gets_no_colour():
    why = explained()
    noise = [
        f.text
        for f, w, e in zip(why.features, why.weights, why.stderr, strict=True)
        if abs(w) < 1.96 * e
    ]
    coloured = re.findall(r'title="[^"]*" style="background[^"]*">([^<]*)', why._repr_html_())
    assert noise
    assert 0 < len(coloured) <= len(why.features) - len(noise)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_is_complete_and_readable_offline(browser, tmp_path, scheme):
    why = explained()
    page = page_of(browser, why, tmp_path, color_scheme=scheme)
    assert len(page.events) == 1  # The page itself.
    assert page.locator(".whyso-text").inner_text() == TEXT
    assert why.trust.verdict in page.inner_text("body")
    assert page.locator(".whyso-interval").count() == 10
    assert worst_contrast(page) >= 4.5
    corner = Image.open(io.BytesIO(page.screenshot())).getpixel((1, 1))
    assert (corner[0] < 50) == (scheme == "dark")


def test_a_notebook_output_is_readable_on_a_near_black_page(browser):
    page, fragment = browser.new_page(color_scheme="light"), explained()._repr_html_()
    page.set_content(f'<body style="background:#111;color:#eee">{fragment}{fragment}')
    assert worst_contrast(page) >= 4.5
    assert not re.search(r"<(script|style|svg|iframe)| id=", fragment)


def test_markup_in_a_text_or_label_stays_text_in_the_browser(browser):
    label = '"><img src=x onerror=alert(1)>'
    page = browser.new_page()
    page.set_content(explained(HOSTILE, ["a", label])._repr_html_())
    assert page.locator("script, img").count() == 0
    assert "<script>alert(1)</script>" in page.inner_text(".whyso-text")
    assert f"Why {label}?" in page.inner_text("body")


def test_right_to_left_text_runs_from_the_right(browser, tmp_path):
    page = page_of(browser, explained(ARABIC), tmp_path)
    lefts = [span.bounding_box()["x"] for span in page.locator(".whyso-text span").all()]
    assert lefts == sorted(lefts, reverse=True)
    assert len(lefts) == 4
    assert min(lefts) > 450


def test_the_page_fits_a_phone(browser, tmp_path):
    page = page_of(browser, explained(f"{TEXT} {'x' * 90}"), tmp_path, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
