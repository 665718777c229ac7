"""What the routes answer. All that is shown comes from the library's views."""

from pkgutil import resolve_name
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from whyso.api.whatif import WhatIf
from whyso.core.attention import Attention
from whyso.core.errors import unknown
from whyso.core.explanation import Explanation
from whyso.data.listing import Listed
from whyso.units.reasons import entry_of_finding
from whyso.views.explanation.summary import TOP_LABELS, Score
from whyso.views.explanation.whatif import outcome
from whyso.views.text import number, one_line, percent
from whyso.web import files
from whyso.web.workbench.bench import Bench
from whyso.web.workbench.jobs import Task
from whyso.web.workbench.orders import Question
from whyso.web.workbench.rows import Shelf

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


def prediction(bench: Bench, asked: Question) -> dict[str, Any]:
    whole = bench.reads_whole(asked.model, asked.input)
    runner, (scores,), decided = bench.predict(asked.model, [asked.input], ahead=True)
    labels, chances = [*map(str, runner.answers.labels)], runner.answers.output == "probability"
    alone = len(labels) == 1 and not isinstance(runner.answers.labels[0], str)
    best, largest = decided[0] if decided else None, abs(scores).max()
    only_labels = best is not None and {*scores.tolist()} == {0, 1}

    def written(score: float) -> str:
        if only_labels:
            return "yes" if score else "no"
        return percent(score) if chances else number(score, largest)

    bars = [
        Score(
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
    features = result.features if revisions[-1].objective else ()
    return found | {
        "html": None if isinstance(result, Attention) else result._repr_html_(),
        "features": [each.text for each in features if not each.parts],
        "formats": _formats(result),
    }


def edit(why: Explanation, found: WhatIf) -> dict[str, Any]:
    html = files.render("what-if.html", view=outcome(why, found))
    return {**msgspec.structs.asdict(found), "html": html}


def shelf(own: Shelf) -> dict[str, Any]:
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
                "reason": entry_of_finding(f),
                "rows": len(f.rows),
            }
            for at, f in enumerate(findings, 1)
        ],
    }


def progress(own: Shelf) -> dict[str, Any]:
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


def row(source: Shelf, own: Listed) -> dict[str, Any]:
    return {**msgspec.structs.asdict(own), "wrong": source.is_error(own)}


def file(result: Any, request: Request) -> Response:
    if (format := request.path_params["format"]) not in _formats(result):
        raise unknown("format", format, _formats(result))
    content = resolve_name(result._VIEWS).render(
        result, format, request.query_params.get("theme", "auto")
    )
    headers = {"content-security-policy": _OF_A_FILE} if format == "html" else None
    return Response(content, headers=headers, media_type=_TYPES[format])


def _formats(result: Any) -> list[str]:
    return [name for name in _TYPES if name in resolve_name(result._VIEWS).formats]
