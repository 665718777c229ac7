"""The terms behind errors, and the errors that are wrong labels."""

import re

import pytest

import whyso
from tests.audits.helpers import (
    EVEN,
    EVIDENCE,
    LABELS,
    lexicon,
    of_kind,
    quick_audit,
    rows_with,
)
from tests.support import SENTIMENT, chances


@pytest.mark.integration
def test_the_labels_that_were_swapped_are_listed():
    data = [dict(row) for row in EVEN]
    swapped = tuple(sorted(rows_with(data, word)[0] for word in EVIDENCE))
    for at in swapped:
        data[at - 1]["label"] = LABELS[data[at - 1]["label"] == "bad"]
    (found,) = of_kind(quick_audit(lexicon(), data), "wrong-labels")
    assert {*found.rows} <= {*swapped} and len(found.rows) >= 3


@pytest.mark.integration
def test_a_model_that_guesses_is_no_judge_of_labels():
    guess = whyso.model(lambda texts: chances([len(t) % 5 - 2.5 for t in texts]), labels=LABELS)
    assert of_kind(quick_audit(guess, EVEN), "wrong-labels") == []


@pytest.mark.integration
def test_each_error_is_listed_with_what_pushed_it():
    rows = [{"text": f"a great film {n}", "label": 1} for n in range(9)]
    rows += [{"text": "the great [nap] I had", "label": 0}, {"text": "never dull", "label": 1}]
    shown = " ".join(str(whyso.audit(SENTIMENT, rows, errors_only=True)).split())
    assert re.search(r"the great \[nap\] I had row 10: [^;]*; pushed by “great” ", shown)
    assert re.search(r"never dull row 11: [^;]*; pushed by “dull” ", shown)


def test_an_error_that_no_term_accounts_for_is_listed():
    data = [*EVEN[:9], {"text": "a great mess", "label": "bad"}]
    (found,) = of_kind(quick_audit(lexicon(), data), "errors")
    assert (found.rows, found.statement) == ((10,), "No term stands out in the 1 error.")
