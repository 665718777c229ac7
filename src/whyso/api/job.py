"""One explanation from start to finish."""

import platform
import time
from dataclasses import dataclass
from functools import cache
from importlib import metadata

import numpy as np
from msgspec.structs import asdict

from whyso.api.budget import plan
from whyso.api.inputs import segments_of
from whyso.api.notices import warnings_for
from whyso.core.bodies import Body, InsideBody, RulesBody, TreeBody, Weights
from whyso.core.document import Document
from whyso.core.explanation import Explanation
from whyso.core.game import Game
from whyso.core.model import Model, Reading, Reads
from whyso.core.objective import Objective
from whyso.core.records import ModelRecord, Run
from whyso.core.runner import Runner, lock_for
from whyso.core.segments import Segments
from whyso.core.surrogates import RuleList, Tree
from whyso.core.types import Floats, Label
from whyso.core.version import __version__
from whyso.methods.base import Allowance, Estimate, Method
from whyso.methods.removal import run_removal
from whyso.methods.trust import judge
from whyso.units.choices import Unit
from whyso.views.progress import Progress


@dataclass(frozen=True)
class Job:
    """A model and checked arguments. It keeps nothing from one input to the next."""

    model: Model
    method: Method
    target: Label | None
    versus: Label | None
    unit: Unit
    removal: str
    fixed: object
    budget: int | None
    seconds: float | None
    seed: int

    def explain(self, document: Document, progress: Progress) -> Explanation:
        deadline = None if self.seconds is None else time.monotonic() + self.seconds
        segments, reading = self._cut(document)
        calls = plan(self.method.cost(len(segments)), len(segments), self.budget)
        runner = Runner(self.model, calls.total, progress=progress.advance)
        game = Game(segments, runner)
        objective = Objective.of(game, self.target, self.versus, self.method.scale)
        game.repeat(calls.repeats)

        sampling, checking = np.random.default_rng(self.seed).spawn(2)
        allowance = Allowance(
            calls.method, self.budget is None, deadline, self.seed, progress.expect
        )
        estimate = self.method.estimate(objective, allowance, sampling)
        objective, model = objective.pin(estimate.scale), _model_record(runner)
        removal = run_removal(objective, estimate, checking)
        warnings = (*warnings_for(objective, reading), *estimate.warnings)

        labels = runner.answers.labels
        return Explanation(
            form=document.form,
            fields=segments.fields(),
            features=(*segments.features, *estimate.phrases),
            labels=labels,
            scores=tuple(game.intact.tolist()),
            targets=tuple(labels[column] for column in estimate.targets),
            target=labels[objective.target],
            versus=None if objective.versus is None else labels[objective.versus],
            body=_body(objective, estimate),
            evidence=removal.evidence,
            trust=judge(objective, estimate, removal, warnings),
            warnings=warnings,
            calls=runner.calls,
            model=model,
            run=self._run_record(game, estimate),
            image=segments.picture,
        )

    def _cut(self, document: Document) -> tuple[Segments, Reading]:
        model = self.model
        with lock_for(model):
            reading = model.read(document) if isinstance(model, Reads) else Reading({})
            return segments_of(
                model, document, reading, self.unit, self.removal, self.fixed
            ), reading

    def _run_record(self, game: Game, estimate: Estimate) -> Run:
        return Run(
            method=self.method.name,
            settings=self.method.settings(),
            unit=game.segments.unit,
            removal=game.segments.removal.name,
            mask_token=game.segments.removal.token,
            stand_ins=dict(game.segments.removal.stand_ins),
            fixed=game.segments.fixed,
            budget=self.budget,
            cap=game.runner.budget,
            seconds=self.seconds,
            stopped=estimate.stopped,
            seed=self.seed,
            path=game.path,
            versions=versions_of(self.model.info.libraries),
        )


def versions_of(libraries: tuple[str, ...]) -> dict[str, str]:
    """Of all that a result depends on."""
    found = {library: _version(library) for library in ("numpy", "icu4py", *libraries)}
    return {"whyso": __version__, "python": platform.python_version(), **found}


def _body(objective: Objective, estimate: Estimate) -> Body:
    def table(array: Floats) -> tuple[tuple[float, ...], ...]:
        return tuple(map(tuple, (array + 0.0).tolist()))

    weights = Weights(
        scale=estimate.measure or objective.scale,
        values=table(estimate.values),
        stderr=None if estimate.stderr is None else table(estimate.stderr),
        intercepts=None if estimate.intercepts is None else tuple(estimate.intercepts.tolist()),
        exact=estimate.stopped == "complete" and not objective.game.noise,
        tradeoff=estimate.tradeoff,
    )
    if isinstance(estimate.decider, Tree):
        return TreeBody(**asdict(weights), surrogate=estimate.decider)
    if isinstance(estimate.decider, RuleList):
        return RulesBody(**asdict(weights), surrogate=estimate.decider)
    return InsideBody(**asdict(weights), inside=estimate.inside) if estimate.inside else weights


def _model_record(runner: Runner) -> ModelRecord:
    info = runner.model.info
    return ModelRecord(
        name=info.name,
        task=runner.answers.task,
        output=runner.answers.output,
        revision=info.revision,
        precision=info.precision,
        device=info.device,
        hypothesis_template=info.hypothesis_template,
    )


@cache
def _version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "unknown"
