"""`evaluate`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.api import sources
from whyso.core.errors import InputError, SettingError, unknown_choice
from whyso.core.internals import SupportsGradients
from whyso.core.model import Model, SupportsDecomposition, SupportsRandomWeights
from whyso.core.records import ResultWarning
from whyso.core.settings import check_count
from whyso.core.version import versions_of
from whyso.data.examples import Columns, Example
from whyso.data.labels import spelling
from whyso.data.sources import read_examples
from whyso.evaluation.advice import recommend
from whyso.evaluation.case import Item
from whyso.evaluation.entrants import BASELINE, entrants_of
from whyso.evaluation.ledger import Ledger
from whyso.evaluation.result import Evaluation, MethodScores
from whyso.evaluation.rows import CURVE, EXPLAINED, FOLLOWS, KINDS, Judge, gold_of
from whyso.evaluation.sampling import items_of, nothing_scored, sample_of, warnings_for
from whyso.formatting import rounded_down
from whyso.methods.rounds import default_max_calls
from whyso.units.choices import TEXT_UNITS
from whyso.views.progress import new_progress

_BLACK_BOX = ("lime", "shapley", "occlusion")
_INSIDE = ("integrated-gradients", "gradient-x-input", "raw-attention")
_MOSTLY = 0.9
_TRUTH_MEASURES = ("recall", "precision", "depth")
_UNITS = ("auto", *(unit for unit in TEXT_UNITS if unit != "phrase"))
# For each kind: a measure that it gives, and what it would take to get it.
_NEEDS = {
    "truth": (
        "precision",
        'It takes a column "truth" of spans, or a sparse linear model or a tree on word counts.',
    ),
    "randomisation": (
        "signed/randomised",
        "This model cannot be randomised. Pass a twin of it as `randomised`.",
    ),
    "plausibility": (
        "auprc",
        'It takes people\'s rationales, as in a column "rationales" of spans.',
    ),
}


def evaluate(
    model: Any,
    data: Any,
    methods: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    measures: Sequence[str] = KINDS,
    sample: int | None = 50,
    unit: str = "auto",
    budget: int | None = None,
    randomised: Any = None,
    text: Columns = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Tell which method of explanation to believe, for this model on this data.

    Args:
        model: Anything that `whyso.model` takes, or what it returned.
        data: A file, a data frame, or a list of texts, pairs or mappings.
        methods: Names, configured methods, or functions from a `whyso.Case` to weights. In a
            mapping from your own names, also a list of ready weights, one entry per row.
        measures: Some of "faithfulness", "truth", "randomisation", "stability", "plausibility".
        sample: How many rows to draw. None takes all.
        unit: What gets a weight.
        budget: The most model calls for each explanation by one of whyso's methods.
        randomised: A twin of the model with random weights, or trained on shuffled labels. One is
            made for transformers and linear scikit-learn models.
        text: The column of the texts, or two for pairs, where its name is not a usual one.
        label: Likewise, of the labels.
        encoding: Of the files, where it is not detected.
        seed: The same seed gives the same scores.

    Raises:
        whyso.Error: With the cause and the way out. A row that fails is only put on record.
    """
    kinds = _kinds(measures)
    if not isinstance(unit, str) or unit not in _UNITS:
        raise unknown_choice("unit", unit, _UNITS)
    seed = check_count("seed", seed, least=0)
    budget = None if budget is None else check_count("budget", budget, least=1)
    examples, ledger = read_examples(data, text, label, encoding), Ledger(seed)
    entrants = None if methods is None else entrants_of(methods, len(examples), budget)
    drawn, loaded = sample_of(examples, sample, seed, ledger), sources.model(model)
    if loaded.info.takes == "image":
        raise InputError("evaluate is for models of text. For an image, use whyso.compare.")
    entrants = entrants or entrants_of(_usual_methods(loaded), len(examples), budget)
    items = items_of(loaded, examples, drawn, ledger, unit=unit, seed=seed)
    unmeasured = dict[str, str]()
    if "plausibility" in kinds and unit.endswith("bag"):
        kinds.remove("plausibility")
        unmeasured["plausibility"] = 'Rationales mark positions. Use the unit "word".'
    twin = _twin(loaded, randomised, seed) if "randomisation" in kinds else None
    labels = {spelling(example.label) for example in examples}
    judge = Judge(entrants, kinds, ledger, twin, _rationale_share(examples, items), labels)

    progress, record = new_progress(lasting=bool(loaded.info.runtime.remote)), None
    if loaded.info.runtime.remote:
        # Each method explains a row up to three times, and its order is tested in four ways.
        sizes = (len(item.segments) for item in items.values())
        most = len(entrants) * sum(
            3 * (budget or default_max_calls(size)) + 4 * size for size in sizes
        )
        progress.tell(f"this may make up to about {most:,} calls to {loaded.info.runtime.remote}.")
    for done, (at, item) in enumerate(items.items(), 1):
        item = replace(item)  # Its answers are not kept past its row.
        with (
            progress.step(f"Evaluating row {done:,} of {len(items):,}"),
            ledger.guarding("everything", examples[at].name),
        ):
            judge.row(at, examples[at], item)
            record = item.runner.record
    failed = _drop_failures(ledger, [*entrants])
    names = [name for name in entrants if name not in failed]
    if record is None or names == [BASELINE]:
        raise nothing_scored(ledger)
    common = set.intersection(*(ledger.rows_of(EXPLAINED, name) for name in names))
    follows = ledger.mean(FOLLOWS, FOLLOWS, ledger.rows_of(FOLLOWS, FOLLOWS))
    if follows is not None and follows < _MOSTLY:
        ledger.forget(_TRUTH_MEASURES)
        unmeasured["truth"] = (
            f"The model predicts the label of only {rounded_down(follows)} of the rows that have a "
            f"truth, so it may not be using that truth. Train it until that is {_MOSTLY:.0%}."
        )
    results = _results(ledger, names, common)
    tried = {each.what for each in ledger.unscored} | ({"randomisation"} if twin else set())
    for kind, (measure, need) in _NEEDS.items():
        if kind in kinds and measure not in ledger.measures:
            unmeasured.setdefault(kind, "No row could be scored." if kind in tried else need)
    recommended, verdict = recommend(ledger, results)
    return Evaluation(
        subject="methods",
        verdict=verdict,
        recommended=recommended,
        results=results,
        rows=len(examples),
        sampled=len(drawn),
        unscored=ledger.unscored,
        unmeasured=unmeasured,
        warnings=(
            *failed.values(),
            *_doubts(ledger, len(common)),
            *ledger.warnings,
            *warnings_for([*items.values()]),
        ),
        model=record,
        settings={"unit": unit, "budget": budget, "seed": seed, "measures": ",".join(kinds)},
        versions=versions_of(loaded.info.provenance.libraries),
    )


def _kinds(given: Any) -> list[str]:
    listed = [*given] if isinstance(given, list | tuple | set) else [given]
    for kind in listed:
        if kind not in KINDS:
            raise unknown_choice("kind of measure", kind, KINDS)
    if not listed:
        raise SettingError('Give at least one kind of measure, such as "faithfulness".')
    return [kind for kind in KINDS if kind in listed]


def _usual_methods(model: Model) -> list[str]:
    own = ["exact"] if isinstance(model, SupportsDecomposition) else []
    return [*own, *_BLACK_BOX, *(_INSIDE if isinstance(model, SupportsGradients) else ())]


def _twin(model: Model, given: Any, seed: int) -> Model | None:
    if given is not None:
        return sources.model(given)
    return model.with_random_weights(seed) if isinstance(model, SupportsRandomWeights) else None


def _rationale_share(examples: Sequence[Example], items: Mapping[int, Item]) -> float:
    """How much of a text people mark, on average."""
    shares = []
    for at, item in items.items():
        with suppress(InputError):  # It is put on record when its row is scored.
            if marks := examples[at].rationale:
                shares.append(gold_of(marks, item, "rationale").mean())
    return float(np.mean(shares)) if shares else 0.0


def _drop_failures(ledger: Ledger, names: Sequence[str]) -> dict[str, ResultWarning]:
    """Methods are compared on the rows that all have, so one must not cost the others theirs."""
    rows, failed = len(ledger.rows_of(EXPLAINED, BASELINE)), {}
    for name in names:
        if 2 * (own := len(ledger.rows_of(EXPLAINED, name))) <= rows:
            ledger.drop(name)
            reason = next((u.reason for u in ledger.unscored if u.what == f"the method {name}"), "")
            message = f"{name} explained {own:,} of {rows:,} rows, and is left out. {reason}"
            failed[name] = ResultWarning("method-failed", message)
    return failed


def _doubts(ledger: Ledger, common: int) -> Iterator[ResultWarning]:
    if common < _MOSTLY * (rows := len(ledger.rows_of(EXPLAINED, BASELINE))):
        yield ResultWarning(
            "few-rows",
            f"Only {common:,} of {rows:,} rows were explained by every method. They are compared "
            "on those, which may be the easier ones.",
        )


def _results(ledger: Ledger, names: Sequence[str], common: set[int]) -> dict[str, MethodScores]:
    drawn = [measure for measure in ledger.measures if measure.startswith(CURVE)]
    others = (*drawn, "calls", "seconds", EXPLAINED, FOLLOWS)
    scores = ledger.scores(measure for measure in ledger.measures if measure not in others)
    curves = {measure.removeprefix(CURVE): ledger.table(measure) for measure in drawn}
    return {
        name: MethodScores(
            scores[name],
            {
                key: tuple(table[name].mean(axis=0).tolist())
                for key, table in curves.items()
                if name in table
            },
            ledger.mean("calls", name, common),
            ledger.mean("seconds", name, common),
        )
        for name in names
    }
