"""Scoring the name and each argument of tool calls: by teacher forcing, or by asking anew."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from whyso.core.chat import Messages
from whyso.core.errors import SettingError, quote, quote_all
from whyso.core.targets import Target, ToolCall
from whyso.core.types import Floats
from whyso.models.language.base import ForcedCalls, LanguageModel, SupportsForcedCalls
from whyso.models.language.calls import Calls, Part, agreement, parts_of, readable, tool_names

PartScorer: TypeAlias = Callable[[Sequence[Messages]], Floats]  # It gives (prompts, parts).


def as_calls(target: Target | None, prompt: object) -> Calls:
    """Return the calls that a target stands for, if any. The name of a tool is a call of it."""
    if isinstance(target, str) and target in tool_names(prompt):
        return (ToolCall(target),)
    if isinstance(target, ToolCall):
        return (target,)
    return target if isinstance(target, tuple) else ()


def compared_calls(calls: Calls, versus: Target | None, prompt: Messages) -> tuple[Calls, Calls]:
    """Return the calls to score, and those that they are set against.

    Against a tool without arguments, only the name counts.
    """
    if versus is None:
        return calls, ()
    foil, names = as_calls(versus, prompt), tool_names(prompt)
    if len(foil) != 1 or foil[0].name not in names:
        raise SettingError(
            f"Beside a call, `versus` is one of the tools {quote_all(names)}, or a whyso.ToolCall "
            f"of one, not {quote(versus)}."
        )
    if len(calls) > 1:
        raise SettingError(
            f"There are {len(calls)} calls: {quote(readable(calls)[0], 200)}. To set one against "
            "`versus`, give it as the target."
        )
    if not foil[0].arguments:
        calls = (ToolCall(calls[0].name),)
    if calls == foil:
        raise SettingError(f"{quote(str(foil[0]))} is both the call and `versus`. Name another.")
    return calls, foil


def forced_scorer(
    language: LanguageModel, prompt: Messages, calls: Calls, foil: Calls
) -> PartScorer:
    """Return the function that gives each part's log-probability, less that of the foil's."""
    assert isinstance(language, SupportsForcedCalls)
    forced = [language.force_calls(prompt, each) for each in (calls, foil) if each]
    tokens = _told_apart(*forced) if foil else [forced[0].tokens]
    scorers = [language.scorer(x.lead_in(prompt), [x.output], one_run=True) for x in forced]

    def score(prompts: Sequence[Messages]) -> Floats:
        tables = []
        for each, own, scorer in zip(forced, tokens, scorers, strict=True):
            (by_token,) = scorer([*map(each.lead_in, prompts)])
            tables.append(np.column_stack([by_token[:, at].sum(axis=1) for at in own.values()]))
        return _less_foil(tables[0], calls, tables[1], foil) if foil else tables[0]

    return score


def asking_scorer(
    language: LanguageModel, max_tokens: int, calls: Calls, foil: Calls
) -> PartScorer:
    """Return the function that asks anew, and tells which parts came back, less the foil's."""

    def score(prompts: Sequence[Messages]) -> Floats:
        # To refuse is to make no call.
        replies = language.generate(prompts, max_tokens, allows_refusal=True)
        own = np.array([agreement(calls, reply.calls) for reply in replies])
        if not foil:
            return own
        return _less_foil(own, calls, np.array([agreement(foil, x.calls) for x in replies]), foil)

    return score


def _less_foil(own: Floats, calls: Calls, other: Floats, foil: Calls) -> Floats:
    """Set each argument against the foil's of that name, and the name against all the rest."""
    parts = parts_of(calls)
    for part, column in zip(parts_of(foil), other.T, strict=True):
        own[:, parts.index(part) if part in parts else 0] -= column
    return own


def _told_apart(one: ForcedCalls, other: ForcedCalls) -> list[dict[Part, list[int]]]:
    """Return the tokens of both calls' parts. One that begins its rival also gets its next token.

    Otherwise "search" would hold all of the probability of "search_web".
    """
    found = []
    for own, rival in ((one, other), (other, one)):
        tokens = dict(own.tokens)
        for part in tokens.keys() & rival.tokens.keys():
            ids, theirs = ([x.output.ids[at] for at in x.tokens[part]] for x in (own, rival))
            if 0 < len(ids) < len(theirs) and theirs[: len(ids)] == ids:
                tokens[part] = [*tokens[part], min(tokens[part][-1] + 1, len(own.output.ids) - 1)]
        found.append(tokens)
    return found
