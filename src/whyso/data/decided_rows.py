"""A row of data with a model's decision, as an audit's store holds it."""

from whyso.core.records import Record


class DecidedRow(Record, frozen=True):
    """A row's number from 1, its texts, its true label, and the model's decision."""

    row: int
    texts: tuple[str, ...]
    label: str | None
    decision: str | None

    @property
    def is_error(self) -> bool:
        """Whether the label and the decision are both known, and differ."""
        return None not in (self.label, self.decision) and self.label != self.decision
