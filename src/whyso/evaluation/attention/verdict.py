"""What the tests of attention come to. The bars are conventions: the papers set none."""

from whyso.core.evaluation import Finding, Score
from whyso.evaluation.attention.trials import TOLERANCE
from whyso.evaluation.ledger import FEWEST_ROWS, Ledger

NAME = "attention"
_AGREES = 0.5
_FAR = 0.2  # Of a divergence that is at most 0.69.
_NEEDED = 0.9


def judge(ledger: Ledger, scores: dict[str, Score]) -> tuple[tuple[Finding, ...], str]:
    """A test is passed or failed only where its whole interval is on one side of its bar."""
    erased = {
        name: ledger.table(f"erased/{name}")[NAME] for name in ("attention", "random", "product")
    }
    sooner = ledger.interval(erased["random"] - erased["attention"])
    shares = {name: f"{each.mean():.0%}" for name, each in erased.items()}
    tau, rival, kept = scores.get("attention-deletion"), scores["adversary"], scores["kept/uniform"]
    findings = (
        Finding(
            "It agrees with deleting tokens",
            _above(tau, _AGREES) if tau else None,
            f"Kendall's τ is {tau.value:.2f}, and {_AGREES} would pass."
            if tau
            else "No row gave both an order.",
        ),
        Finding(
            "No other attention would do",
            _opposite(_above(rival, _FAR)),
            f"Attention at a divergence of {rival.value:.2f} moves the output by at most "
            f"{TOLERANCE}. Under {_FAR} would pass, and 0.69 is the most that there is.",
        ),
        Finding(
            "It finds what the decision rests on",
            _above(sooner, 0),
            f"The decision flips after {shares['attention']} of the weights are erased in its "
            f"order, {shares['random']} in a random one and {shares['product']} by gradient × "
            "attention. Sooner than at random would pass.",
        ),
        Finding(
            "The model needs it",
            _opposite(_above(kept, _NEEDED)),
            f"With uniform weights, {kept.value:.0%} of the decisions stay. Under {_NEEDED:.0%} "
            "would pass.",
        ),
    )
    outcomes = [finding.passed for finding in findings]
    passed, failed = outcomes.count(True), outcomes.count(False)
    tally = f"It passed {passed} of the 4 tests and failed {failed}."
    if rival.low is None:
        return findings, f"Cannot tell: that takes at least {FEWEST_ROWS} rows."
    if passed == len(findings):
        return findings, f"Yes, as far as these tests go. {tally}"
    if failed >= 2:
        return (
            findings,
            f"No. {tally} Do not read this attention as the reason for a decision.",
        )
    if failed or passed >= 2:
        return findings, f'Only in part. {tally} Check what it shows against "lime" or "shapley".'
    return findings, f"Cannot tell. {tally} More rows may settle the rest."


def _above(score: Score, bar: float) -> bool | None:
    if score.low is None or score.high is None:
        return None
    return True if score.low > bar else False if score.high <= bar else None


def _opposite(outcome: bool | None) -> bool | None:
    return None if outcome is None else not outcome
