"""Reading a log: chat requests, or rows of a question, its sources and an answer."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from whyso.core.errors import FileError, InputError, quote, quote_all
from whyso.core.files import expand, split_part
from whyso.core.logs import is_chat
from whyso.data.formats import suffixes
from whyso.data.formats.detection import read_rows
from whyso.data.frames import is_table, table_rows
from whyso.data.rows import find_column, parse_cell, parse_json
from whyso.data.text_files import decode_data, nonblank_lines, quoted_name, read_unpacked

_QUESTIONS = ("question", "query", "user_input", "input", "prompt")
_SOURCES = (
    *("sources", "contexts", "retrieved_contexts", "retrieval_context", "context"),
    *("passages", "documents", "source_documents", "docs", "chunks"),
)
_ANSWERS = (
    *("response", "actual_output", "generated_answer", "model_answer", "generation"),
    *("prediction", "answer", "output", "outputs", "result", "completion", "reply"),
)
_IDS = ("id", "custom_id", "request_id", "trace_id")
_STRUCTURED = ("messages", "request", "body", "tools", "choices", *_SOURCES)


class LogRecord(NamedTuple):
    """One entry of a log, with where a user finds it. `value` is None where it is no JSON."""

    place: str
    value: Any


def read_log(log: Any, encoding: str | None) -> list[LogRecord]:
    """Read the entries of a file, of a data frame, or of a list."""
    if isinstance(log, str | os.PathLike):
        records = [*_from_file(log, encoding)]
    elif is_table(log):
        records = [LogRecord(f"row {at}", row) for at, row in enumerate(table_rows(log))]
    elif isinstance(log, Iterable) and not (isinstance(log, Mapping | bytes) or is_chat(log)):
        records = [LogRecord(f"row {at}", each) for at, each in enumerate(log)]
    else:
        raise InputError(f"A log is a file, a data frame or a list of records, not {quote(log)}.")
    if not records:
        raise InputError("The log is empty. Give at least one request.")
    return [each._replace(place=each.place + _identity(each.value)) for each in records]


def arguments_of(record: Any) -> tuple[Any, Any, Any]:
    """Return the question, the sources and the answer of an entry, as `cite` takes them."""
    if record is None:
        raise InputError("It is not JSON.")
    fields = _parsed(record) if isinstance(record, Mapping) else {}
    record = fields or record
    question, sources, answer = (_first(fields, x) for x in (_QUESTIONS, _SOURCES, _ANSWERS))
    if isinstance(answer, int | float):  # As a spreadsheet holds a year.
        answer = str(answer).removesuffix(".0")
    if is_chat(record):
        own = (*_SOURCES, *_ANSWERS[1:])
        request = {k: x for k, x in fields.items() if k not in own} if fields else record
        # A request's own "documents" are for its chat template, and not among its texts.
        if "documents" in fields:
            request, sources = {**request, "documents": fields["documents"]}, None
        return request, sources, None if fields.get("response") is not None else answer
    if question is None or (sources is None and not is_chat(question)):
        has = f"It has {quote_all(fields)}." if fields else f"It is {quote(record)}."
        raise InputError(f'An entry is a chat request, or has a "question" and "sources". {has}')
    return question, sources, answer


def _first(fields: Mapping[str, Any], names: Iterable[str]) -> Any:
    """Return the value under the first of these names that has one."""
    columns = (find_column(map(str, fields), [name]) for name in names)
    values = (fields.get(column) for column in columns if column)
    return next((x for x in values if x is not None and not (isinstance(x, str) and not x)), None)


def _identity(record: Any) -> str:
    own = _first(record, _IDS) if isinstance(record, Mapping) else None
    return f" ({own})".encode(errors="replace").decode() if isinstance(own, str | int) else ""


def _from_file(given: str | os.PathLike[str], encoding: str | None) -> Iterator[LogRecord]:
    path = expand(given)
    if (
        path.is_dir()
        or split_part(path)[1]
        or suffixes.suffix_of(path) not in ("", ".log", *suffixes.JSON)
    ):
        for row in read_rows(path, encoding):
            yield LogRecord(row.place, row.fault or row.values)
        return
    text = decode_data(read_unpacked(path), quoted_name(path), encoding)
    if (whole := _json(text)) is None:
        lines = [LogRecord(f"line {at}", _json(line)) for at, line in nonblank_lines(text)]
        if lines and not any(isinstance(each.value, dict | list) for each in lines):
            raise FileError(f"{quoted_name(path)} is neither JSON nor JSON Lines. Correct it.")
        yield from lines
    elif isinstance(whole, list) and not is_chat(whole):
        yield from (LogRecord(f"item {at}", each) for at, each in enumerate(whole, 1))
    else:
        yield LogRecord("line 1", whole)


def _json(text: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        return None


def _parsed(cells: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row with the lists and mappings that it holds as text or as arrays."""
    row = {}
    for name, cell in cells.items():
        parsed = parse_cell(cell) if str(cell).lstrip().startswith(("[", "{")) else cell
        parsed = parsed.tolist() if hasattr(parsed, "tolist") else parsed
        # Any other JSON is text: an answer may be written in it.
        is_logged = is_chat(parsed) or (isinstance(parsed, dict) and _is_response(parsed))
        is_wanted = is_logged or find_column([str(name)], _STRUCTURED)
        row[name] = parsed if is_wanted and isinstance(parsed, list | dict) else cell
    return row


def _is_response(value: dict[str, Any]) -> bool:
    inner = (value.get(key) for key in ("body", "message"))
    return "choices" in value or is_chat([value]) or any(isinstance(x, dict) for x in inner)
