"""The result of `influence`, and its parts. These structs are a stored format.

A row is named by its position in the training data, from 0.
"""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np
from msgspec import Struct

from whyso.core.records import Count, ModelRecord, Record, ResultWarning, Share, SkippedRows
from whyso.core.result import TabularResult
from whyso.core.settings import check_count
from whyso.core.types import Floats, Label, Span


class MarkedWord(Record, frozen=True):
    """A word or a value through which a row acts, with its share of the strongest one's effect."""

    text: str
    spans: tuple[Span, ...]
    strength: Share


class TrainingRow(Record, frozen=True):
    """One training row, with its weight.

    Attributes:
        row: Its position in the training data and in `weights`.
        stderr: The sampling error of its weight, or None where nothing was sampled.
        place: Where a user finds it, as in "line 7". None beyond the leading rows, as are the next.
        text: Its text. The parts of a pair and the fields of a table's row are joined.
        words: Those through which it acts, the strongest first, for the first few rows.
        duplicates: The other rows that have its text and its label.
    """

    row: Count
    weight: float
    stderr: float | None = None
    place: str | None = None
    text: str | None = None
    label: Label | None = None
    words: tuple[MarkedWord, ...] = ()
    duplicates: tuple[Count, ...] = ()


class AskedInput(Record, frozen=True):
    """An input that was asked about: the model's decision, and the labels of the question."""

    text: str
    decision: Label
    target: Label
    versus: Label | None


class Retraining(Record, frozen=True):
    """What really happened on training without the top rows.

    Attributes:
        rows: Those that were left out.
        drop: How far the value fell.
        control_drops: How far it fell without as many random rows of the same labels.
        changed: How many of the inputs got another decision.
        passed: Whether it fell further than any control moved it.
    """

    rows: tuple[Count, ...]
    drop: float
    control_drops: tuple[float, ...]
    changed: Count
    passed: bool


class Flip(Record, frozen=True):
    """The fewest rows found without which the model, trained again, makes another decision."""

    rows: tuple[Count, ...]
    decision: Label


class Influence(TabularResult, Struct, frozen=True, kw_only=True):
    """The training rows that pushed a prediction, and those that pushed against it.

    `whyso.influence` returns it. Print it, show it in a notebook, or `save` it.

    Attributes:
        inputs: Each with its `text`, the model's `decision`, its `target` and any `versus`.
        method: "newton", "subsets" or "gradients".
        basis: "exact"; "checked", where training without the top rows bore the weights out; or
            "estimate".
        scale: That of `value` and of the drops: "log-odds", "probability" or "margin". It is that
            of the weights too, unless they come from gradients, which only rank the rows.
        value: The target's value in the model, on average over the inputs.
        row_weights, row_stderr: Read them as `weights` and `stderr`.
        leading: The rows that are described. Read them through `top` and `against`.
        retraining: The check, with its `rows`, `drop`, `control_drops` and whether it `passed`.
            None where the model was not trained again.
        flip: For one input, the `rows` without which it gets another `decision`, if any were found.
        skipped: The rows that have no label or cannot be read. Their weight is 0.
        warnings: What the result cannot show, each with a `code` and a `message`.
        model: The description of the model.
        seed: The seed of the sampling.
        versions: Those of whyso and of the model's libraries.

    Examples:
        >>> found = whyso.influence("models.py:tickets", "the search is down", train="tickets.csv")
        >>> found.basis, found.top(1)[0].label == found.inputs[0].decision
        ('checked', True)
    """

    _VIEWS: ClassVar[str] = "whyso.influences.report:INFLUENCES"

    format: Literal["whyso.influence"] = "whyso.influence"
    version: Literal[1] = 1
    inputs: tuple[AskedInput, ...]
    method: Literal["newton", "subsets", "gradients"]
    basis: Literal["exact", "checked", "estimate"]
    scale: Literal["log-odds", "probability", "margin"]
    value: float
    row_weights: tuple[float, ...]
    row_stderr: tuple[float, ...] | None
    leading: tuple[TrainingRow, ...]
    retraining: Retraining | None
    flip: Flip | None
    skipped: tuple[SkippedRows, ...]
    warnings: tuple[ResultWarning, ...]
    model: ModelRecord
    seed: int
    versions: dict[str, str]

    @property
    def weights(self) -> Floats:
        """For each training row in order, the target's value with that row less that without it."""
        return np.array(self.row_weights)

    @property
    def stderr(self) -> Floats | None:
        """The sampling error of each weight, or None where nothing was sampled."""
        return None if self.row_stderr is None else np.array(self.row_stderr)

    def top(self, k: int = 10) -> list[TrainingRow]:
        """Return the rows that pushed most towards the target.

        Args:
            k: How many.

        Returns:
            The rows, the strongest first. Each has its position `row` and its `weight`, and the
            leading hundred also their `text`, `label` and `duplicates`.

        Raises:
            SettingError: If `k` is no count.

        Examples:
            >>> found = whyso.influence("models.py:tickets", "it is down", train="tickets.csv")
            >>> found.top(1)[0].row == int(found.weights.argmax())
            True
        """
        return self._rows(-self.weights, k)

    def against(self, k: int = 10) -> list[TrainingRow]:
        """Return the rows that pushed most against the target.

        Args:
            k: How many.

        Returns:
            The rows as in `top`, the most negative first.

        Raises:
            SettingError: If `k` is no count.

        Examples:
            >>> found = whyso.influence("models.py:tickets", "it is down", train="tickets.csv")
            >>> found.against(1)[0].weight < 0
            True
        """
        return self._rows(self.weights, k)

    def __repr__(self) -> str:
        return f"<Influence of {len(self.row_weights):,} training rows: {self.basis}>"

    def _rows(self, keys: Floats, k: int) -> list[TrainingRow]:
        described = {each.row: each for each in self.leading}
        order = np.argsort(keys, kind="stable")[: check_count("k", k, least=0)].tolist()
        return [
            described.get(at)
            or TrainingRow(
                at, self.row_weights[at], self.row_stderr[at] if self.row_stderr else None
            )
            for at in order
        ]


def validate_influence(found: Influence) -> Iterator[str]:
    """Yield what is wrong with a loaded result, beyond what its types can tell."""
    count = len(found.row_weights)
    if not (count and found.inputs) or len(found.row_stderr or found.row_weights) != count:
        yield "it lacks inputs, weights or their errors"
    rows = [at for each in found.leading for at in (each.row, *each.duplicates)]
    rows += [at for each in (found.retraining, found.flip) if each for at in each.rows]
    if max(rows, default=0) >= count:
        yield "it names a row that has no weight"
    for each in found.leading:
        spans = (span for word in each.words for span in word.spans)
        if each.text is None or not all(0 <= a <= b <= len(each.text) for a, b in spans):
            yield "a row's words lie outside its text"
