"""Adding up explanations, also unreliable ones and those on another scale."""

import numpy as np
import pytest

import whyso
from tests.audits.helpers import (
    LABELS,
    TEXTS,
    lexicon,
    of_kind,
    quick_audit,
    reviews,
)
from tests.support import chances, codes


def test_explanations_that_fail_their_checks_are_listed():
    def model(texts):
        return chances([float(len(t) % 2) - 0.5 if "n0x1" in t else 1 for t in texts])

    data = TEXTS[:60]
    (found,) = of_kind(whyso.audit(model, data), "untrusted")
    method = whyso.Lime(fidelity="squared-error")
    own = whyso.explain_many(model, data, method=method, unit="bag")
    assert found.rows == tuple(at for at, w in enumerate(own, 1) if w.trust.level == "unreliable")


@pytest.mark.integration
def test_a_term_that_makes_the_model_certain_is_found_though_its_rows_have_no_log_odds():
    def model(texts):
        return np.where([["table" in text] for text in texts], [0, 1], lexicon().source(texts))

    result = quick_audit(whyso.model(model, labels=LABELS), reviews(300, planted=LABELS))
    assert "mixed-scales" in codes(result)
    assert result.shortcuts[0].term == "table"
