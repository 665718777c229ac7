"""The one-page notice for a person who is owed an explanation."""

from collections.abc import Iterator
from dataclasses import replace

from whyso.core.explanation import Explanation
from whyso.formatting import sentences
from whyso.views.blocks import Block, Heading, Highlights, Legend, Only, Panel, Paragraph, Report
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.edits import left_out
from whyso.views.explanation.excerpt import excerpts
from whyso.views.explanation.highlights import input_passages
from whyso.views.explanation.names import input_noun, is_signed
from whyso.views.explanation.prose.account import plain_account
from whyso.views.explanation.prose.words import MAX_PLAIN_NAMES
from whyso.views.explanation.regions import image_overlay
from whyso.views.passage import Passage, TextRun

_LIMITS = (
    "This page describes how the system behaved in tests. It does not show that the answer is "
    "right or fair. If you think that it is wrong, tell whoever gave you this page."
)
_EDIT_MEANINGS = {"deleted": "taken out", "inserted": "put in"}


def build_report(why: Explanation) -> Report:
    """Return the input and the account of it under headings. It prints on one sheet."""
    view, account = body_view(why), plain_account(why)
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
        blocks.append(Only(["terminal"], [*_bracketed_input(texts, cut_note)]))
    sections = {
        "The decision": account.decision,
        "The main reasons": account.reasons,
        "What would have changed it": account.change,
        "Things that should not matter": account.fairness,
        "How sure this explanation is": sentences(account.sureness, account.cautions),
    }
    for heading, text in sections.items():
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

    texts = [Passage(t.title, [*map(struck, t.runs)]) for t in input_passages(view.why, strengths)]
    ranked = [*dict.fromkeys([*view.named_reasons(), *changed])]
    return excerpts(texts, ranked, min(len(ranked), MAX_PLAIN_NAMES))


def _coloured_input(
    view: BodyView, texts: list[Passage], strengths: list[float]
) -> Iterator[Block]:
    why = view.why
    if overlay := image_overlay(why):
        badges = [badge for badge in overlay.badges if strengths[badge.feature]]
        yield replace(overlay, strengths=strengths, badges=badges, small=True)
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


def _bracketed_input(texts: list[Passage], cut_note: str) -> Iterator[Block]:
    """Yield the input for a letter or a mail, in which signs under words would not stay there."""
    yield Heading("The text")
    for text in texts:
        runs = [run for run in text.runs if run.edit != "inserted"]
        line = " ".join("".join(f"[{r.text}]" if r.marked else r.text for r in runs).split())
        yield Paragraph(f"{text.title}: “{line}”" if text.title else f"“{line}”")
    is_marked = any(run.marked for text in texts for run in text.runs)
    key = "Square brackets mark the parts that this page is about." if is_marked else ""
    yield Paragraph(sentences(key, cut_note))
