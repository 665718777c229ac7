"""What every view of explanations in words says. All text here is inert."""

from dataclasses import dataclass

from whyso.core.records import Metric
from whyso.formatting import counted, in_prose, one_line, percentage
from whyso.testimony.result import Statement, Testimony

_MEASURES = {
    "cited-matter": "the cited words matter",
    "flipped": "an added word flips the answer",
    "mentioned": "that word is then mentioned",
    "leaks": "the label is guessed from the explanation alone",
    "majority": "by always guessing the commonest label",
    "las": "a simulator's gain beyond that (LAS)",
    "echo": "of the input's words are repeated",
    "words": "words per explanation",
}
_ON_A_PAGE = 200


@dataclass(frozen=True)
class Claim:
    title: str
    input: str
    said: str
    checks: list[tuple[str, str, str]]  # Name, status, detail.


@dataclass(frozen=True)
class Report:
    question: str
    verdict: str
    measures: list[tuple[str, str, str]]  # The value, what it is, and how sure.
    notes: list[str]
    claims: list[Claim]
    rows: int
    footer: str

    def shown(self, count: int) -> str:
        """What to say where a view has only so many of the claims."""
        return f"These are the first {count:,} of {self.rows:,} rows." * (count < self.rows)


def report(testimony: Testimony) -> Report:
    own, count = testimony.speaker == "model", len(testimony.statements)
    notes = [f"Warning: {each.message}" for each in testimony.warnings]
    notes += [f"LAS is not measured. {why}" for why in testimony.unmeasured.values()]
    notes += [
        f"{counted(len(each.rows), 'row')} left out. {each.reason}" for each in testimony.unscored
    ]
    return Report(
        "Are the model's own reasons true of it?"
        if own
        else "Are the data's reasons true of the model?",
        one_line(testimony.verdict, 1_000),
        [_measure(name, testimony.scores[name]) for name in _MEASURES if name in testimony.scores],
        [one_line(each, 500) for each in notes],
        [
            _claim(each, "it claims" if own else "the data says")
            for each in testimony.statements[:_ON_A_PAGE]
        ],
        count,
        one_line(f"{testimony.model.name} · {counted(count, 'row')} · intervals: 95%", 300),
    )


def _measure(name: str, score: Metric) -> tuple[str, str, str]:
    def written(value: float) -> str:
        form = {"words": ".1f", "las": "+.1%"}.get(name)
        return f"{value:{form}}" if form else percentage(value, 0)

    ends = (
        ""
        if score.low is None or score.high is None
        else f"{written(score.low)} to {written(score.high)}, "
    )
    return written(score.value), _MEASURES[name], ends + counted(score.rows, "row")


def _claim(statement: Statement, verb: str) -> Claim:
    cited = f" ({in_prose(', '.join(statement.cited), 120)})" * bool(statement.cited)
    checks = {f"Cited words{cited}": statement.cites, "An added word": statement.mentions}
    return Claim(
        f"{one_line(statement.row, 60)}: {in_prose(statement.label, 60)}",
        in_prose(" ‖ ".join(str(field.value) for field in statement.fields), 600),
        f"{verb}: “{in_prose(statement.said, 600)}”",
        [(name, each.status, one_line(each.detail, 600)) for name, each in checks.items()],
    )
