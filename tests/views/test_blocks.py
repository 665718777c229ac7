"""A report that is written by hand, as a new feature would write it, in every medium."""

from typing import get_args

import pytest
from rich.cells import cell_len

from whyso.core.bodies import Body
from whyso.views import blocks, html
from whyso.views.blocks import Cell, Columns, Fold, Heading, Only, Paragraph, Report, Table
from whyso.views.explanation.bodies.table import BODY_VIEWS
from whyso.views.formats import Views
from whyso.views.picture import report as picture
from whyso.views.terminal import report as terminal


def build_report(content):
    return Report("Does it behave?", content, "seed=0")


VIEWS = Views("a check", ("txt", "html", "svg"), f"{__name__}:build_report")


def formats_with(text, content):
    return [name for name in VIEWS.formats if text in VIEWS.render(content, name).decode()]


@pytest.mark.parametrize("table", [terminal.DRAWERS, html.TEMPLATES, picture.DRAWERS])
def test_each_medium_says_what_it_does_with_each_block(table):
    assert {*table} == {*blocks.Block.__subclasses__()} - {Only}


def test_each_body_has_a_view():
    assert {*BODY_VIEWS} == {*get_args(Body)}


def test_blocks_reach_the_media_that_they_are_for():
    content = [
        Columns([[Heading("Left")], [Only(["page"], [Paragraph("Right")])]]),
        Fold("More", [Table(["test", "rate"], [["negation", Cell("12%", "3 rows")]])]),
    ]
    assert formats_with("Left", content) == ["txt", "html", "svg"]
    assert formats_with("Right", content) == ["html"]
    assert formats_with("3 rows", content) == ["txt", "html"]


def test_empty_blocks_can_be_drawn():
    empty = [Table([], []), Table(["a", "b"], []), blocks.BarChart([], 0), blocks.Plots([])]
    empty += [blocks.Checklist([]), blocks.Legend(""), blocks.Panel([]), Paragraph("")]
    assert formats_with("seed=0", empty) == ["txt", "html", "svg"]


def test_a_wide_table_is_split_on_a_terminal():
    row = ["name", *(f"figure-{at}" for at in range(8))]
    lines = VIEWS.terminal([Table([], [row])], 40, None).splitlines()
    assert max(map(cell_len, lines)) <= 40
    parts = [line.split() for line in lines if line.startswith("  name")]
    assert [figure for _, *figures in parts for figure in figures] == row[1:]


def test_a_listing_is_cut_on_a_terminal_but_never_wrapped():
    long = "if " + "very " * 30 + "long:"
    content = [blocks.Listing([blocks.ListingLine(long, "+1", 0.5)] * 5, shown=2)]
    shown = VIEWS.terminal(content, 40, None)
    assert (shown.count(f"  {long}  +1\n"), "and 3 more" in shown) == (2, True)
    assert VIEWS.render(content, "txt").decode().count(long) == 5
