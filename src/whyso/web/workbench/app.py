"""The routes. docs/workbench.md documents them."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import MethodType
from typing import Any, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from whyso.core.errors import Error
from whyso.core.version import __version__
from whyso.data.listing import DecidedRow
from whyso.data.words import words_file
from whyso.methods.registry import method_names
from whyso.views.table import as_csv
from whyso.web import files
from whyso.web.guard import Refusal
from whyso.web.workbench import replies
from whyso.web.workbench.bench import ServedModels
from whyso.web.workbench.jobs import Jobs, Revision, Task
from whyso.web.workbench.orders import UNITS, Edits, Order, Question, parsed
from whyso.web.workbench.rows import RowBrowser

MOST_QUICK = 8
PAGE = 25
_PATIENCE, _GLANCE = 0.3, 0.01
_Result = TypeVar("_Result")


def refuse(status: int, message: str) -> Response:
    return _json({"error": message}, status)


def _json(value: object, status: int = 200) -> Response:
    headers = {"retry-after": "1"} if status == 429 else None
    return Response(msgspec.json.encode(value), status, headers, "application/json")


@contextmanager
def workbench_app(bench: ServedModels, shelves: Mapping[str, RowBrowser]) -> Iterator[Starlette]:
    async def refused(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return refuse(error.status_code, "There is no such route.")
        return refuse(error.status if isinstance(error, Refusal) else 422, str(error))

    jobs = Jobs(lambda: "data" in shelves and shelves["data"].decide_some())
    # One thread, since torch would start a team of its own for each.
    with ThreadPoolExecutor(1) as quick:
        own = _Routes(bench, shelves, jobs, quick)
        routes = [
            Route("/", lambda request: HTMLResponse(files.render("workbench.html"))),
            Route("/static/{name}", lambda request: files.static(request.path_params["name"])),
            *(
                Route(f"/api/v1/{key.split()[1]}", MethodType(f, own), methods=key.split()[:1])
                for key, f in ROUTES.items()
            ),
        ]
        try:
            yield Starlette(
                routes=routes,
                exception_handlers=dict.fromkeys((Refusal, Error, HTTPException), refused),
            )
        finally:
            jobs.close()


class _Routes:
    def __init__(
        self,
        bench: ServedModels,
        shelves: Mapping[str, RowBrowser],
        jobs: Jobs,
        quick: ThreadPoolExecutor,
    ) -> None:
        self._bench, self._shelves, self._jobs, self._pool = bench, shelves, jobs, quick
        self._quick = 0

    def setup(self, request: Request) -> Response:
        return _json(
            {
                "whyso": __version__,
                "models": self._bench.described(),
                "methods": ["auto", *method_names()],
                "units": UNITS,
                "sources": {name: replies.shelf(each) for name, each in self._shelves.items()},
            }
        )

    async def predict(self, request: Request) -> Response:
        asked = parsed(await request.body(), Question)
        return _json(await self._soon(lambda: replies.prediction(self._bench, asked)))

    async def start(self, request: Request) -> Response:
        self._jobs.add(task := self._bench.task(parsed(await request.body(), Order)))
        return _json({"id": task.id}, 202)

    async def cost(self, request: Request) -> Response:
        order = parsed(await request.body(), Order)
        return _json({"calls": await run_in_threadpool(self._bench.most_calls, order)})

    async def watch(self, request: Request) -> Response:
        """With `after`, it waits a moment for a later revision."""
        task, after = self._task(request), _number(request, "after")
        end = time.monotonic() + _PATIENCE
        while after == len(task.revisions) and not task.has_ended and time.monotonic() < end:
            await asyncio.sleep(_GLANCE)
        return _json(await run_in_threadpool(replies.job, task, after))

    def cancel(self, request: Request) -> Response:
        self._jobs.cancel(self._task(request))
        return Response(status_code=204)

    def export(self, request: Request) -> Response:
        return replies.file(_revision(self._task(request), None).result, request)

    async def what_if(self, request: Request) -> Response:
        asked = parsed(await request.body(), Edits)
        revision = _revision(self._task(request), asked.revision)
        return _json(
            await self._soon(
                lambda: replies.edit(revision.result, self._bench.what_if(revision, asked.edits))
            )
        )

    def rows(self, request: Request) -> Response:
        shelf, start = self._shelf(request), _number(request, "offset") or 0
        if shelf.undecided and not self._bench.info(0).runtime.remote:
            self.decide(request)
        state = replies.progress(shelf)  # First, so that "none pending" comes with every decision.
        found = self._chosen(request)
        page = [replies.row(shelf, each) for each in found[start : start + PAGE]]
        return _json(state | {"total": len(found), "rows": page})

    def decide(self, request: Request) -> Response:
        self._shelf(request).requested = True
        self._jobs.wake()
        return Response(status_code=204)

    def rows_file(self, request: Request) -> Response:
        table = [
            {
                "row": row.row,
                **dict(zip(("text", "text_pair"), row.texts, strict=False)),
                "label": row.label,
                "decision": row.decision,
            }
            for row in self._chosen(request)
        ]
        return Response(as_csv(table), media_type="text/csv")

    def audit(self, request: Request) -> Response:
        if "audit" not in self._shelves:
            raise Refusal(404, "There is no audit. Start the server with --audit DIR.")
        return replies.file(self._shelves["audit"].audit, request)

    def poor_reasons(self, request: Request) -> Response:
        return PlainTextResponse(words_file(request.query_params.getlist("word")))

    async def _soon(self, work: Callable[[], _Result]) -> _Result:
        if self._quick >= MOST_QUICK:
            raise Refusal(429, "The model is busy with other questions. Try again in a moment.")
        self._quick += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(work))
        finally:
            self._quick -= 1

    def _task(self, request: Request) -> Task:
        return self._jobs.get(request.path_params["id"])

    def _shelf(self, request: Request) -> RowBrowser:
        if (shelf := self._shelves.get(request.query_params.get("source", "data"))) is None:
            raise Refusal(404, "There are no such rows. Start the server with --data or --audit.")
        return shelf

    def _chosen(self, request: Request) -> list[DecidedRow]:
        asked = request.query_params
        return self._shelf(request).chosen(
            label=asked.get("label") or None,
            errors=asked.get("errors_only") == "1",
            feature=asked.get("word", "").strip(),
            finding=_number(request, "finding"),
        )


def _number(request: Request, name: str) -> int | None:
    given = request.query_params.get(name, "")
    if given and not (given.isdecimal() and len(given) < 12):
        raise Refusal(400, f"`{name}` must be a whole number.")
    return int(given) if given else None


def _revision(task: Task, number: int | None) -> Revision:
    if not 1 <= (number or len(task.revisions)) <= len(task.revisions):
        raise Refusal(409, "There is no such result yet. Wait for the job.")
    return task.revisions[(number or 0) - 1]


ROUTES: dict[str, Callable[..., Any]] = {
    "GET setup": _Routes.setup,
    "POST predict": _Routes.predict,
    "POST jobs": _Routes.start,
    "POST cost": _Routes.cost,
    "GET jobs/{id}": _Routes.watch,
    "DELETE jobs/{id}": _Routes.cancel,
    "GET jobs/{id}/result.{format}": _Routes.export,
    "POST jobs/{id}/what-if": _Routes.what_if,
    "GET rows": _Routes.rows,
    "POST rows/decisions": _Routes.decide,
    "GET rows.csv": _Routes.rows_file,
    "GET audit.{format}": _Routes.audit,
    "GET poor-reasons.txt": _Routes.poor_reasons,
}
