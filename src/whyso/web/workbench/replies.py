"""What the routes answer. All that is shown comes from the library's views."""

from pkgutil import resolve_name
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from whyso.api.whatif import WhatIf
from whyso.attention.result import Attention
from whyso.core.errors import unknown_choice
from whyso.core.explanation import Explanation
from whyso.data.listing import DecidedRow
from whyso.formatting import number, one_line, percent
from whyso.units.reasons import entry_for_term
from whyso.views.explanation.summary import TOP_LABELS, LabelScore
from whyso.views.explanation.whatif import outcome
from whyso.web import files
from whyso.web.workbench.bench import ServedModels
from whyso.web.workbench.jobs import Task
from whyso.web.workbench.orders import Question
from whyso.web.workbench.rows import RowBrowser

_TYPES = {
    "html": "text/html",
    "json": "application/json",
    "csv": "text/csv",
    "txt": "text/plain",
    "png": "image/png",
    "svg": "image/svg+xml",
    "npz": "application/zip",
}
# A saved page has a policy of its own, which allows its one script by its hash.
_OF_A_FILE = "frame-ancestors 'self'"


def prediction(bench: ServedModels, asked: Question) -> dict[str, Any]:
    whole = bench.reads_whole(asked.model, asked.input)
    runner, (scores,), decided = bench.predict(asked.model, [asked.input], ahead=True)
    labels, chances = [*map(str, runner.outputs.labels)], runner.outputs.output == "probability"
    alone = len(labels) == 1 and not isinstance(runner.outputs.labels[0], str)
    best, largest = decided[0] if decided else None, abs(scores).max()
    only_labels = best is not None and {*scores.tolist()} == {0, 1}

    def written(score: float) -> str:
        if only_labels:
            return "yes" if score else "no"
        return percent(score) if chances else number(score, largest)

    bars = [
        LabelScore(
            "the output" if alone else one_line(labels[at], 60),
            written(x),
            x if chances and not only_labels else None,
            at == best,
        )
        for at in (-scores).argsort(kind="stable")[:TOP_LABELS].tolist()
        for x in [float(scores[at])]
    ]
    return {
        "labels": labels,
        "scores": scores.tolist(),
        "decision": None if best is None else labels[best],
        "truncated": not whole,
        "html": files.render(
            "prediction.html", scores=bars, others=len(labels) - len(bars), whole=whole
        ),
    }


def job(task: Task, after: int | None) -> dict[str, Any]:
    state, revisions = task.state, [*task.revisions]  # In this order, so "done" has its result.
    calls, planned = task.counts
    found = {"state": state, "error": task.error, "calls": calls, "planned": planned}
    found |= {"revision": len(revisions)}
    if not revisions or after == len(revisions):
        return found
    result = revisions[-1].result
    features = result.features if revisions[-1].game else ()
    return found | {
        "html": None if isinstance(result, Attention) else result._repr_html_(),
        "features": [each.text for each in features if not each.parts],
        "formats": _formats(result),
    }


def edit(why: Explanation, found: WhatIf) -> dict[str, Any]:
    html = files.render("what-if.html", view=outcome(why, found))
    return {**msgspec.structs.asdict(found), "html": html}


def shelf(own: RowBrowser) -> dict[str, Any]:
    findings = own.audit.findings if own.audit else ()
    return {
        "rows": len(own.rows),
        "unread": own.unread,
        "labels": own.labels,
        "findings": [
            {
                "number": at,
                "statement": one_line(f.statement, 1_000),
                "term": f.term,
                "reason": entry_for_term(f.term, f.reliance.kind if f.reliance else None)
                if f.term is not None
                else None,
                "rows": len(f.rows),
            }
            for at, f in enumerate(findings, 1)
        ],
    }


def progress(own: RowBrowser) -> dict[str, Any]:
    """Whose decisions the rows have, and how many are still to be made or to be asked for."""
    undecided, requested = own.undecided, own.requested
    return {
        "pending": undecided * requested,
        "unsent": undecided * (not requested),
        "problem": own.problem,
        "model": own.model,
        "model_name": own.model_name,
        "target": own.target,
    }


def row(source: RowBrowser, own: DecidedRow) -> dict[str, Any]:
    return {**msgspec.structs.asdict(own), "wrong": source.is_error(own)}


def file(result: Any, request: Request) -> Response:
    if (format := request.path_params["format"]) not in _formats(result):
        raise unknown_choice("format", format, _formats(result))
    content = resolve_name(result._VIEWS).render(
        result, format, request.query_params.get("theme", "auto")
    )
    headers = {"content-security-policy": _OF_A_FILE} if format == "html" else None
    return Response(content, headers=headers, media_type=_TYPES[format])


def _formats(result: Any) -> list[str]:
    return [name for name in _TYPES if name in resolve_name(result._VIEWS).formats]
