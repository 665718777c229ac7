"""A data set or an audit, to browse."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from whyso.core.audit import Audit
from whyso.core.document import values_of
from whyso.core.errors import Error, ModelError, SettingError
from whyso.data.examples import Example
from whyso.data.labels import in_one_spelling, label_column, spelling
from whyso.data.listing import Listed
from whyso.units.reasons import find_word
from whyso.web.workbench.bench import Bench

_AT_ONCE = 16


@dataclass
class Shelf:
    """The decisions on a data set are filled in while nothing else runs."""

    rows: list[Listed]
    audit: Audit | None = None
    pending: int = 0
    unread: int = 0
    problem: str | None = None

    @classmethod
    def of(cls, examples: Sequence[Example], bench: Bench) -> "Shelf":
        usable = [(n, e) for n, e in enumerate(examples, 1) if not e.fault and str(e.input).strip()]
        names = iter(
            in_one_spelling([e.label for _, e in usable if spelling(e.label)], typed=False)
        )
        rows = [
            Listed(
                n,
                tuple(map(str, values_of(e.input))),
                str(next(names)) if spelling(e.label) else None,
                None,
            )
            for n, e in usable
        ]
        return cls(rows, pending=len(rows) * bench.predicts(0), unread=len(examples) - len(rows))

    @cached_property
    def labels(self) -> list[str]:
        return sorted({row.label for row in self.rows if row.label})

    def decide_some(self, bench: Bench) -> bool:
        """By the first model. Tells whether any are left."""
        start = len(self.rows) - self.pending
        if some := self.rows[start : start + _AT_ONCE]:
            try:
                self.rows[start : start + len(some)] = self._decided(some, bench)
                self.pending -= len(some)
            except Error as error:
                self.problem, self.pending = f"No decisions from row {some[0].row} on. {error}", 0
        return bool(self.pending)

    def chosen(
        self, *, label: str | None, errors: bool, feature: str | None, finding: int | None
    ) -> list[Listed]:
        findings = self.audit.findings if self.audit else ()
        if finding is not None and not 1 <= finding <= len(findings):
            raise SettingError(f"There is no finding {finding}. Choose one from the list.")
        numbers = None if finding is None else set(findings[finding - 1].rows)
        return [
            row
            for row in self.rows
            if (numbers is None or row.row in numbers)
            and label in (None, row.label)
            and (row.is_error or not errors)
            and (not feature or any(any(find_word(feature, text)) for text in row.texts))
        ]

    def _decided(self, some: list[Listed], bench: Bench) -> list[Listed]:
        inputs = [row.texts if len(row.texts) > 1 else row.texts[0] for row in some]
        runner, _, columns = bench.predict(0, [*inputs], ahead=False)
        if columns is None:
            raise ModelError("This model does not choose one label.")
        labels = runner.answers.labels
        matched = {label_column(label, labels): label for label in self.labels}
        if None in matched:
            self.problem = (
                f"The label {matched[None]!r} is none of the model's, so its rows count as errors. "
                "Name the model's labels with --labels."
            )
        # In the data's own spelling, so that the two can be compared.
        return [
            replace(row, decision=matched.get(at, str(labels[at])))
            for row, at in zip(some, columns, strict=True)
        ]
