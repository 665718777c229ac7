"""An audit against a second model."""

import pytest

import whyso
from tests.audits.helpers import (
    EVEN,
    lexicon,
    of_kind,
    quick_audit,
    rows_with,
)


@pytest.mark.integration
def test_a_second_model_with_its_labels_in_another_order():
    plain = lexicon().source
    second = whyso.model(lambda texts: plain(texts)[:, ::-1], labels=["GOOD", "BAD"])
    result = quick_audit(lexicon(table=3), EVEN, against=second)
    (found,) = of_kind(result, "disagreement")
    assert found.rows == tuple(
        at for at in rows_with(EVEN, "table") if EVEN[at - 1]["label"] == "bad"
    )
    assert "The first relies far more on “table”." in found.statement
    first = result.second.contrasts[0]
    assert (first.term, first.first.confirmed, first.second.confirmed) == ("table", True, False)
    assert result.second.accuracy == 1
