"""A data set or an audit, to browse."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from whyso.api.decisions import labels_of
from whyso.audits.result import Audit
from whyso.core.document import values_of
from whyso.core.errors import Error, ModelError, SettingError, quote_all
from whyso.data.examples import Example
from whyso.data.labels import in_one_spelling, spelling
from whyso.data.listing import DecidedRow
from whyso.units.matching import find_word
from whyso.web.workbench.audited import find_audited
from whyso.web.workbench.bench import ServedModels
from whyso.web.workbench.orders import input_of

_AT_ONCE = 16


@dataclass
class RowBrowser:
    """Rows with one model's decisions. A data set's are made on request, between jobs."""

    rows: list[DecidedRow]
    bench: ServedModels
    audit: Audit | None = None
    undecided: int = 0
    requested: bool = False
    unread: int = 0
    problem: str | None = None
    unknown_labels: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, examples: Sequence[Example], bench: ServedModels) -> "RowBrowser":
        usable = [(n, e) for n, e in enumerate(examples, 1) if not e.fault and str(e.input).strip()]
        names = iter(
            in_one_spelling([e.label for _, e in usable if spelling(e.label)], typed=False)
        )
        rows = [
            DecidedRow(
                n,
                tuple(map(str, values_of(e.input))),
                str(next(names)) if spelling(e.label) else None,
                None,
            )
            for n, e in usable
        ]
        unread = len(examples) - len(rows)
        return cls(rows, bench, undecided=len(rows) * bench.predicts(0), unread=unread)

    @classmethod
    def of_audit(cls, audit: Audit, rows: list[DecidedRow], bench: ServedModels) -> "RowBrowser":
        return cls(rows, bench, audit, unread=audit.rows - len(rows))

    @cached_property
    def labels(self) -> list[str]:
        return sorted({row.label for row in self.rows if row.label})

    @cached_property
    def model(self) -> int | None:
        """The position of the model that made the decisions. None where it is not being served."""
        return find_audited(self.audit, self.rows, self.bench) if self.audit else 0

    @property
    def model_name(self) -> str:
        if self.audit and self.model is None:
            return self.audit.model.name
        return self.bench.names[self.model or 0]

    @property
    def target(self) -> str | None:
        """The label that an audit's yes and no are about, where the model has several."""
        if self.audit is None or self.model is None or self.audit.model.task == "single-label":
            return None
        label = str(self.audit.labels[-1])
        return label if label in map(str, self.bench.info(self.model).labels or ()) else None

    def is_error(self, row: DecidedRow) -> bool:
        """A label that the model lacks may be another name for its decision, so it is no error."""
        return row.is_error and row.label not in self.unknown_labels

    def decide_some(self) -> bool:
        """Have the first model decide the next few rows. Tells whether any are left."""
        start = len(self.rows) - self.undecided
        if self.requested and (some := self.rows[start : start + _AT_ONCE]):
            try:
                self.rows[start : start + len(some)] = self._decided(some)
                self.undecided -= len(some)
            except Error as error:
                self.problem = f"No decisions from row {some[0].row} on. {error}"
                self.undecided = 0
        return self.requested and bool(self.undecided)

    def chosen(
        self, *, label: str | None, errors: bool, feature: str | None, finding: int | None
    ) -> list[DecidedRow]:
        findings = self.audit.findings if self.audit else ()
        if finding is not None and not 1 <= finding <= len(findings):
            raise SettingError(f"There is no finding {finding}. Choose one from the list.")
        numbers = None if finding is None else set(findings[finding - 1].rows)
        return [
            row
            for row in self.rows
            if (numbers is None or row.row in numbers)
            and label in (None, row.label)
            and (self.is_error(row) or not errors)
            and (not feature or any(any(find_word(feature, text)) for text in row.texts))
        ]

    def _decided(self, some: list[DecidedRow]) -> list[DecidedRow]:
        runner, _, columns = self.bench.predict(0, [input_of(r.texts) for r in some], ahead=False)
        if columns is None:
            raise ModelError("This model does not choose one label.")
        labels = runner.outputs.labels
        found = labels_of(runner).find_all(self.labels)
        matched = {column: str(label) for label, column in found.items()}
        if None in matched:
            self.unknown_labels = {str(label) for label, at in found.items() if at is None}
            self.problem = (
                f"The model has no label {quote_all(sorted(self.unknown_labels))}, so those rows are "
                "marked neither right nor wrong. Name the model's labels with --labels."
            )
        # In the data's own spelling, so that the two can be compared.
        return [
            replace(row, decision=matched.get(at, str(labels[at])))
            for row, at in zip(some, columns, strict=True)
        ]
