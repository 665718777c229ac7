"""Keeping users' text as text, and writing numbers."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby, islice, takewhile
from operator import eq

from icu4py.breakers import CharacterBreaker

from whyso.core.records import ResultWarning
from whyso.core.types import Label

# Controls, and the marks that reorder what follows them. Line feeds and tabs are left alone.
_ACTIVE = re.compile(
    "\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def sanitize(text: str) -> str:
    """The text with each character that a terminal or page would act on written as its code."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text).replace("\r\n", "\n")


def one_line(text: object, most: int = 200) -> str:
    """Inert, on one line, and cut to `most` whole characters."""
    flat = " ".join(sanitize(str(text)).split())
    if len(flat) <= most:
        return flat
    shown = list(islice(CharacterBreaker(flat, "en"), most + 1))
    return flat if len(shown) <= most else "".join(shown[: most - 1]).rstrip() + "…"


def abridged(text: str, others: Iterable[str], most: int) -> str:
    """One line of at most so many characters, which shows where it parts from the other texts."""
    flat = " ".join(text.split())
    rivals = {" ".join(other.split()) for other in others} - {flat}
    shared = max((sum(takewhile(bool, map(eq, flat, other))) for other in rivals), default=0)
    if len(flat) <= most or shared < most // 2:
        return one_line(flat, most)
    head = flat[: most // 3].rpartition(" ")[0]
    start = flat.rfind(" ", shared - most // 3, shared + 1) + 1 or shared
    return one_line(f"{head} … {flat[start:]}".strip(), most)


def ordinal(count: int) -> str:
    """As in "1st" and "12th"."""
    endings = {} if count % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{count:,}{endings.get(count % 10, 'th')}"


def in_prose(text: object, most: int) -> str:
    """One line that cannot turn the words and numbers around it right to left."""
    line = one_line(text, most)
    backward = any(unicodedata.bidirectional(character) in ("R", "AL") for character in line)
    return f"\u200e{line}\u200e" if backward else line


def messages(warnings: Iterable[ResultWarning]) -> list[str]:
    """What each warning says."""
    return [one_line(each.message, 1_000) for each in warnings]


def label_text(label: Label, most: int = 60) -> str:
    """A bare number would read as a quantity."""
    return in_prose(label, most) if isinstance(label, str) else f"label {label}"


def span_of(noun: str, numbers: Sequence[int]) -> str:
    """As in "layers 0–3, 7"."""
    ordered = sorted(numbers)
    runs = ([n for _, n in run] for _, run in groupby(enumerate(ordered), lambda p: p[1] - p[0]))
    listed = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{noun}{'s' * (len(ordered) > 1)} {listed}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(probability: float) -> str:
    """With enough digits that a near certainty never reads as one."""
    gap = min(probability, 1 - probability)
    if gap <= 0:
        return f"{probability:.0%}"
    if gap < 1e-6:
        return "<0.0001%" if probability < 0.5 else ">99.9999%"
    return f"{probability:.{max(1, math.ceil(-math.log10(gap * 100)))}%}"


def rounded_down(share: float) -> str:
    """A percentage that never reads as more than it is."""
    return f"{int(100 * share + 1e-6)}%"


def number(value: float, largest: float, sign: str = "") -> str:
    """A value, to the three digits that matter beside the largest of its kind."""
    if largest and not 1e-4 <= largest < 1e7:
        return f"{value:{sign}.2e}".replace("-", "−")
    places = max(0, 2 - math.floor(math.log10(largest))) if largest else 2
    if round(value, places) == 0:
        return f"{0:.{places}f}"
    return f"{value:{sign},.{places}f}".replace("-", "−")


def joined(names: Sequence[str], most: int = 8) -> str:
    """As in "a, b and c"."""
    shown = (
        [*names] if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    )
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def feature_name(text: str, most: int = 48) -> str:
    """Never blank, even for white space."""
    return in_prose(text, most) or ascii(text)[:most]


def percentage(share: float, places: int = 1) -> str:
    """A share to so many decimals, or to more where it would round to 0% or 100%."""
    exact = round(share, 12)
    misleads = 0 < exact < 1 and round(100 * exact, places) in (0, 100)
    return percent(exact) if misleads else f"{exact:.{places}%}"
