"""Finding a judge's verdict in its reply: by a pattern, a JSON key or a function."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import isfinite
from typing import Any, TypeAlias

import numpy as np

from whyso.core.errors import SettingError, cause, quote, quote_all
from whyso.core.files import expand
from whyso.core.types import Label
from whyso.models.files import load_object
from whyso.models.language.replies import (
    DECORATION,
    RAISE_LIMIT,
    UnusableReply,
    extract_answer,
    opens_reasoning,
    reasoning_end,
)

VerdictOption: TypeAlias = str | re.Pattern[str] | Callable[[str], Any]

_SCRIPT = re.compile(r"(.+\.py):([\w.]+)")
_KEY = re.compile(r"[\w -]+(?:\.[\w -]+|\[\d+\])*")
_KEY_PREFIX = "$."
_OBJECT_START = re.compile(r"\{\s*[\"']")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)")
_BOOLEANS = {"true": True, "false": False}
_QUOTED = 100  # Characters from each end of a reply.


class _Members(list[tuple[str, Any]]):
    """A JSON object, in which a key that comes twice keeps both of its values."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Members, strict=False)


class VerdictReader:
    """Reads each reply as one of the labels, or without labels as a number or a boolean.

    Attributes:
        description: Where the verdict is found, as in "the key 'winner'".
    """

    def __init__(self, verdict: VerdictOption, labels: Sequence[Label] | None) -> None:
        self._labels = None if labels is None else {_canonical(x): x for x in labels}
        if labels and len(self._labels or ()) < len(labels):
            raise SettingError(
                f"A verdict cannot tell {quote_all(labels)} apart. Give labels that differ by more "
                "than their case."
            )
        self._way = way = _parse_option(verdict)
        if isinstance(way, tuple):
            self.description = f"the key {quote('.'.join(way))}"
        elif isinstance(way, re.Pattern):
            self.description = f"the pattern {quote(way.pattern, 200)}"
        else:
            self.description = f"the function {quote(getattr(way, '__name__', type(way).__name__))}"

    def read(self, reply: str) -> Label:
        """Return the verdict. Raise `UnusableReply` unless the reply gives exactly one."""
        answer = reply[reasoning_end(reply) :]
        if opens_reasoning(answer):
            raise UnusableReply(f"The reply ended within the model's reasoning. {RAISE_LIMIT}")
        found = self._find(reply, answer)
        if not found:
            extract_answer(reply)  # Only now: a rationale may quote a candidate's refusal.
            raise UnusableReply(
                f"The reply {_excerpt(answer)} has no verdict for {self.description}. "
                f"{self._advice(answer)}"
            )
        verdicts = {_canonical(x): self._interpret(x, answer) for x in found}
        if len(verdicts) > 1:
            raise UnusableReply(
                f"The reply {_excerpt(answer)} gives several verdicts for {self.description}: "
                f"{quote_all(verdicts.values(), 5)}. Tell `verdict` which one counts, as by a "
                "pattern that ends in $, or by a function."
            )
        return verdicts.popitem()[1]

    def _find(self, reply: str, answer: str) -> list[Any]:
        way = self._way
        if isinstance(way, tuple):
            found = [x for each in _json_objects(answer, way[-1]) for x in _values_at(each, way)]
            return found if any(x is not None for x in found) else []
        if isinstance(way, re.Pattern):
            found = [
                x for each in way.finditer(answer.rstrip()) for x in each.groups() or [each[0]]
            ]
            return [x for x in found if x]
        try:
            value = way(reply)
        except Exception as error:
            raise UnusableReply(
                f"On the reply {_excerpt(reply)}, {self.description} failed ({cause(error)})."
            ) from error
        return [] if value is None else [value.item() if isinstance(value, np.generic) else value]

    def _interpret(self, value: Any, answer: str) -> Label:
        kind, canonical = _canonical(value)
        if self._labels is None and kind in (bool, float):
            verdict: Label = canonical
            return verdict
        if self._labels and (kind, canonical) in self._labels:
            return self._labels[kind, canonical]
        wanted = (
            f"none of {quote_all(self._labels.values())}"
            if self._labels
            else "no number or boolean"
        )
        raise UnusableReply(
            f"In the reply {_excerpt(answer)}, {self.description} gives {quote(_plain(value))}, "
            f"which is {wanted}. List every verdict in `labels`, or change `verdict`."
        )

    def _advice(self, answer: str) -> str:
        if isinstance(way := self._way, tuple):
            paths = [x for each in _json_objects(answer, way[-1]) for x in _paths(each)]
            return (
                f"Its keys are {quote_all(dict.fromkeys(paths), 12)}."
                if paths
                else "It holds no JSON object. For a pattern, put a group around the verdict, as "
                r"in 'Verdict: (\w+)'."
            )
        return "Have the prompt demand one for any text, or change `verdict`."


def with_absolute_path(verdict: Any) -> Any:
    """Return a `verdict` that means the same in any folder."""
    script = _SCRIPT.fullmatch(verdict) if isinstance(verdict, str) else None
    return f"{expand(script[1]).absolute()}:{script[2]}" if script else verdict


def _parse_option(verdict: Any) -> tuple[str, ...] | re.Pattern[str] | Callable[[str], Any]:
    """Return a key's path, a pattern or a function."""
    if isinstance(verdict, str) and verdict.strip():
        if script := _SCRIPT.fullmatch(verdict):
            verdict = load_object(expand(script[1]), script[2])
        elif verdict.startswith(_KEY_PREFIX) or _KEY.fullmatch(verdict):
            return (*re.sub(r"\[(\d+)\]", r".\1", verdict.removeprefix(_KEY_PREFIX)).split("."),)
        else:
            try:
                return re.compile(verdict)
            except re.error as error:
                raise SettingError(
                    f"The verdict {quote(verdict)} is no valid pattern ({error}). Mend it, or for "
                    f"a JSON key, put {_KEY_PREFIX} before it."
                ) from None
    is_pattern = isinstance(verdict, re.Pattern) and isinstance(verdict.pattern, str)
    if not (is_pattern or callable(verdict)):
        raise SettingError(
            rf"verdict must be a JSON key, a pattern such as 'Verdict: (\w+)', or a function of "
            f"the reply, not {quote(verdict)}."
        )
    way: re.Pattern[str] | Callable[[str], Any] = verdict
    return way


def _canonical(value: Any) -> tuple[type, Any]:
    """Return what equal verdicts share, such as "**Pass**" and "pass", or "4.0" and 4."""
    if isinstance(value, str):
        text = value.strip(DECORATION).removesuffix(".").strip(DECORATION).casefold()
        value = float(text) if _NUMBER.fullmatch(text) else _BOOLEANS.get(text, text)
    if isinstance(value, bool | str):
        return type(value), value
    with suppress(OverflowError):
        if isinstance(value, int | float) and isfinite(value):
            return float, float(value)
    return object, repr(value)


def _json_objects(text: str, key: str) -> Iterator[_Members]:
    """Yield the outermost JSON objects of a text, whatever stands around them.

    One that is broken is passed over whole, since an object inside it may have `key` for another
    purpose. If it has that key, the verdict is in doubt.
    """
    end = 0
    while start := _OBJECT_START.search(text, end):
        try:
            found, end = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            end = _closing_brace(text, start.start())
            if re.search(rf"[\"']{re.escape(key)}[\"']\s*:", broken := text[start.start() : end]):
                raise UnusableReply(
                    f"The reply's {_excerpt(broken)} is not valid JSON. Have the server enforce "
                    "JSON, or give `verdict` as a pattern."
                ) from None
        else:
            yield found


def _closing_brace(text: str, start: int) -> int:
    """Return the position after the brace that closes the one at `start`, or else the end."""
    depth = 0
    for at in range(start, len(text)):
        depth += (text[at] == "{") - (text[at] == "}")
        if not depth:
            return at + 1
    return len(text)


def _children(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, _Members):
        return value
    return [(str(at), x) for at, x in enumerate(value)] if isinstance(value, list) else []


def _values_at(value: Any, path: Sequence[str]) -> list[Any]:
    values = [value]
    for key in path:
        values = [child for each in values for name, child in _children(each) if name == key]
    return values


def _paths(value: Any, depth: int = 4) -> Iterator[str]:
    """Yield the dotted key of each value."""
    for name, child in _children(value) if depth else ():
        yield from [f"{name}.{rest}" for rest in _paths(child, depth - 1)] or [name]


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, _Members) else value


def _excerpt(reply: str) -> str:
    """Quote both ends of a reply, since a verdict stands at one of them."""
    reply = reply.strip()
    is_long = len(reply) > 2 * _QUOTED
    return quote(f"{reply[:_QUOTED]} … {reply[-_QUOTED:]}" if is_long else reply, 3 * _QUOTED)
