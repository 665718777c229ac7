"""Finding an audit's model among those that are served."""

from collections.abc import Sequence
from pathlib import PurePath

from whyso.audits.result import Audit
from whyso.core.errors import Error
from whyso.data.decided_rows import DecidedRow
from whyso.web.workbench.models import ServedModels
from whyso.web.workbench.schemas import input_of

_ROWS_TRIED = 500
_ROWS_TRIED_ON_A_NETWORK = 32


def is_audited_model(
    audit: Audit, rows: Sequence[DecidedRow], models: ServedModels, index: int
) -> bool:
    """Return whether the model at a position has the audited one's name, and its decisions."""
    info, record = models.get(index).info, audit.model
    if info.runtime.remote:  # Nothing may be sent to it unasked.
        declared = info.name, info.provenance.template, info.threshold
        return declared == (record.name, record.template, record.threshold)
    # A model's folder may have been named from another place.
    if PurePath(info.name).name != PurePath(record.name).name:
        return False
    # Two pipelines of one kind have one name, so the decisions must agree too.
    decided = [row for row in rows if row.decision is not None]
    limit = _ROWS_TRIED_ON_A_NETWORK if info.runtime.weight_bytes else _ROWS_TRIED
    sample = decided[:: 1 + len(decided) // limit]
    column_of = {str(label): column for column, label in enumerate(audit.labels)}
    try:
        columns = models.predict(index, [input_of(row.texts) for row in sample]).columns
    except Error:
        return False
    return columns is None or columns == [column_of.get(str(row.decision)) for row in sample]
