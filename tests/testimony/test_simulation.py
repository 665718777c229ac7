"""Leakage-adjusted simulatability, and the simulators."""

import numpy as np

import whyso
from tests.support import SENTIMENT
from tests.tiny import tiny
from whyso.testimony.simulation import las


def values(found, *names):
    return [found.scores[name].value if name in found.scores else None for name in names]


def test_a_simulator_is_not_credited_with_an_explanation_that_it_cannot_read():
    rows = [{"text": "great film", "explanation": "so " * 600}]
    model = whyso.model(tiny("bert"))
    found = whyso.cross_examine(model, rows, reasons="data", simulator=model)
    assert ("cannot read" in found.unmeasured["las"], values(found, "leaks")) == (True, [None])


def test_las_is_the_unweighted_mean_over_leaking_and_other_rows():
    rng = np.random.default_rng(0)
    alone, leaks, both = np.array([[0, 0, 0, 1, 1], [1, 1, 1, 1, 0], [1, 1, 1, 1, 0]], dtype=bool)
    assert las(np.array([alone, leaks, both]), rng).value == (3 / 4 - 1) / 2
    assert las(np.array([alone, leaks, alone]), rng).value == 0
    assert las(np.array([alone, leaks | True, both]), rng) is None


def test_a_simulator_that_ignores_explanations_gains_nothing():
    rows = [
        {"text": f"{w} film {n}", "explanation": "so it is"}
        for n in range(40)
        for w in ("great", "dull")
    ]
    for simulator in (None, SENTIMENT):
        found = whyso.cross_examine(
            SENTIMENT, rows, reasons="data", simulator=simulator, sample=None
        )
        assert values(found, "las") == [0]
    leaky = [row | {"explanation": row["text"].split()[0]} for row in rows]
    found = whyso.cross_examine(SENTIMENT, leaky, reasons="data", sample=None)
    assert (values(found, "leaks", "las"), [*found.unmeasured]) == ([1, None], ["las"])
