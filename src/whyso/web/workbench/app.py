"""The routes of the workbench, which docs/workbench.md documents. Any HTML is from the views."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from whyso.api.decisions import is_predictor
from whyso.attention.report import ATTENTION
from whyso.audits.report import AUDITS
from whyso.core.columns import Column
from whyso.core.errors import Error, unknown_choice
from whyso.core.model import Model
from whyso.core.version import __version__
from whyso.data.decided_rows import DecidedRow
from whyso.data.reason_files import encode_reason_file
from whyso.formatting import as_csv, number, one_line, percent
from whyso.units.reasons import entry_for_term
from whyso.views.blocks import LabelScore
from whyso.views.explanation.decisions import describe_outcome
from whyso.views.explanation.report import TOP_LABELS
from whyso.views.formats import Views
from whyso.web.files import render, static_file
from whyso.web.guard import RequestError
from whyso.web.workbench import schemas
from whyso.web.workbench.jobs import JobQueue, JobResult, WorkbenchJob
from whyso.web.workbench.models import ScoredInputs, ServedModels
from whyso.web.workbench.rows import RowBrowser
from whyso.web.workbench.schemas import JobRequest, PredictRequest, WhatIfRequest, parse_body

_MAX_QUICK_REQUESTS = 8
_LONG_POLL_SECONDS = 0.3
_POLL_INTERVAL_SECONDS = 0.01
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


@contextmanager
def workbench_app(models: ServedModels, browsers: Mapping[str, RowBrowser]) -> Iterator[Starlette]:
    """Yield the application, and stop its threads at the end. `browsers` has "data" or "audit"."""
    jobs = JobQueue(lambda: "data" in browsers and browsers["data"].decide_next_batch())
    # One thread, since torch would start a pool of threads of its own for each.
    with ThreadPoolExecutor(1) as executor, jobs:
        handlers = _RouteHandlers(models, browsers, jobs, executor)
        routes = [
            Route("/", lambda request: HTMLResponse(render("workbench.html"))),
            Route("/static/{name}", lambda request: static_file(request.path_params["name"])),
        ]
        for route, handler in ROUTES.items():
            method, path = route.split()
            routes.append(Route(f"/api/v1/{path}", partial(handler, handlers), methods=[method]))
        on_errors = dict.fromkeys((Error, HTTPException), _on_error)
        yield Starlette(routes=routes, exception_handlers=on_errors)


def error_response(status: int, message: str) -> Response:
    """Return an error as JSON."""
    return _json({"error": message}, status)


@dataclass
class _RouteHandlers:
    """One method for each route. Quick requests, which use a model at once, run on `executor`."""

    models: ServedModels
    browsers: Mapping[str, RowBrowser]
    jobs: JobQueue
    executor: ThreadPoolExecutor
    quick_requests: int = 0

    def setup(self, request: Request) -> Response:
        """Return the models, methods, units and rows that this server offers."""
        return _json(
            {
                "whyso": __version__,
                "models": [*map(_describe_model, self.models.names, self.models.loaded)],
                "methods": schemas.offered_methods(),
                "units": schemas.UNITS,
                "fields": [_describe_field(*each) for each in self.models.fields.items()],
                "sources": {name: _describe_source(each) for name, each in self.browsers.items()},
            }
        )

    async def predict(self, request: Request) -> Response:
        """Return a model's scores for one input."""
        body = parse_body(await request.body(), PredictRequest)
        given = body.input(self.models.fields)

        def predict() -> object:
            truncated = self.models.is_truncated(body.model, given)
            return _describe_prediction(self.models.predict(body.model, [given]), truncated)

        return await self._run_quick(predict)

    async def start_job(self, request: Request) -> Response:
        """Queue a job, and return its id."""
        job = self.models.make_job(parse_body(await request.body(), JobRequest))
        self.jobs.add(job)
        return _json({"id": job.id}, 202)

    async def cost(self, request: Request) -> Response:
        """Return the most calls that a job would make to each hosted model."""
        body = parse_body(await request.body(), JobRequest)
        return _json({"calls": await run_in_threadpool(self.models.most_calls, body)})

    async def poll_job(self, request: Request) -> Response:
        """Return a job's state. With `after`, wait a moment for a later revision."""
        job, after = self._job(request), _query_integer(request, "after")
        deadline = time.monotonic() + _LONG_POLL_SECONDS
        while after == len(job.revisions) and not job.has_ended and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
        return _json(await run_in_threadpool(_describe_job, job, after))

    def cancel_job(self, request: Request) -> Response:
        self.jobs.cancel(self._job(request))
        return Response(status_code=204)

    def export_result(self, request: Request) -> Response:
        """Return a job's latest revision as a file."""
        job = self._job(request)
        return _file(_revision(job, None).result, job.views, request)

    async def what_if(self, request: Request) -> Response:
        """Return the model's answer to an edit of a job's input."""
        body = parse_body(await request.body(), WhatIfRequest)
        revision = _revision(self._job(request), body.revision)

        def run_edit() -> object:
            edit = self.models.what_if(revision, body.edits)
            html = render("what-if.html", view=describe_outcome(revision.result, edit))
            return msgspec.structs.asdict(edit) | {"html": html}

        return await self._run_quick(run_edit)

    def rows(self, request: Request) -> Response:
        """Return a page of the rows that pass the filters, and start a local model's decisions."""
        browser, offset = self._browser(request), _query_integer(request, "offset") or 0
        if browser.undecided and not self.models.get(0).info.runtime.remote:
            self.start_decisions(request)
        # Read before the rows, so that "none pending" comes with every decision.
        reply = {
            "pending": browser.undecided if browser.requested else 0,
            "unsent": 0 if browser.requested else browser.undecided,
            "problem": browser.problem,
            "model": browser.model_index,
            "model_name": browser.model_name,
            "target": browser.target,
        }
        rows = self._filtered(request)
        page = [
            _describe_row(row) | {"wrong": browser.is_error(row)}
            for row in rows[offset : offset + _PAGE_SIZE]
        ]
        return _json(reply | {"total": len(rows), "rows": page})

    def start_decisions(self, request: Request) -> Response:
        """Have the first model decide the data's rows, also if it is hosted."""
        self._browser(request).requested = True
        self.jobs.wake()
        return Response(status_code=204)

    def export_rows(self, request: Request) -> Response:
        """Return all the rows that pass the filters, as CSV."""
        return Response(as_csv([*map(_csv_row, self._filtered(request))]), media_type="text/csv")

    def export_audit(self, request: Request) -> Response:
        if "audit" not in self.browsers:
            raise RequestError(404, "There is no audit. Start the server with --audit DIR.")
        return _file(self.browsers["audit"].audit, AUDITS, request)

    def export_poor_reasons(self, request: Request) -> Response:
        """Return the words of the query as a file for --poor-file."""
        return PlainTextResponse(encode_reason_file(request.query_params.getlist("word")))

    async def _run_quick(self, work: Callable[[], object]) -> Response:
        if self.quick_requests >= _MAX_QUICK_REQUESTS:
            raise RequestError(429, "The model is busy with other requests. Try again in a moment.")
        self.quick_requests += 1
        try:
            return _json(await asyncio.wrap_future(self.executor.submit(work)))
        finally:
            self.quick_requests -= 1

    def _job(self, request: Request) -> WorkbenchJob:
        return self.jobs.get(request.path_params["id"])

    def _browser(self, request: Request) -> RowBrowser:
        if (browser := self.browsers.get(request.query_params.get("source", "data"))) is None:
            raise RequestError(
                404, "There are no such rows. Start the server with --data or --audit."
            )
        return browser

    def _filtered(self, request: Request) -> list[DecidedRow]:
        query = request.query_params
        return self._browser(request).filter(
            label=query.get("label") or None,
            errors_only=query.get("errors_only") == "1",
            word=query.get("word", "").strip(),
            finding=_query_integer(request, "finding"),
        )


ROUTES: dict[str, Callable[..., Any]] = {
    "GET setup": _RouteHandlers.setup,
    "POST predict": _RouteHandlers.predict,
    "POST jobs": _RouteHandlers.start_job,
    "POST cost": _RouteHandlers.cost,
    "GET jobs/{id}": _RouteHandlers.poll_job,
    "DELETE jobs/{id}": _RouteHandlers.cancel_job,
    "GET jobs/{id}/result.{format}": _RouteHandlers.export_result,
    "POST jobs/{id}/what-if": _RouteHandlers.what_if,
    "GET rows": _RouteHandlers.rows,
    "POST rows/decisions": _RouteHandlers.start_decisions,
    "GET rows.csv": _RouteHandlers.export_rows,
    "GET audit.{format}": _RouteHandlers.export_audit,
    "GET poor-reasons.txt": _RouteHandlers.export_poor_reasons,
}


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestError):
        return error_response(error.status_code, error.detail)
    if isinstance(error, HTTPException):
        return error_response(error.status_code, "There is no such route.")
    return error_response(422, str(error))


def _json(value: object, status: int = 200) -> Response:
    headers = {"retry-after": "1"} if status == 429 else None
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def _query_integer(request: Request, name: str) -> int | None:
    given = request.query_params.get(name, "")
    if given and not (given.isdecimal() and len(given) < 12):
        raise RequestError(400, f"`{name}` must be a whole number.")
    return int(given) if given else None


def _revision(job: WorkbenchJob, number: int | None) -> JobResult:
    """Return the revision with this number, counted from 1, or else the latest."""
    number = number or len(job.revisions)
    if not 1 <= number <= len(job.revisions):
        raise RequestError(409, "There is no such result yet. Wait for the job.")
    return job.revisions[number - 1]


def _describe_row(row: DecidedRow) -> dict[str, Any]:
    """Return a row for the page. A table's fields are given as typed, since ids may be huge."""
    described = {"row": row.row, "texts": row.texts, "label": row.label, "decision": row.decision}
    if row.fields is None:
        return described
    typed = {name: "" if value is None else str(value) for name, value in row.fields.items()}
    return described | {"names": [*typed], "fields": typed}


def _csv_row(row: DecidedRow) -> dict[str, Any]:
    own = {"row": row.row, "label": row.label, "decision": row.decision}
    cells = row.fields or dict(zip(("text", "text_pair"), row.texts, strict=False))
    cells = {f"{name} (field)" if name in own else name: cell for name, cell in cells.items()}
    return {"row": row.row, **cells, **own}


def _describe_model(name: str, model: Model) -> dict[str, Any]:
    config = getattr(model.source, "config", None)
    has_parts = getattr(config, "is_encoder_decoder", False)
    return {
        "name": name,
        "labels": [*map(str, model.info.labels or ())],
        "predicts": is_predictor(model),
        "writes": model.info.task == "generation",
        "remote": bool(model.info.runtime.remote),
        "parts": ["encoder", "cross", "decoder"] if has_parts else [],
    }


def _describe_field(name: str, column: Column) -> dict[str, Any]:
    """Return a field's kind, the categories to offer, and a typical value."""
    values = [value for value in column.values if value is not None]
    choices = values if column.kind == "category" else []
    return {"name": name, "kind": column.kind, "choices": choices, "example": column.typical(None)}


def _describe_source(browser: RowBrowser) -> dict[str, Any]:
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


def _describe_prediction(scored: ScoredInputs, truncated: bool) -> dict[str, Any]:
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


def _describe_job(job: WorkbenchJob, after: int | None) -> dict[str, Any]:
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
        "html": None if job.views is ATTENTION else job.views.for_notebook(result),
        "features": [each.text for each in features if not each.parts],
        "fields": [None if each.spans else each.field for each in features if not each.parts],
        "formats": _formats(job.views),
    }


def _file(result: object, views: Views, request: Request) -> Response:
    """Return a result as the file that its `save` would write."""
    format, theme = request.path_params["format"], request.query_params.get("theme", "auto")
    if format not in _formats(views):
        raise unknown_choice("format", format, _formats(views))
    content = views.render(result, format, theme)
    headers = _SAVED_PAGE_HEADERS if format == "html" else None
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])


def _formats(views: Views) -> list[str]:
    return [name for name in _MEDIA_TYPES if name in views.formats]
