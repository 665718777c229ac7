"""`find_label_errors`: the rows whose label is likely wrong."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from whyso.api import sources
from whyso.core.errors import SettingError, quote_all
from whyso.core.records import ResultWarning
from whyso.core.settings import check_count
from whyso.core.version import versions_of
from whyso.data.tables import read_inputs
from whyso.label_errors.duplicates import find_conflicts, find_shared
from whyso.label_errors.evidence import EvidenceIndex
from whyso.label_errors.model_scores import ModelScores, fit_on_all, is_unfitted, score_rows
from whyso.label_errors.reading import LabelledData, read_labelled
from whyso.label_errors.result import LabelErrors, LabelledRow
from whyso.label_errors.scoring import MIN_ROWS, NONE, LabelScores, score_labels
from whyso.label_errors.terms import group_duplicates
from whyso.views.progress import new_progress


def find_label_errors(
    data: Any,
    model: Any = None,
    *,
    test: Any = None,
    text: str | Sequence[str] | None = None,
    fields: str | Sequence[str] | None = None,
    label: str | None = None,
    encoding: str | None = None,
    unseen: bool = False,
    top: int | None = None,
    seed: int = 0,
) -> LabelErrors:
    """Rank the rows of labelled data by the probability that their label is wrong.

    Each row is predicted from the others, so no model is needed.

    Args:
        data: A file, a folder, a data frame or a list of rows, with one label for each.
        model: A classifier whose scores count too: anything that `whyso.model` takes, or a
            scikit-learn estimator that is not fitted. One of scikit-learn is cloned and
            cross-validated. Any other is left out if it seems to have memorised the labels.
        test: Test data with the same columns. The rows that it shares with `data` are reported.
        text: The column of texts, or two for pairs, where the names are unusual.
        fields: Other columns that bear on the label, such as categories and numbers.
        label: The column of labels, where its name is unusual.
        encoding: The encoding of the files. By default it is detected.
        unseen: Whether the model was trained on none of these rows. It is then used as it is.
        top: List at least so many rows, though fewer are flagged.
        seed: The seed of the folds.

    Returns:
        A score for each row, and the flagged rows with their evidence.

    Raises:
        InputError: If the data lacks two labels, or its labels are not the model's.
        ModelError: If the model cannot be loaded or refitted, or does not choose one label.
        SettingError: If an argument is wrong.
        FileError: If a file cannot be read.

    Examples:
        >>> found = whyso.find_label_errors("mislabelled.csv")
        >>> len(found.scores)
        200
        >>> found.flagged[0].suggested in ("routine", "urgent")
        True
        >>> found.save("sheet.csv")
    """
    seed = check_count("seed", seed, least=0)
    top = 0 if top is None else check_count("top", top, least=0)
    if callable(data) or hasattr(data, "predict"):
        raise SettingError("The data comes first, and the model second.")
    if unseen and (model is None or is_unfitted(model)):
        raise SettingError("`unseen` is about a trained model. Give one, or leave it out.")
    loaded = None if model is None or is_unfitted(model) else sources.model(model)
    declared = loaded.info.columns if loaded else {}
    rows = read_labelled(data, text, fields, label, encoding, declared)
    shared = None
    if test is not None:
        shared = (*find_shared(rows, read_inputs(test, text, fields, None, encoding, declared)[0]),)
    groups, progress, by_model = group_duplicates(rows.inputs), new_progress(), None
    if model is not None:
        loaded = loaded or fit_on_all(model, rows)
        by_model = score_rows(loaded, rows, groups, seed, unseen, progress)
    with progress.step("Predicting each row from the others"):
        given = by_model.scores if by_model else None
        found = score_labels(rows.inputs, rows.labels, len(rows.names), seed, given, unseen=unseen)
        scores: list[float] = found.scores.tolist()
        ranked = np.argsort(-found.scores, kind="stable")
        listed = ranked[found.suggested[ranked] != NONE][: max(top, len(found.flagged))].tolist()
        suspects = []
        if listed:
            index = EvidenceIndex(rows, groups)
            suspects = [index.suspect(row, found.suggested[row], scores[row]) for row in listed]
    return LabelErrors(
        labels=rows.names,
        row_scores=(*scores,),
        flagged=(*suspects[: len(found.flagged)],),
        runners_up=(*suspects[len(found.flagged) :],),
        conflicts=(*find_conflicts(rows, groups),),
        rare=(*_rare_rows(rows),),
        shared=shared,
        skipped=rows.skipped,
        warnings=(*_data_warnings(rows, found), *_model_warnings(rows, found, by_model)),
        model=by_model.record if by_model else None,
        model_use=_model_use(found, by_model) if by_model else None,
        seed=seed,
        versions=versions_of(("scipy", *(loaded.info.provenance.libraries if loaded else ()))),
    )


def _rare_rows(data: LabelledData) -> Iterator[LabelledRow]:
    sizes = np.bincount(data.labels[data.labels != NONE])
    if sizes.max() >= MIN_ROWS:
        rows = np.flatnonzero(np.isin(data.labels, np.flatnonzero(sizes < MIN_ROWS)))
        yield from (LabelledRow(*data.describe(row)) for row in rows.tolist())


def _model_use(
    found: LabelScores, model: ModelScores
) -> Literal["cross-validated", "as-is", "left-out"]:
    if found.model_use != "used":
        return "left-out"
    return "cross-validated" if model.is_cross_validated else "as-is"


def _data_warnings(data: LabelledData, found: LabelScores) -> Iterator[ResultWarning]:
    if not found.judged.any():
        yield ResultWarning(
            "unpredictable-labels",
            "The labels cannot be predicted from the inputs better than by chance, so wrong ones "
            "do not stand out. Give more rows, the columns that decide the label, or a model.",
        )
    elif found.is_too_noisy:
        yield ResultWarning(
            "unpredictable-labels",
            f"{(found.scores > 0.5).sum():,} rows go against the others. So many cannot be told "
            "from labels that the inputs only hint at, so none is flagged. List the likeliest "
            "with top= or --top, and read some.",
        )
    elif unjudged := [x for x, known in zip(data.names, found.judged, strict=True) if not known]:
        yield ResultWarning(
            "unchecked-labels",
            f"The rows labelled {quote_all(unjudged, 8)} are too few or too unlike each other to "
            "be checked. See whether such a label is misspelt.",
        )


def _model_warnings(
    data: LabelledData, found: LabelScores, model: ModelScores | None
) -> Iterator[ResultWarning]:
    if model is None:
        return
    if found.model_use == "memorised":
        yield ResultWarning(
            "memorised-labels",
            "The model agrees with the labels even where the other rows speak against them, as "
            "one that was trained on them would, so its scores are left out. If it saw none of "
            "these rows, say so with unseen=True or --unseen.",
        )
    has_scores = np.isfinite(model.scores)
    if lacking := [x for at, x in enumerate(data.names) if not has_scores[:, at].any()]:
        yield ResultWarning(
            "unknown-labels",
            f"The model has no score for {quote_all(lacking, 8)}. Rows with such a label are "
            "checked without it.",
        )
    rows = np.flatnonzero(
        (data.labels != NONE) & has_scores[np.arange(len(has_scores)), data.labels]
    )
    right = np.nan_to_num(model.scores[rows], nan=-np.inf).argmax(axis=1) == data.labels[rows]
    if right.sum() + 2 * np.sqrt(len(rows)) < len(rows) / len(data.names):
        yield ResultWarning(
            "below-chance",
            f"The model gives only {right.mean():.0%} of the rows their label, so it adds nothing. "
            "Check that its labels mean the same as the data's.",
        )
