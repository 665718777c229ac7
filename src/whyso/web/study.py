"""A participant's pages. They are plain forms, with no script."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from whyso.core.errors import FileError
from whyso.studies.designs import INSTRUCTIONS, LONGEST_ANSWER, Participant, Step, steps_for
from whyso.studies.exhibits import exhibit
from whyso.studies.store import Answers, Store
from whyso.web import files
from whyso.web.guard import Refusal

_ID = re.compile("[0-9a-f]{32}")
_COOKIE = "participant"
_RESUMES_FOR = 30 * 24 * 3_600


def refuse(status: int, message: str, way_on: str | None = None) -> Response:
    page = files.render(
        "refusal.html", message=message, way_on=way_on, title="Study", styled=bool(way_on)
    )
    return HTMLResponse(page, status)


def study_app(store: Store, complain: Callable[[str], None]) -> Starlette:
    """All addresses are relative, and in one folder, so it works behind any proxy."""
    pages = _Pages(store)

    async def refused(request: Request, error: Exception) -> Response:
        if isinstance(error, FileError):
            complain(str(error))
            return refuse(503, "That could not be saved. Go back, and try again in a moment.")
        if isinstance(error, Refusal):
            known = _ID.fullmatch(request.path_params.get("id", "")) and error.status != 404
            return refuse(error.status, str(error), request.path_params["id"] if known else None)
        return refuse(getattr(error, "status_code", 404), "There is no such page.")

    async def posted(request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        own = pages.answer if request.path_params else pages.enrol
        return await run_in_threadpool(own, request, form)

    routes = [
        Route("/", pages.welcome),
        Route("/", posted, methods=["POST"]),
        Route("/base.css", lambda request: files.static("base.css")),
        Route("/{id}", pages.current),
        Route("/{id}", posted, methods=["POST"]),
    ]
    return Starlette(
        routes=routes,
        exception_handlers=dict.fromkeys((Refusal, FileError, HTTPException), refused),
    )


class _Pages:
    def __init__(self, store: Store) -> None:
        self._store, self._material, self._plan = store, store.material, store.material.plan

    def welcome(self, request: Request) -> Response:
        """Nothing is stored yet. The id is in the form, so a double click enrols once."""
        with suppress(Refusal):
            return RedirectResponse(self._find(request.cookies.get(_COOKIE, ""))[0].id, 303)
        told = self._plan.instructions or INSTRUCTIONS[self._plan.design]
        return self._page(
            "consent.html",
            consent=self._plan.consent.strip(),
            told=told.strip(),
            id=secrets.token_hex(16),
        )

    def enrol(self, request: Request, form: dict[str, str]) -> Response:
        with suppress(Refusal):
            return RedirectResponse(self._find(request.cookies.get(_COOKIE, ""))[0].id, 303)
        if form.get("consent") != "yes" or not _ID.fullmatch(id := form.get("id", "")):
            raise Refusal(400, "To take part, go back and agree to the text.")
        if not self._store.enrol(id):
            raise Refusal(409, "This study has all the participants that it needs. Thank you.")
        response = RedirectResponse(id, 303)
        response.set_cookie(_COOKIE, id, _RESUMES_FOR, path=None, httponly=True)
        return response

    def current(self, request: Request) -> Response:
        who, answers, steps = self._find(request.path_params["id"])
        if len(answers) == len(steps):
            return self._page("done.html", code=self._store.code(who.id))
        step, asked = steps[len(answers)], request.query_params.get("example", "1")
        if request.query_params.get("step") != str(len(answers) + 1):
            asked = "1"  # Going back from a new step must not land at its end.
        at = min(max(int(asked[:6]) if asked.isdecimal() else 1, 1), len(step.items))
        shown = exhibit(self._material, step, step.items[at - 1])
        place = {"id": who.id, "at": at, "position": len(answers), "steps": len(steps)}
        return self._page("step.html", step=step, shown=shown, longest=LONGEST_ANSWER, **place)

    def answer(self, request: Request, form: dict[str, str]) -> Response:
        """The redirect is the acknowledgement, and comes only once the answer is on the disk."""
        who, answers, steps = self._find(request.path_params["id"])
        reached = {str(at): step for at, step in enumerate(steps[: len(answers) + 1])}
        if (step := reached.get(form.get("position", ""))) is None:
            raise Refusal(409, "That question is not yours to answer yet.")
        if not self._store.record(who.id, step.name, _read(step, form)):
            raise Refusal(409, "You have answered that already, and your first answer stands.")
        return RedirectResponse(who.id, 303)

    def _find(self, id: str) -> tuple[Participant, Answers, list[Step]]:
        for who, answers in self._store.people(id) if _ID.fullmatch(id) else ():
            return who, answers, steps_for(self._material, who)
        raise Refusal(404, "There is no such page.")

    def _page(self, template: str, **values: Any) -> Response:
        return HTMLResponse(files.render(template, title=self._plan.title, styled=True, **values))


def _read(step: Step, form: dict[str, str]) -> dict[str, str]:
    """A page knows an option by its place alone, since its name may tell which is right."""
    answer = {}
    for at, question in enumerate(step.questions):
        given = form.get(f"q{at}", "").replace("\r\n", "\n")
        options = {str(place): value for place, (value, _) in enumerate(question.options)}
        if options and given not in options:
            raise Refusal(400, "Choose one of the answers.")
        if len(given.replace("\n", "")) > LONGEST_ANSWER:
            raise Refusal(400, f"An answer may have at most {LONGEST_ANSWER:,} characters.")
        answer[question.name] = options.get(given, given)
    return answer
