"""Finding an audit's model among those that are being served."""

from collections.abc import Sequence
from pathlib import PurePath

from whyso.audits.result import Audit
from whyso.core.errors import Error
from whyso.data.listing import DecidedRow
from whyso.web.workbench.bench import ServedModels
from whyso.web.workbench.orders import input_of

_ROWS_TRIED, _ROWS_TRIED_ON_A_NETWORK = 500, 32


def find_audited(audit: Audit, rows: Sequence[DecidedRow], bench: ServedModels) -> int | None:
    """The position of the first model with the audited one's name and decisions, if any."""
    return next((at for at in range(len(bench.names)) if _is_audited(audit, rows, bench, at)), None)


def _is_audited(audit: Audit, rows: Sequence[DecidedRow], bench: ServedModels, index: int) -> bool:
    info, record = bench.info(index), audit.model
    if info.runtime.remote:  # Nothing may be sent to it unasked.
        declared = info.name, info.provenance.template, info.threshold
        return declared == (record.name, record.template, record.threshold)
    # A model's folder may have been named from another place.
    if PurePath(info.name).name != PurePath(record.name).name:
        return False
    # Two pipelines of one kind have one name, so the decisions must agree too.
    decided = [row for row in rows if row.decision is not None]
    most = _ROWS_TRIED_ON_A_NETWORK if info.runtime.weight_bytes else _ROWS_TRIED
    some = decided[:: 1 + len(decided) // most]
    positions = {str(label): at for at, label in enumerate(audit.labels)}
    try:
        columns = bench.predict(index, [input_of(row.texts) for row in some], ahead=True)[2]
    except Error:
        return False
    return columns is None or columns == [positions.get(str(row.decision)) for row in some]
