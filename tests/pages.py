"""Opening pages in a real browser, where any error of the page fails the test."""

import os
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def visiting(browser, address, **options):
    """Yield an open page. Fail if it logs an error, or asks another server for anything."""
    context, errors = browser.new_context(**options), []
    page, allowed = context.new_page(), (address.rsplit("/", 2)[0], "data:", "blob:")
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on(
        "request", lambda request: request.url.startswith(allowed) or errors.append(request.url)
    )
    try:
        page.goto(address)
        yield page
    finally:
        context.close()
    assert not errors, errors


def look(page, name):
    """Check that nothing overflows sideways, and save a screenshot in WHYSO_SCREENSHOTS if set."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    if folder := os.environ.get("WHYSO_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


def likes_great(body, number):
    """Return the reply of a scripted /predict route, whose score rises with the word "great"."""
    return [
        [{"label": "good", "score": float("great" in text)}, {"label": "bad", "score": 0.5}]
        for (text,) in body["inputs"]
    ]


def texts_sent(server):
    """Count the inputs that a scripted server has received."""
    return sum(len(each.body["inputs"]) for each in server.requests)
