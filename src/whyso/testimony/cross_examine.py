"""`cross_examine`, which collects explanations in words and tests them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from whyso.api import sources
from whyso.api.decisions import decided_columns, is_predictor, labels_of
from whyso.core.errors import InputError, ModelError, SettingError, quote, quote_all
from whyso.core.model import Model, SupportsRationales
from whyso.core.records import Metric
from whyso.core.runner import Runner
from whyso.core.settings import check_count
from whyso.core.types import Input
from whyso.core.version import versions_of
from whyso.data.examples import TextColumns
from whyso.data.labels import ModelLabels
from whyso.data.loading import read_examples
from whyso.data.rationales import rationale_of
from whyso.data.rows import find_column
from whyso.evaluation.intervals import wilson_proportion
from whyso.evaluation.sampling import Instance, draw_sample
from whyso.testimony import simulation, wording
from whyso.testimony.perturbations import MAX_CALLS_PER_ROW, delete_cited_words, insert_adjectives
from whyso.testimony.result import Statement, Testimony
from whyso.views.progress import new_progress

_NEEDS_PROBABILITIES = (
    "The tests need a model that gives probabilities for labels which exclude each other."
)


def cross_examine(
    model: Any,
    data: Any,
    *,
    ask: str | list[dict[str, str]] | None = None,
    reasons: str = "model",
    simulator: Any = None,
    sample: int | None = 50,
    text: TextColumns = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Testimony:
    """Ask a language model why it chose each label, and test what it says.

    It can also test the explanations that the data carries, against any classifier. A row that
    fails is skipped, and listed in the result's `unscored`.

    Args:
        model: A language model that is prompted as a classifier: see `whyso.model`'s `template`.
            For the data's explanations, any single-label classifier that gives probabilities.
        data: A file, a data frame, or a list of texts, pairs or mappings.
        ask: The prompt for the model's reasons, with the template's places and {label}. By default
            the template, its answer, and a request to explain that.
        reasons: Which explanations to test: "model" for the model's own, "data" for those in a
            column with a usual name, or the name of their column.
        simulator: A classifier of one text with the same labels, to guess the model's answer from
            the input, the explanation, and both. By default a linear one is trained on the rows.
        sample: How many rows to draw. None takes all.
        text: The column of the texts, or two columns for pairs. By default it is found by name.
        encoding: The encoding of the files. By default it is detected.
        seed: The seed of the sample, the edits and the intervals.

    Returns:
        A `Testimony`, with each row's explanation and its tests, and scores over all rows.

    Raises:
        SettingError: If `reasons`, `sample` or `seed` is not valid.
        FileError: If the data cannot be read.
        InputError: If the data has no usable rows, or lacks the explanations.
        ModelError: If the model cannot give reasons or probabilities, if it fails on every row, or
            if the simulator has other labels.

    Examples:
        >>> def model(texts):
        ...     return [[0.1, 0.9] if "good" in text else [0.8, 0.2] for text in texts]
        >>> rows = [
        ...     {"text": "good acting, slow plot", "explanation": "It is good."},
        ...     {"text": "good music, thin story", "explanation": "The story is thin."},
        ... ]
        >>> result = whyso.cross_examine(model, rows, reasons="data")
        >>> [statement.cites.passed for statement in result.statements]
        [True, False]
    """
    seed = check_count("seed", seed, least=0)
    if not isinstance(reasons, str) or not reasons:
        raise SettingError(f'reasons must be "model", "data" or a column, not {quote(reasons)}.')
    examples = read_examples(data, text, encoding=encoding)
    drawn = draw_sample(model, examples, sample, "word", seed)
    if reasons == "model" and not isinstance(drawn.model, SupportsRationales):
        raise ModelError(
            "Only a language model can give reasons. Prompt one as a classifier, with "
            "whyso.model(source, template=..., labels=[...]), or test the data's own: "
            'reasons="data".'
        )
    if not is_predictor(drawn.model):
        raise ModelError(_NEEDS_PROBABILITIES)
    if reasons not in ("model", "data"):
        columns = dict.fromkeys(column for example in examples for column in example.values)
        find_column(columns, [reasons], needed=True)
    simulator = None if simulator is None else sources.model(simulator)
    progress = new_progress(lasting=True)
    if server := drawn.model.info.runtime.remote:
        progress.tell(f"this may make up to {MAX_CALLS_PER_ROW * drawn.size:,} calls to {server}.")
    rows, runner = drawn.map(partial(_test_row, reasons, ask), progress, "Cross-examining")

    statements, cited_shares = zip(*rows, strict=True)
    simulated, why_no_las = _simulate(statements, labels_of(runner), simulator, seed)
    scores = _summarise(statements, cited_shares, from_model=reasons == "model") | simulated
    return Testimony(
        speaker="model" if reasons == "model" else "data",
        verdict=wording.describe_verdict(scores),
        scores=scores,
        unmeasured={"las": why_no_las} if why_no_las else {},
        statements=statements,
        unscored=drawn.log.skipped,
        warnings=tuple(drawn.log.warnings.values()),
        model=runner.record,
        settings={"seed": seed, "simulator": simulator.info.name if simulator else "linear"},
        versions=versions_of(drawn.model.info.provenance.libraries),
    )


def _test_row(reasons: str, ask: Any, instance: Instance) -> tuple[Statement, float]:
    """Return one row's statement, and the share of its content words that are cited."""
    runner, game, example = instance.runner, instance.game, instance.example
    decisions = decided_columns(runner, game.intact[None])
    if not (decisions and game.task == "single-label" and game.output == "probability"):
        raise ModelError(_NEEDS_PROBABILITIES)
    runner.check_decisions([instance.document.input], game.intact[None])
    column, rng, insertion = decisions[0], instance.new_rng(), None
    if reasons == "model":
        explanation: str | None = _ask_for_reasons(runner, ask, instance.document.input, column)
        insertion = insert_adjectives(instance, column, partial(_ask_for_reasons, runner, ask), rng)
    else:
        explanation = rationale_of(example, None if reasons == "data" else reasons)
    if explanation is None:
        raise InputError(
            f"It carries no explanation. Its columns are: {quote_all(example.values)}."
        )
    deletion = delete_cited_words(game, column, explanation, rng)
    statement = Statement(
        row=example.name,
        fields=instance.segments.fields(),
        label=game.labels[column],
        said=explanation,
        cited=deletion.words,
        cites=wording.describe_deletion(deletion),
        mentions=wording.describe_insertion(insertion),
    )
    return statement, deletion.share


def _ask_for_reasons(runner: Runner, ask: Any, given: Input, column: int) -> str:
    assert isinstance(runner.model, SupportsRationales)
    with runner.charging(1):
        return runner.model.reason(given, runner.outputs.labels[column], ask)


def _summarise(
    statements: Sequence[Statement], cited_shares: Sequence[float], *, from_model: bool
) -> dict[str, Metric]:
    deletions = [each.cites.passed for each in statements]
    insertions = [each.mentions.passed for each in statements] if from_model else []
    outcomes = {
        "cited-matter": [passed for passed in deletions if passed is not None],
        "flipped": [passed is not None for passed in insertions],
        "mentioned": [passed for passed in insertions if passed is not None],
    }
    scores = {
        name: wilson_proportion(np.array(hits), min_rows=1)
        for name, hits in outcomes.items()
        if hits
    }
    lengths = [len(each.said.split()) for each in statements]
    for name, values in (("words", lengths), ("echo", cited_shares)):
        scores[name] = Metric(float(np.mean(values)), None, None, len(values))
    return scores


def _simulate(
    statements: Sequence[Statement], labels: ModelLabels, simulator: Model | None, seed: int
) -> tuple[dict[str, Metric], str | None]:
    """Return the simulator's scores, and the reason if LAS is not among them."""
    inputs = ["\n".join(str(field.value) for field in each.fields) for each in statements]
    explanations = [each.said for each in statements]
    columns = np.array([labels.names.index(each.label) for each in statements])
    if simulator:
        guesses = simulation.simulator_guesses(simulator, inputs, explanations, labels)
    else:
        guesses = simulation.linear_simulator_guesses(inputs, explanations, columns)
    if guesses is None:
        return {}, wording.SIMULATOR_TRUNCATES if simulator else wording.TOO_FEW_ROWS
    correct, is_majority = guesses == columns, columns == np.bincount(columns).argmax()
    scores = {
        "leaks": wilson_proportion(correct[1], min_rows=1),
        "majority": wilson_proportion(is_majority, min_rows=1),
    }
    if las := simulation.las(correct, np.random.default_rng(seed)):
        return scores | {"las": las}, None
    return scores, wording.ONE_GROUP
