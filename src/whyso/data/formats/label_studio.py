"""Label Studio's exports, as one row for each task with what its annotators agree on.

JSON has a task's annotations inside it. JSON-MIN, CSV and TSV have a row for each annotation. A
*control* is an element of the labelling form, such as a set of choices, and becomes a column.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from whyso.core.errors import InputError, quote_all
from whyso.data.labels import label_key
from whyso.data.rows import (
    LABEL_COLUMNS,
    TEXT_COLUMNS,
    DataRow,
    column_names,
    find_column,
    has_columns,
    is_prose_column,
    parse_cell,
    with_spelling,
)

_FLAT_MARKS = ("id", "annotator", "annotation_id", "lead_time")
_BOOKKEEPING = {*_FLAT_MARKS, "created_at", "updated_at", "agreement", "history"}


class _Result(msgspec.Struct):
    """What an annotator entered in one control."""

    from_name: str = "label"
    value: dict[str, Any] = {}


class _Annotation(msgspec.Struct):
    result: list[_Result] | None = None
    was_cancelled: bool | None = False
    skipped: bool | None = False
    ground_truth: bool | None = False


def is_task(values: Mapping[str, Any]) -> bool:
    """Tell whether an object is a task of the JSON export."""
    lists = (values.get(key) for key in ("annotations", "completions", "predictions"))
    return isinstance(values.get("data"), dict) and any(isinstance(each, list) for each in lists)


def from_label_studio(
    rows: Sequence[DataRow], text_columns: Sequence[str], label: str | None
) -> list[DataRow]:
    """Return a row for each task. Other data comes back as it is."""
    if 2 * sum(is_task(row.values) for row in rows) > len(rows):
        tasks, controls = _from_tasks(rows)
    elif has_columns(column_names(rows), _FLAT_MARKS):
        tasks, controls = _from_annotation_rows(with_spelling(rows, _BOOKKEEPING), text_columns)
    else:
        return [*rows]
    if label or not controls:
        return tasks
    if len(controls) > 1:
        raise InputError(
            f"This Label Studio export has several columns that may be the labels: "
            f"{quote_all(controls)}. Name one with label= or --label."
        )
    return [_with_label(row, controls[0]) for row in tasks]


def _with_label(row: DataRow, control: str) -> DataRow:
    """Make a control the label. One that was imported with the text is only in data.NAME."""
    values = {
        f"data.{key}" if key != control and find_column([key], LABEL_COLUMNS) else key: cell
        for key, cell in row.values.items()
    }
    return replace(row, values=values | {"label": row.values.get(control)})


def _from_tasks(rows: Sequence[DataRow]) -> tuple[list[DataRow], list[str]]:
    """Return the rows of the JSON export, and the controls that may hold the labels."""
    read = [_read_task(row) for row in rows]
    controls = [*dict.fromkeys(name for _, votes in read for name in votes)]
    tasks = [
        replace(row, values=row.values | {key: _majority(votes.get(key, ())) for key in controls})
        for row, votes in read
    ]
    return _with_uniform_lists(tasks, controls), _likeliest(controls)


def _read_task(row: DataRow) -> tuple[DataRow, dict[str, list[Any]]]:
    """Return a task's data and spans as a row, and each control's answers."""
    if row.fault or not isinstance(data := row.values.get("data"), dict):
        return replace(row, fault=row.fault or "it has no `data`"), {}
    try:
        given = row.values.get("annotations") or row.values.get("completions") or []
        annotations = msgspec.convert(given, list[_Annotation])
    except msgspec.ValidationError as error:
        return replace(row, fault=f"its annotations are not Label Studio's ({error})"), {}
    kept = [each for each in annotations if not (each.was_cancelled or each.skipped)]
    kept = [each for each in kept if each.ground_truth] or kept
    values = {"id": row.values["id"]} if "id" in row.values else {}
    values |= {str(key): cell for key, cell in data.items()} | {"data": data}
    if len(data) == 1:
        values.setdefault("text", *data.values())
    votes, spans = defaultdict(list), []
    for result in (result for each in kept for result in each.result or ()):
        if "start" in result.value:  # Choices with a start are about that span alone.
            spans.append(result.value)
        elif (answer := _answer(result.value)) is not None:
            votes[result.from_name].append(answer)
        elif isinstance(written := result.value.get("text"), list) and written:
            values.setdefault(result.from_name, written[0])
    if spans:
        values["rationales"] = _rationales(spans, data)
    return replace(row, values=values), votes


def _answer(value: Mapping[str, Any]) -> Any:
    """Return the choices, the ends of a taxonomy's paths or the number. None for anything else."""
    if isinstance(paths := value.get("taxonomy"), list):
        return [path[-1] for path in paths if isinstance(path, list) and path]
    return next((value[key] for key in ("choices", "rating", "number") if key in value), None)


def _rationales(spans: Sequence[Mapping[str, Any]], data: Mapping[str, Any]) -> Any:
    """Return the bounds of spans. Those that miss their own words get none, which is a fault."""
    texts = [cell for cell in data.values() if isinstance(cell, str)]
    bounds = []
    for span in spans:
        start, end, words = span["start"], span.get("end"), span.get("text")
        if type(start) is type(end) is int and isinstance(words, str):
            marked = (text[start:end] for text in texts)
            if not any(
                words.strip() in (m.strip(), m.replace("\n", r"\n").strip()) for m in marked
            ):
                start = end = -1
        bounds.append([start, end])
    return bounds


def _from_annotation_rows(
    rows: Sequence[DataRow], text_columns: Sequence[str]
) -> tuple[list[DataRow], list[str]]:
    """Merge each task's rows in a flat export. Also return the columns that may be labels."""
    columns = [each for each in column_names(rows) if each not in _BOOKKEEPING]
    text = find_column(columns, text_columns or TEXT_COLUMNS)
    text = text or next((each for each in columns if is_prose_column(rows, each)), "")
    groups: dict[object, list[DataRow]] = defaultdict(list)
    for at, row in enumerate(rows):
        task = label_key(row.values.get("id"))
        groups[at if row.fault or not task else (task, str(row.values.get(text)))].append(row)
    others = [each for each in columns if each != text]
    tasks = [_merge_rows(group, text, others) for group in groups.values()]
    controls = [each for each in others if _may_be_control(rows, tasks, each)]
    # In CSV, spans may be all that was annotated, and the rest imported with the text.
    if not _is_json_min(rows[0]) and any("rationales" in t.values for t in tasks):
        is_sure = any(not label_key(row.values.get("annotation_id")) for row in rows)
        controls = [each for each in controls if is_sure or find_column([each], LABEL_COLUMNS)]
    return _with_uniform_lists(tasks, controls), _likeliest(controls)


def _merge_rows(group: Sequence[DataRow], text: str, others: Sequence[str]) -> DataRow:
    first = group[0]
    if first.fault:
        return first
    values = {key: first.values[key] for key in ("id", text) if key in first.values}
    spans = []
    for column in others:
        cells = [_parse_answer(row.values.get(column)) for row in group]
        if marked := [span for cell in cells if _are_spans(cell) for span in cell]:
            spans += marked
        elif any(cell is not None for cell in cells):
            values[column] = _majority([cell for cell in cells if cell is not None])
    if spans:
        values["rationales"] = _rationales(spans, values)
    return replace(first, values=values)


def _parse_answer(cell: Any) -> Any:
    """Return a flat export's cell as its choices or its number, and else as it is."""
    if isinstance(cell, str) and cell.startswith(("{", "[{")):
        cell = parse_cell(cell)
    value = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    if isinstance(value, dict) and "start" not in value and _answer(value) is not None:
        return _answer(value)
    return cell if label_key(cell) else None


def _are_spans(cell: Any) -> bool:
    return isinstance(cell, list) and all(isinstance(x, dict) and "start" in x for x in cell)


def _may_be_control(rows: Sequence[DataRow], tasks: Sequence[DataRow], column: str) -> bool:
    """Tell whether annotators may have filled a column, which a flat export does not say."""
    if not any(column in task.values for task in tasks) or is_prose_column(rows, column):
        return False
    for row in rows:
        if not row.fault and label_key(row.values.get(column)):
            if not label_key(row.values.get("annotation_id")):
                return False
            keys = [*row.values]
            if _is_json_min(row) and keys.index(column) < keys.index("id"):
                return False
    return True


def _is_json_min(row: DataRow) -> bool:
    """Tell whether a row has JSON-MIN's order: the data, the id, the controls and the annotator."""
    return tuple(key for key in row.values if key in _FLAT_MARKS) == _FLAT_MARKS


def _likeliest(controls: Sequence[str]) -> list[str]:
    """Return the controls with a usual name for labels, or else all."""
    return [each for each in controls if find_column([each], LABEL_COLUMNS)] or [*controls]


def _majority(answers: Sequence[Any]) -> Any:
    """Return the answer that over half of the annotators gave, or None."""
    keys = [frozenset(map(str, each if isinstance(each, list) else [each])) for each in answers]
    for key, count in Counter(keys).most_common(1):
        if 2 * count > len(answers):
            return answers[keys.index(key)]
    return None


def _with_uniform_lists(rows: list[DataRow], controls: Sequence[str]) -> list[DataRow]:
    """Make a control's answers all lists if any row has several, and else all single values."""
    for control in controls:
        cells = [row.values.get(control) for row in rows]
        lists = [cell if isinstance(cell, list | None) else [cell] for cell in cells]
        has_several = any(len(own or ()) > 1 for own in lists)
        rows = [
            replace(row, values=row.values | {control: own if has_several else (own or [None])[0]})
            for row, own in zip(rows, lists, strict=True)
        ]
    return rows
