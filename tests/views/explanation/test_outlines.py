"""Trees and rule lists, and their fit at each size."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from rich.cells import cell_len

import whyso
from tests.support import SENTIMENT, good_and_not_bad, lime, rendered, rugged_game
from tests.views.explained import on_terminal

TEXT = "a good plot , a bad cast"


def explained(surrogate):
    return lime(good_and_not_bad, TEXT, target=1, surrogate=surrogate)


def test_a_tree_is_drawn_with_the_path_taken():
    lines = [" ".join(line.split()) for line in str(explained("tree")).splitlines()]
    (marked,) = (line for line in lines if "◀" in line)
    assert marked.startswith("4.7%")
    assert marked.endswith("├─ with “bad” ◀ this text")
    assert sum(line.startswith("95.3%") and "with “good”" in line for line in lines) == 1


@pytest.mark.parametrize(
    ("surrogate", "decides"), [("tree", "with “bad”"), ("rules", "any other edit")]
)
def test_a_page_marks_what_decides_the_input(browser, tmp_path, surrogate, decides):
    why = explained(surrogate)
    why.save(tmp_path / "why.html")
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((tmp_path / "why.html").as_uri())
    marked = page.locator(".whyso-outline [aria-current]").inner_text()
    assert decides in marked
    assert f"{why.predict():.1%}" in marked
    assert "100%" in page.locator(".whyso-sizes").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("format", ["txt", "csv", "svg"])
def test_every_view_holds_the_rule(format):
    shown = rendered(explained("rules"), format).decode("utf-8-sig")
    assert "“good” is kept and “bad” is left out" in shown


@given(st.integers(1, 9), st.sampled_from(["tree", "rules"]), st.sampled_from([30, 60]))
@settings(max_examples=12)
def test_a_large_surrogate_stays_within_the_width(size, surrogate, width):
    game = rugged_game(9, seed=size)
    shown = on_terminal(lime(game, game.text, surrogate=surrogate, complexity=size), width, None)
    assert max(map(cell_len, shown.splitlines())) <= width
    assert shown.count("◀") == 1


def test_the_trade_off_is_plotted():
    why = explained("tree")
    axes = why.plot_tradeoff()
    sizes, fits = axes.lines[0].get_data()
    pyplot.close(axes.figure)
    assert list(sizes) == [0, 1, 2, 3, 4, 5]
    assert fits[0] <= 0 < fits[1] < 0.8
    assert fits[2:] == pytest.approx([1] * 4)
    with pytest.raises(whyso.Error, match="complexity=5"):
        whyso.explain(SENTIMENT, TEXT).plot_tradeoff()
