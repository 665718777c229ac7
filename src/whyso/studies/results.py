"""What the answers come to. The participant is the unit of every interval and test."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from whyso.core.records import Metric
from whyso.core.types import Floats
from whyso.evaluation.intervals import bootstrap, wilson
from whyso.formatting import counted, one_line
from whyso.glassbox.report.overview import with_interval
from whyso.studies.designs import Participant, steps_for
from whyso.studies.material import StudyItem
from whyso.studies.plan import NO_EXPLANATIONS
from whyso.studies.store import Answers, Store
from whyso.units.matching import find_word
from whyso.views.sheet.blocks import Block, Prose, Sheet, Table

_RESAMPLES = 19_999
# Which items count, and which answer scores on one.
_Measure = tuple[Callable[[StudyItem], bool], Callable[[StudyItem, int], bool]]
_MEASURES: dict[str, dict[str, _Measure]] = {
    "simulation": {
        "Guessed the model's answer": (
            lambda item: True,
            lambda item, said: said == item.answers[0],
        ),
    },
    "advice": {
        "Decided rightly": (lambda item: True, lambda item, said: said == item.truth),
        "Over-reliance: followed wrong advice": (
            lambda item: item.answers[0] != item.truth,
            lambda item, said: said == item.answers[0],
        ),
        "Under-reliance: rejected right advice": (
            lambda item: item.answers[0] == item.truth,
            lambda item, said: said != item.answers[0],
        ),
    },
}


@dataclass(frozen=True)
class Results:
    store: Store

    @cached_property
    def people(self) -> list[tuple[Participant, Answers]]:
        return self.store.people()

    def finished(self, who: Participant, answers: Answers) -> bool:
        return len(answers) == len(steps_for(self.store.material, who))


def sheet(results: Results) -> Sheet:
    plan, blocks = results.store.material.plan, list[Block]()
    groups = {
        name: [a for who, a in results.people if who.condition == name and results.finished(who, a)]
        for name in plan.conditions
    }
    begun = [sum(who.condition == name for who, _ in results.people) for name in groups]
    counts = [
        [_name(n), f"{b:,}", f"{len(own):,}"]
        for (n, own), b in zip(groups.items(), begun, strict=True)
    ]
    done = sum(map(len, groups.values()))
    blocks.append(
        Prose(f"{counted(done, 'participant')} finished. Only they are counted below.", "verdict")
    )
    blocks.append(Table(["condition", "began", "finished"], counts))
    if groups := {_name(name): own for name, own in groups.items() if own}:
        analyse = {"trust": _trust, "choice": _choice}.get(plan.design, _by_item)
        blocks += analyse(results, groups)
    footer = "Intervals are 95%, and need five participants. Tests are two-sided, and uncorrected."
    return Sheet(one_line(plan.title), blocks, footer)


def rows(results: Results) -> list[dict[str, Any]]:
    """One for each answer to a question, also of those who did not finish."""
    material, found = results.store.material, []
    for who, answers in results.people:
        done = results.finished(who, answers)
        head = {"participant": who.id, "code": results.store.code(who.id) if done else None}
        head |= {"condition": who.condition, "order": "swapped" if who.swapped else "plain"}
        for position, step in enumerate(steps_for(material, who), 1):
            for question, answer in answers.get(step.name, {}).items():
                own = {
                    "position": position,
                    "step": step.name,
                    "question": question,
                    "answer": answer,
                }
                if question == "label":
                    item, names = material.items[step.items[0]], material.labels
                    own |= {"step": f"row {item.row}", "answer": names[int(answer)]}
                    own |= {"truth": names[item.truth], "model": names[item.answers[0]]}
                found.append(head | own)
    return found


def _name(condition: str) -> str:
    return {NO_EXPLANATIONS: "no explanations", "auto": "explanations"}.get(condition) or one_line(
        condition
    )


def _p(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"


def _count(hits: Sequence[bool]) -> str:
    return f"{sum(hits):,} of {len(hits):,}, {with_interval(wilson(np.array(hits)))}"


def mcnemar(before: Sequence[bool], after: Sequence[bool]) -> tuple[int, int, float]:
    """Those who changed to yes, those who changed to no, and the exact test of the two."""
    pairs = [*zip(before, after, strict=True)]
    gained, lost = pairs.count((False, True)), pairs.count((True, False))
    return (
        gained,
        lost,
        float(stats.binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0,
    )


def _trust(results: Results, groups: dict[str, list[Answers]]) -> Iterator[Block]:
    keywords = results.store.material.plan.keywords
    measures: dict[str, Callable[[dict[str, str]], bool]] = {
        "Trust the model": lambda a: a["trust"] == "yes"
    }
    if keywords:
        title = (
            f"Name {' or '.join(f'“{one_line(word, 40)}”' for word in keywords)} as what it uses"
        )
        measures[title] = lambda a: any(any(find_word(word, a["uses"])) for word in keywords)
    for title, holds in measures.items():
        yield Prose(title, "heading")
        for name, people in groups.items():
            before, after = ([holds(own[step]) for own in people] for step in ("before", "after"))
            gained, lost, p = mcnemar(before, after)
            yield Table(["", "yes"], [["before", _count(before)], [f"after {name}", _count(after)]])
            yield Prose(
                f"{gained:,} changed to yes and {lost:,} to no. Exact McNemar p: {_p(p)}.",
                "plain",
            )
    if keywords:
        yield Prose("Those words are matched by machine. Read the answers themselves in the CSV.")


def _choice(results: Results, groups: dict[str, list[Answers]]) -> Iterator[Block]:
    hits = {name: [own["choice"]["choice"] == "better" for own in g] for name, g in groups.items()}
    first, table = next(iter(hits.values())), []
    for name, own in hits.items():
        counts = [[sum(each), len(each) - sum(each)] for each in (first, own)]
        between = "" if own is first else _p(float(stats.fisher_exact(np.array(counts)).pvalue))
        table.append([name, _count(own), _p(stats.binomtest(sum(own), len(own)).pvalue), between])
    yield Prose("Chose the better model", "heading")
    width = 3 + (len(hits) > 1)
    yield Table(
        ["condition", "chose it", "p, against chance", "p, against the first"][:width],
        [row[:width] for row in table],
    )
    yield Prose("The tests are the exact binomial one, and between conditions Fisher's.")


def _by_item(results: Results, groups: dict[str, list[Answers]]) -> Iterator[Block]:
    material = results.store.material
    for title, (counts, scores) in _MEASURES[material.plan.design].items():
        items = [(at, item) for at, item in enumerate(material.items) if counts(item)]
        if not (items := [(at, item) for at, item in items if at >= material.plan.example_count]):
            continue
        hits = {
            name: np.array(
                [[scores(item, int(own[str(at)]["label"])) for at, item in items] for own in people]
            )
            for name, people in groups.items()
        }
        first, table = next(iter(hits.values())), []
        for name, own in hits.items():
            lead = p = ""
            if own is not first:
                lead = f"{100 * (own.mean() - first.mean()):+.1f}".replace("-", "−")
                if min(len(own), len(first)) > 1:
                    p = _p(permuted(first.mean(axis=1), own.mean(axis=1)))
            table.append(
                [name, f"{own.sum():,} of {own.size:,}", with_interval(_mean(own)), lead, p]
            )
        yield Prose(title, "heading")
        yield Table(["condition", "answers", "share", "points", "p"], table)
    wrong = sum(
        item.answers[0] != item.truth for item in material.items[material.plan.example_count :]
    )
    yield Prose(
        f"The model is wrong on {wrong} of these {material.plan.items} items, which need not be "
        "its usual rate. Each condition is tested against the first, by permuting the participants."
    )


def _mean(hits: Any) -> Metric:
    """A bootstrap would be sure of its figure where all participants happen to agree."""
    means = hits.mean(axis=1)
    if not np.ptp(means):
        return Metric(float(means[0]), None, None, len(means))
    return bootstrap(means, seed=0)


def permuted(one: Floats, other: Floats) -> float:
    """Exact where the groups are small."""

    def gap(a: Floats, b: Floats, axis: int) -> Any:
        return np.abs(a.mean(axis=axis) - b.mean(axis=axis)).round(12)

    settings: dict[str, Any] = {"n_resamples": _RESAMPLES, "batch": 1_000, "alternative": "greater"}
    return float(stats.permutation_test((one, other), gap, random_state=0, **settings).pvalue)
