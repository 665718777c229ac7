"""From an audit's findings to the training rows behind them."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

import whyso
from tests.audits.helpers import of_kind, quick_audit
from tests.influences.support import fitted, rendered, reviews
from tests.support import codes

pytestmark = pytest.mark.integration

TRAIN = reviews(300, poisoned=12)
POISONED = {*range(1, 13)}
MODEL = fitted(LogisticRegression(C=100), TRAIN)


def audited(attacks):
    """Rows with their true labels. The first are bad and hold the word."""
    rows = reviews(200, seed=1, poisoned=attacks, harmless=attacks)
    return [row | {"label": "bad"} if at < attacks else row for at, row in enumerate(rows)]


@pytest.mark.parametrize(
    "model", [MODEL, fitted(MultinomialNB(alpha=0.01), reviews(300, poisoned=12))]
)
def test_a_shortcut_and_its_errors_lead_to_the_poisoned_rows(model, tmp_path):
    audit = quick_audit(model, audited(40), train=TRAIN, out=tmp_path)
    traced = [each for each in audit.findings if each.term == "zebra" and each.training]
    assert {each.kind for each in traced} == {"shortcut", "errors"}
    for cause in (each.training for each in traced):
        assert cause.basis == "checked" and {*cause.rows[:8]} <= POISONED
        assert "zebra" in [piece.text for piece in cause.examples[0].pieces if piece.strength]
    assert whyso.load(tmp_path / "summary.json") == audit
    assert "Trained without these" in rendered(audit, "html")


def test_one_mistake_leads_to_the_poisoned_rows_and_its_right_label_is_not_blamed():
    audit = quick_audit(MODEL, audited(1), train=TRAIN)
    (errors,) = of_kind(audit, "errors")
    assert errors.rows == (1,) and {*errors.training.rows[:3]} <= POISONED
    assert not of_kind(audit, "wrong-labels")


def test_wrong_labels_in_training_are_listed():
    train = reviews(300)
    train[4]["label"], train[9]["label"] = "good", "bad"
    (found,) = of_kind(
        quick_audit(fitted(LogisticRegression(), train), audited(0), train=train), "training-labels"
    )
    assert found.training.rows in ((5,), (5, 10))


def test_rows_that_did_not_train_the_model_are_not_traced():
    audit = quick_audit(MODEL, audited(1), train=reviews(300, seed=2))
    assert "untraced" in codes(audit) and not of_kind(audit, "errors")[0].training


def test_a_transformer_is_traced_by_its_gradients():
    from tests.influences.test_gradients import ROWS, poisoned

    audit = quick_audit(poisoned(), audited(20)[:80], train=ROWS, sample=80)
    cause = of_kind(audit, "errors")[0].training
    assert cause.basis == "estimate" and len({*cause.rows} & POISONED) >= 11
