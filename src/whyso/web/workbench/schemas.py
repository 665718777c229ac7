"""The JSON bodies of requests. None of them can name a file, or a model to load."""

from typing import Annotated, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

from whyso.core.errors import unknown_choice
from whyso.methods.registry import method_names
from whyso.web.guard import RequestError

UNITS = ("auto", "word", "phrase", "bag", "token", "char", "sentence", "line", "paragraph", "field")
_MAX_CHARACTERS = 20_000

_Text: TypeAlias = Annotated[str, Meta(max_length=_MAX_CHARACTERS)]
_Word: TypeAlias = Annotated[str, Meta(max_length=200)]
_Index: TypeAlias = Annotated[int, Meta(ge=0)]
_ONE_OR_TWO = Meta(min_length=1, max_length=2)
_Body = TypeVar("_Body")


class PredictRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A request for one model's scores. A model is named by its position on the server."""

    texts: Annotated[tuple[_Text, ...], _ONE_OR_TWO]
    model: _Index = 0


class JobRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A request for an explanation or for attention. Two models or methods make a comparison."""

    texts: Annotated[tuple[_Text, ...], _ONE_OR_TWO]
    view: Literal["explanation", "attention"] = "explanation"
    part: Literal["auto", "encoder", "decoder", "cross"] = "auto"
    models: Annotated[tuple[_Index, ...], _ONE_OR_TWO] = (0,)
    methods: Annotated[tuple[str, ...], _ONE_OR_TWO] = ("auto",)
    target: _Text | None = None
    output: _Text | None = None
    unit: str = "auto"
    poor_reasons: Annotated[tuple[_Word, ...], Meta(max_length=200)] = ()

    def check(self) -> None:
        """Raise a `SettingError` for a method or a unit that the workbench does not offer."""
        offered = offered_methods()
        for method in self.methods:
            if method not in offered:
                raise unknown_choice("method", method, offered)
        if self.unit not in UNITS:
            raise unknown_choice("unit", self.unit, UNITS)


class WhatIfRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """New texts for some features. `revision` says whose: a first draft's may be larger."""

    edits: dict[int, _Text]
    revision: _Index | None = None


def offered_methods() -> list[str]:
    """Return the names of the methods that a request may use, with those of plug-ins."""
    return ["auto", *method_names()]


def input_of(texts: tuple[str, ...]) -> str | tuple[str, ...]:
    """Return texts as the library's input: one alone, and several as a tuple."""
    return texts if len(texts) > 1 else texts[0]


def parse_body(body: bytes, schema: type[_Body]) -> _Body:
    """Decode a request's body, or raise a `RequestError` that says what is wrong with it."""
    try:
        return msgspec.json.decode(body, type=schema)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        message = f"The request is not as documented: {error}."
        if f"length <= {_MAX_CHARACTERS}" in str(error):
            message = f"A text may have at most {_MAX_CHARACTERS:,} characters."
        raise RequestError(400, message) from None
