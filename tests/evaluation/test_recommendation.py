"""Which method is recommended, and when none is."""

import numpy as np
import pytest

import whyso
from tests.evaluation.helpers import TEXTS
from tests.support import SENTIMENT, xor
from whyso.evaluation.intervals import Measurements
from whyso.evaluation.recommendation import recommend
from whyso.evaluation.result import MethodScores
from whyso.evaluation.wording import describe_recommendation


@pytest.mark.parametrize(
    ("lead", "advice"), [(0.003, "Use lime, which takes the fewest calls"), (0.05, "Use shapley")]
)
def test_a_sure_but_trifling_lead_is_a_tie_that_the_cheaper_method_wins(lead, advice):
    scores, rng = Measurements(), np.random.default_rng(0)
    for row, own in enumerate(rng.normal(0.334, 0.1, 50)):
        for name, value in {"shapley": own + lead, "lime": own, "random": own - 0.334}.items():
            scores.add(name, row, {"faithfulness": value + rng.normal(0, 0.001)})
    results = {"shapley": MethodScores({}, calls=520), "lime": MethodScores({}, calls=200)}
    found = recommend(scores, results, seed=0)
    verdict = describe_recommendation(found, results)
    assert advice in verdict and verdict.startswith("A tie") == (len(found.tied) == 2)


def test_nothing_is_recommended_without_evidence():
    assert whyso.evaluate(SENTIMENT, TEXTS[:3], ["lime"]).recommended == ()
    assert whyso.evaluate(SENTIMENT, TEXTS, ["lime"], measures="stability").recommended == ()
    found = whyso.evaluate(xor("x", "y"), TEXTS, ["lime"])
    assert found.recommended == ()
    assert set(found.unmeasured) == {"truth", "randomisation", "plausibility"}
