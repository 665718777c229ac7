"""Reading an audit's data and training data, and the values that the fields of a table can take."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whyso.api import sources
from whyso.audits.rows import AuditRows, shuffle_rows
from whyso.audits.startup import AuditOptions
from whyso.core.columns import Column, Columns, merge_columns
from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError
from whyso.core.model import Model
from whyso.data.background import read_background
from whyso.data.examples import TextColumns
from whyso.data.tables import read_inputs
from whyso.jobs.job import ResumableJob


@dataclass(frozen=True)
class ColumnChoice:
    """The columns that the user named, the files' encoding, and the columns that models declare."""

    text: TextColumns
    fields: TextColumns
    label: str | None
    encoding: str | None
    declared: Columns


def declared_columns(given: Sequence[Any]) -> dict[str, Column]:
    """Return the columns that some models read, as far as that is quick and safe to find out.

    A script is not run, and a network is not loaded.
    """
    columns: dict[str, Column] = {}
    for source in given:
        is_skops = isinstance(source, sources.Origin) and str(source.path).endswith(".skops")
        is_estimator = hasattr(getattr(source, "__self__", source), "feature_names_in_")
        if is_skops or is_estimator or isinstance(source, Model):
            own = sources.model(source).info.columns
            columns = {**own, **{k: x for k, x in columns.items() if x.kind != "unread"}}
    return columns


def read_rows(data: Any, choice: ColumnChoice, options: AuditOptions) -> AuditRows:
    """Read and shuffle the rows to audit."""
    if choice.declared and options.poor_reasons:  # The gate shows that a field is not read.
        named = [choice.fields] if isinstance(choice.fields, str) else [*(choice.fields or ())]
        choice = replace(choice, fields=[*named, *map(str, options.poor_reasons.fields)])
    return _read(data, "the data", choice, options)


def read_training(
    train: Any, choice: ColumnChoice, rows: AuditRows, options: AuditOptions
) -> AuditRows:
    """Read the training rows, with the fields of the audited ones."""
    what = "the training data"
    if rows.fields:
        choice = replace(choice, text=None, fields=[*rows.fields], declared=rows.fields)
    try:
        return _read(train, what, choice, options)
    except InputError as error:
        usual = replace(choice, text=None, label=None)
        if usual != choice and str(train) != "-":
            with suppress(InputError):  # Its columns may have the usual names.
                return _read(train, what, usual, options)
        raise InputError(f"In {what}: {error}") from None


def read_other_values(background: Any, choice: ColumnChoice, rows: AuditRows) -> Columns:
    """Return the values that can replace a field's own: a background's, or else the data's."""
    if background is None:
        return rows.fields
    if not rows.fields:
        raise SettingError("A background is for rows of named fields. Name those with `fields`.")
    given = read_background(background, rows.fields, choice.encoding)
    return {name: given.get(name, own) for name, own in rows.fields.items()}


def accepted_values(job: ResumableJob, columns: Columns) -> Columns:
    """Return the columns without the values that the model fails on, such as a stray category.

    One such value would otherwise make the edits of every row fail.
    """
    columns = merge_columns(job.dispatcher.profile.info.columns, columns)
    document = Document.of(job.dispatcher.calibration.task.inputs[0])
    names = [name for name in columns if name in document.names]
    cells = [(name, value) for name in names for value in columns[name].values]
    edits = [document.assemble([*(document.by_name | {k: x}).values()]) for k, x in cells]
    scores = job.predict(edits, "Trying the fields' values") if edits else np.empty((0, 1))
    failing = {cell for cell, own in zip(cells, scores, strict=True) if np.isnan(own).any()}
    kept = {name: [x for x in columns[name].values if (name, x) not in failing] for name in names}
    return {name: replace(columns[name].keeping(kept[name]), is_accepted=True) for name in names}


def _read(data: Any, what: str, choice: ColumnChoice, options: AuditOptions) -> AuditRows:
    named = choice.text, choice.fields, choice.label
    examples, fields = read_inputs(data, *named, choice.encoding, choice.declared)
    return shuffle_rows(examples, what, choice.label, options.target, options.seed, fields)
