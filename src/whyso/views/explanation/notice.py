"""The one-page notice for a person who is owed an explanation."""

import textwrap
from dataclasses import replace
from functools import partial

from whyso.core.bodies import CounterfactualBody, Selection
from whyso.core.explanation import Explanation
from whyso.views import html
from whyso.views.explanation.decisions import flips
from whyso.views.explanation.excerpt import excerpts
from whyso.views.explanation.highlights import passages
from whyso.views.explanation.names import is_signed, label_name, subject
from whyso.views.explanation.page import image_sources
from whyso.views.explanation.prose.account import account, named_reasons, named_strengths
from whyso.views.explanation.prose.weights import strongest_first, told_edit
from whyso.views.explanation.prose.words import MOST_NAMES
from whyso.views.explanation.regions import regions
from whyso.views.explanation.trials import left_out
from whyso.views.passage import Passage, TextRun

TITLE = "Why this decision was made"
_INTRODUCTION = "A computer system assessed this {}. This page tells what it did, and why."
_LIMITS = (
    "This page describes how the system behaved in tests. It does not show that the answer is "
    "right or fair. If you think that it is wrong, tell whoever gave you this page."
)
_SHORTENED = "Only a part is shown here."


def page_file(why: Explanation, theme: str) -> str:
    """It prints on one sheet."""
    return html.page(TITLE, card(why), theme)


def card(why: Explanation) -> str:
    shares, shown = named_strengths(why), regions(why)
    if shown:
        named = [badge for badge in shown.badges if shares[badge.feature]]
        shown = replace(shown, strengths=shares, badges=named)
    texts, shortened = _input(why)
    runs = [run for text in texts for run in text.runs]
    kinds = dict.fromkeys(run.edit for run in runs if run.edit)
    struck = f"{left_out(why)} in the test that changed the answer"
    return html.render(
        "explanation/notice.html",
        title=TITLE,
        introduction=_INTRODUCTION.format(subject(why)),
        sections=_sections(why),
        view={"regions": shown},
        images=image_sources(shown) if shown else None,
        passages=texts,
        shortened=_SHORTENED * shortened,
        has_unread=any(run.unread for run in runs),
        left_out=struck * any(run.struck for run in runs),
        tips=[""] * len(why.features),
        keys=("", "") if kinds else _keys(why, shares),
        signed=is_signed(why),
        edits=[
            TextRun({"deleted": "taken out", "inserted": "put in"}[kind], edit=kind)
            for kind in kinds
        ],
        limits=_LIMITS,
    )


def text_file(why: Explanation, theme: str) -> str:
    """The same as plain text, for a letter or a mail."""
    return draw(why, 78, None) + "\n"


def draw(why: Explanation, width: int, colours: object) -> str:
    filled = partial(textwrap.fill, width=width, break_on_hyphens=False)
    parts = [f"{TITLE}\n\n{filled(_INTRODUCTION.format(subject(why)))}"]
    texts, shortened = _input(why)
    if texts:
        is_marked = any(run.marked for text in texts for run in text.runs)
        notes = ["Square brackets mark the parts that this page is about."] * is_marked
        lines = [*map(_bracketed, texts), " ".join(notes + [_SHORTENED] * shortened)]
        parts.append("\n".join(["The text", *(filled(line) for line in lines if line)]))
    parts += [f"{heading}\n{filled(text)}" for heading, text in _sections(why)]
    return "\n\n".join([*parts, filled(_LIMITS)])


def _sections(why: Explanation) -> list[tuple[str, str]]:
    told = account(why)
    sections = {
        "The decision": told.decision,
        "The main reasons": told.reasons,
        "What would have changed it": told.change,
        "Things that should not matter": told.fairness,
        "How sure this explanation is": f"{told.sureness} {told.cautions}".strip(),
    }
    return [(heading, text) for heading, text in sections.items() if text]


def _keys(why: Explanation, shares: list[float]) -> tuple[str, str]:
    target = "the output" if why.output else f"“{label_name(why, why.target)}”"
    up, down = f"counted for {target}", f"counted against {target}"
    if isinstance(why.body, Selection) or not is_signed(why):
        up = "named below"
    elif why.model.task == "regression":
        up, down = "raised the result", "lowered the result"
    return up * (max(shares) > 0), down * (min(shares) < 0)


def _input(why: Explanation) -> tuple[list[Passage], bool]:
    """The input with the reasons and the change marked, and whether it had to be shortened."""
    named, removed = named_reasons(why), list[int]()
    if isinstance(why.body, Selection):
        removed = [*(why.body.chosen or ())] * isinstance(why.body, CounterfactualBody)
    elif (edit := told_edit(why)) and flips(why, edit.scores):
        removed = strongest_first(why, edit.removed)
    gone = {*removed}

    def struck(run: TextRun) -> TextRun:
        return replace(run, struck=run.feature in gone and not run.edit)

    whole = passages(why, named_strengths(why))
    texts = [Passage(text.title, [*map(struck, text.runs)]) for text in whole]
    ranked = [*dict.fromkeys([*named, *removed])]
    return excerpts(texts, ranked, min(len(ranked), MOST_NAMES))


def _bracketed(text: Passage) -> str:
    runs = [run for run in text.runs if run.edit != "inserted"]
    line = " ".join("".join(f"[{r.text}]" if r.marked else r.text for r in runs).split())
    return f"{text.title}: “{line}”" if text.title else f"“{line}”"
