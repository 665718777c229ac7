"""The rows of an audit with their decisions, kept in its store so that they can be browsed."""

from pathlib import Path

from whyso.api.loading import load
from whyso.audits.audited_model import AuditedModel
from whyso.audits.result import Audit
from whyso.core.document import values_of
from whyso.core.errors import FileError, quote
from whyso.core.files import expand
from whyso.core.store import open_store
from whyso.data.decided_rows import DecidedRow
from whyso.jobs.store import JOB_STORE, STORE_NAME, SUMMARY_NAME, JobStore, StoredResult, encode


def store_decided_rows(model: AuditedModel) -> None:
    """Store every row with the model's decision, in place of those of an earlier run."""

    def text(label: int) -> str | None:
        name = model.space.name(label)
        return None if name is None else str(name)

    rows = []
    for row in model.rows.numbers.argsort():
        number, texts = int(model.rows.numbers[row]), map(str, values_of(model.rows.inputs[row]))
        rows.append(DecidedRow(number, (*texts,), text(model.truth[row]), text(model.decided[row])))
    model.job.store.put("rows", 0, [StoredResult(b"", encode(rows))])


def read_audit(given: Path) -> tuple[Audit, list[DecidedRow]]:
    """Return the finished audit in a folder and its rows, or raise a `FileError`."""
    folder = expand(given)
    has_files = all((folder / name).is_file() for name in (SUMMARY_NAME, STORE_NAME))
    if not (has_files and isinstance(audit := load(folder / SUMMARY_NAME), Audit)):
        raise FileError(
            f"{quote(str(given), 200)} holds no finished audit. Name the --out of `whyso audit`."
        )
    with open_store(folder / STORE_NAME, JOB_STORE, create=False) as connection:
        results = JobStore(connection)
        has_rows = results.finished_keys("rows", 0)
        return audit, results.get("rows", 0, b"", list[DecidedRow]) if has_rows else []
