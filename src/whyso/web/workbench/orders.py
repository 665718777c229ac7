"""What a request may ask for. None can name a model to load, or a file."""

from typing import Annotated, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

from whyso.core.errors import unknown_choice
from whyso.methods.registry import method_names
from whyso.web.guard import Refusal

LONGEST = 20_000
UNITS = ("auto", "word", "phrase", "bag", "token", "char", "sentence", "line", "paragraph", "field")

_Text: TypeAlias = Annotated[str, Meta(max_length=LONGEST)]
_Texts: TypeAlias = Annotated[tuple[_Text, ...], Meta(min_length=1, max_length=2)]
_Index: TypeAlias = Annotated[int, Meta(ge=0)]
_Body = TypeVar("_Body")


def input_of(texts: tuple[str, ...]) -> str | tuple[str, ...]:
    """One text alone, and several as a tuple."""
    return texts if len(texts) > 1 else texts[0]


class _Asked(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    texts: _Texts

    @property
    def input(self) -> str | tuple[str, ...]:
        return input_of(self.texts)


class Question(_Asked, frozen=True, kw_only=True):
    model: _Index = 0


class Order(_Asked, frozen=True, kw_only=True):
    """Two models, or two methods, make a comparison."""

    view: Literal["explanation", "attention"] = "explanation"
    part: Literal["auto", "encoder", "decoder", "cross"] = "auto"
    models: Annotated[tuple[_Index, ...], Meta(min_length=1, max_length=2)] = (0,)
    methods: Annotated[tuple[str, ...], Meta(min_length=1, max_length=2)] = ("auto",)
    target: _Text | None = None
    output: _Text | None = None
    unit: str = "auto"
    poor_reasons: Annotated[
        tuple[Annotated[str, Meta(max_length=200)], ...], Meta(max_length=200)
    ] = ()

    def check(self) -> None:
        for method in set(self.methods) - {"auto", *method_names()}:
            raise unknown_choice("method", method, ("auto", *method_names()))
        if self.unit not in UNITS:
            raise unknown_choice("unit", self.unit, UNITS)


class Edits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`revision` says whose features are meant, since a first draft's may be larger."""

    edits: dict[int, _Text]
    revision: _Index | None = None


def parsed(body: bytes, kind: type[_Body]) -> _Body:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        long = f"length <= {LONGEST}" in str(error)
        told = (
            f"A text may have at most {LONGEST:,} characters."
            if long
            else f"The request is not as documented: {error}."
        )
        raise Refusal(400, told) from None
