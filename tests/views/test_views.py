import csv
import io
import re
import unicodedata
from contextlib import redirect_stdout
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from matplotlib import font_manager
from PIL import Image
from rich.cells import cell_len

import whyso
from tests.support import SAMPLES, Recorder, chances, needs, rendered
from whyso.formatting import number, percent
from whyso.views import palette
from whyso.views.explanation import terminal
from whyso.views.lines import visual_order
from whyso.views.passage import TextRun

TEXT = "The plot is dull and the jokes are stale, but a great cast makes it a joy."
HOSTILE = (
    "<script>alert(1)</script> \x1b]0;x\x07\x1b[2J \x9b1m \u202eab [red]$5 or $\\bad{$ {{7*7}}"
)
ARABIC = "هذا الفيلم رائع جداً"


def reviewer(texts):
    weights = {"great": 3, "joy": 2, "dull": -1.5, "stale": -1, "رائع": 3, "script": 1}
    return chances([4 * np.tanh(sum(w for k, w in weights.items() if k in t) / 4) for t in texts])


def explained(text=TEXT, labels=("bad", "good")):
    return whyso.explain(whyso.model(reviewer, labels=labels), text, budget=200)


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


@pytest.mark.parametrize("format", ["txt", "html", "csv", "svg"])
def test_each_view_holds_the_whole_story(format):
    why = explained()
    shown = " ".join(rendered(why, format).decode("utf-8-sig").split())
    top = why.top(1)[0]
    parts = ["stale", "supports good", "log-odds", percent(why.prediction["good"]), "rely"]
    parts += [str(top.stderr)] if format == "csv" else [f"± {1.96 * top.stderr:.2f}"]
    assert [part for part in parts if part not in shown] == []


def test_without_colour_signs_stand_under_the_words():
    lines = terminal.draw(explained(), 100, None).splitlines()
    at = lines.index(f"  {TEXT}")
    assert lines[at + 1][lines[at].index("great") :].startswith("+++")
    assert lines[at + 1][lines[at].index("dull") :].startswith("--")


def test_colour_is_only_for_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def printed(stream):
        with redirect_stdout(stream):
            return str(why)

    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    why = explained()
    assert "\x1b[" in printed(Terminal())
    assert "\x1b" not in printed(io.StringIO())
    assert printed(io.TextIOWrapper(io.BytesIO(), "ascii")).isascii()
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in printed(Terminal())


@given(st.text(max_size=60) | st.just("长" * 70 + " x"), st.text(), st.sampled_from([40, 60, 80]))
def test_any_text_stays_inert_and_within_the_width(text, label, width):
    assume(text.strip())
    why = whyso.explain(whyso.model(Recorder(), labels=[label]), text, budget=200)
    shown = terminal.draw(why, width, None)
    assert max(map(cell_len, shown.split("\n"))) <= width
    for output in (shown, why._repr_html_(), repr(why), rendered(why, "json").decode()):
        assert not [c for c in output if unicodedata.category(c) == "Cc" and c not in "\n\t"]


def test_escapes_and_markup_are_shown_not_obeyed():
    shown = terminal.draw(explained(HOSTILE, ["a", "\x1b[31m[bold]"]), 100, "truecolor")
    plain = re.sub(r"\x1b\[[\d;]+m", "", shown)
    assert not re.search("[\x1b\x07\x9b\u202e]", plain)
    assert r"\x1b[31m[bold]" in plain
    assert r"\u202eab [red]" in plain


@given(st.floats(0, 1))
def test_only_certainty_reads_as_certainty(chance):
    shown = percent(chance)
    if shown[0] not in "<>":
        assert float(shown[:-1]) / 100 == pytest.approx(chance, abs=6e-4)
        assert (float(shown[:-1]) in (0, 100)) == (chance in (0, 1))


def test_numbers_keep_the_digits_that_matter():
    shown = [number(*pair) for pair in [(1234.5, 2e3), (-0.01234, 0.05), (-1e-9, 3), (2e-8, 2e-8)]]
    assert shown == ["1,234", "−0.0123", "0.00", "2.00e−08"]


def test_a_weight_within_its_error_gets_no_colour():
    why = explained()
    noise = [
        f.text
        for f, w, e in zip(why.features, why.weights, why.stderr, strict=True)
        if abs(w) < 1.96 * e
    ]
    coloured = re.findall(r'<span title="[^"]*" style="background[^"]*">([^<]*)', why._repr_html_())
    assert noise
    assert len(coloured) <= len(why.features) - len(noise)


def test_no_cell_of_a_csv_is_a_formula():
    why = whyso.explain(whyso.model(Recorder(), labels=["@cmd"]), "=1+1 é\n-2\n\t+x", unit="line")
    content = rendered(why, "csv")
    rows = list(
        csv.DictReader(io.StringIO(content.decode("utf-8-sig")), quoting=csv.QUOTE_NONNUMERIC)
    )
    assert content.startswith(b"\xef\xbb\xbf")
    assert [row["text"] for row in rows] == ["'=1+1 é", "'-2", "'+x"]
    assert [row["weight"] for row in rows] == why.weights.tolist()
    cells = [cell for row in rows for cell in row.values() if isinstance(cell, str)]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))]


@pytest.mark.parametrize(
    ("sample", "name", "reason"),
    [
        ("audit-v1/summary.json", "a.png", "an audit is not drawn as a picture"),
        ("attention-v1.json", "a.csv", "attention is not one table"),
        ("probing-v1.json", "a.docx", "a probing has no such format"),
        ("explanation-v1.json", "a.pdf", "print the .html"),
        ("comparison-v1.json", "a", "no ending"),
    ],
)
def test_an_unsuitable_name_is_refused_with_the_endings_that_work(sample, name, reason, tmp_path):
    result = whyso.load(SAMPLES / sample)
    with pytest.raises(whyso.SettingError, match=f"{reason}.* End the name in: '.txt', .*'.json'"):
        result.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("theme", "ground"), [("auto", "#ffffff"), ("dark", palette.DARK.card)])
def test_a_png_is_drawn_in_its_theme(theme, ground):
    image = Image.open(io.BytesIO(rendered(explained(), "png", theme))).convert("RGB")
    counts = {"#" + bytes(colour).hex(): n for n, colour in image.getcolors(10**6)}
    assert max(counts, key=counts.get) == ground
    assert counts[palette.SUPPORTS] > counts[palette.OPPOSES] > 500


def test_a_picture_takes_hostile_text_as_text():
    why = explained(HOSTILE + " --> & 👍🏽", ["a", "$x^$ <b>"])
    tree = ElementTree.fromstring(rendered(why, "svg"))
    assert not [node for node in tree.iter() if node.tag.endswith(("script", "}b"))]
    assert rendered(why, "png").startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error")
def test_a_picture_finds_fonts_for_other_scripts():
    installed = " ".join(font_manager.findSystemFonts())
    needs("NotoSansThai" in installed and "NotoSansCJK" in installed, "no Noto fonts")
    assert rendered(explained(f"อร่อย 喜欢 अच्छी {ARABIC}"), "png")


def test_a_picture_warns_of_what_it_cannot_draw():
    with pytest.warns(UserWarning, match="No installed font"):
        rendered(explained("great \U0010fffd"), "png")


def test_a_picture_orders_mixed_directions():
    line = [TextRun(text) for text in ("אחד", " ", "Dune", " ", "Two", " ", "שני", "!")]
    order = [run.text for run, _ in visual_order(line, right_to_left=True)]
    assert order == ["!", "שני", " ", "Dune", " ", "Two", " ", "אחד"]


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


def test_an_svg_follows_the_readers_theme(browser, tmp_path):
    explained().save(tmp_path / "why.svg")
    page = browser.new_page(color_scheme="dark")
    page.goto((tmp_path / "why.svg").as_uri())
    corner = Image.open(io.BytesIO(page.screenshot())).getpixel((5, 5))
    assert "#" + bytes(corner[:3]).hex() == palette.DARK.card


def test_a_notebook_shows_progress_and_then_the_card():
    import nbclient
    import nbformat

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            shown.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, *rest)

    shown = []
    slow = "lambda texts: time.sleep(0.6) or [len(text) for text in texts]"
    code = f"import time, whyso\nwhyso.explain({slow}, 'a bb c')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    bar, card = Client(notebook, timeout=120).execute().cells[0].outputs
    assert any(text.startswith("Explaining") for text in shown)
    assert bar.data["text/html"] == ""
    assert "How far to believe it" in card.data["text/html"]
