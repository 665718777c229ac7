"""Reading a command's input from its arguments, a file or standard input."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from whyso.cli.outputs import print_note
from whyso.core.columns import Column, Columns
from whyso.core.document import MAX_CHARACTERS
from whyso.core.errors import InputError, SettingError, cause, quote
from whyso.core.files import read_bytes
from whyso.core.logs import is_chat
from whyso.core.records import Value
from whyso.core.targets import ToolCall
from whyso.data.fields import parse_field
from whyso.data.text_files import decode_data, quoted_name

_MAX_BYTES = 4 * MAX_CHARACTERS + 4  # No encoding takes more for an input within the limit.


def read_texts(
    texts: Sequence[str], file: Path | None, encoding: str | None
) -> str | tuple[str, ...]:
    """Return one text or a pair, from the arguments or --file. "-" stands for standard input."""
    if file is not None:
        if texts:
            raise InputError("Give the text as an argument or with --file, not both.")
        return _read_text(None if str(file) == "-" else file, encoding)
    if len(texts) > 2:
        raise InputError(f'Got {len(texts)} texts. Put quotes around the text: "like this".')
    if not texts:
        raise InputError(
            'Give a text, as in: whyso explain "what a great film". Or read one with --file, '
            'or from standard input with "-".'
        )
    if len(texts) == 2 and not any(" " in text for text in texts):
        print_note("taking the two words as a pair of texts. For one text, put quotes around it.")
    elif _is_file_name(texts[0]):
        print_note(
            f"explaining the name {quote(texts[0])} itself. For the file, use --file or --image."
        )
    read = [_read_text(None, encoding) if text == "-" else text for text in texts]
    return read[0] if len(read) == 1 else tuple(read)


def read_fields(
    text: str | tuple[str, ...] | None,
    pairs: Sequence[str],
    file_pairs: Sequence[str],
    encoding: str | None,
) -> dict[str, Any]:
    """Return an input of named fields: "text" if there is one, each --field-file, each --field."""
    names = parse_named_values([*file_pairs, *pairs])
    if isinstance(text, tuple) or (text is not None and "text" in names):
        raise InputError("Give one text at most, and any other as --field NAME=TEXT.")
    fields: dict[str, Any] = {} if text is None else {"text": text}
    for pair in file_pairs:
        name, _, path = pair.partition("=")
        fields[name] = _read_text(Path(path), encoding)
    for name, value in parse_named_values(pairs).items():
        fields[name] = value
        if isinstance(value, str) and _is_file_name(value.removeprefix("@")):
            print_note(f"the field {name} is the name itself. For the file, use --field-file.")
    return fields


def retype_fields(pairs: Sequence[str], columns: Columns) -> dict[str, Any]:
    """Return each --field whose column is known, read in that column's type."""
    typed = (pair.partition("=") for pair in pairs)
    known = ((name, text) for name, _, text in typed if columns.get(name, Column()).kind)
    return {name: parse_field(name, text, columns[name]) for name, text in known if text[:1] != '"'}


def parse_chat(pairs: Sequence[str]) -> list[dict[str, str]]:
    """Return chat messages from ROLE=TEXT pairs."""
    parts = [pair.partition("=") for pair in pairs]
    if not all(equals and role.isidentifier() for role, equals, _ in parts):
        raise InputError('Give each message with its role, as in --message "user=Hello".')
    return [{"role": role, "content": content} for role, _, content in parts]


def read_request(file: Path, encoding: str | None) -> Any:
    """Read a chat request, its messages or a logged record from a file. "-" is standard input."""
    name = quoted_name(file)
    text = _read_text(None if str(file) == "-" else file, encoding)
    try:
        request = json.loads(text)
    except (ValueError, RecursionError) as error:
        is_lines = "Extra data" in str(error)
        hint = " Of a log with a request on each line, give one line." * is_lines
        raise InputError(f"{name} is not one request in JSON ({cause(error)}).{hint}") from None
    if not is_chat(request):
        raise InputError(
            f'{name} holds no chat. Give a request with "messages", a list of messages, or a '
            'record with a "request" and a "response".'
        )
    return request


def parse_call(text: str) -> ToolCall:
    """Return the call in NAME or NAME=ARGUMENTS, whose arguments are a JSON object."""
    name, _, arguments = text.partition("=")
    if not re.fullmatch(r"[\w.:/-]+", name):
        raise SettingError(
            f'Give a call as NAME or NAME=ARGUMENTS, as in search={{"query": "rain"}}, not '
            f"{quote(text)}."
        )
    return ToolCall(name, arguments)


def parse_named_values(pairs: Sequence[str]) -> dict[str, Any]:
    """Return the values of NAME=VALUE pairs by name. Each name may come once."""
    values: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals) or name in values:
            raise InputError(f"Give each name once, as NAME=VALUE, not {quote(pair)}.")
        values[name] = parse_value(value)
    return values


def parse_value(text: str) -> Any:
    """Return the number, true, false, null or string that a text is in JSON, or else the text."""
    try:
        return msgspec.json.decode(text, type=Value)
    except (msgspec.DecodeError, UnicodeError):
        return text


def warn_if_output_is_file(output: str | None) -> None:
    """Print a note where --output, which takes a text, seems to have been typed for --out."""
    if output and re.fullmatch(r"\S+\.(html|json|csv|png|svg|txt|npz)", output):
        print_note(f"taking {quote(output)} as the model's output. To save a file, use --out.")


def _is_file_name(text: str) -> bool:
    return "." in text and os.path.isfile(text)  # noqa: PTH113 (a text may be too long for Path)


def _read_text(file: Path | None, encoding: str | None) -> str:
    """Read a file, or standard input for None, without the line ends at its end."""
    if file is None:
        name, data = "Standard input", sys.stdin.buffer.read(_MAX_BYTES + 1)
    else:
        name, data = quote(str(file), 200), read_bytes(file, _MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_CHARACTERS:,} characters. Explain it in parts."
        )
    return decode_data(data, name, encoding).rstrip("\n")
