"""Citations as the rows of a table."""

from typing import Any

from whyso.citations.log_result import CitationLog
from whyso.citations.result import Citation, Citations, Claim

_CITATION_COLUMNS = ("source", "sentence", "weight", "stderr", "without", "alone")


def citation_rows(found: Citations) -> list[dict[str, Any]]:
    """Return a row for each citation, and one for each claim that has none."""
    rows = [_row(claim, each) for claim in found.claims for each in claim.citations or [None]]
    return rows or [_row(None, None)]


def claim_rows(log: CitationLog) -> list[dict[str, Any]]:
    """Return a row for each claim, with its first citation, and one for each entry without any."""
    rows = []
    for entry in log.entries:
        question = entry.citations and entry.citations.question
        for claim in (entry.citations and entry.citations.claims) or [None]:
            own = _row(claim, next(iter(claim.citations), None) if claim else None)
            rows.append(
                {"entry": entry.place, "question": question, **own, "failure": entry.failure}
            )
    return rows


def _row(claim: Claim | None, cited: Citation | None) -> dict[str, Any]:
    figures = (cited.weight, cited.stderr, cited.without, cited.alone) if cited else (None,) * 4
    return {
        "claim": claim and claim.text,
        "grounded": claim and claim.grounded,
        "origin": claim and claim.origin,
        "support": claim and claim.support and claim.support.relation,
        "trust": claim and claim.trust and claim.trust.level,
        **dict(
            zip(
                _CITATION_COLUMNS,
                (cited and cited.source, cited and cited.text, *figures),
                strict=True,
            )
        ),
    }
