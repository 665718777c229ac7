"""The checked settings of an audit."""

from dataclasses import dataclass

from whyso.core.types import Label
from whyso.methods.base import AnyMethod
from whyso.units.reasons import PoorReasons


@dataclass(frozen=True)
class AuditOptions:
    """The arguments of `whyso.audit` that are neither data, models nor files."""

    method: str | AnyMethod
    target: Label | None
    seed: int
    budget: int | None
    sample: int | None
    errors_only: bool
    poor_reasons: PoorReasons | None
    limit: float | None
    workers: int | None
    scheduler: str | None
    row_timeout: float | None

    def sample_size(self, rows: int) -> int:
        """Return the most that are explained of so many rows."""
        return min(self.sample or rows, rows)
