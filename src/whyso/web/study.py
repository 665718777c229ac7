"""The pages of a study's participants. They are plain forms, with no script."""

import re
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from whyso.core.errors import FileError
from whyso.studies.designs import INSTRUCTIONS, MAX_ANSWER_LENGTH, Participant, StudyStep, steps_for
from whyso.studies.report.exhibits import make_exhibit
from whyso.studies.store import Answers, StudyStore
from whyso.web.files import render, static_file
from whyso.web.guard import RequestError

_PARTICIPANT_ID = re.compile("[0-9a-f]{32}")
_COOKIE = "participant"
_COOKIE_SECONDS = 30 * 24 * 3_600


def error_page(status: int, message: str, next_url: str | None = None) -> Response:
    """Return an error page. With `next_url`, it has a link back into the study."""
    page = render(
        "error.html", message=message, next_url=next_url, title="Study", styled=bool(next_url)
    )
    return HTMLResponse(page, status)


def study_app(store: StudyStore, report_error: Callable[[str], None]) -> Starlette:
    """Return the application that serves a study.

    Its addresses are all relative and in one folder, so it works behind any proxy.
    `report_error` tells the operator why an answer could not be saved.
    """
    pages = _StudyPages(store)

    async def on_error(request: Request, error: Exception) -> Response:
        if not isinstance(error, HTTPException):
            report_error(str(error))
            return error_page(503, "That could not be saved. Go back, and try again in a moment.")
        if not isinstance(error, RequestError) or error.status_code == 404:
            return error_page(error.status_code, "There is no such page.")
        return error_page(error.status_code, error.detail, request.path_params.get("id"))

    async def on_post(request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        handler = pages.answer if request.path_params else pages.enrol
        return await run_in_threadpool(handler, request, form)

    routes = [
        Route("/", pages.consent),
        Route("/", on_post, methods=["POST"]),
        Route("/base.css", lambda request: static_file("base.css")),
        Route("/{id}", pages.current_step),
        Route("/{id}", on_post, methods=["POST"]),
    ]
    handlers = dict.fromkeys((FileError, HTTPException), on_error)
    return Starlette(routes=routes, exception_handlers=handlers)


class _StudyPages:
    """The request handlers of one study."""

    def __init__(self, store: StudyStore) -> None:
        self._store, self._material, self._plan = store, store.material, store.material.plan

    def consent(self, request: Request) -> Response:
        """Show the consent form. It holds a new id, so that a double click enrols once."""
        instructions = self._plan.instructions or INSTRUCTIONS[self._plan.design]
        return self._resume(request) or self._page(
            "consent.html",
            consent=self._plan.consent.strip(),
            instructions=instructions.strip(),
            id=secrets.token_hex(16),
        )

    def enrol(self, request: Request, form: dict[str, str]) -> Response:
        """Store a participant who has consented, and redirect to their first step."""
        if resumed := self._resume(request):
            return resumed
        if form.get("consent") != "yes" or not _PARTICIPANT_ID.fullmatch(id := form.get("id", "")):
            raise RequestError(400, "To take part, go back and agree to the text.")
        if not self._store.enrol(id):
            raise RequestError(409, "This study has all the participants that it needs. Thank you.")
        response = RedirectResponse(id, 303)
        response.set_cookie(_COOKIE, id, _COOKIE_SECONDS, path=None, httponly=True)
        return response

    def current_step(self, request: Request) -> Response:
        """Show a participant's first unanswered step, or their completion code."""
        participant, answers, steps = self._participant(request.path_params["id"])
        position = len(answers)
        if position == len(steps):
            return self._page("done.html", code=self._store.code(participant.id))
        step, example = steps[position], request.query_params.get("example", "")
        number = 1
        # Only within this step: going back from a new step must not land at its end.
        if example.isdecimal() and request.query_params.get("step") == str(position + 1):
            number = min(max(int(example[:6]), 1), len(step.items))
        return self._page(
            "step.html",
            id=participant.id,
            step=step,
            position=position,
            steps=len(steps),
            number=number,
            shown=make_exhibit(self._material, step, step.items[number - 1]),
            max_length=MAX_ANSWER_LENGTH,
        )

    def answer(self, request: Request, form: dict[str, str]) -> Response:
        """Store an answer. The redirect acknowledges it, so it comes only once that is on disk."""
        participant, answers, steps = self._participant(request.path_params["id"])
        reached = {str(position): step for position, step in enumerate(steps[: len(answers) + 1])}
        if (step := reached.get(form.get("position", ""))) is None:
            raise RequestError(409, "That question is not yours to answer yet.")
        if not self._store.record(participant.id, step.name, _parse_answer(step, form)):
            raise RequestError(409, "You have answered that already, and your first answer stands.")
        return RedirectResponse(participant.id, 303)

    def _resume(self, request: Request) -> Response | None:
        """Redirect a browser that has enrolled before to its participant's page."""
        try:
            participant, _, _ = self._participant(request.cookies.get(_COOKIE, ""))
        except RequestError:
            return None
        return RedirectResponse(participant.id, 303)

    def _participant(self, id: str) -> tuple[Participant, Answers, list[StudyStep]]:
        """Return a participant, their answers so far, and all their steps."""
        if _PARTICIPANT_ID.fullmatch(id):
            for participant, answers in self._store.people(id):
                return participant, answers, steps_for(self._material, participant)
        raise RequestError(404, "There is no such page.")

    def _page(self, template: str, **values: Any) -> Response:
        return HTMLResponse(render(template, title=self._plan.title, styled=True, **values))


def _parse_answer(step: StudyStep, form: dict[str, str]) -> dict[str, str]:
    """Return each question's answer. A form gives an option's position: its name may be a hint."""
    answer = {}
    for index, question in enumerate(step.questions):
        given = form.get(f"q{index}", "").replace("\r\n", "\n")
        options = {str(position): value for position, (value, _) in enumerate(question.options)}
        if options and given not in options:
            raise RequestError(400, "Choose one of the answers.")
        if len(given.replace("\n", "")) > MAX_ANSWER_LENGTH:
            raise RequestError(400, f"An answer may have at most {MAX_ANSWER_LENGTH:,} characters.")
        answer[question.name] = options.get(given, given)
    return answer
