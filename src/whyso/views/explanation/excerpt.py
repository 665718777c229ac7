"""The part of an input that a notice has room for, with what it names marked."""

from collections.abc import Sequence
from dataclasses import replace

from whyso.formatting import abridged
from whyso.views.passage import Passage, TextRun

_ROOM = 700  # The characters of the input that fit on the page.
_MAX_FIELDS = 5
_GAP = 3  # The length of " … ".
_CONTEXT_LENGTHS = (160, 80, 40, 20, 0)


def excerpts(texts: list[Passage], ranked: Sequence[int], named: int) -> tuple[list[Passage], bool]:
    """Return the input, cut around its marked features until it fits, and whether it was cut.

    `ranked` lists the marked features, the most important first. The first `named` are always
    shown, shortened if need be, and the others as far as there is room.
    """
    ranks = {feature: rank for rank, feature in enumerate(ranked)}

    def best_rank(text: Passage) -> int:
        return min((ranks[run.feature] for run in text.runs if run.feature in ranks), default=_ROOM)

    leading = sorted(range(len(texts)), key=lambda at: best_rank(texts[at]))[:_MAX_FIELDS]
    kept = [texts[at] for at in sorted(leading)]
    rooms = _share_room([text.length for text in kept], _ROOM)
    cut = [_excerpt(text, ranks, named, room) for text, room in zip(kept, rooms, strict=True)]
    return cut, len(kept) < len(texts) or sum(text.length for text in kept) > _ROOM


def _excerpt(text: Passage, ranks: dict[int, int], named: int, room: int) -> Passage:
    runs = [replace(run, text=run.text.replace("\n", " ")) for run in text.runs]
    if text.length <= room:
        return Passage(text.title, runs)
    shown = _marked_texts(runs, ranks, named, room)
    runs = [
        replace(run, text=shown[at]) if at in shown else TextRun(run.text)
        for at, run in enumerate(runs)
        # What the model did not read, and what a change put in, are no context.
        if at in shown or not (run.unread or run.edit == "inserted")
    ]
    tries = [Passage(text.title, Passage(None, runs).excerpt(n)) for n in (room, *_CONTEXT_LENGTHS)]
    return next((each for each in tries if each.length <= room + _GAP), tries[-1])


def _marked_texts(
    runs: list[TextRun], ranks: dict[int, int], named: int, room: int
) -> dict[int, str]:
    """Return the text to show for each marked run that fits, by its position."""
    marked = [(ranks[run.feature], at) for at, run in enumerate(runs) if run.feature in ranks]
    firsts = {rank: at for rank, at in reversed(marked) if rank < named}
    lengths = _share_room([len(runs[at].text) + _GAP for at in firsts.values()], room)
    texts = [runs[at].text for at in firsts.values()]
    shown = {
        at: abridged(runs[at].text, texts, max(length - _GAP, 2))
        for at, length in zip(firsts.values(), lengths, strict=True)
    }
    left = room - sum(lengths)
    for _, at in sorted(marked):
        if at not in shown and len(runs[at].text) + _GAP <= left:
            shown[at] = runs[at].text
            left -= len(shown[at]) + _GAP
    return shown


def _share_room(wanted: list[int], room: int) -> list[int]:
    """Share the room equally, and hand on what the shorter ones do not need."""
    given = [0] * len(wanted)
    for done, at in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        given[at] = min(wanted[at], room // (len(wanted) - done))
        room -= given[at]
    return given
