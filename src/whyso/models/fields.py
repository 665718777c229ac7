"""Taking from an input the one text, or the pair of texts, that a model reads."""

from collections.abc import Mapping
from typing import TypeAlias

from whyso.core.chat import Chat
from whyso.core.document import Document, values_of
from whyso.core.errors import InputError, quote, quote_all
from whyso.core.types import FieldName, Input

Texts: TypeAlias = tuple[str, ...]  # One text, or a pair.

_PAIR_KEYS = (("text", "text_pair"), ("premise", "hypothesis"))


def single_text(item: Input) -> str:
    """Return an input's only text, and refuse any other input."""
    text, *others = values_of(item)
    if others or not isinstance(text, str) or isinstance(item, Chat):
        raise InputError(
            f"This model reads one text, not {quote(item)}. Pass only that, or wrap the model in "
            "a function that joins the fields."
        )
    return str(text)


def texts_of(item: Input) -> Texts:
    """Return an input's text or pair, in the order in which a model takes them."""
    if isinstance(item, Mapping):
        return tuple(item[str(key)] for key in _pair_order(tuple(item)))
    return values_of(item)


def field_order(document: Document) -> tuple[FieldName, ...]:
    """Return the names of a text or a pair in that order, and refuse any other input."""
    if len(document.names) > 2 or len(document.texts) < len(document.names):
        raise InputError(
            f"This model reads one text or a pair, not the fields {quote_all(document.names)}. "
            "Pass only those, or wrap the model in a function that joins the fields."
        )
    return _pair_order(document.names)


def _pair_order(names: tuple[FieldName, ...]) -> tuple[FieldName, ...]:
    return next((keys for keys in _PAIR_KEYS if set(keys) == set(names)), names)
