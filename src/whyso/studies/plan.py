"""The study file."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, TypeAlias, get_args

import msgspec
from msgspec import Meta

from whyso.core.errors import FileError, quote, quote_all
from whyso.core.records import Record
from whyso.data.decoding import name_of, read_text, unfenced, with_plain_ends
from whyso.methods.registry import ALIASES, method_names

Design: TypeAlias = Literal["trust", "choice", "simulation", "advice"]
VERSION = 1
NONE = "none"  # The condition without explanations.

_Text = Annotated[str, Meta(pattern=r"\S")]
_MOST = 200
_Few = Annotated[int, Meta(ge=1, le=_MOST)]
_ONLY_FOR = {"worse_model": "choice", "keywords": "trust", "examples": "simulation"}
_WRONG = {"trust": 0.2, "choice": None, "simulation": 0.5, "advice": 0.4}
_BACKSLASH = "write a path with / in place of \\"
# What a word processor or Windows puts in a line, and TOML does not take.
_SLIPS = {
    "[\u201c-\u201e\u2018\u2019]": 'a text needs straight quotation marks, as in "this"',
    r"[^\S \t]": "the line has an unusual space, such as a no-break one",
    r"\\": _BACKSLASH,
}
# From msgspec's terms to those of someone who writes a study file.
_TERMS = {
    "Expected `str` matching regex '\\\\S'": "a text is empty",
    "Object missing required field": "it lacks the required field",
    "`$.": "`",
    " | null": "",
    "`array`": "a [list]",
}


class Plan(Record, frozen=True, kw_only=True):
    """It is kept in the study's store."""

    design: Design
    title: _Text
    consent: _Text
    data: _Text
    model: _Text
    worse_model: _Text | None = None
    instructions: str | None = None
    text: str | None = None
    image: str | None = None
    label: str | None = None
    labels: tuple[str, ...] | None = None
    conditions: tuple[str, ...] = ()
    items: _Few = 6
    examples: _Few = 8
    rows: tuple[Annotated[int, Meta(ge=1)], ...] = ()
    wrong: Annotated[float, Meta(ge=0, le=1)] | None = None
    words: _Few = 6
    keywords: tuple[_Text, ...] = ()
    participants: Annotated[int, Meta(ge=1)] = 1_000
    budget: Annotated[int, Meta(ge=1)] | None = None
    seed: Annotated[int, Meta(ge=0)] = 0

    @property
    def methods(self) -> list[str]:
        return [name for name in self.conditions if name != NONE]

    @property
    def taught(self) -> int:
        """How many of the items come first, to learn from."""
        return self.examples if self.design == "simulation" else 0


def read_plan(path: Path) -> Plan:
    """With the defaults of its design filled in."""

    def mistake(what: str) -> FileError:
        return FileError(f"{name_of(path)} has a mistake: {what}. Correct it.")

    text = with_plain_ends(unfenced(read_text(path)))
    try:
        given = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise mistake(f"it is not TOML ({error}){_slip(text, str(error))}") from None
    if type(version := given.pop("version", VERSION)) is not int or version < 1:
        raise mistake(f"`version` is that of the file's format, {VERSION}, not {quote(version)}")
    if version > VERSION:
        raise FileError(f"{name_of(path)} is for a newer whyso. Upgrade whyso to read it.")
    keys = Plan.__struct_fields__
    for key in sorted(given.keys() - {*keys}):
        near = get_close_matches(key, keys, 1)
        hint = f"Did you mean {near[0]!r}" if near else f"The keys are {quote_all(keys)}"
        raise FileError(
            f"{name_of(path)} has an unknown key {quote(key)}. {hint}{'?' if near else '.'}"
        )
    if (design := given.get("design")) not in get_args(Design):
        found = "and it is missing" if design is None else f"not {quote(design)}"
        raise mistake(f"`design` is one of {quote_all(get_args(Design))}, {found}")
    usual = ("auto",) if design in ("trust", "choice") else (NONE, "auto")
    try:
        plan = msgspec.convert({"conditions": usual, "wrong": _WRONG[str(design)]} | given, Plan)
    except msgspec.ValidationError as error:
        told = str(error)
        for term, plain in _TERMS.items():
            told = told.replace(term, plain)
        raise mistake(told) from None
    if fault := _fault(plan, {*given}):
        raise mistake(fault)
    return msgspec.structs.replace(plan, items=len(plan.rows) - plan.taught) if plan.rows else plan


def _slip(text: str, error: str) -> str:
    """The likely cause, in the line that the error names."""
    place = re.search(r"at line ([0-9]+), column [0-9]+\)$", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    return next((f"; {told}" for slip, told in _SLIPS.items() if re.search(slip, line)), "")


def _fault(plan: Plan, given: set[str]) -> str | None:
    for key in ("data", "model", "worse_model"):
        # TOML reads "data\reviews.csv" as "data", a carriage return and "eviews.csv".
        if re.search("[\0-\x1f]", getattr(plan, key) or ""):
            return f"`{key}` holds a control character; {_BACKSLASH}"
    for key, design in _ONLY_FOR.items():
        if key in given and plan.design != design:
            return f"`{key}` is for the design {design!r} only"
    if plan.design == "choice" and not plan.worse_model:
        return "a choice needs `worse_model`, beside the better `model`"
    if plan.model == plan.worse_model:
        return "`model` and `worse_model` are the same"
    if stray := [name for name in plan.methods if name not in (*method_names(), *ALIASES)]:
        choices = quote_all([NONE, "auto", *method_names()])
        return f"the condition {quote(stray[0])} is unknown. Use one of {choices}"
    if not plan.methods or len({*plan.conditions}) < len(plan.conditions):
        return "`conditions` needs a method, and each only once"
    if plan.design == "trust" and NONE in plan.conditions:
        return f"a trust study starts without explanations anyway, so {NONE!r} is no condition"
    if plan.text and plan.image:
        return "it names both a column of texts and one of images"
    if plan.rows and (both := given & {"items", "wrong"}):
        return f"`rows` names the items, so `{min(both)}` has no place"
    if plan.rows and not plan.taught < len({*plan.rows}) == len(plan.rows):
        return f"`rows` needs more than {plan.taught} row numbers, each only once"
    if len(plan.rows) > plan.taught + _MOST:
        return f"`rows` names more than {_MOST} items"
    return None
