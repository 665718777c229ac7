"""The user's input as named fields, and its conversion back to the form that the model takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, TypeAlias

import numpy as np

from whyso.core.chat import Chat
from whyso.core.errors import InputError, quote, quote_all
from whyso.core.logs import chat_of, is_chat
from whyso.core.records import Value
from whyso.core.tokens import Tokens, are_tokens
from whyso.core.types import FieldName, Input

MAX_CHARACTERS = 1_000_000
_MISSING_TYPES = ("NAType", "NaTType")  # Those of pandas.
_DATE_LENGTH = len("2024-01-31")

Form: TypeAlias = Literal["text", "tuple", "mapping", "image", "chat", "tokens"]


class Row(dict[str, Any]):
    """A mapping of named fields that can be the key of another. It must not be changed."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.values()))


@dataclass(frozen=True)
class Document:
    """An input of any form, as a row of named fields.

    A text is the one field "text". A tuple's fields are 0, 1, ..., and a mapping's are its keys.
    """

    form: Form
    names: tuple[FieldName, ...]
    values: tuple[Value, ...]
    dates: frozenset[str] = field(default=frozenset(), kw_only=True)  # Their values are ISO texts.
    request: str = field(default="", kw_only=True)  # Of a chat: `Chat.original`.

    @classmethod
    def of(cls, given: object) -> "Document":
        """Make a document of what the user passed, or raise an `InputError` that says why not."""
        if isinstance(given, list) and are_tokens(given):
            given = Tokens.of(given)
        if isinstance(given, str):
            form: Form = "tokens" if isinstance(given, Tokens) else "text"
            document = cls(form, ("text",), (str(given),))
        elif isinstance(given, tuple) and given and all(isinstance(x, str) for x in given):
            document = cls("tuple", tuple(range(len(given))), tuple(map(str, given)))
        elif isinstance(given, Chat) or is_chat(given):
            chat = given if isinstance(given, Chat) else chat_of(given)
            document = cls("chat", (*chat,), (*chat.values(),), request=chat.original)
        elif isinstance(given, Mapping) and given and all(isinstance(x, str) for x in given):
            values = {str(name): plain(name, value) for name, value in given.items()}
            dates = (name for name in values if values[name] and isinstance(given[name], date))
            document = cls("mapping", (*values,), (*values.values(),), dates=frozenset(dates))
        else:
            hint = " For several inputs, use explain_many." if isinstance(given, list) else ""
            hint = " The model comes first, and the input second." if callable(given) else hint
            raise InputError(
                "The input must be a text, a tuple of texts, a list of tokens, a row of named "
                f"fields, a chat request or its messages, or an image, not {quote(given)}.{hint}"
            )
        check_texts(list(document.texts.values()))
        return document

    @property
    def texts(self) -> dict[FieldName, str]:
        """The fields that hold text."""
        pairs = zip(self.names, self.values, strict=True)
        return {k: value for k, value in pairs if isinstance(value, str) and k not in self.dates}

    @property
    def by_name(self) -> dict[FieldName, Value]:
        """The value of each field."""
        return dict(zip(self.names, self.values, strict=True))

    @property
    def input(self) -> Input:
        """The untouched input."""
        return self.assemble(self.values)

    def assemble(self, values: Sequence[Any]) -> Input:
        """Return an input of the user's own form, with these values in its fields."""
        if self.form == "text":
            return values[0] if isinstance(values[0], str) else str(values[0])
        if self.form == "tokens":
            return Tokens(values[0])
        if self.form == "tuple":
            return tuple(values)
        if self.form == "chat":
            return Chat(zip(map(str, self.names), values, strict=True), self.request)
        made = Row(zip(map(str, self.names), values, strict=True))
        for name in self.dates:
            made[name] = parse_date(name, made[name])
        return made

    def find(self, name: object) -> FieldName:
        """Return the field name that equals `name`, or raise an `InputError` that lists them."""
        for own in self.names:
            if own == name:
                return own
        raise InputError(
            f"The input has no field {quote(name)}. Its fields are: {quote_all(self.names)}."
        )


def values_of(item: Input) -> tuple[Any, ...]:
    """Return the values of an input's fields, whatever its form."""
    if isinstance(item, Mapping):
        return tuple(item.values())
    return item if isinstance(item, tuple) else (item,)


def stored_values(item: Input) -> tuple[Any, ...]:
    """Return the values of an input's fields, with each text and date as a plain `str`."""
    return tuple(
        each.isoformat() if isinstance(each, date) else str(each) if isinstance(each, str) else each
        for each in values_of(item)
    )


def as_given(item: Input) -> Any:
    """Return an input in the form that users give it: a chat's request, or a list of tokens."""
    if isinstance(item, Chat):
        return item.request()
    if isinstance(item, Tokens):
        return item.as_list()
    return dict(item) if isinstance(item, Mapping) else item


def plain(name: str, value: object) -> Value:
    """Convert a field's value to one that JSON can hold: None if it is missing, a date in ISO."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):
        value = float(value)
    if type(value).__name__ in _MISSING_TYPES or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise InputError(
        f"The field {quote(name)} holds {quote(value)}. A field must be a text, a finite number, a "
        "date, True, False or None. Convert it, or leave that field out."
    )


def parse_date(name: str, value: object) -> date | None:
    """Return the date, or the date and time, that a field holds in ISO form."""
    if value is None or isinstance(value, date):
        return value
    try:
        return (date if len(str(value)) <= _DATE_LENGTH else datetime).fromisoformat(str(value))
    except ValueError:
        raise InputError(
            f"The field {quote(name)} takes a date like 2024-01-31, not {quote(value)}."
        ) from None


def check_texts(texts: list[str]) -> None:
    """Raise an `InputError` if some texts are too long together, or are no Unicode."""
    size = sum(map(len, texts))
    if size > MAX_CHARACTERS:
        raise InputError(
            f"The input has {size:,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Explain it in parts."
        )
    for text in texts:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f"The text has a broken character ({text[error.start]!a}) at offset {error.start}."
                " It was probably read with the wrong encoding: decode it again."
            ) from None
