"""The one-page notice for a person who is owed an explanation."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from whyso.core.explanation import Explanation
from whyso.formatting import abridged, one_line, sentences
from whyso.views.blocks import Block, Heading, Highlights, Legend, Only, Panel, Paragraph, Report
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.names import MAX_PLAIN_NAMES, input_noun, is_signed, left_out
from whyso.views.explanation.prose import plain_account
from whyso.views.passage import Passage, TextRun

_LIMITS = (
    "This page describes how the system behaved in tests. It does not show that the answer is "
    "right or fair. If you think that it is wrong, tell whoever gave you this page."
)
_EDIT_MEANINGS = {"deleted": "taken out", "inserted": "put in"}
_ROOM = 700  # The characters of the input that fit on the page.
_MAX_FIELDS = 5
_MAX_VALUES, _VALUE_ROOM = 12, 40
_GAP = 3  # The length of " … ".
_CONTEXT_LENGTHS = (160, 80, 40, 20, 0)


def build_report(why: Explanation) -> Report:
    """Return the input and the account of it under headings. It prints on one sheet."""
    view = body_view(why)
    named = {*view.named_reasons()}
    strengths = [
        (1.0 if strength > 0 else -1.0) if at in named else 0.0
        for at, strength in enumerate(view.strengths())
    ]
    texts, is_cut = _marked_input(view, strengths)
    cut_note = "Only a part is shown here." if is_cut else ""
    coloured = Panel([*_coloured_input(view, texts, strengths), Paragraph(cut_note, "muted")])
    blocks: list[Block] = [Only(["page"], [coloured])]
    if texts:
        blocks.append(Only(["terminal"], [*_bracketed_input(texts, input_noun(why), cut_note)]))
    for heading, text in plain_account(view).items():
        if text:
            blocks += [Heading(heading), Paragraph(text, "large")]
    introduction = (
        f"A computer system assessed this {input_noun(why)}. This page tells what it did, and why."
    )
    return Report("Why this decision was made", blocks, _LIMITS, introduction)


def _marked_input(view: BodyView, strengths: list[float]) -> tuple[list[Passage], bool]:
    """Return the input with the reasons and the change marked, and whether it had to be cut."""
    changed = view.changed_features()
    gone = {*changed}

    def struck(run: TextRun) -> TextRun:
        return replace(run, struck=run.feature in gone and not run.edit)

    passages = [replace(each, runs=[*map(struck, each.runs)]) for each in view.passages(strengths)]
    ranked = [*dict.fromkeys([*view.named_reasons(), *changed])]
    texts = [each for each in passages if not each.is_value]
    texts, is_cut = _excerpts(texts, ranked, min(len(ranked), MAX_PLAIN_NAMES))
    values, has_more = _values([each for each in passages if each.is_value], ranked)
    return [*texts, *values], is_cut or has_more


def _values(values: list[Passage], ranked: list[int]) -> tuple[list[Passage], bool]:
    """Return the fields that fit, the marked ones first among them, and whether any did not."""

    def rank(at: int) -> int:
        feature = values[at].runs[0].feature if values[at].runs else None
        return ranked.index(feature) if feature in ranked else len(ranked)

    # What the model does not read was no part of the decision.
    read = [at for at, each in enumerate(values) if not any(run.unread for run in each.runs)]
    shown = []
    for at in sorted(sorted(read, key=rank)[:_MAX_VALUES]):
        runs = [
            replace(run, text=one_line(run.text, _VALUE_ROOM) or " ") for run in values[at].runs
        ]
        note = values[at].note if any(run.strength or run.struck for run in runs) else ""
        shown.append(replace(values[at], runs=runs, note=note))
    return shown, len(shown) < len(read)


def _coloured_input(
    view: BodyView, texts: list[Passage], strengths: list[float]
) -> Iterator[Block]:
    why = view.why
    if overlay := view.overlay(strengths):
        badges = [badge for badge in overlay.badges if strengths[badge.feature]]
        yield structs.replace(overlay, badges=badges, small=True)
    else:
        yield Highlights(texts, small=True)
    runs = [run for text in texts for run in text.runs]
    kinds = dict.fromkeys(run.edit for run in runs if run.edit)
    positive, negative = ("", "") if kinds else view.plain_legend()
    has_struck = any(run.struck for run in runs)
    yield Legend(
        positive if max(strengths) > 0 else "",
        negative if min(strengths) < 0 else "",
        signed=is_signed(why),
        edits=[TextRun(_EDIT_MEANINGS[kind], edit=kind) for kind in kinds],
        has_unread=any(run.unread for run in runs),
        struck=f"{left_out(why)} in the test that changed the answer" if has_struck else "",
    )


def _bracketed_input(texts: list[Passage], noun: str, cut_note: str) -> Iterator[Block]:
    """Yield the input for a letter or a mail, in which signs under words would not stay there."""
    yield Heading(f"The {noun}")
    for text in texts:
        runs = [run for run in text.runs if run.edit != "inserted"]
        line = " ".join("".join(f"[{r.text}]" if r.marked else r.text for r in runs).split())
        yield Paragraph(f"{text.title}: “{line}”" if text.title else f"“{line}”")
    is_marked = any(run.marked for text in texts for run in text.runs)
    key = "Square brackets mark the parts that this page is about." if is_marked else ""
    yield Paragraph(sentences(key, cut_note))


def _excerpts(texts: list[Passage], ranked: list[int], named: int) -> tuple[list[Passage], bool]:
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
