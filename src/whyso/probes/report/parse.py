"""A tree that a probe recovered, against the gold one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rich.cells import cell_len

from whyso.formatting import one_line
from whyso.probes.result import Edge, Parse
from whyso.views.blocks import Block, CustomBlock, Only, Paragraph


@dataclass(frozen=True)
class Arch:
    """An edge between two words, in pixels. A shared one is in both trees."""

    left: float
    right: float
    height: float
    is_shared: bool


def parse_block(parse: Parse) -> Block:
    """Return the two trees: drawn on a page, and on a terminal as the edges that differ."""
    words = [one_line(word, 24) for word in parse.words]
    widths = [max(8 * cell_len(word) + 16, 34) for word in words]
    middles = [70 + end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    shared = {*parse.gold} & {*parse.recovered}

    def arches(edges: Sequence[Edge]) -> list[Arch]:
        return [
            Arch(middles[a] + 3, middles[b] - 3, 16 + 13 * min(b - a, 12), (a, b) in shared)
            for a, b in edges
        ]

    def room_for(drawn: list[Arch]) -> float:
        return 30 + 0.75 * max((arch.height for arch in drawn), default=0)

    def unshared(edges: Sequence[Edge]) -> str:
        listed = (f"{words[a]}–{words[b]}" for a, b in edges if (a, b) not in shared)
        return ", ".join(listed) or "none"

    gold, recovered = arches(parse.gold), arches(parse.recovered)
    view = {
        "words": [*zip(middles, words, strict=True)],
        "gold": gold,
        "recovered": recovered,
        "above": room_for(gold),
        "below": room_for(recovered),
        "width": 80 + sum(widths),
    }
    found = f"layer {parse.layer} gets {len(shared)} of {len(parse.gold)} edges"
    missed, wrong = f"missed: {unshared(parse.gold)}", f"wrong: {unshared(parse.recovered)}"
    blocks = [
        Paragraph(f"A typical sentence: {found}.", "muted"),
        CustomBlock("probes/report/parse.html", view),
        Only(["terminal"], [Paragraph(" ".join(words)), Paragraph(missed), Paragraph(wrong)]),
        Paragraph("Edges have no direction, and punctuation is left out.", "muted"),
    ]
    return Only(["page", "terminal"], blocks)
