"""The labels' probabilities, from the tokens that a server lists where a reply gives its label."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from math import exp
from typing import NamedTuple

import numpy as np

from whyso.core.errors import quote
from whyso.core.types import Floats
from whyso.models.hosted.completion import Completion, Token
from whyso.models.language.replies import MARKS, NoAnswer, Verdict

TELLING = 3  # A token of so many letters is taken for the one label that it begins.
_TOLERANCE = 0.01  # The most that may be unknown, as a share of the labels' probability.


class Branches(NamedTuple):
    """The ways in which a reply could have gone at its label, each with its probability."""

    written: float
    others: list[tuple[str, float]]  # What it would have begun with.
    unlisted: float  # The most that a token which is not listed can have.


def branches_at(reply: Completion, verdict: Verdict, labels: Sequence[str]) -> Branches | None:
    """None where the reply has no log-probabilities."""
    if not any(token.top for token in reply.tokens):
        return None
    shift = _shift(reply)
    lead = len(reply.text[: verdict.start].rstrip(MARKS))
    first, start, end = (
        shift + len(reply.text[:at].encode()) for at in (lead, verdict.start, verdict.end)
    )
    own = labels[verdict.column].casefold()
    # Only the token after "safe" tells how likely "safer" was.
    goes_on = any(each.casefold().startswith(own) and each.casefold() != own for each in labels)
    end += goes_on
    bounds = [0, *accumulate(len(token.text) for token in reply.tokens)]
    steps = [
        token
        for token, before, after in zip(reply.tokens, bounds, bounds[1:], strict=False)
        if before < end and (before >= first or after > start)
    ]
    if bounds[-1] <= start or not steps or not all(token.top for token in steps):
        raise _not_listed()
    path, chance, others, unlisted = b"", 1.0, list[tuple[str, float]](), 0.0
    for token in steps:
        taken = _taken(token)
        others += [
            (_text(path + text), chance * exp(value))
            for at, (text, value) in enumerate(token.top)
            if at != taken
        ]
        # An unlisted token is no likelier than the last that is listed, or than all that is left.
        left = max(0, 1 - sum(exp(value) for _, value in token.top))
        unlisted = max(unlisted, chance * min(exp(token.top[-1][1]), left))
        value = token.logprob if taken is None else token.top[taken][1]
        if value is None:
            raise _not_listed()
        path, chance = path + token.text, chance * exp(value)
    if goes_on and bounds[-1] < end:  # No token after the label tells that it ended there.
        return Branches(0, [*others, (_text(path), chance)], unlisted)
    return Branches(chance, others, unlisted)


def probabilities(
    branches: Branches,
    written: int,
    labels: Sequence[str],
    begins_with: Callable[[str, str], bool | None],
) -> Floats:
    """Among the labels alone. One that is surely under 1% and is not listed gets 0.

    `begins_with(label, token)` tells whether the model spells a label with that first token.
    """
    names = [label.casefold() for label in labels]
    found, unsure = np.zeros(len(names)), list[tuple[str, float, int | None, list[int]]]()
    found[written] = branches.written
    readings = [_readings(text, names) for text, _ in branches.others]
    pairs = [*zip(branches.others, readings, strict=True)]
    words = [text for (text, _), (whole, _) in pairs if whole is not None]
    for (text, chance), (whole, begun) in pairs:
        # Beside the token "Formal", "For" begins some other word.
        is_telling = len(text.strip(MARKS)) >= TELLING and not any(
            x.startswith(text) for x in words
        )
        if whole is not None and not begun:
            found[whole] += chance
        elif whole is None and len(begun) == 1 and is_telling:
            found[begun[0]] += chance
        elif begun:
            unsure.append((text, chance, whole, begun))
    listed, doubts, unknown = found.copy(), np.zeros(len(names)), ""
    for text, chance, whole, begun in sorted(unsure, key=lambda each: -each[1]):
        # The model is asked only where the token would move a label's log-odds.
        asked = [at for at in begun if chance > _TOLERANCE * listed[at]]
        spelt = {at: begins_with(labels[at], text) for at in asked}
        if whole is not None:
            # Unless the model shows otherwise, a longer label that is listed has its own token.
            spelt = {at: x for at, x in spelt.items() if x or not listed[at]} | {whole: True}
        owners = [at for at, x in spelt.items() if x is not False]
        if len(owners) == 1 and spelt[owners[0]]:
            found[owners[0]] += chance
        elif owners:
            doubts[owners] += chance
            unknown = unknown or text
    if doubts.max() > _TOLERANCE * found.sum():
        raise NoAnswer(
            f"The model might have begun with {quote(unknown)}, and the server does not tell "
            f"whether that is {quote(labels[int(doubts.argmax())])}. Use labels that are one token "
            "each, such as yes and no."
        )
    if not found.all() and branches.unlisted > _TOLERANCE * found.sum():
        share = branches.unlisted / (branches.unlisted + found.sum())
        raise NoAnswer(
            f"The server did not list {quote(labels[int(found.argmin())])} among the likeliest "
            f"tokens, and it may have up to {share:.1%}. Make the template name the labels and ask "
            "for just one."
        )
    # Where a small probability is in doubt, it has no log-odds either.
    found[(doubts > found) & (found < _TOLERANCE * found.sum())] = 0
    return np.asarray(found / found.sum())


def _readings(text: str, names: Sequence[str]) -> tuple[int | None, list[int]]:
    """The label that a text gives whole, if any, and the labels of which it is the beginning."""
    text = text.lstrip(MARKS + "(").casefold()
    whole = [
        at
        for at, name in enumerate(names)
        if text.startswith(name) and not text[len(name) :][:1].isalnum()
    ]
    start = text.encode(errors="surrogateescape")
    begun = [
        at for at, x in enumerate(names) if text and x != text and x.encode().startswith(start)
    ]
    return max(whole, key=lambda at: len(names[at]), default=None), begun


def _shift(reply: Completion) -> int:
    """Where the text begins among the tokens, which may also spell reasoning that it lacks."""
    spelt, text = b"".join(token.text for token in reply.tokens), reply.text.encode()
    indent = len(text) - len(text.lstrip())
    if (at := spelt.rfind(text.strip())) >= 0:
        return at - indent
    if text.lstrip().startswith(spelt.lstrip()):  # Only the first tokens are given.
        return len(spelt) - len(spelt.lstrip()) - indent
    raise _not_listed()


def _taken(token: Token) -> int | None:
    """Which of the listed tokens was written."""
    listed = [text for text, _ in token.top]
    if token.text in listed:
        return listed.index(token.text)
    # A server may join several tokens into one entry, and list the rivals of the first.
    return 0 if token.text.strip().lower().startswith(listed[0].strip().lower()) else None


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _not_listed() -> NoAnswer:
    return NoAnswer(
        "The server's log-probabilities do not cover the label in its reply. Make the template "
        "ask for just the label, and turn the model's reasoning off."
    )
