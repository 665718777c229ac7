"""The one-page notice for a person who is owed an explanation."""

import textwrap
from dataclasses import replace
from functools import partial

from whyso.core.bodies import Selection
from whyso.core.explanation import Explanation
from whyso.views import html
from whyso.views.explanation.highlights import passages
from whyso.views.explanation.names import is_signed, label_name, subject
from whyso.views.explanation.page import image_sources
from whyso.views.explanation.prose.account import account, named_strengths
from whyso.views.explanation.regions import regions
from whyso.views.passage import Passage, Run

TITLE = "Why this decision was made"
_INTRODUCTION = "A computer system assessed this {}. This page tells what it did, and why."
_LIMITS = (
    "This page describes how the system behaved in tests. It does not show that the answer is "
    "right or fair. If you think that it is wrong, tell whoever gave you this page."
)
_ROOM = 700  # The characters of the input that fit on the page.
_MOST_FIELDS = 5


def page_file(why: Explanation, theme: str) -> str:
    """It prints on one sheet."""
    return html.page(TITLE, card(why), theme)


def card(why: Explanation) -> str:
    shares, shown = named_strengths(why), regions(why)
    if shown:
        named = [badge for badge in shown.badges if shares[badge.feature]]
        shown = replace(shown, strengths=shares, badges=named)
    texts, shortened = _excerpts(passages(why, shares))
    kinds = dict.fromkeys(run.edit for text in texts for run in text.runs if run.edit)
    return html.render(
        "explanation/notice.html",
        title=TITLE,
        introduction=_INTRODUCTION.format(subject(why)),
        sections=_sections(why),
        view={"regions": shown},
        images=image_sources(shown) if shown else None,
        passages=texts,
        shortened=shortened,
        tips=[""] * len(why.features),
        keys=("", "") if kinds else _keys(why, shares),
        signed=is_signed(why),
        edits=[
            Run({"deleted": "taken out", "inserted": "put in"}[kind], edit=kind) for kind in kinds
        ],
        limits=_LIMITS,
    )


def text_file(why: Explanation, theme: str) -> str:
    """The same without the input, for a letter or a mail."""
    return draw(why, 78, None) + "\n"


def draw(why: Explanation, width: int, colours: object) -> str:
    filled = partial(textwrap.fill, width=width, break_on_hyphens=False)
    parts = [f"{TITLE}\n\n{filled(_INTRODUCTION.format(subject(why)))}"]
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


def _excerpts(texts: list[Passage]) -> tuple[list[Passage], bool]:
    """The input, cut down around its marked parts until it fits, and whether it was cut."""
    marked_first = sorted(texts, key=lambda text: not any(run.marked for run in text.runs))
    kept = [text for text in texts if any(text is each for each in marked_first[:_MOST_FIELDS])]
    room, cut = _ROOM // max(len(kept), 1), []
    for text in kept:
        tries = (text.excerpt(around) for around in (room, 160, 80, 40, 20, 0))
        runs = next((each for each in tries if Passage(None, each).length <= room), text.excerpt(0))
        cut.append(Passage(text.title, _at_most(runs, room)))
    return cut, len(kept) < len(texts) or any(text.length > room for text in kept)


def _at_most(runs: list[Run], room: int) -> list[Run]:
    shown: list[Run] = []
    for run in runs:
        text = run.text.replace("\n", " ")
        if len(text) > room:
            return [*shown, replace(run, text=text[:room] + "…")]
        shown.append(replace(run, text=text))
        room -= len(text)
    return shown
