"""Reading annotated sentences from a table: a row per text, per list of words, or per word."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.data.examples import Example, examples_from_rows
from whyso.data.labels import label_key
from whyso.data.rows import LABEL_COLUMNS, DataRow, find_column, parse_cell
from whyso.probes.sentence import STRUCTURAL_TASKS, Sentence, join_words
from whyso.units import breaks

_WORD_COLUMNS = ("tokens", "words", "token", "word", "form")
_TAG_COLUMNS = ("tags", "labels", "tag", "ner_tags", "pos_tags", "upos", "pos", "ner")
_ID_COLUMNS = ("sentence_id", "sent_id", "sentence_idx", "sentence", "sent", "sid", "doc_id", "doc")
_NO_LABEL = ("_", "-100")


def read_table(
    rows: Sequence[DataRow], tasks: Sequence[str], text: str | None
) -> tuple[list[str], Iterator[Sentence]]:
    """Find a table's layout. Return the columns of its tasks, and its sentences."""
    columns = [*dict.fromkeys(key for row in rows for key in row.values)]
    if any(
        task in (*STRUCTURAL_TASKS, "tree") and not find_column(columns, [task]) for task in tasks
    ):
        raise SettingError("A structural probe needs trees. Give a .conllu file.")
    words = find_column(columns, [text] if text else _WORD_COLUMNS, needed=bool(text))
    names = [str(find_column(columns, [task], needed=True)) for task in tasks]
    names = names or [_usual_task(columns, has_words=bool(words))]
    if words:
        cells = [row.values[words] for row in rows if words in row.values]
        if any(_as_list(cell) is not None for cell in cells[:100]):
            return names, (_from_list_row(row, words, names) for row in rows)
        ids = find_column([column for column in columns if column != words], _ID_COLUMNS)
        if ids and 2 * sum(" " in str(cell) for cell in cells) < len(cells):
            return names, _from_word_rows(rows, ids, words, names)
    examples = examples_from_rows(rows, text or words, names[0])
    if any(not isinstance(example.input, str) for example in examples):
        raise InputError("A probe reads one text, and these rows are pairs. Name one with `text`.")
    spaced = {task for task in names if _has_spaced_tags(examples, task)}
    return names, (_from_text_row(example, names, spaced) for example in examples)


def _usual_task(columns: Sequence[str], *, has_words: bool) -> str:
    usual = (*_TAG_COLUMNS, *LABEL_COLUMNS) if has_words else (*LABEL_COLUMNS, *_TAG_COLUMNS)
    if column := find_column(columns, usual):
        return column
    raise InputError(
        f"Cannot tell which column to probe for. Name the annotation: {quote_all(columns)}. "
        "A treebank's name must end in .conllu."
    )


def _has_spaced_tags(examples: Sequence[Example], task: str) -> bool:
    """Tell whether a column holds tags between spaces, mostly one to a word, however many."""
    counts = ((len(str(e.values.get(task)).split()), len(str(e.input).split())) for e in examples)
    matched = [tags for tags, words in counts if tags == words]
    varied = len(set(matched)) > 1 or min(matched, default=0) > 2
    return varied and 2 * len(matched) > len(examples)


def _from_text_row(example: Example, tasks: Sequence[str], spaced: set[str]) -> Sentence:
    if example.fault:
        return Sentence(example.name, fault=example.fault)
    text, values = str(example.input), example.values
    values = values | {task: str(values.get(task) or "").split() for task in spaced}
    if any(_as_list(values.get(task)) is not None for task in tasks):
        return _from_words(example.name, text.split(), values, tasks)
    return Sentence(
        example.name, text, breaks.words(text), {t: label_key(values.get(t)) for t in tasks}
    )


def _from_list_row(row: DataRow, column: str, tasks: Sequence[str]) -> Sentence:
    if row.fault:
        return Sentence(row.place, fault=row.fault)
    return _from_words(row.place, _as_list(row.values.get(column)) or [], row.values, tasks)


def _from_word_rows(
    rows: Sequence[DataRow], ids: str, words: str, tasks: Sequence[str]
) -> Iterator[Sentence]:
    names = [""]
    for row in rows:  # A sentence's id may stand on its first row alone.
        names.append(label_key(row.values.get(ids)) or names[-1])
    for _, pairs in groupby(zip(names[1:], rows, strict=True), lambda pair: pair[0]):
        own = [row for _, row in pairs]
        if broken := [row for row in own if row.fault or row.values.get(words) in (None, "")]:
            yield Sentence(broken[0].place, fault=broken[0].fault or "it has no word")
        else:
            values = {task: [row.values.get(task) for row in own] for task in tasks}
            yield _from_words(own[0].place, [row.values[words] for row in own], values, tasks)


def _from_words(
    name: str, words: list[Any], values: dict[str, Any], tasks: Sequence[str]
) -> Sentence:
    labels: dict[str, str | list[str]] = {}
    for task in tasks:
        tags = _as_list(values.get(task))
        if tags is not None and words and len(tags) != len(words):
            return Sentence(name, fault=f"{quote(task)} has not one label for each word")
        labels[task] = label_key(values.get(task)) if tags is None else [*map(_tag_name, tags)]
    return Sentence(name, *join_words([str(word).strip() for word in words]), labels)


def _as_list(cell: Any) -> list[Any] | None:
    value = parse_cell(cell) if isinstance(cell, str) and cell.lstrip()[:1] == "[" else cell
    value = value.tolist() if hasattr(value, "tolist") else value
    return [*value] if isinstance(value, list | tuple) else None


def _tag_name(tag: Any) -> str:
    """Give numbers one spelling. Letter case is kept, since it tells tags apart."""
    spelt = label_key(tag)
    if not spelt or spelt in _NO_LABEL:
        return ""
    return spelt if spelt.lstrip("-").isdecimal() else str(tag).strip()
