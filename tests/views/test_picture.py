"""A report as PNG and SVG."""

import io
from xml.etree import ElementTree

import pytest
from matplotlib import font_manager
from PIL import Image

from tests.support import needs, rendered
from tests.views.explained import ARABIC, HOSTILE, explained
from whyso.views import palette
from whyso.views.passage import TextRun, visual_order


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


def test_an_svg_follows_the_readers_theme(browser, tmp_path):
    explained().save(tmp_path / "why.svg")
    page = browser.new_page(color_scheme="dark")
    page.goto((tmp_path / "why.svg").as_uri())
    corner = Image.open(io.BytesIO(page.screenshot())).getpixel((5, 5))
    assert "#" + bytes(corner[:3]).hex() == palette.DARK.card
