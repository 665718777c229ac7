"""Reading annotated sentences from a treebank, or by way of `tables` from any other data."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from whyso.core.errors import FileError, SettingError, quote_all, unknown_choice
from whyso.core.files import expand
from whyso.data.formats.conllu import DependencyTree, is_conllu, read_trees
from whyso.data.loading import load_rows
from whyso.probes.sentence import STRUCTURAL_TASKS, Sentence, join_words
from whyso.probes.tables import read_table

_FORM, _UPOS, _XPOS, _FEATS, _DEPREL, _MISC = 1, 3, 4, 5, 7, 9  # The columns of CoNLL-U.
_TAG_COLUMNS = {"upos": _UPOS, "xpos": _XPOS, "deprel": _DEPREL}
_ALIASES = {"pos": ("upos",), "tree": STRUCTURAL_TASKS, "structural": STRUCTURAL_TASKS}


def find_treebank_files(data: Any) -> tuple[Any, Path | None]:
    """Return a treebank folder's training file, and its development or test file.

    Any other data is returned as it is, with None.
    """
    is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(expand(data))  # noqa: PTH112
    files = sorted(filter(is_conllu, expand(data).iterdir())) if is_folder else []
    if not files:
        return data, None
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
        return read_table(load_rows(data, [text] if text else [], encoding), tasks, text)
    if text is not None:
        raise SettingError("A treebank has no column of texts to name. Leave `text` out.")
    names = [*dict.fromkeys(name for task in tasks or ("upos", "tree") for name in _expand(task))]
    return names, (_tree_sentence(tree, names) for tree in read_trees(expand(data), encoding))


def _expand(task: str) -> Sequence[str]:
    """Return the tasks of a treebank that a name stands for."""
    if task.startswith("feats:"):
        return [task]
    name = task.lower()
    if name not in (*_ALIASES, *_TAG_COLUMNS, *STRUCTURAL_TASKS) and not name.startswith("feats:"):
        raise unknown_choice(
            "annotation", name, (*_TAG_COLUMNS, "feats:NAME", *STRUCTURAL_TASKS, "tree")
        )
    return _ALIASES.get(name, [name])


def _tree_sentence(tree: DependencyTree, tasks: Sequence[str]) -> Sentence:
    rows = tree.rows
    no_space_after = ["SpaceAfter=No" in row[_MISC] for row in rows]
    text, spans = join_words([row[_FORM] for row in rows], no_space_after)
    labels: dict[str, str | list[str]] = {
        task: [_word_label(row, task) for row in rows]
        for task in tasks
        if task not in STRUCTURAL_TASKS
    }
    punctuation = [row[_UPOS] == "PUNCT" or row[_DEPREL] == "punct" for row in rows]
    return Sentence(f"line {tree.line}", text, spans, labels, tree.heads, punctuation)


def _word_label(row: list[str], task: str) -> str:
    if task in _TAG_COLUMNS:
        tag = row[_TAG_COLUMNS[task]]
        return "" if tag == "_" else tag
    features = (feature.partition("=") for feature in row[_FEATS].split("|"))
    return next((value for name, _, value in features if f"feats:{name}" == task), "")
