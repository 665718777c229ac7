"""One explanation from start to finish."""

import threading
import time
from contextvars import ContextVar
from dataclasses import dataclass, replace

import numpy as np

from whyso.api.budget import plan
from whyso.api.drafts import as_draft, first_look
from whyso.api.inputs import reading_of, segments_of
from whyso.api.notices import warnings_for
from whyso.api.outputs import of_output
from whyso.api.untested import unknown_token_effect, untested_fields
from whyso.core.bodies import Weights
from whyso.core.document import Document
from whyso.core.explanation import Explanation
from whyso.core.game import Game
from whyso.core.locks import lock_for
from whyso.core.model import Binds, Bound, Model, Reading
from whyso.core.objective import Objective
from whyso.core.records import Evidence, Feature, ReasonReport, ReasonTest, Run
from whyso.core.runner import Runner, SharedAnswers
from whyso.core.segments import Segments
from whyso.core.targets import Target
from whyso.core.types import Label
from whyso.core.version import versions_of
from whyso.methods.base import Allowance, Estimate, Method, Searches
from whyso.methods.outcome import Outcome, draft_of, outcome_of
from whyso.methods.reasons import ReasonEdits, warnings_of
from whyso.methods.removal import CONTROLS
from whyso.units.choices import Unit
from whyso.units.reasons import PoorReasons
from whyso.views.progress import Progress


class Stopper(threading.Event):
    """Setting it ends the work as a time limit would. It is `heeded` once the model answers."""

    heeded = False


STOP: ContextVar[Stopper | None] = ContextVar("stop", default=None)


@dataclass(frozen=True)
class Job:
    """A model and checked arguments. It keeps nothing from one input to the next."""

    model: Model
    method: Method
    target: Target | None
    versus: Target | None
    unit: Unit
    removal: str
    fixed: object
    budget: int | None
    seconds: float | None
    seed: int
    poor_reasons: PoorReasons | None = None
    shared: SharedAnswers | None = None
    usual_target: Label | None = None  # Where `target` is None, and the model has this label.
    full_precision: bool = False
    is_draft: bool = False

    def explain(self, document: Document, progress: Progress) -> Explanation:
        deadline = None if self.seconds is None else time.monotonic() + self.seconds
        model, target = self.model, self.target
        if model.info.remote:
            self._announce(document, progress)
        if isinstance(model, Binds):
            if target is None and model.info.task == "generation":
                target = self.usual_target
            with lock_for(model):
                bound = model.bind(document, target, self.versus)
            # Its scores and warnings belong to this one question.
            job = replace(self, model=bound.model, shared=None)
        else:
            job, bound = self, Bound.to_labels(model, target, self.versus, [])
        if progress.wants_drafts:
            segments = job._cut(document, bound.span)[0]
            if changes := first_look(job.method, segments, job.model.info):
                rough = replace(job, poor_reasons=None, is_draft=True, **changes)
                rough._explain(document, bound, deadline, progress)
        return job._explain(document, bound, deadline, progress)

    def _announce(self, document: Document, progress: Progress) -> None:
        """Before the first request, since each may cost money."""
        most, place = self.most_calls(document), self.model.info.remote
        progress.tell(f"this may make up to {most:,} calls to {place}. `budget` limits them.")

    def most_calls(self, document: Document) -> int:
        """An upper bound on the calls for one input, worked out without making any."""
        segments = self._cut(document, None)[0]
        reasons = len(ReasonEdits(self.poor_reasons, segments)) if self.poor_reasons else 0
        most = plan(self.method, len(segments), self.budget, reasons, only_labels=True).total
        if self.model.info.task == "generation":
            return (most + 1) * (1 + (self.versus is not None)) + 1
        return most

    def _explain(
        self, document: Document, bound: Bound, deadline: float | None, progress: Progress
    ) -> Explanation:
        segments, reading = self._cut(document, bound.span)
        edits = ReasonEdits(self.poor_reasons, segments) if self.poor_reasons else None
        calls = plan(self.method, len(segments), self.budget, len(edits or ()))
        runner = Runner(self.model, calls.total, progress=progress.advance, shared=self.shared)
        game = Game(segments, runner)
        objective = Objective.of(game, self._target(runner, bound), bound.versus, self.method.scale)
        started = time.monotonic()
        info = self.model.info
        is_rating = len(game.intact) == 1 and not info.remote
        if not (info.steady or is_rating) and {*game.intact.tolist()} <= {0, 1}:
            calls = plan(
                self.method, len(segments), self.budget, len(edits or ()), only_labels=True
            )
            runner.budget = calls.total
        repeats = 0 if info.certain else min(calls.repeats, 1) if info.steady else calls.repeats
        game.repeat(repeats)
        if deadline and self.seconds and repeats and not isinstance(self.method, Searches):
            # The removal check comes after the method, and its time is part of the budget too.
            checking = CONTROLS * (time.monotonic() - started) / repeats
            deadline -= min(checking, self.seconds / 2)
        reporter = None if edits is None else edits.run(objective)

        def finish(outcome: Outcome, report: ReasonReport | None = None) -> Explanation:
            if self.is_draft:
                outcome = as_draft(outcome)
            why = self._assembled(outcome, reading, bound, report)
            why = of_output(why, bound) if bound.output else why
            if progress.wants_drafts:
                progress.show(why, outcome.objective)
            return why

        def draft(estimate: Estimate) -> None:
            finish(as_draft(draft_of(objective, estimate)))

        if stop := STOP.get():
            stop.heeded = True
        allowance = Allowance(
            calls.method,
            self.budget is None,
            deadline,
            self.seed,
            progress.expect,
            stop,
            self.full_precision,
            draft if progress.wants_drafts else None,
        )
        outcome = outcome_of(self.method, objective, allowance)
        if segments.unknown and not self.is_draft:
            runner.budget += self.budget is None
            effect = unknown_token_effect(objective.pin(outcome.objective.scale), _largest(outcome))
            outcome = replace(outcome, warnings=(*outcome.warnings, *effect))
        return finish(outcome, reporter() if reporter else None)

    def _assembled(
        self, outcome: Outcome, reading: Reading, bound: Bound, report: ReasonReport | None
    ) -> Explanation:
        objective, game = outcome.objective, outcome.objective.game
        segments, labels = game.segments, game.runner.answers.labels
        _check_decisions(game, [*outcome.evidence, *(report.tests if report else ())])
        warnings = (
            *untested_fields(segments),
            *(warnings_of(report) if report else ()),
            *warnings_for(objective, reading, outcome.body),
            *bound.notices,
            *outcome.warnings,
        )
        return Explanation(
            form=segments.document.form,
            fields=segments.fields(),
            features=(*segments.features, *outcome.phrases),
            labels=labels,
            scores=tuple(game.intact.tolist()),
            targets=tuple(labels[column] for column in outcome.targets),
            target=labels[objective.target],
            versus=None if objective.versus is None else labels[objective.versus],
            body=outcome.body,
            evidence=outcome.evidence,
            trust=outcome.judge(warnings),
            warnings=warnings,
            calls=game.runner.calls,
            model=outcome.model,
            run=self._run_record(game, outcome),
            image=segments.picture,
            poor_reasons=report,
            span=bound.span,
        )

    def _target(self, runner: Runner, bound: Bound) -> Label | None:
        usable = self.usual_target in runner.answers.labels and not isinstance(
            self.method, Searches
        )
        return self.usual_target if bound.target is None and usable else bound.target

    def _cut(self, document: Document, span: Feature | None) -> tuple[Segments, Reading]:
        model = self.model
        with lock_for(model):
            reading = reading_of(model, document)
            return segments_of(
                model, document, reading, self.unit, self.removal, self.fixed, span
            ), reading

    def _run_record(self, game: Game, outcome: Outcome) -> Run:
        stop = STOP.get()
        interrupted = outcome.stopped == "seconds" and stop and stop.is_set()
        return Run(
            method=self.method.name,
            settings={**self.method.settings(), **outcome.chosen},
            unit=game.segments.unit,
            removal=game.segments.removal.name,
            mask_token=game.segments.removal.token,
            stand_ins=dict(game.segments.removal.stand_ins),
            fixed=game.segments.fixed,
            budget=self.budget,
            cap=game.runner.budget,
            seconds=self.seconds,
            stopped="interrupted" if interrupted else outcome.stopped,
            seed=self.seed,
            path=game.path,
            versions=versions_of(self.model.info.libraries),
            estimator=outcome.estimator,
            precision=outcome.precision or self.model.info.precision,
        )


def _largest(outcome: Outcome) -> float:
    """The target's largest weight, or infinity where there are none on the objective's scale."""
    body, objective = outcome.body, outcome.objective
    if not isinstance(body, Weights) or body.scale != objective.scale:
        return np.inf
    return float(np.abs(body.values[outcome.targets.index(objective.target)]).max())


def _check_decisions(game: Game, edits: list[Evidence | ReasonTest]) -> None:
    """Check every decision that the explanation will tell against the model's own."""
    document = game.segments.document
    edits = [] if game.segments.picture else edits
    game.runner.check_decisions(
        [document.input, *(document.assemble(edit.values) for edit in edits)],
        np.array([game.intact, *(edit.scores for edit in edits)]),
    )
