"""What is not a text's own prose: headers, markup, addresses, quotations, signatures."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

import regex

from whyso.core.types import Span

TermKind: TypeAlias = Literal[
    "word", "name", "punctuation", "phrase", "header", "markup", "address"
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


class Part(NamedTuple):
    """One with a `name` is a term too: the same in every text, whatever it holds."""

    place: str
    span: Span
    kind: TermKind | None = None
    name: str = ""


def parts_of(text: str) -> Iterator[Part]:
    """In the order of `PLACES`."""
    if ">" in text:
        yield from (Part("quotation", match.span()) for match in _QUOTATION.finditer(text))
    last = _SIGNATURE.search(text) if "\n--" in text else None
    if last and text.rstrip().count("\n", last.end()) < _SIGNATURE_LINES:
        yield Part("signature", (last.start(), len(text)))
    if "@" in text or "://" in text or "www." in text:
        for name, pattern in ADDRESSES.items():
            for match in pattern.finditer(text):
                yield from (Part("address", match.span(), "address", n) for n in (name, match[0]))
    if "<" in text or "&" in text:
        for match in _MARKUP.finditer(text):
            name = f"<{match[1].lower()}>" if match[1] else match[0]
            yield Part("markup", match.span(), "markup", name)
    if "\n" in text:
        yield from _header(text)


def _header(text: str) -> list[Part]:
    """Lines of "Name: value" above the rest. A dialogue has nothing below, or repeats its names."""
    parts, end = [], 0
    while match := _FIELD.match(text, end):
        parts.append(Part("header", match.span(), "header", f"{match[1]}:"))
        end = match.end()
    rest = text[end:]
    apart = not rest.partition("\n")[0].strip()
    varied = len({part.name for part in parts}) == len(parts) > 1 and not _FIELD.match(rest + "\n")
    return parts if rest.strip() and (apart or varied) else []
