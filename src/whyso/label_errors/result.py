"""The result of `find_label_errors`, and its parts. These structs are a stored format."""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np
from msgspec import Struct

from whyso.core.records import Count, ModelRecord, Record, ResultWarning, Share, SkippedRows
from whyso.core.result import TabularResult
from whyso.core.types import Floats, Label, Span


class LabelledRow(Record, frozen=True):
    """A row of the data.

    Attributes:
        row: Its position, from 0.
        place: Where a user finds it, as in "line 7".
        text: Its text, or a line for each of its fields. A long one is cut.
        label: The label that it has.
        key: What ties a line of the sheet to it.
    """

    row: Count
    place: str
    text: str
    label: Label
    key: str


class Cue(Record, frozen=True):
    """A word, a word pair or a field's value that speaks for a suggested label.

    Attributes:
        text: As the row has it.
        span: Where it lies in the row's `text`, or None past the cut.
        with_suggested: How many other distinct inputs have it and the suggested label.
        with_given: How many have it and the row's own label.
    """

    text: str
    span: Span | None
    with_suggested: Count
    with_given: Count


class SimilarRow(LabelledRow, frozen=True):
    """A row that resembles a suspect. `similarity` is the cosine of their TF-IDF vectors."""

    similarity: Share


class Suspect(LabelledRow, frozen=True):
    """A row whose label may be wrong.

    Attributes:
        score: The estimated probability that it is.
        suggested: The likeliest other label.
        words: What speaks for that label, the strongest first.
        similar: The most similar rows that have that label.
    """

    score: Share
    suggested: Label
    words: tuple[Cue, ...]
    similar: tuple[SimilarRow, ...]


class SharedRow(LabelledRow, frozen=True):
    """A row whose input the test data has too, at `test_place` and with `test_label`."""

    test_place: str
    test_label: Label | None

    @property
    def disagrees(self) -> bool:
        """Whether the test data gives it another label."""
        return self.test_label not in (None, self.label)


class LabelErrors(TabularResult, Struct, frozen=True, kw_only=True):
    """The rows of a data set, ranked by the probability that their label is wrong.

    `whyso.find_label_errors` returns it. Print it, show it in a notebook, or `save` it. As .csv or
    .xlsx it is the sheet that `whyso.correct_labels` takes back.

    Attributes:
        labels: The data's labels.
        row_scores: What `scores` gives as an array.
        flagged: The rows whose label is likelier wrong than right, the likeliest first. Each has
            its `row`, `text`, `label`, `score`, `suggested`, `words` and `similar`.
        runners_up: The next likeliest rows, as far as `top` asked for them.
        conflicts: Each group of duplicates whose labels differ.
        rare: The rows of any label that only one or two have, since it may be misspelt.
        shared: The rows that the test data has too, or None without test data.
        skipped: The rows that are unreadable, blank or unlabelled.
        warnings: What the result cannot show, each with a `code` and a `message`.
        model: The description of the model, or None.
        model_use: Whether its scores were "cross-validated", taken "as-is", or "left-out".
        seed: The seed of the folds.
        versions: Those of whyso and of its libraries.

    Examples:
        >>> found = whyso.find_label_errors("mislabelled.csv")
        >>> first = found.flagged[0]
        >>> bool(found.scores[first.row] > 0.9), first.suggested != first.label
        (True, True)
    """

    _VIEWS: ClassVar[str] = "whyso.label_errors.report:LABEL_ERRORS"

    format: Literal["whyso.label_errors"] = "whyso.label_errors"
    version: Literal[1] = 1
    labels: tuple[Label, ...]
    row_scores: tuple[Share, ...]
    flagged: tuple[Suspect, ...]
    runners_up: tuple[Suspect, ...]
    conflicts: tuple[tuple[LabelledRow, ...], ...]
    rare: tuple[LabelledRow, ...]
    shared: tuple[SharedRow, ...] | None
    skipped: tuple[SkippedRows, ...]
    warnings: tuple[ResultWarning, ...]
    model: ModelRecord | None
    model_use: Literal["cross-validated", "as-is", "left-out"] | None
    seed: int
    versions: dict[str, str]

    @property
    def scores(self) -> Floats:
        """For each row in order, the probability that its label is wrong. 0 for a skipped row."""
        return np.array(self.row_scores, dtype=float)

    def __repr__(self) -> str:
        return f"<LabelErrors: {len(self.flagged):,} of {len(self.row_scores):,} rows are flagged>"


def validate_label_errors(found: LabelErrors) -> Iterator[str]:
    """Yield what is wrong with a loaded result, beyond what its types can tell."""
    suspects = [*found.flagged, *found.runners_up]
    rows = [*suspects, *(found.shared or ()), *(row for group in found.conflicts for row in group)]
    rows += [*found.rare, *(row for each in suspects for row in each.similar)]
    if any(each.row >= len(found.row_scores) for each in rows):
        yield "a row lies outside the data"
    if not {*(each.label for each in rows), *(x.suggested for x in suspects)} <= {*found.labels}:
        yield "a row's label is not among its labels"
    if any(len(group) < 2 for group in found.conflicts):
        yield "a conflict has under two rows"
    for each in suspects:
        if any(x.span and not 0 <= x.span[0] < x.span[1] <= len(each.text) for x in each.words):
            yield "a word lies outside its row"
