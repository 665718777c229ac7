"""A row with a model's decision. An audit's store holds these."""

from whyso.core.records import Record


class DecidedRow(Record, frozen=True):
    row: int  # From 1.
    texts: tuple[str, ...]
    label: str | None
    decision: str | None

    @property
    def is_error(self) -> bool:
        return None not in (self.label, self.decision) and self.label != self.decision
