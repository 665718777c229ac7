"""What every view says, in words and numbers that are ready to lay out."""

from collections import Counter
from dataclasses import dataclass

from whyso.core.explanation import Explanation
from whyso.core.records import Check, Evidence, RankedFeature
from whyso.core.types import Label
from whyso.views.passage import Passage, field_title, passages
from whyso.views.text import Z95, in_prose, number, one_line, percent

TOP_FEATURES = 10
_TOP_LABELS = 5
_NOUNS = {"bag": "word", "char": "character"}
_METHODS = {"lime": "LIME", "occlusion": "Leave-one-out"}
_STOPS = {"stable": ", until stable", "seconds": ", until time ran out"}


@dataclass(frozen=True)
class Score:
    label: str
    text: str
    share: float | None  # The length of its bar, where scores are probabilities.
    is_target: bool


@dataclass(frozen=True)
class Bar:
    """One top feature. `end`, `low` and `high` run from 0 to 1 along the chart."""

    label: str
    note: str
    weight: str
    error: str
    supports: bool
    sure: bool  # Whether its interval leaves out zero.
    end: float
    low: float
    high: float

    @property
    def name(self) -> str:
        return f"{self.label} ({self.note})" if self.note else self.label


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
    supports: str
    opposes: str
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
    bars, zero = _bars(why)
    trust = why.trust
    checks: dict[str, Check] = {
        "Stable": trust.stable,
        "Fits": trust.fits,
        "Matters": trust.matters,
    }
    if regression:
        question = f"What drives {target}" + (f" minus {rival}?" if rival else "?")
    else:
        question = f"Why {target}" + (f" rather than {rival}?" if rival else "?")
    return Summary(
        question=question,
        answer=_answer(why),
        scores=scores,
        other_labels=len(why.labels) - len(scores),
        passages=passages(why),
        supports=f"raises {target}" if regression else f"supports {target}",
        opposes="lowers it" if regression else f"supports {rival}" if rival else "opposes it",
        has_unread=any(field.unread for field in why.fields),
        chart_title=f"Top {_noun(why)}s",
        bars=bars,
        zero=zero,
        meaning=_meaning(why, target, rival),
        level=trust.level,
        verdict=one_line(trust.verdict, 1_000),
        checks=[(name, each.status, one_line(each.detail)) for name, each in checks.items()],
        trials_title=target if regression else f"{why.model.output} of {target}",
        trials=[_trial(why, edit) for edit in why.evidence],
        warnings=[one_line(each.message, 1_000) for each in why.warnings],
        footer=_footer(why),
    )


def label_name(why: Explanation, label: Label) -> str:
    """A label as a reader would say it. A bare number would read as a quantity."""
    if isinstance(label, str):
        return in_prose(label, 60) or '""'
    if why.model.task != "regression":
        return f"label {label}"
    return "the output" if len(why.labels) == 1 else f"output {label}"


def weight_texts(why: Explanation) -> list[tuple[str, str]]:
    """Each feature's weight, and the half-width of its 95% interval where it has one."""
    weights, stderr = why.weights, why.stderr
    largest = float(abs(weights).max())
    if stderr is None or why.body.exact:
        return [(number(weight, largest, "+"), "") for weight in weights]
    return [
        (number(weight, largest, "+"), f"± {number(Z95 * error, largest)}")
        for weight, error in zip(weights, stderr, strict=True)
    ]


def _noun(why: Explanation) -> str:
    if not all(feature.spans for feature in why.features):
        return "feature"
    return _NOUNS.get(why.run.unit) or one_line(why.run.unit)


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
        if rank < _TOP_LABELS or label in (why.target, why.versus)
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


def _bars(why: Explanation) -> tuple[list[Bar], float]:
    top = [each for each in why.top(TOP_FEATURES) if each.weight]
    reaches = [Z95 * (each.stderr or 0) for each in top]
    lowest = min([0, *(each.weight - reach for each, reach in zip(top, reaches, strict=True))])
    highest = max([0, *(each.weight + reach for each, reach in zip(top, reaches, strict=True))])
    span = highest - lowest or 1
    texts = weight_texts(why)
    repeats = Counter((feature.field, feature.text) for feature in why.features)
    bars = [
        Bar(
            _feature_name(each.text),
            _whereabouts(why, each, repeats[each.field, each.text]),
            *texts[each.index],
            each.weight > 0,
            abs(each.weight) > reach,
            *((each.weight + shift - lowest) / span for shift in (0, -reach, reach)),
        )
        for each, reach in zip(top, reaches, strict=True)
    ]
    return bars, -lowest / span


def _feature_name(text: str, most: int = 48) -> str:
    return in_prose(text, most) or ascii(text)[:most]


def _whereabouts(why: Explanation, feature: RankedFeature, repeats: int) -> str:
    """What tells this feature from others that read the same."""
    notes = [field_title(why, feature.field)] if len(why.fields) > 1 and feature.spans else []
    if repeats > 1:
        earlier = why.features[: feature.index]
        place = 1 + sum((f.field, f.text) == (feature.field, feature.text) for f in earlier)
        notes.append(f"{place} of {repeats}")
    elif why.run.unit == "bag" and len(feature.spans) > 1:
        notes.append(f"×{len(feature.spans)}")
    return ", ".join(notes)


def _meaning(why: Explanation, target: str, rival: str | None) -> str:
    noun = _noun(why)
    if why.scale == "log-odds":
        odds = f"{target} against {rival}" if rival else target
        effect = f"Weights are in log-odds: a {noun} at +1 multiplies the odds of {odds} by 2.7"
    else:
        what = target if why.model.task == "regression" else f"the {why.scale} of {target}"
        lead = f", less that of {rival}" if rival else ""
        effect = f"A weight is what a {noun} adds to {what}{lead}"
    where = "in this very text" if why.stderr is None else "on average over edits of the text"
    if why.body.exact:
        return f"{effect}, {where}. There is no sampling error."
    return f"{effect}, {where}." + ("" if why.stderr is None else " Error bars are 95% intervals.")


def _trial(why: Explanation, edit: Evidence) -> Trial:
    chosen = edit.removed
    if edit.kind == "top-kept":
        chosen = tuple(sorted(set(range(len(why.features))) - set(edit.removed)))
    names = ", ".join(f"“{_feature_name(why.features[index].text, 24)}”" for index in chosen)
    masked = why.run.removal == "mask"
    if edit.kind == "top-kept":
        text = f"With only {names}"
    else:
        text = f"With {names} masked" if masked else f"Without {names}"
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
    method = _METHODS.get(run.method) or one_line(run.method)
    parts = [
        one_line(why.model.name, 100),
        f"{method}, {'deleting' if run.removal == 'delete' else 'masking'} by {one_line(run.unit)}",
        f"{why.calls:,} calls{_STOPS.get(run.stopped, '')}",
        f"seed={run.seed}",
    ]
    return " · ".join(parts)
