"""The rows of an audit, kept in its store so that they can be browsed."""

from pathlib import Path

from whyso.api.loading import load
from whyso.audits.analysis.subject import Subject
from whyso.audits.classes import UNKNOWN
from whyso.audits.job import store
from whyso.audits.job.store import SUMMARY
from whyso.audits.result import Audit
from whyso.core.document import values_of
from whyso.core.errors import FileError, quote
from whyso.core.files import expand
from whyso.data.listing import DecidedRow


def listed(subject: Subject) -> list[DecidedRow]:
    def name(column: int) -> str | None:
        return None if column == UNKNOWN else str(subject.classes.labels[column])

    rows = zip(
        subject.rows.numbers.tolist(),
        subject.rows.inputs,
        subject.truth,
        subject.decided,
        strict=True,
    )
    found = (DecidedRow(n, tuple(map(str, values_of(x))), name(t), name(d)) for n, x, t, d in rows)
    return sorted(found, key=lambda row: row.row)


def read_audit(given: Path) -> tuple[Audit, list[DecidedRow]]:
    folder = expand(given)
    whole = all((folder / name).is_file() for name in (SUMMARY, store.NAME))
    if not (whole and isinstance(audit := load(folder / SUMMARY), Audit)):
        raise FileError(
            f"{quote(str(given), 200)} holds no finished audit. Name the --out of `whyso audit`."
        )
    with store.opened(folder) as kept:
        return audit, kept.rows()
