"""The bodies of the routes' responses. Any HTML in them comes from the library's views."""

from pkgutil import resolve_name
from typing import Any

import msgspec
from starlette.responses import Response

from whyso.api.decisions import is_predictor
from whyso.api.whatif import WhatIf
from whyso.attention.result import Attention
from whyso.core.errors import unknown_choice
from whyso.core.explanation import Explanation
from whyso.core.model import Model
from whyso.data.decided_rows import DecidedRow
from whyso.formatting import number, one_line, percent
from whyso.units.reasons import entry_for_term
from whyso.views.blocks import LabelScore
from whyso.views.explanation.report import TOP_LABELS
from whyso.views.explanation.whatif import describe_outcome
from whyso.web.files import render
from whyso.web.workbench.attention import attention_parts
from whyso.web.workbench.jobs import WorkbenchJob
from whyso.web.workbench.models import ScoredInputs
from whyso.web.workbench.rows import RowBrowser

_PAGE_SIZE = 25
_MEDIA_TYPES = {
    "html": "text/html",
    "json": "application/json",
    "csv": "text/csv",
    "txt": "text/plain",
    "png": "image/png",
    "svg": "image/svg+xml",
    "npz": "application/zip",
}
# In place of the server's policy. A saved page has its own, which allows its script by its hash.
_SAVED_PAGE_HEADERS = {"content-security-policy": "frame-ancestors 'self'"}


def describe_model(name: str, model: Model) -> dict[str, Any]:
    """Return what the page needs to know of a model."""
    return {
        "name": name,
        "labels": [*map(str, model.info.labels or ())],
        "predicts": is_predictor(model),
        "writes": model.info.task == "generation",
        "remote": bool(model.info.runtime.remote),
        "parts": attention_parts(model),
    }


def describe_source(browser: RowBrowser) -> dict[str, Any]:
    """Return the size and the labels of a data set or an audit, and an audit's findings."""
    findings = []
    for position, finding in enumerate(browser.audit.findings if browser.audit else (), 1):
        kind = finding.reliance.kind if finding.reliance else None
        findings.append(
            {
                "number": position,
                "statement": one_line(finding.statement, 1_000),
                "term": finding.term,
                "reason": None if finding.term is None else entry_for_term(finding.term, kind),
                "rows": len(finding.rows),
            }
        )
    return {
        "rows": len(browser.rows),
        "unread": browser.unread,
        "labels": browser.labels,
        "findings": findings,
    }


def describe_decisions(browser: RowBrowser) -> dict[str, Any]:
    """Return whose decisions the rows have, and how many are still to be made or asked for."""
    undecided, requested = browser.undecided, browser.requested
    return {
        "pending": undecided if requested else 0,
        "unsent": 0 if requested else undecided,
        "problem": browser.problem,
        "model": browser.model_index,
        "model_name": browser.model_name,
        "target": browser.target,
    }


def describe_page(browser: RowBrowser, rows: list[DecidedRow], offset: int) -> dict[str, Any]:
    """Return the number of some rows, and one page of them."""
    page = [
        msgspec.structs.asdict(row) | {"wrong": browser.is_error(row)}
        for row in rows[offset : offset + _PAGE_SIZE]
    ]
    return {"total": len(rows), "rows": page}


def describe_prediction(scored: ScoredInputs, truncated: bool) -> dict[str, Any]:
    """Return one input's scores and decision, with a bar for each of the top labels."""
    outputs, (scores,) = scored.runner.outputs, scored.scores
    labels = [*map(str, outputs.labels)]
    decided = scored.columns[0] if scored.columns else None
    is_unnamed_score = len(labels) == 1 and not isinstance(outputs.labels[0], str)
    gives_only_labels = decided is not None and {*scores.tolist()} == {0, 1}
    bars = []
    for column in (-scores).argsort(kind="stable")[:TOP_LABELS].tolist():
        score, share = float(scores[column]), None
        if gives_only_labels:
            text = "yes" if score else "no"
        elif outputs.output == "probability":
            text, share = percent(score), score
        else:
            text = number(score, abs(scores).max())
        name = "the output" if is_unnamed_score else one_line(labels[column], 60)
        bars.append(LabelScore(name, text, share, column == decided))
    others = len(labels) - len(bars)
    return {
        "labels": labels,
        "scores": scores.tolist(),
        "decision": None if decided is None else labels[decided],
        "truncated": truncated,
        "html": render("prediction.html", scores=bars, others=others, truncated=truncated),
    }


def describe_job(job: WorkbenchJob, after: int | None) -> dict[str, Any]:
    """Return a job's state, and its latest revision unless that is the one numbered `after`."""
    state, revisions = job.state, [*job.revisions]  # In this order, so "done" has its result.
    status = {
        "state": state,
        "error": job.error,
        "calls": job.done,
        "planned": max(job.planned, job.done),
        "revision": len(revisions),
    }
    if not revisions or after == len(revisions):
        return status
    result = revisions[-1].result
    features = result.features if revisions[-1].game else ()
    return status | {
        "html": None if isinstance(result, Attention) else result._repr_html_(),
        "features": [each.text for each in features if not each.parts],
        "formats": _formats(result),
    }


def describe_what_if(why: Explanation, edit: WhatIf) -> dict[str, Any]:
    """Return the model's answer to an edit, beside what the explanation expected."""
    return msgspec.structs.asdict(edit) | {
        "html": render("what-if.html", view=describe_outcome(why, edit))
    }


def file_response(result: Any, format: str, theme: str) -> Response:
    """Return a result as the file that its `save` would write."""
    if format not in _formats(result):
        raise unknown_choice("format", format, _formats(result))
    content = resolve_name(result._VIEWS).render(result, format, theme)
    headers = _SAVED_PAGE_HEADERS if format == "html" else None
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])


def _formats(result: Any) -> list[str]:
    return [name for name in _MEDIA_TYPES if name in resolve_name(result._VIEWS).formats]
