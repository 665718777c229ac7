"""From a treebank or a table to sentences with their labels."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from whyso.core.errors import FileError, InputError, SettingError, quote, quote_all, unknown_choice
from whyso.core.files import expand
from whyso.core.types import Span
from whyso.data.conllu import DependencyTree, is_conllu, read_trees
from whyso.data.examples import Example, examples_of
from whyso.data.labels import spelling
from whyso.data.rows import LABELS, Row, find_column, parsed
from whyso.data.sources import rows_in
from whyso.units import breaks

STRUCTURAL = ("distance", "depth")
_FIELDS = {"upos": 3, "xpos": 4, "deprel": 7}
_ALIASES = {"pos": ("upos",), "tree": STRUCTURAL, "structural": STRUCTURAL}
_WORDS = ("tokens", "words", "token", "word", "form")
_TAGS = ("tags", "labels", "tag", "ner_tags", "pos_tags", "upos", "pos", "ner")
_SENTENCES = ("sentence_id", "sent_id", "sentence_idx", "sentence", "sent", "sid", "doc_id", "doc")
_NO_LABEL = ("_", "-100")


@dataclass(frozen=True)
class Sentence:
    """A task's label is one for the text, or a list with one for each word. "" is none."""

    name: str
    text: str = ""
    spans: Sequence[Span] = ()
    labels: dict[str, str | list[str]] | None = None
    heads: Sequence[int] | None = None
    punctuation: Sequence[bool] | None = None
    fault: str | None = None


def with_test(data: Any, test: Any) -> tuple[Any, Any]:
    """A treebank's folder stands for its training file, and its development or test file."""
    folder = isinstance(data, str | os.PathLike) and os.path.isdir(expand(data))  # noqa: PTH112
    files = sorted(filter(is_conllu, expand(data).iterdir())) if folder else []
    if not files:
        return data, test
    parts = [[f for f in files if part in f.name.lower()] for part in ("train", "dev", "test")]
    train, others = parts[0] or files, parts[1] or parts[2]
    if len(train) > 1 or len(others) > 1:
        raise FileError(
            f"Cannot tell which to use of {quote_all(f.name for f in files)}. Name one."
        )
    return train[0], others[0] if test is None and others and others != train else test


def sentences_of(
    data: Any, tasks: Sequence[str], text: str | None, encoding: str | None
) -> tuple[list[str], Iterator[Sentence]]:
    """With the tasks as the data names them. None asked for means the usual ones."""
    if isinstance(data, str | os.PathLike) and is_conllu(Path(data)):
        if text is not None:
            raise SettingError("A treebank has no column of texts to name. Leave `text` out.")
        asked = tasks or ("upos", *STRUCTURAL)
        named = [*dict.fromkeys(n for task in asked for n in _ALIASES.get(task.lower(), [task]))]
        named = [task if task.startswith("feats:") else task.lower() for task in named]
        for task in named:
            if task not in (*_FIELDS, *STRUCTURAL) and not task.startswith("feats:"):
                raise unknown_choice(
                    "annotation", task, (*_FIELDS, "feats:NAME", *STRUCTURAL, "tree")
                )
        return named, (_of_tree(tree, named) for tree in read_trees(expand(data), encoding))
    return _of_table(rows_in(data, [text] if text else [], encoding), tasks, text)


def _of_tree(tree: DependencyTree, tasks: Sequence[str]) -> Sentence:
    def label(row: list[str], task: str) -> str:
        if task in _FIELDS:
            return "" if row[_FIELDS[task]] == "_" else row[_FIELDS[task]]
        features = (each.partition("=") for each in row[5].split("|"))
        return next((value for name, _, value in features if f"feats:{name}" == task), "")

    rows = tree.rows
    text, spans = _joined([row[1] for row in rows], ["SpaceAfter=No" in row[9] for row in rows])
    labels: dict[str, str | list[str]] = {
        task: [label(row, task) for row in rows] for task in tasks if task not in STRUCTURAL
    }
    marks = [row[3] == "PUNCT" or row[7] == "punct" for row in rows]
    return Sentence(f"line {tree.line}", text, spans, labels, tree.heads, marks)


def _joined(words: Sequence[str], tight: Sequence[bool] = ()) -> tuple[str, list[Span]]:
    pieces, spans, end = [], [], 0
    for at, word in enumerate(words):
        pieces.append(word + " " * (at + 1 < len(words) and not (tight and tight[at])))
        spans.append((end, end + len(word)))
        end += len(pieces[-1])
    return "".join(pieces), spans


def _of_table(
    rows: Sequence[Row], tasks: Sequence[str], text: str | None
) -> tuple[list[str], Iterator[Sentence]]:
    columns = [*dict.fromkeys(key for row in rows for key in row.values)]
    if any(task in (*STRUCTURAL, "tree") and not find_column(columns, [task]) for task in tasks):
        raise SettingError("A structural probe needs trees. Give a .conllu file.")
    words = find_column(columns, [text] if text else _WORDS, needed=bool(text))
    named = [str(find_column(columns, [task], needed=True)) for task in tasks]
    if not named and (
        usual := find_column(columns, (*_TAGS, *LABELS) if words else (*LABELS, *_TAGS))
    ):
        named = [usual]
    if not named:
        raise InputError(
            f"Cannot tell which column to probe for. Name the annotation: {quote_all(columns)}. "
            "A treebank's name must end in .conllu."
        )
    cells = [row.values.get(words) for row in rows if words in row.values] if words else []
    if words and any(_listed(cell) is not None for cell in cells[:100]):
        return named, (
            Sentence(row.place, fault=row.fault)
            if row.fault
            else _of_words(row.place, row.values.get(words), row.values, named)
            for row in rows
        )
    group = find_column([c for c in columns if c != words], _SENTENCES)
    if words and group and 2 * sum(" " in str(cell) for cell in cells) < len(cells):
        return named, _of_word_rows(rows, group, words, named)
    examples = examples_of(rows, text or words, named[0])
    if any(not isinstance(each.input, str) for each in examples):
        raise InputError("A probe reads one text, and these rows are pairs. Name one with `text`.")
    spaced = {task for task in named if _is_spaced(examples, task)}
    return named, (
        Sentence(e.name, fault=e.fault)
        if e.fault
        else _of_text(e.name, str(e.input), e.values, named, spaced)
        for e in examples
    )


def _is_spaced(examples: Sequence[Example], task: str) -> bool:
    """Tags between spaces are for words where they mostly come one to a word, however many."""
    counts = ((len(str(e.values.get(task)).split()), len(str(e.input).split())) for e in examples)
    matched = [tags for tags, words in counts if tags == words]
    varied = len(set(matched)) > 1 or min(matched, default=0) > 2
    return varied and 2 * len(matched) > len(examples)


def _listed(cell: Any) -> list[Any] | None:
    value = parsed(cell) if isinstance(cell, str) and cell.lstrip()[:1] == "[" else cell
    value = value.tolist() if hasattr(value, "tolist") else value
    return [*value] if isinstance(value, list | tuple) else None


def _name(label: Any) -> str:
    """Numbers in one spelling. Letter case is kept, since it tells tags apart."""
    spelt = spelling(label)
    if spelt in _NO_LABEL:
        return ""
    return spelt if not spelt or spelt.lstrip("-").isdecimal() else str(label).strip()


def _of_text(
    name: str, text: str, values: dict[str, Any], tasks: Sequence[str], spaced: set[str]
) -> Sentence:
    values = values | {task: str(values.get(task) or "").split() for task in spaced}
    if any(_listed(values.get(task)) is not None for task in tasks):
        return _of_words(name, text.split(), values, tasks)
    return Sentence(name, text, breaks.words(text), {t: spelling(values.get(t)) for t in tasks})


def _of_words(name: str, cell: Any, values: dict[str, Any], tasks: Sequence[str]) -> Sentence:
    words = [str(word).strip() for word in _listed(cell) or ()]
    labels: dict[str, str | list[str]] = {}
    for task in tasks:
        own = _listed(values.get(task))
        if own is not None and words and len(own) != len(words):
            return Sentence(name, fault=f"{quote(task)} has not one label for each word")
        labels[task] = spelling(values.get(task)) if own is None else [*map(_name, own)]
    return Sentence(name, *_joined(words), labels)


def _of_word_rows(
    rows: Sequence[Row], group: str, words: str, tasks: Sequence[str]
) -> Iterator[Sentence]:
    """A sentence's name may stand on its first row alone."""
    names = [""]
    for row in rows:
        names.append(spelling(row.values.get(group)) or names[-1])
    for _, pairs in groupby(zip(names[1:], rows, strict=True), lambda pair: pair[0]):
        own = [row for _, row in pairs]
        if broken := next(
            (row for row in own if row.fault or row.values.get(words) in (None, "")), None
        ):
            yield Sentence(broken.place, fault=broken.fault or "it has no word")
            continue
        values = {task: [row.values.get(task) for row in own] for task in tasks}
        yield _of_words(own[0].place, [row.values[words] for row in own], values, tasks)
