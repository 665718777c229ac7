"""`evaluate_attention`."""

from dataclasses import replace
from typing import Any

import numpy as np

from whyso.api import sources
from whyso.api.decisions import labels_of
from whyso.core.errors import ModelError
from whyso.core.locks import lock_for
from whyso.core.pooling import SupportsPooling
from whyso.core.settings import check_count
from whyso.core.version import versions_of
from whyso.data.examples import Columns, Example
from whyso.data.labels import ModelLabels, spelling
from whyso.data.sources import read_examples
from whyso.evaluation.attention.trials import Trials
from whyso.evaluation.attention.verdict import NAME, judge
from whyso.evaluation.case import Item
from whyso.evaluation.ledger import Ledger
from whyso.evaluation.result import Evaluation, MethodScores
from whyso.evaluation.sampling import items_of, nothing_scored, sample_of, warnings_for
from whyso.views.progress import new_progress


def evaluate_attention(
    model: Any,
    data: Any,
    *,
    sample: int | None = 50,
    text: Columns = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Tell whether attention is an explanation for this model, by the published tests.

    Args:
        model: A transformers classifier, or a PyTorch module with `embed`, `encode` and `decode`.

    The other arguments are those of `evaluate`.
    """
    seed = check_count("seed", seed, least=0)
    examples, ledger = read_examples(data, text, label, encoding), Ledger(seed)
    drawn, loaded = sample_of(examples, sample, seed, ledger), sources.model(model)
    if not isinstance(loaded, SupportsPooling):
        raise ModelError(
            f"{loaded.info.name} has no attention to test. Give a transformers classifier of "
            "text, or a PyTorch module."
        )
    items = items_of(loaded, examples, drawn, ledger, unit="auto", seed=seed)
    labels = {spelling(example.label) for example in examples} - {""}
    progress, record, place = new_progress(), None, ""
    for done, (at, item) in enumerate(items.items(), 1):
        name, item = examples[at].name, replace(item)
        with (
            progress.step(f"Testing row {done:,} of {len(items):,}"),
            ledger.guarding("everything", name),
            lock_for(loaded),
        ):
            pooling = loaded.pooling(item.document)
            trials = Trials(pooling, np.random.default_rng([seed, at]))
            _check(item, trials)
            _record(ledger, at, examples[at], item, trials, labels)
            record, place = item.runner.record, pooling.place
    if record is None:
        raise nothing_scored(ledger)
    scores = ledger.scores(ledger.measures)[NAME]
    findings, verdict = judge(scores)
    return Evaluation(
        subject="attention",
        verdict=verdict,
        recommended=(),
        results={NAME: MethodScores(scores)},
        findings=findings,
        rows=len(examples),
        sampled=len(drawn),
        unscored=ledger.unscored,
        unmeasured={} if labels else {"accuracy": 'It takes a column "label".'},
        warnings=tuple(warnings_for([*items.values()])),
        model=record,
        settings={"attention": place, "seed": seed},
        versions=versions_of(loaded.info.provenance.libraries),
    )


def _check(item: Item, trials: Trials) -> None:
    own = item.game.intact
    if not np.allclose(trials.intact[-len(own) :], own, atol=0.02):
        raise ModelError(
            "The probabilities through the model's attention are not its own answers. These tests "
            "are for a classifier with one label to a text, whose `forward` gives probabilities."
        )


def _record(
    ledger: Ledger, at: int, example: Example, item: Item, trials: Trials, labels: set[str]
) -> None:
    correlations, imposed = trials.correlations(), trials.imposed()
    ledger.add(NAME, at, trials.alternatives() | trials.erasure())
    ledger.add(NAME, at, {f"kept/{kind}": found == trials.label for kind, found in imposed.items()})
    if np.isnan([*correlations.values()]).any():
        ledger.leave_out(
            "the correlations", example.name, "All of its tokens tie, so they have no order."
        )
    else:
        ledger.add(NAME, at, correlations)
    own = labels_of(item.runner)
    own = own if len(own.names) > 1 else ModelLabels((0, 1))
    if (true := own.find_all(labels).get(spelling(example.label))) is not None:
        answers = {"own": trials.label, **imposed}
        ledger.add(NAME, at, {f"accuracy/{kind}": found == true for kind, found in answers.items()})
    elif labels:
        ledger.leave_out(
            "accuracy", example.name, "Its label is not known to be one of the model's."
        )
