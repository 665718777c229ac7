"""The labels' probabilities, from the tokens that a server lists where a reply gives its label."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from math import exp
from typing import NamedTuple

import numpy as np

from whyso.core.errors import quote
from whyso.core.types import Floats
from whyso.models.hosted.completion import Completion, ReplyToken
from whyso.models.language.replies import (
    DECORATION,
    USE_VERDICT,
    LabelMention,
    UnusableReply,
    reasoning_end,
)

MIN_PREFIX_LENGTH = 3  # A token of so many letters is taken for the one label that it begins.
_TOLERANCE = 0.01  # The most that may be unknown, as a share of the labels' probability.
_NOT_COVERED = (
    "The server's log-probabilities do not cover the label in its reply. Make the template ask "
    f"for just the label, and turn the model's reasoning off. {USE_VERDICT}"
)


class ReplyBranches(NamedTuple):
    """The ways in which a reply could have gone at its label."""

    written: float  # The probability of the label as it was written.
    others: list[tuple[str, float]]  # Each other text that could have begun it, with its own.
    unlisted: float  # The greatest probability that a token which is not listed can have.


class _Alternative(NamedTuple):
    """A text with which a reply could have begun, and the labels that it may stand for."""

    text: str
    probability: float
    whole: int | None  # The label that it gives in full.
    begun: list[int]  # The labels of which it is the beginning.


def branches_at(
    reply: Completion, mention: LabelMention, labels: Sequence[str]
) -> ReplyBranches | None:
    """Return the branches of a reply at its label, or None if it has no log-probabilities."""
    if not any(token.top for token in reply.tokens):
        return None
    offset = _text_offset(reply)
    undecorated = len(reply.text[: mention.start].rstrip(DECORATION))
    first, start, end = (
        offset + len(reply.text[:at].encode()) for at in (undecorated, mention.start, mention.end)
    )
    name = labels[mention.column].casefold()
    begins_another = any(x.startswith(name) and x != name for x in map(str.casefold, labels))
    if begins_another:
        end += 1  # Only the token after "safe" tells how likely "safer" was.
    bounds = [0, *accumulate(len(token.text) for token in reply.tokens)]
    tokens = [
        token
        for token, (before, after) in zip(reply.tokens, pairwise(bounds), strict=True)
        if before < end and (before >= first or after > start)
    ]
    if bounds[-1] <= start or not tokens or not all(token.top for token in tokens):
        raise UnusableReply(_NOT_COVERED)
    path, probability, unlisted = b"", 1.0, 0.0
    others: list[tuple[str, float]] = []
    for token in tokens:
        written = _written_index(token)
        others += [
            (_decode(path + text), probability * exp(logprob))
            for at, (text, logprob) in enumerate(token.top)
            if at != written
        ]
        # An unlisted token is no likelier than the last that is listed, or than all that is left.
        left = max(0, 1 - sum(exp(logprob) for _, logprob in token.top))
        unlisted = max(unlisted, probability * min(exp(token.top[-1][1]), left))
        own = token.logprob if written is None else token.top[written][1]
        if own is None:
            raise UnusableReply(_NOT_COVERED)
        path += token.text
        probability *= exp(own)
    if begins_another and bounds[-1] < end:  # No token after the label tells that it ended there.
        return ReplyBranches(0, [*others, (_decode(path), probability)], unlisted)
    return ReplyBranches(probability, others, unlisted)


def answer_tokens(reply: Completion) -> list[ReplyToken]:
    """Return the tokens of a reply that come after its reasoning."""
    if not (reply.has_reasoning and reply.tokens):
        return reply.tokens
    start = _text_offset(reply) + len(reply.text[: reasoning_end(reply.text)].encode())
    ends = accumulate(len(token.text) for token in reply.tokens)
    return [token for token, end in zip(reply.tokens, ends, strict=True) if end > start]


def label_probabilities(
    branches: ReplyBranches,
    written: int,
    labels: Sequence[str],
    begins_with: Callable[[str, str], bool | None],
) -> Floats:
    """Return the probabilities among the labels alone. An unlisted one under 1% gets 0.

    `written` is the column of the reply's label. `begins_with(label, token)` tells whether the
    model spells the label with that first token, or None if unknown. It may cost a request.
    """
    totals, ambiguous = _credit_clear_branches(branches, written, labels)
    listed = totals.copy()
    doubts = np.zeros(len(labels))
    doubtful_text = ""
    for text, probability, whole, begun in sorted(ambiguous, key=lambda x: -x.probability):
        # The model is asked only where the token would move a label's log-odds.
        asked = [at for at in begun if probability > _TOLERANCE * listed[at]]
        spells = {at: begins_with(labels[at], text) for at in asked}
        if whole is not None:
            # Unless the model shows otherwise, a longer label that is listed has its own token.
            spells = {at: x for at, x in spells.items() if x or not listed[at]} | {whole: True}
        candidates = [at for at, x in spells.items() if x is not False]
        if len(candidates) == 1 and spells[candidates[0]]:
            totals[candidates[0]] += probability
        elif candidates:
            doubts[candidates] += probability
            doubtful_text = doubtful_text or text
    negligible = _TOLERANCE * totals.sum()
    if doubts.max() > negligible:
        raise UnusableReply(
            f"The model might have begun with {quote(doubtful_text)}, and the server does not tell "
            f"whether that is {quote(labels[int(doubts.argmax())])}. Use labels that are one token "
            "each, such as yes and no."
        )
    if not totals.all() and branches.unlisted > negligible:
        share = branches.unlisted / (branches.unlisted + totals.sum())
        raise UnusableReply(
            f"The server did not list {quote(labels[int(totals.argmin())])} among the likeliest "
            f"tokens, and it may have up to {share:.1%}. Make the template name the labels and ask "
            "for just one."
        )
    # Where a small probability is in doubt, it has no log-odds either.
    totals[(doubts > totals) & (totals < negligible)] = 0
    return np.asarray(totals / totals.sum())


def _credit_clear_branches(
    branches: ReplyBranches, written: int, labels: Sequence[str]
) -> tuple[Floats, list[_Alternative]]:
    """Return each label's probability from the branches that are clearly its, and the unclear."""
    names = [label.casefold() for label in labels]
    alternatives = [_match(text, probability, names) for text, probability in branches.others]
    whole_labels = [each.text for each in alternatives if each.whole is not None]
    totals = np.zeros(len(names))
    totals[written] = branches.written
    ambiguous = []
    for each in alternatives:
        is_long = len(each.text.strip(DECORATION)) >= MIN_PREFIX_LENGTH
        # Beside the token "Formal", "For" begins some other word.
        is_other_word = any(label.startswith(each.text) for label in whole_labels)
        if each.whole is not None and not each.begun:
            totals[each.whole] += each.probability
        elif each.whole is None and len(each.begun) == 1 and is_long and not is_other_word:
            totals[each.begun[0]] += each.probability
        elif each.begun:
            ambiguous.append(each)
    return totals, ambiguous


def _match(text: str, probability: float, names: Sequence[str]) -> _Alternative:
    folded = text.lstrip(DECORATION + "(").casefold()
    whole = [
        at
        for at, name in enumerate(names)
        if folded.startswith(name) and not folded[len(name) :][:1].isalnum()
    ]
    start = folded.encode(errors="surrogateescape")
    begun = [
        at for at, x in enumerate(names) if folded and x != folded and x.encode().startswith(start)
    ]
    longest = max(whole, key=lambda at: len(names[at]), default=None)
    return _Alternative(text, probability, longest, begun)


def _text_offset(reply: Completion) -> int:
    """Return where the text begins among the tokens' bytes, which may also hold reasoning."""
    joined = b"".join(token.text for token in reply.tokens)
    text = reply.text.encode()
    indent = len(text) - len(text.lstrip())
    if (at := joined.rfind(text.strip())) >= 0:
        return at - indent
    if text.lstrip().startswith(joined.lstrip()):  # Only the first tokens are given.
        return len(joined) - len(joined.lstrip()) - indent
    raise UnusableReply(_NOT_COVERED)


def _written_index(token: ReplyToken) -> int | None:
    """Return which of the listed tokens was written."""
    listed = [text for text, _ in token.top]
    if token.text in listed:
        return listed.index(token.text)
    # A server may join several tokens into one entry, and list the rivals of the first.
    return 0 if token.text.strip().lower().startswith(listed[0].strip().lower()) else None


def _decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
