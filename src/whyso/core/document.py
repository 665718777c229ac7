"""The user's input as named fields, and its conversion back to the form that the model takes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from whyso.core.errors import InputError, quote, quote_all
from whyso.core.records import Value
from whyso.core.types import FieldName, Input

MAX_CHARACTERS = 1_000_000

Form: TypeAlias = Literal["text", "tuple", "mapping", "image", "chat"]


class Chat(dict[str, str]):
    """A chat as a mapping from role to text. A role that comes again is numbered: "user (2)"."""

    @classmethod
    def of(cls, messages: Sequence[Any]) -> "Chat":
        """Make a chat from messages that each have a "role" and a "content"."""
        chat, seen = cls(), Counter[str]()
        for each in messages:
            sound = isinstance(each, Mapping) and {*each} == {"role", "content"}
            if not (
                sound and isinstance(each["content"], str) and str(each["role"]).isidentifier()
            ):
                raise InputError(
                    f'A chat message has a "role" and a text as its "content", and nothing else, '
                    f"unlike {quote(each)}."
                )
            seen[role := each["role"]] += 1
            chat[role if seen[role] == 1 else f"{role} ({seen[role]})"] = each["content"]
        return chat

    def messages(self) -> list[dict[str, str]]:
        """Return the chat as a list of messages."""
        return [{"role": name.partition(" ")[0], "content": text} for name, text in self.items()]


@dataclass(frozen=True)
class Document:
    """An input of any form, as a row of named fields.

    A text is the one field "text". A tuple's fields are 0, 1, ..., and a mapping's are its keys.
    """

    form: Form
    names: tuple[FieldName, ...]
    values: tuple[Value, ...]

    @classmethod
    def of(cls, given: object) -> "Document":
        """Make a document of what the user passed, or raise an `InputError` that says why not."""
        if isinstance(given, str):
            document = cls("text", ("text",), (str(given),))
        elif isinstance(given, tuple) and given and all(isinstance(x, str) for x in given):
            document = cls("tuple", tuple(range(len(given))), tuple(map(str, given)))
        elif isinstance(given, Mapping) and given and all(isinstance(x, str) for x in given):
            values = tuple(plain(name, value) for name, value in given.items())
            document = cls("mapping", tuple(map(str, given)), values)
        elif (
            isinstance(given, list)
            and given
            and isinstance(given[0], Mapping)
            and "role" in given[0]
        ):
            chat = Chat.of(given)
            document = cls("chat", (*chat,), (*chat.values(),))
        else:
            hint = " For several inputs, use explain_many." if isinstance(given, list) else ""
            hint = " The model comes first, and the input second." if callable(given) else hint
            raise InputError(
                "The input must be a text, a tuple of texts, a mapping of named fields, chat "
                f"messages or an image, not {quote(given)}.{hint}"
            )
        _check_texts(list(document.texts.values()))
        return document

    @property
    def texts(self) -> dict[FieldName, str]:
        """The fields that hold text."""
        pairs = zip(self.names, self.values, strict=True)
        return {name: value for name, value in pairs if isinstance(value, str)}

    @property
    def input(self) -> Input:
        """The untouched input."""
        return self.assemble(self.values)

    def assemble(self, values: Sequence[Any]) -> Input:
        """Return an input of the user's own form, with these values in its fields."""
        if self.form == "text":
            return values[0] if isinstance(values[0], str) else str(values[0])
        if self.form == "tuple":
            return tuple(values)
        kind = Chat if self.form == "chat" else dict
        return kind(zip(map(str, self.names), values, strict=True))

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
    """Return the values of an input's fields, with each text as a plain `str`."""
    return tuple(str(each) if isinstance(each, str) else each for each in values_of(item))


def as_given(item: Input) -> Any:
    """Return an input in the form that users give it, which for a chat is a list of messages."""
    return item.messages() if isinstance(item, Chat) else item


def plain(name: str, value: object) -> Value:
    """Convert a field's value to one that JSON can hold. NaN becomes None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and math.isnan(value):
        return None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise InputError(
        f"The field {quote(name)} holds {quote(value)}. "
        "A field must be a text, a finite number, True, False or None."
    )


def _check_texts(texts: list[str]) -> None:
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
