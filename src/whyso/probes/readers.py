"""Reading annotated sentences from a treebank, or from a table of texts, word lists or words."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from whyso.core.errors import FileError, InputError, SettingError, quote, quote_all, unknown_choice
from whyso.core.files import expand, split_part
from whyso.core.types import Span
from whyso.data.examples import Example, examples_from_rows
from whyso.data.formats.conllu import DependencyTree, is_conllu, read_trees
from whyso.data.labels import label_key
from whyso.data.loading import load_rows
from whyso.data.rows import LABEL_COLUMNS, DataRow, find_column, parse_cell
from whyso.data.splits import choose_split
from whyso.data.text_files import quoted_name
from whyso.units import breaks

STRUCTURAL_TASKS = ("distance", "depth")

_WORD_COLUMNS = ("tokens", "words", "token", "word", "form")
_TAG_COLUMNS = ("tags", "labels", "tag", "ner_tags", "pos_tags", "upos", "pos", "ner")
_ID_COLUMNS = ("sentence_id", "sent_id", "sentence_idx", "sentence", "sent", "sid", "doc_id", "doc")
_NO_LABEL = ("_", "-100")

_FORM, _UPOS, _XPOS, _FEATS, _DEPREL, _MISC = 1, 3, 4, 5, 7, 9  # The columns of CoNLL-U.
_CONLLU_TAGS = {"upos": _UPOS, "xpos": _XPOS, "deprel": _DEPREL}
_ALIASES = {"pos": ("upos",), "tree": STRUCTURAL_TASKS, "structural": STRUCTURAL_TASKS}


@dataclass(frozen=True)
class Sentence:
    """A text, the spans of its words, and its annotations.

    `labels` has for each task one label for the text, or a list with one per word. "" is none.
    """

    name: str  # Where it stands in the data, such as "line 12".
    text: str = ""
    spans: Sequence[Span] = ()
    labels: dict[str, str | list[str]] = field(default_factory=dict)
    heads: Sequence[int] | None = None  # The position of each word's head, with -1 for the root.
    punctuation: Sequence[bool] | None = None
    fault: str | None = None  # Why it could not be read, if so.


def find_treebank_files(data: Any) -> tuple[Any, Path | None]:
    """Return a treebank folder's training file, and its development or test file.

    Any other data is returned as it is, with None.
    """
    if not isinstance(data, str | os.PathLike):
        return data, None
    folder, split = split_part(expand(data))
    is_folder = os.path.isdir(folder)  # noqa: PTH112
    if not (files := sorted(filter(is_conllu, folder.iterdir())) if is_folder else []):
        return data, None
    if split is not None:  # As in en_ewt-ud-dev.conllu.
        splits = {file.name.partition(".")[0].rpartition("-ud-")[2]: file for file in files}
        return splits[choose_split(splits, split, quoted_name(folder))], None
    named = {
        part: [f for f in files if part in f.name.lower()] for part in ("train", "dev", "test")
    }
    train, test = named["train"] or files, named["dev"] or named["test"]
    if len(train) > 1 or len(test) > 1:
        raise FileError(
            f"Cannot tell which to use of {quote_all(f.name for f in files)}. Name one."
        )
    return train[0], test[0] if test and test != train else None


def read_sentences(
    data: Any, tasks: Sequence[str], text: str | None, encoding: str | None
) -> tuple[list[str], Iterator[Sentence]]:
    """Return the tasks as the data names them, and its sentences. No tasks means the usual ones."""
    if not (isinstance(data, str | os.PathLike) and is_conllu(Path(data))):
        return _read_table(load_rows(data, [text] if text else [], encoding), tasks, text)
    if text is not None:
        raise SettingError("A treebank has no column of texts to name. Leave `text` out.")
    names = [*dict.fromkeys(name for task in tasks or ("upos", "tree") for name in _expand(task))]
    return names, (_tree_sentence(tree, names) for tree in read_trees(expand(data), encoding))


def _expand(task: str) -> Sequence[str]:
    """Return the tasks of a treebank that a name stands for."""
    if task.startswith("feats:"):
        return [task]
    name = task.lower()
    if name not in (*_ALIASES, *_CONLLU_TAGS, *STRUCTURAL_TASKS) and not name.startswith("feats:"):
        raise unknown_choice(
            "annotation", name, (*_CONLLU_TAGS, "feats:NAME", *STRUCTURAL_TASKS, "tree")
        )
    return _ALIASES.get(name, [name])


def _tree_sentence(tree: DependencyTree, tasks: Sequence[str]) -> Sentence:
    rows = tree.rows
    no_space_after = ["SpaceAfter=No" in row[_MISC] for row in rows]
    text, spans = _join_words([row[_FORM] for row in rows], no_space_after)
    labels: dict[str, str | list[str]] = {
        task: [_word_label(row, task) for row in rows]
        for task in tasks
        if task not in STRUCTURAL_TASKS
    }
    punctuation = [row[_UPOS] == "PUNCT" or row[_DEPREL] == "punct" for row in rows]
    return Sentence(f"line {tree.line}", text, spans, labels, tree.heads, punctuation)


def _word_label(row: list[str], task: str) -> str:
    if task in _CONLLU_TAGS:
        tag = row[_CONLLU_TAGS[task]]
        return "" if tag == "_" else tag
    features = (feature.partition("=") for feature in row[_FEATS].split("|"))
    return next((value for name, _, value in features if f"feats:{name}" == task), "")


def _read_table(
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
    return Sentence(name, *_join_words([str(word).strip() for word in words]), labels)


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


def _join_words(
    words: Sequence[str], no_space_after: Sequence[bool] = ()
) -> tuple[str, list[Span]]:
    """Return the text of some words with spaces between them, and their spans in it."""
    text, spans = "", []
    for at, word in enumerate(words):
        if at and not (no_space_after and no_space_after[at - 1]):
            text += " "
        spans.append((len(text), len(text) + len(word)))
        text += word
    return text, spans
