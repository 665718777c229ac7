"""The rows of an audit, kept in its store so that they can be browsed."""

from pathlib import Path

from whyso.audits.analysis.subject import Subject
from whyso.audits.classes import UNKNOWN
from whyso.audits.job import store
from whyso.audits.job.store import SUMMARY
from whyso.core.audit import Audit
from whyso.core.document import values_of
from whyso.core.errors import FileError, brief
from whyso.core.files import expand
from whyso.core.storage import load
from whyso.data.listing import Listed


def listed(subject: Subject) -> list[Listed]:
    def name(column: int) -> str | None:
        return None if column == UNKNOWN else str(subject.classes.labels[column])

    rows = zip(
        subject.rows.numbers.tolist(),
        subject.rows.inputs,
        subject.truth,
        subject.decided,
        strict=True,
    )
    found = (Listed(n, tuple(map(str, values_of(x))), name(t), name(d)) for n, x, t, d in rows)
    return sorted(found, key=lambda row: row.row)


def read_audit(given: Path) -> tuple[Audit, list[Listed]]:
    folder = expand(given)
    whole = all((folder / name).is_file() for name in (SUMMARY, store.NAME))
    if not (whole and isinstance(audit := load(folder / SUMMARY), Audit)):
        raise FileError(
            f"{brief(str(given), 200)} holds no finished audit. Name the --out of `whyso audit`."
        )
    with store.opened(folder) as kept:
        return audit, kept.rows()
