"""What every view says, in words and numbers that are ready to lay out."""

from dataclasses import dataclass

from whyso.core.explanation import Explanation
from whyso.core.records import Check, Evidence
from whyso.core.settings import split_name
from whyso.core.surrogates import RuleList, Tree
from whyso.views import inside
from whyso.views.chart import Bar, bars, entries, top_indices
from whyso.views.names import is_signed, label_name, method_line, noun, quoted, subject
from whyso.views.outline import Outline, outline
from whyso.views.passage import Passage, passages
from whyso.views.regions import Regions, regions
from whyso.views.sizes import Sizes, sizes
from whyso.views.text import in_prose, number, one_line, percent

TOP_LABELS = 5
_STOPS = {"stable": ", until stable", "seconds": ", until time ran out"}
_LEFT_OUT = {"mask": "masked", "fill": "replaced", "mean": "averaged out"}
_SHORT_TEXT = 120


@dataclass(frozen=True)
class Score:
    label: str
    text: str
    share: float | None  # The length of its bar, where scores are probabilities.
    is_target: bool


@dataclass(frozen=True)
class Trial:
    edit: str
    outcome: str


@dataclass(frozen=True)
class Summary:
    """All text here is inert, though not yet escaped for any one format."""

    question: str
    answer: str
    scores: list[Score]
    other_labels: int
    passages: list[Passage]
    regions: Regions | None
    outline: Outline | None
    sizes: Sizes | None
    supports: str
    opposes: str
    signed: bool
    has_unread: bool
    chart_title: str
    bars: list[Bar]
    zero: float
    meaning: str
    level: str
    verdict: str
    checks: list[tuple[str, str, str]]  # Name, status, detail.
    trials_title: str
    trials: list[Trial]
    warnings: list[str]
    footer: str

    @property
    def score_line(self) -> str:
        """The scores, for a view that draws no bars for them."""
        listed = [f"{score.label} {score.text}" for score in self.scores]
        return " · ".join(listed + [f"{self.other_labels} more"] * bool(self.other_labels))


def summarise(why: Explanation) -> Summary:
    """Only what the explanation holds: nothing here calls a model."""
    target = label_name(why, why.target)
    regression = why.model.task == "regression"
    rival = None if why.versus is None else label_name(why, why.versus)
    scores = _scores(why)
    every = entries(why)
    top, zero = bars([every[index] for index in top_indices(why)])
    trust, names = why.trust, quoted(why)
    checks: dict[str, Check] = {
        "Stable": trust.stable,
        "Fits": trust.fits,
        "Matters": trust.matters,
    }
    if regression:
        question = f"What drives {target}" + (f" minus {rival}?" if rival else "?")
    else:
        question = f"Why {target}" + (f" rather than {rival}?" if rival else "?")
    supports = f"raises {target}" if regression else f"supports {target}"
    opposes = "lowers it" if regression else f"supports {rival}" if rival else "opposes it"
    if not is_signed(why):
        supports, opposes = inside.legend(why)
    return Summary(
        question=question,
        answer=_answer(why),
        scores=scores,
        other_labels=len(why.labels) - len(scores),
        passages=passages(why),
        regions=regions(why),
        outline=outline(why),
        sizes=sizes(why),
        supports=supports,
        opposes=opposes,
        signed=is_signed(why),
        has_unread=any(field.unread for field in why.fields),
        chart_title=f"Top {noun(why)}s",
        bars=top,
        zero=zero,
        meaning=_meaning(why, target, rival),
        level=trust.level,
        verdict=one_line(trust.verdict, 1_000),
        checks=[(name, each.status, one_line(each.detail)) for name, each in checks.items()],
        trials_title=target if regression else f"{why.model.output} of {target}",
        trials=[_trial(why, edit, names) for edit in why.evidence],
        warnings=[one_line(each.message, 1_000) for each in why.warnings],
        footer=_footer(why),
    )


def _score_text(why: Explanation, value: float) -> str:
    if why.model.output == "probability":
        return percent(value)
    every = [*why.scores, *(score for edit in why.evidence for score in edit.scores)]
    return number(value, max(map(abs, every)))


def _scores(why: Explanation) -> list[Score]:
    prediction = why.prediction
    ranked = sorted(prediction, key=prediction.__getitem__, reverse=True)
    chance = why.model.output == "probability"
    return [
        Score(
            label_name(why, label),
            _score_text(why, prediction[label]),
            min(max(prediction[label], 0), 1) if chance else None,
            label == why.target,
        )
        for rank, label in enumerate(ranked)
        if rank < TOP_LABELS or label in (why.target, why.versus)
    ]


def _answer(why: Explanation) -> str:
    prediction = why.prediction
    if why.model.task == "regression":
        return f"The model gives {_score_text(why, prediction[why.target])}."
    if why.model.task == "multi-label":
        name, score = label_name(why, why.target), _score_text(why, prediction[why.target])
        apart = " Each label is scored on its own." if len(prediction) > 1 else ""
        return f"The model gives {name} a {why.model.output} of {score}.{apart}"
    best = max(prediction, key=prediction.__getitem__)
    score = _score_text(why, prediction[best])
    name = label_name(why, best)
    verb = f"predicts {name}" if _highest_decides(why) else f"scores {name} highest"
    return f"The model {verb}, with a {why.model.output} of {score}."


def _highest_decides(why: Explanation) -> bool:
    return why.model.task == "single-label" and all(w.code != "own-threshold" for w in why.warnings)


def _meaning(why: Explanation, target: str, rival: str | None) -> str:
    if why.inside:
        return inside.meaning(why, why.inside, target, rival)
    one, whole = noun(why), subject(why)
    shared = " In the text, a phrase's weight is shared among its words."
    shared *= any(feature.parts for feature in why.features)
    if isinstance(why.surrogate, Tree | RuleList):
        kind = "tree" if isinstance(why.surrogate, Tree) else "rule list"
        return f"A weight is how far the {kind}'s value falls without that {one} alone.{shared}"
    if why.scale == "log-odds":
        odds = f"{target} against {rival}" if rival else target
        effect = f"Weights are in log-odds: a {one} at +1 multiplies the odds of {odds} by 2.7"
    else:
        what = target if why.model.task == "regression" else f"the {why.scale} of {target}"
        lead = f", less that of {rival}" if rival else ""
        effect = f"A weight is what a {one} adds to {what}{lead}"
    if why.stderr is None:
        where = f"in this very {whole}."
    else:
        where = f"on average over edits of the {whole}."
        where += "" if why.body.exact else " Error bars are 95% intervals."
    return f"{effect}, {where}{' There is no sampling error.' * why.body.exact}{shared}"


def _trial(why: Explanation, edit: Evidence, every: list[str]) -> Trial:
    chosen, way = edit.removed, split_name(why.run.removal)[0] or ""
    if edit.kind == "top-kept":
        words = (index for index, feature in enumerate(why.features) if not feature.parts)
        chosen = tuple(sorted(set(words) - set(edit.removed)))
    names = ", ".join(every[index] for index in chosen)
    if why.image and len(chosen) > 1:
        names = f"regions {', '.join(map(str, chosen))}"
    if edit.kind == "top-kept":
        text = f"With only {names}"
    else:
        text = f"With {names} {_LEFT_OUT[way]}" if way in _LEFT_OUT else f"Without {names}"
    if way == "fill" and len(filled := " / ".join(map(str, edit.values))) <= _SHORT_TEXT:
        text += f", as in “{in_prose(filled, _SHORT_TEXT)}”"
    if edit.kind == "random-removed":
        text += " (at random, to compare)"
    scores = dict(zip(why.labels, edit.scores, strict=True))
    outcome = _score_text(why, scores[why.target])
    best, before = (max(each, key=each.__getitem__) for each in (scores, why.prediction))
    if _highest_decides(why) and scores[best] > scores[before]:
        text += f": flips to {label_name(why, best)}"
    return Trial(text, outcome)


def _footer(why: Explanation) -> str:
    run = why.run
    parts = [
        one_line(why.model.name, 100),
        method_line(why),
        f"{why.calls:,} calls{_STOPS.get(run.stopped, '')}",
        f"seed={run.seed}",
    ]
    return " · ".join(parts)
