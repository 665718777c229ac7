"""The record of the rows that a run skips, and of the warnings that its rows raise."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from whyso.core.errors import BudgetError, Error, InputError, ModelError
from whyso.core.records import ResultWarning, SkippedRows
from whyso.models.hosted.transport import ServerError

EVERYTHING = "everything"  # The step of a row that is skipped as a whole.


class RowLog:
    """Collects the skipped rows by step and reason, and one warning per code."""

    def __init__(self) -> None:
        self._skipped: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._first_error: Error | None = None
        self.warnings: dict[str, ResultWarning] = {}

    @property
    def skipped(self) -> tuple[SkippedRows, ...]:
        """The skipped rows, as a result stores them."""
        return tuple(SkippedRows(*key, tuple(rows)) for key, rows in self._skipped.items())

    def skip(self, step: str, row: str, reason: str) -> None:
        """Record that the row with this name is left out of a step."""
        self._skipped[step, reason].append(row)

    def warn(self, warnings: Iterable[ResultWarning]) -> None:
        """Record warnings. Each replaces an earlier one with the same code."""
        self.warnings |= {warning.code: warning for warning in warnings}

    @contextmanager
    def skip_on_error(self, step: str, row: str) -> Iterator[None]:
        """Catch an error that concerns only this row, and record the row as skipped."""
        try:
            yield
        except (InputError, BudgetError, ModelError) as error:
            if isinstance(error, ServerError) and not error.is_rejection:
                raise  # Every other row would fail too.
            self._first_error = self._first_error or error
            # A BudgetError counts the row's features, which would give each length its own reason.
            too_small = isinstance(error, BudgetError)
            self.skip(step, row, "The budget is too small. Raise it." if too_small else str(error))

    def all_skipped_error(self) -> Error:
        """Return the error to raise when no row could be scored."""
        first = self.skipped[0]
        error_type = type(self._first_error) if self._first_error else InputError
        return error_type(f"No row could be scored. For {first.rows[0]}: {first.reason}")
