"""`evaluate_attention`, which tests whether a classifier's attention explains its decisions."""

from functools import partial
from typing import Any

import numpy as np

from whyso.api.decisions import labels_of
from whyso.core.errors import ModelError
from whyso.core.internals import SupportsPooling
from whyso.core.locks import lock_for
from whyso.core.settings import check_count
from whyso.core.version import versions_of
from whyso.data.examples import TextColumns
from whyso.data.labels import ModelLabels, label_key
from whyso.data.loading import read_examples
from whyso.evaluation.attention.interventions import AttentionInterventions, apply_criteria
from whyso.evaluation.intervals import Measurements
from whyso.evaluation.result import Evaluation, MethodScores
from whyso.evaluation.row_log import RowLog
from whyso.evaluation.sampling import Instance, draw_sample
from whyso.evaluation.wording import REQUIREMENTS, describe_attention, describe_tests
from whyso.views.progress import new_progress

_METHOD = "attention"


def evaluate_attention(
    model: Any,
    data: Any,
    *,
    sample: int | None = 50,
    text: TextColumns = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Test whether a classifier's attention explains its decisions on some data.

    The tests are those of Jain and Wallace 2019, Serrano and Smith 2019, and Vashishth et al. 2019.
    A row that fails is skipped, and listed in the result's `unscored`.

    Args:
        model: A transformers classifier, or a PyTorch module with `embed`, `encode` and `decode`.
        data: A file, a data frame, or a list of texts, pairs or mappings.
        sample: How many rows to draw. None takes all. A verdict needs at least five.
        text: The column of the texts, or two columns for pairs. By default it is found by name.
        label: The column of the labels, for the accuracies. By default it is found by name.
        encoding: The encoding of the files. By default it is detected.
        seed: The seed of the sample, the shuffles, the adversaries and the intervals.

    Returns:
        An `Evaluation`, with four `findings`, a `verdict`, and scores in `results["attention"]`.

    Raises:
        ModelError: If the model has no attention that can be replaced, or fails on every row.
        SettingError: If `sample` or `seed` is not valid.
        FileError: If the data cannot be read.
        InputError: If the data has no usable rows.

    Examples:
        >>> import runpy, torch
        >>> AttentiveLstm = runpy.run_path("bilstm.py")["AttentiveLstm"]
        >>> model = AttentiveLstm(["a", "good", "film"], torch.eye(4), size=4)
        >>> result = whyso.evaluate_attention(model, ["a very good film"])
        >>> result.findings[0].name
        'It agrees with deleting tokens'
        >>> result.verdict
        'Cannot tell: that takes at least 5 rows.'
    """
    seed = check_count("seed", seed, least=0)
    examples = read_examples(data, text, label, encoding)
    drawn = draw_sample(model, examples, sample, "auto", seed)
    if not isinstance(drawn.model, SupportsPooling):
        raise ModelError(
            f"{drawn.model.info.name} has no attention to test. Give a transformers classifier of "
            "text, or a PyTorch module."
        )
    drawn.drop_unrankable()
    labels, measurements = {label_key(example.label) for example in examples} - {""}, Measurements()
    test_row = partial(_test_row, drawn.model, labels, measurements, drawn.log)
    places, runner = drawn.map(test_row, new_progress(), "Testing attention")
    scores = measurements.summarise(seed)[_METHOD]
    outcomes = apply_criteria(scores)
    return Evaluation(
        subject="attention",
        verdict=describe_attention(outcomes, scores),
        recommended=(),
        results={_METHOD: MethodScores(scores)},
        findings=describe_tests(outcomes, scores),
        rows=len(examples),
        sampled=drawn.size,
        unscored=drawn.log.skipped,
        unmeasured={} if labels else {"accuracy": REQUIREMENTS["accuracy"]},
        warnings=tuple(drawn.coverage_warnings()),
        model=runner.record,
        settings={"attention": places[-1], "seed": seed},
        versions=versions_of(drawn.model.info.provenance.libraries),
    )


def _test_row(
    model: SupportsPooling, labels: set[str], scores: Measurements, log: RowLog, instance: Instance
) -> str:
    """Add one row's values to `scores`, and return a description of the attention it tested."""
    with lock_for(instance.model):
        pooling = model.pooling(instance.document)
        tests = AttentionInterventions(pooling, instance.new_rng())
        intact = instance.game.intact
        if not np.allclose(tests.intact[-len(intact) :], intact, atol=0.02):
            raise ModelError(
                "The probabilities through the model's attention are not its own answers. These "
                "tests are for a classifier with one label to a text, whose `forward` gives "
                "probabilities."
            )
        correlations, imposed = tests.correlations(), tests.imposed_labels()
        values = tests.alternatives() | tests.erasure()
    values |= {f"kept/{kind}": label == tests.label for kind, label in imposed.items()}
    example = instance.example
    if np.isnan([*correlations.values()]).any():
        log.skip("the correlations", example.name, "All of its tokens tie, so they have no order.")
    else:
        values |= correlations
    model_labels = labels_of(instance.runner) if len(intact) > 1 else ModelLabels((0, 1))
    if (true := model_labels.find_all(labels).get(label_key(example.label))) is not None:
        predictions = {"own": tests.label, **imposed}
        values |= {f"accuracy/{kind}": label == true for kind, label in predictions.items()}
    elif labels:
        log.skip("accuracy", example.name, "Its label is not known to be one of the model's.")
    scores.add(_METHOD, instance.position, values)
    return pooling.place
