"""The user's input as named fields, and the way back to the form that the model takes."""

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
    """Messages by role, where a role that comes again is numbered: "user (2)"."""

    @classmethod
    def of(cls, messages: Sequence[Any]) -> "Chat":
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
        return [{"role": name.partition(" ")[0], "content": text} for name, text in self.items()]


@dataclass(frozen=True)
class Document:
    """A text is the field "text", a tuple's fields are 0, 1, ..., and a mapping's are its keys."""

    form: Form
    names: tuple[FieldName, ...]
    values: tuple[Value, ...]

    @classmethod
    def of(cls, given: object) -> "Document":
        """Check what the user passed, and refuse at once what cannot be explained."""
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
        """An input of the user's own form, with these values in its fields."""
        if self.form == "text":
            return values[0] if isinstance(values[0], str) else str(values[0])
        if self.form == "tuple":
            return tuple(values)
        kind = Chat if self.form == "chat" else dict
        return kind(zip(map(str, self.names), values, strict=True))

    def find(self, name: object) -> FieldName:
        """The field of this name, or an error that lists the fields."""
        for own in self.names:
            if own == name:
                return own
        raise InputError(
            f"The input has no field {quote(name)}. Its fields are: {quote_all(self.names)}."
        )


def values_of(item: Input) -> tuple[Any, ...]:
    """The values of an input's fields, whatever its form."""
    if isinstance(item, Mapping):
        return tuple(item.values())
    return item if isinstance(item, tuple) else (item,)


def stored_values(item: Input) -> tuple[Any, ...]:
    """The same, as plain data."""
    return tuple(str(each) if isinstance(each, str) else each for each in values_of(item))


def as_given(item: Input) -> Any:
    """In the form that a user has, which for a chat is a list of messages."""
    return item.messages() if isinstance(item, Chat) else item


def plain(name: str, value: object) -> Value:
    """A field's value as a Python value that can be stored."""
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
