"""`cross_examine`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from whyso.api import sources
from whyso.api.decisions import decided_columns, labels_of
from whyso.api.inputs import coverage_of, segments_of
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote, quote_all
from whyso.core.game import Game
from whyso.core.locks import lock_for
from whyso.core.model import Model, SupportsBinding, SupportsRationales
from whyso.core.records import Metric
from whyso.core.runner import Runner
from whyso.core.settings import check_count
from whyso.core.types import Indices, Input
from whyso.core.version import versions_of
from whyso.data.examples import Columns, Example
from whyso.data.labels import ModelLabels
from whyso.data.rationales import rationale_of
from whyso.data.rows import find_column
from whyso.data.sources import read_examples
from whyso.evaluation.intervals import wilson
from whyso.evaluation.ledger import Ledger
from whyso.evaluation.sampling import nothing_scored, sample_of
from whyso.methods.checks import skipped_check
from whyso.testimony import simulation, trials
from whyso.testimony.result import Statement, Testimony
from whyso.testimony.verdict import verdict_of
from whyso.views.progress import new_progress


def cross_examine(
    model: Any,
    data: Any,
    *,
    ask: str | list[dict[str, str]] | None = None,
    reasons: str = "model",
    simulator: Any = None,
    sample: int | None = 50,
    text: Columns = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Testimony:
    """Ask a language model why it chose each label, and test what it says.

    Args:
        model: A language model that is prompted as a classifier: see `whyso.model`'s `template`.
        data: A file, a data frame, or a list of texts, pairs or mappings.
        ask: The prompt for its reasons, with the template's places and {label}. By default the
            template, its answer, and a request to explain that.
        reasons: Whose to test: the "model"'s, or those that the "data" carries, or the name of
            their column. For the last two, any classifier will do.
        simulator: A classifier of one text with the same labels, to guess the model's answer from
            the input, the explanation, and both. By default a linear one is trained on the rows.
        sample: How many rows to draw. None takes all.
        text: The column of the texts, or two for pairs, where its name is not a usual one.
        encoding: Of the files, where it is not detected.
        seed: The same seed gives the same result.

    Raises:
        whyso.Error: With the cause and the way out. A row that fails is only put on record.
    """
    seed = check_count("seed", seed, least=0)
    if not isinstance(reasons, str) or not reasons:
        raise SettingError(f'reasons is "model", "data" or a column, not {quote(reasons)}.')
    given = {"model": False, "data": True}.get(reasons, reasons)
    examples, ledger = read_examples(data, text, encoding=encoding), Ledger(seed)
    drawn, loaded = sample_of(examples, sample, seed, ledger), sources.model(model)
    if not given and not isinstance(loaded, SupportsRationales):
        raise ModelError(
            "Only a language model can give reasons. Prompt one as a classifier, with "
            "whyso.model(source, template=..., labels=[...]), or test the data's own: "
            'reasons="data".'
        )
    if isinstance(given, str):
        find_column(
            dict.fromkeys(key for each in examples for key in each.values), [given], needed=True
        )
    guesser = None if simulator is None else sources.model(simulator)
    progress, statements, shares = new_progress(lasting=True), [], []
    if loaded.info.runtime.remote:
        progress.tell(
            f"this may make up to {trials.MOST_CALLS * len(drawn):,} calls to {loaded.info.runtime.remote}."
        )
    with progress.step("Cross-examining", "rows"):
        progress.expect(len(drawn))
        for done, at in enumerate(drawn, 1):
            with ledger.guarding("everything", examples[at].name):
                document = Document.of(examples[at].input)
                bound = (
                    loaded.bind(document, None, None)
                    if isinstance(loaded, SupportsBinding)
                    else None
                )
                runner = Runner(bound.model if bound else loaded)
                rng = np.random.default_rng([seed, at])
                statement, share = _examined(runner, examples[at], ask, given, rng)
                statements.append(statement)
                shares.append(share)
                ledger.warn(bound.notices if bound else ())
                record, labels = runner.record, labels_of(runner)
            progress.advance(done)
    if not statements:
        raise nothing_scored(ledger)
    scores, unmeasured = _scores(statements, shares, spoken=not given), {}
    if isinstance(found := _simulated(statements, labels, guesser, seed), str):
        unmeasured["las"] = found
    else:
        scores |= found
        if "las" not in found:
            unmeasured["las"] = "Every explanation leaks the label, or none."
    return Testimony(
        speaker="data" if given else "model",
        verdict=verdict_of(scores),
        scores=scores,
        unmeasured=unmeasured,
        statements=(*statements,),
        unscored=ledger.unscored,
        warnings=ledger.warnings,
        model=record,
        settings={"seed": seed, "simulator": guesser.info.name if guesser else "linear"},
        versions=versions_of(loaded.info.provenance.libraries),
    )


def _examined(
    runner: Runner, example: Example, ask: Any, given: bool | str, rng: np.random.Generator
) -> tuple[Statement, float]:
    model, document = runner.model, Document.of(example.input)
    with lock_for(model):
        segments = segments_of(model, document, coverage_of(model, document), "word", "auto", None)
    game = Game(segments, runner)
    answers, columns = runner.outputs, decided_columns(runner, game.intact[None])
    scored = answers.task == "single-label" and answers.output == "probability"
    if not (scored and columns):
        raise ModelError(
            "The tests need a model that gives probabilities for labels which exclude each other."
        )
    runner.check_decisions([document.input], game.intact[None])
    (label,) = columns
    if given:
        said = rationale_of(example, given if isinstance(given, str) else None)
        mentions = skipped_check(1, "the data cannot explain an edited input")
    else:
        say = partial(_say, runner, ask)
        said, mentions = (
            say(document.input, label),
            trials.inserted_word(game, runner, label, say, rng),
        )
    if said is None:
        raise InputError(
            f"It carries no explanation. Its columns are: {quote_all(example.values)}."
        )
    words, share, cites = trials.cited_words(game, label, said, rng)
    statement = Statement(
        row=example.name,
        fields=segments.fields(),
        label=runner.outputs.labels[label],
        said=said,
        cited=words,
        cites=cites,
        mentions=mentions,
    )
    return statement, share


def _say(runner: Runner, ask: Any, item: Input, label: int) -> str:
    assert isinstance(runner.model, SupportsRationales)
    with runner.charging(1):
        return runner.model.reason(item, runner.outputs.labels[label], ask)


def _scores(
    statements: Sequence[Statement], shares: list[float], *, spoken: bool
) -> dict[str, Metric]:
    cites = [each.cites.passed for each in statements if each.cites.passed is not None]
    flips = [each.mentions.passed for each in statements]
    outcomes = {
        "cited-matter": cites,
        "flipped": [each is not None for each in flips] * spoken,
        "mentioned": [each for each in flips if each is not None],
    }
    means: dict[str, Sequence[float]] = {
        "words": [len(each.said.split()) for each in statements],
        "echo": shares,
    }
    scores = {name: _share(own) for name, own in outcomes.items() if own}
    return scores | {
        name: Metric(float(np.mean(own)), None, None, len(own)) for name, own in means.items()
    }


def _share(outcomes: Sequence[bool]) -> Metric:
    return wilson(np.array(outcomes), fewest=1)


def _simulated(
    statements: Sequence[Statement], labels: ModelLabels, simulator: Model | None, seed: int
) -> dict[str, Metric] | str:
    """Or else why not."""
    inputs = ["\n".join(str(field.value) for field in each.fields) for each in statements]
    said = [each.said for each in statements]
    chosen = np.array([labels.names.index(each.label) for each in statements])
    if simulator:
        both = [f"{x}\n{e}" for x, e in zip(inputs, said, strict=True)]
        with lock_for(simulator):
            if any(coverage_of(simulator, Document.of(each)).windows for each in both):
                return "The simulator cannot read all of an input with its explanation."
        guesses = _guessed(simulator, [*inputs, *(e or "." for e in said), *both], labels).reshape(
            3, -1
        )
    elif len(statements) >= simulation.FEWEST_ROWS:
        guesses = simulation.trained_guesses(inputs, said, chosen)
    else:
        return f"It takes {simulation.FEWEST_ROWS} rows to train a simulator on, or a `simulator`."
    right = guesses == chosen
    found = simulation.las(right, np.random.default_rng(seed))
    usual = (chosen == np.bincount(chosen).argmax()).tolist()
    return {"leaks": _share(right[1].tolist()), "majority": _share(usual)} | (
        {"las": found} if found else {}
    )


def _guessed(simulator: Model, texts: list[str], labels: ModelLabels) -> Indices:
    runner = Runner(simulator)
    scores = runner.score(texts)
    best = decided_columns(runner, scores) or scores.argmax(axis=1).tolist()
    columns = [*map(labels.find, runner.outputs.labels)]
    if None in columns:
        raise ModelError(
            f"The simulator's labels are {quote_all(runner.outputs.labels)}. Give it the model's: "
            f"{quote_all(labels.names)}."
        )
    return np.asarray(np.array(columns)[best], dtype=np.intp)
