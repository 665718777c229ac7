"""The blocks that show an input on a terminal: highlighted text, a map of an image, and links."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from whyso.views import blocks, palette
from whyso.views.links import lay_out
from whyso.views.passage import TextRun, wrap
from whyso.views.terminal.screen import Parts, Screen, indented

# By strength: coloured letters, a muted ground, a vivid one. Each reads on light and on dark.
_SUPPORTS = ("#2f81f7", "#ffffff on #4a72a8", "bold #ffffff on #0b5fdc")
_OPPOSES = ("#d9680a", "#ffffff on #9a6a42", "bold #ffffff on #c24e00")
_UNSIGNED = ("#9a6df0", "#ffffff on #7563a8", "bold #ffffff on #7440d6")
_NEGATIVE = ("#10a38c", "#ffffff on #4a7d76", "bold #ffffff on #087a68")
_BRACKETS = {"deleted": ("[-", "-]"), "inserted": ("{+", "+}")}
_WORD_JOINER = "\u2060"  # No line breaks at it.
_UNREAD_SHOWN = 120
_MAX_MAP_COLUMNS = 64
_MAX_MAP_ROWS = 20


def draw_highlights(block: blocks.Highlights, screen: Screen) -> Parts:
    """Draw coloured lines, or without colour, lines with signs under them."""
    for passage in block.texts:
        yield Text()
        if passage.title:
            yield indented(Text(passage.title, "dim"))
        yield from _lines(passage.with_unread_cut(_UNREAD_SHOWN), screen)
    if block.values:
        yield Text()
    for passage in block.values:
        yield from _lines(passage.as_line(), screen)


def draw_generated_text(block: blocks.GeneratedText, screen: Screen) -> Parts:
    """Draw the output as one more text."""
    return draw_highlights(blocks.Highlights([block.passage]), screen)


def draw_quotation(block: blocks.Quotation, screen: Screen) -> Parts:
    """Draw the text, and under it its source and caption."""
    yield from _lines(block.runs, screen)
    yield indented(indented(Text.assemble((f"{block.source}: ", "dim"), block.caption)))


def draw_footnotes(block: blocks.Footnotes, screen: Screen) -> Parts:
    """Draw the answer, with each claim's footnotes or what is wrong with it."""
    runs = []
    for claim in block.claims:
        marks = [*claim.numbers, *([claim.tag.text] if claim.tag else [])]
        after = " " * bool(marks) + "".join(f"[{mark}]" for mark in marks)
        runs += [TextRun(claim.before), *claim.runs, TextRun(after)]
    yield Text()
    yield from _lines([run for run in (*runs, TextRun(block.after)) if run.text], screen)


def draw_legend(block: blocks.Legend, screen: Screen) -> Parts:
    """Draw a sample of each mark with its meaning."""
    keys = []
    for meaning, strength in ((block.positive, 1), (block.negative, -1)):
        run = TextRun("", 0, strength, signed=block.signed)
        sample = (f" {_sign(run)} ", _style(run)) if screen.colours else _sign(run)
        if meaning:
            keys.append(Text.assemble(sample, f" {meaning}"))
    keys += [Text(_bracketed(run).text, _style(run)) for run in block.edits]
    if block.has_unread:
        sample = ("struck out" if screen.colours else "...", "dim strike")
        keys.append(Text.assemble(sample, " unread"))
    if keys:
        yield Text()
        yield indented(Text("   ").join(keys))


def draw_overlay(block: blocks.ImageOverlay, screen: Screen) -> Parts:
    """Draw the image as rows of signs, with the top regions' numbers among them."""
    picture = block.picture
    aspect = picture.height / picture.width / 2  # A character is twice as tall as wide.
    columns = max(4, min(screen.inner, _MAX_MAP_COLUMNS, round(_MAX_MAP_ROWS / aspect)))
    rows = min(max(1, round(columns * aspect)), _MAX_MAP_ROWS)
    ys = ((np.arange(rows) + 0.5) * picture.height / rows).astype(int)
    xs = ((np.arange(columns) + 0.5) * picture.width / columns).astype(int)

    def cell(region: int) -> TextRun:
        strength = block.strengths[region] if region >= 0 else 0.0
        if not palette.opacity(strength):
            return TextRun("·")
        return TextRun("+" if strength > 0 else "-", strength=strength)

    cells = [[*map(cell, row)] for row in picture.regions[np.ix_(ys, xs)].tolist()]
    for badge in reversed(block.badges):
        digits = [TextRun(c, strength=block.strengths[badge.feature]) for c in str(badge.feature)]
        start = min(max(0, round(badge.x * columns - len(digits) / 2)), columns - len(digits))
        cells[min(int(badge.y * rows), rows - 1)][start : start + len(digits)] = digits
    yield Text()
    yield indented(Text(block.name, "dim"))
    for row in cells:
        yield Text.assemble("  ", *((run.text, _style(run) or "dim") for run in row))


def draw_links(block: blocks.WordLinks, screen: Screen) -> Parts:
    """Draw a line of text under its links, if it fits."""
    if (layout := lay_out(block, screen.inner, cell_len)) is None:
        return
    widths = [cell_len(cell.text) for cell in layout.cells]
    middles = [end - width // 2 - 1 for end, width in zip(accumulate(widths), widths, strict=True)]
    for level in reversed(range(layout.levels)):
        row = [(" ", "")] * (sum(widths) + 1)
        for link in sorted(layout.links, key=lambda each: -each.level):
            left, right = middles[link.left], middles[link.right]
            colour = palette.side(link.strength)
            if link.level > level:
                row[left] = row[right] = ("│", colour)
            elif link.level == level:
                sign = "+" if link.strength > 0 else "−"
                label = next((t for t in (f" {link.label} ", sign) if len(t) < right - left), "")
                start = "┌" if row[left][0] == " " else "├"
                end = "┐" if row[right][0] == " " else "┤"
                drawn = start + label.center(right - left - 1, "─") + end
                row[left : left + len(drawn)] = [(character, colour) for character in drawn]
        yield Text.assemble("  ", *row[: sum(widths)])
    words = ((cell.text, "dim" if cell.feature is None else "bold") for cell in layout.cells)
    yield Text.assemble("  ", *words)
    yield Text()


def _lines(runs: Sequence[TextRun], screen: Screen) -> Parts:
    for wrapped in wrap([_bracketed(run, _WORD_JOINER) for run in runs], screen.inner, cell_len):
        line = [
            replace(run, text=run.text.replace(_WORD_JOINER, "")) if run.edit else run
            for run in wrapped
        ]
        yield Text.assemble("  ", *((run.text, _style(run)) for run in line))
        if not screen.colours and (signs := "".join(map(_signs_under, line))).strip():
            yield Text(f"  {signs}")


def _bracketed(run: TextRun, glue: str = "") -> TextRun:
    """Return an edit as git writes it in a word diff, and any other run as it is."""
    if not run.edit:
        return run
    before, after = _BRACKETS[run.edit]
    return replace(run, text=glue.join([*before, run.text, *after]))


def _style(run: TextRun) -> str:
    if run.unread:
        return "dim strike"
    if run.focus:
        return "bold underline"
    if run.edit:
        return f"bold {palette.EDITS[run.edit]}"
    positive, negative = (_SUPPORTS, _OPPOSES) if run.signed else (_UNSIGNED, _NEGATIVE)
    return ("", *(positive if run.strength > 0 else negative))[_level(run.strength)]


def _level(strength: float) -> int:
    """Return how strongly a run is marked, from 0 to 3."""
    return sum(abs(strength) >= step for step in (palette.FAINTEST, 0.3, 0.6))


def _sign(run: TextRun) -> str:
    if run.strength < 0:
        return "-"
    return "+" if run.signed else "*"


def _signs_under(run: TextRun) -> str:
    """Return up to three signs under each word of the run."""
    if run.unread:
        signs = "..."
    elif run.focus:
        signs = "^^^"
    else:
        signs = _sign(run) * _level(run.strength)
    return " ".join(signs[:width].ljust(width) for width in map(cell_len, run.text.split(" ")))
