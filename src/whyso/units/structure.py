"""Finding what is not a text's own prose: headers, markup, addresses, quotations, signatures."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

import regex

from whyso.core.types import Span

TermKind: TypeAlias = Literal[
    "word", "name", "punctuation", "phrase", "header", "markup", "address", "field"
]

# Where places overlap, the later one counts.
PLACES = ("body", "quotation", "signature", "address", "markup", "header")

_FIELD = regex.compile(r"(\p{L}[\p{L}\d._-]{0,40}):(?:[ \t][^\n]*+)?\r?(?:\n[ \t]++\S[^\n]*+)*+\n")
_QUOTATION = regex.compile(r"(?m)^[ \t]{0,3}>[^\n]*+")
_SIGNATURE = regex.compile(r"(?r)\n-- ?\r?\n")
_SIGNATURE_LINES = 10
_MARKUP = regex.compile(r"<(/?\p{L}[\p{L}\d]{0,15})(?:\s[^<>]{0,300}+|/)?>|&#?\w{2,8};")
ADDRESSES = {
    "a link": regex.compile(r"\b(?:https?://|www\.)[^\s<>\"]*[^\s<>\".,;:!?)]"),
    "an e-mail address": regex.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++"),
}


class TextPart(NamedTuple):
    """A stretch of a text that is not its prose."""

    place: str  # One of `PLACES`.
    span: Span
    kind: TermKind | None = None  # Where it has a name.
    name: str = ""  # What it counts as in every text, whatever it holds: "a link" or "From:".


def find_text_parts(text: str) -> Iterator[TextPart]:
    """Yield the parts of a text that are not prose, in the order of `PLACES`."""
    if ">" in text:
        yield from (TextPart("quotation", match.span()) for match in _QUOTATION.finditer(text))
    signature = _SIGNATURE.search(text) if "\n--" in text else None
    if signature and text.rstrip().count("\n", signature.end()) < _SIGNATURE_LINES:
        yield TextPart("signature", (signature.start(), len(text)))
    if "@" in text or "://" in text or "www." in text:
        for name, pattern in ADDRESSES.items():
            for match in pattern.finditer(text):
                yield TextPart("address", match.span(), "address", name)
                yield TextPart("address", match.span(), "address", match[0])
    if "<" in text or "&" in text:
        for match in _MARKUP.finditer(text):
            name = f"<{match[1].lower()}>" if match[1] else match[0]
            yield TextPart("markup", match.span(), "markup", name)
    if "\n" in text:
        yield from _header_lines(text)


def _header_lines(text: str) -> list[TextPart]:
    """Find "Name: value" lines on top. A dialogue has nothing below, or repeats its names."""
    parts, end = [], 0
    while match := _FIELD.match(text, end):
        parts.append(TextPart("header", match.span(), "header", f"{match[1]}:"))
        end = match.end()
    rest = text[end:]
    is_set_apart = not rest.partition("\n")[0].strip()
    are_distinct = len({part.name for part in parts}) == len(parts) > 1
    is_header = is_set_apart or (are_distinct and not _FIELD.match(rest + "\n"))
    return parts if rest.strip() and is_header else []
