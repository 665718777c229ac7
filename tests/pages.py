"""A page in a real browser, on which any error is a failure."""

import os
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def visiting(browser, address, **options):
    """It also fails if the page asks any other server for anything."""
    context, faults = browser.new_context(**options), []
    page, own = context.new_page(), (address.rsplit("/", 2)[0], "data:", "blob:")
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    try:
        page.goto(address)
        yield page
    finally:
        context.close()
    assert not faults, faults


def look(page, name):
    """Nothing may stick out sideways. With WHYSO_SCREENSHOTS, a picture is kept in that folder."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    if folder := os.environ.get("WHYSO_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


def likes_great(body, number):
    """The reply of a /predict route behind a page."""
    return [
        [{"label": "good", "score": float("great" in text)}, {"label": "bad", "score": 0.5}]
        for (text,) in body["inputs"]
    ]


def texts_sent(server):
    return sum(len(each.body["inputs"]) for each in server.requests)
