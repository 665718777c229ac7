"""The input of a command: its arguments, a file, or standard input."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from whyso.cli.messages import tell
from whyso.core.document import MAX_CHARACTERS
from whyso.core.errors import InputError, quote
from whyso.core.files import read_bytes
from whyso.core.records import Value
from whyso.core.types import UserInput
from whyso.data.decoding import text_of

_MOST_BYTES = 4 * MAX_CHARACTERS + 4  # No encoding takes more for an input within the limit.


def read_input(
    texts: list[str],
    file: Path | None,
    encoding: str | None,
    *,
    image: Path | None = None,
    fields: Sequence[str] = (),
    field_files: Sequence[str] = (),
) -> UserInput:
    """The input, checked. Beside named fields, a text is the field "text"."""
    from whyso.api.inputs import document_of

    given: UserInput
    if image is not None:
        if texts or file or fields or field_files:
            raise InputError("Give an image or a text, not both.")
        given = image
    elif fields or field_files:
        own = {"text": _texts(texts, file, encoding)} if texts or file else {}
        named_values([*field_files, *fields])  # Each name once.
        paths = (pair.partition("=") for pair in field_files)
        named = {name: _read(Path(path), encoding) for name, _, path in paths}
        for name, value in named_values(fields).items():
            named[name] = value
            if isinstance(value, str) and _names_a_file(value.removeprefix("@")):
                tell(f"the field {name} is the name itself. For the file, use --field-file.")
        if len(texts) > 1 or own.keys() & named.keys():
            raise InputError("Give one text at most, and any other as --field NAME=TEXT.")
        given = own | named
    else:
        given = _texts(texts, file, encoding)
    document_of(given)
    return given


def read_chat(pairs: list[str]) -> UserInput:
    """ROLE=TEXT pairs."""
    parts = [pair.partition("=") for pair in pairs]
    if not all(equals and role.isidentifier() for role, equals, _ in parts):
        raise InputError('Give each message with its role, as in --message "user=Hello".')
    return [{"role": role, "content": content} for role, _, content in parts]


def named_values(pairs: Sequence[str]) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is a text, unless it is a number, true, false or null in JSON."""
    values: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals) or name in values:
            raise InputError(f"Give each name once, as NAME=VALUE, not {quote(pair)}.")
        try:
            values[name] = msgspec.json.decode(value, type=Value)
        except (msgspec.DecodeError, UnicodeError):
            values[name] = value
    return values


def _texts(texts: list[str], file: Path | None, encoding: str | None) -> str | tuple[str, ...]:
    """One text or a pair. "-" stands for standard input."""
    if file is not None:
        if texts:
            raise InputError("Give the text as an argument or with --file, not both.")
        return _read(None if str(file) == "-" else file, encoding)
    if len(texts) > 2:
        raise InputError(f'Got {len(texts)} texts. Put quotes around the text: "like this".')
    if not texts:
        raise InputError(
            'Give a text, as in: whyso explain "what a great film". Or read one with --file, '
            'or from standard input with "-".'
        )
    if len(texts) == 2 and not any(" " in text for text in texts):
        tell("taking the two words as a pair of texts. For one text, put quotes around it.")
    elif _names_a_file(texts[0]):
        tell(f"explaining the name {quote(texts[0])} itself. For the file, use --file or --image.")
    read = [_read(None, encoding) if text == "-" else text for text in texts]
    return read[0] if len(read) == 1 else tuple(read)


def _names_a_file(text: str) -> bool:
    return "." in text and os.path.isfile(text)  # noqa: PTH113 (a text may be too long for Path)


def check_output(output: str | None) -> None:
    """--output is easily typed for --out."""
    if output and re.fullmatch(r"\S+\.(html|json|csv|png|svg|txt|npz)", output):
        tell(f"taking {quote(output)} as the model's output. To save a file, use --out.")


def _read(file: Path | None, encoding: str | None) -> str:
    if file is None:
        name, data = "Standard input", sys.stdin.buffer.read(_MOST_BYTES + 1)
    else:
        name, data = quote(str(file), 200), read_bytes(file, _MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_CHARACTERS:,} characters. Explain it in parts."
        )
    return text_of(data, name, encoding).rstrip("\n")
