"""What every view says, in words and numbers that are ready to lay out."""

from dataclasses import dataclass

from whyso.core.explanation import Explanation
from whyso.core.records import Check
from whyso.core.surrogates import LinearSurrogate, RuleList, Tree
from whyso.formatting import counted, feature_name, messages, number, one_line
from whyso.views.chart import Bar, bars
from whyso.views.explanation import inside
from whyso.views.explanation.decisions import answer
from whyso.views.explanation.highlights import passages
from whyso.views.explanation.links import Links, links
from whyso.views.explanation.names import (
    gives_only_decisions,
    is_exact,
    is_ranking,
    is_signed,
    label_name,
    method_line,
    noun,
    quantity,
    score_text,
    subject,
)
from whyso.views.explanation.outline import Outline, outline
from whyso.views.explanation.output import OutputView, output_view, sources
from whyso.views.explanation.regions import Regions, regions
from whyso.views.explanation.selection import found
from whyso.views.explanation.sizes import Sizes, sizes
from whyso.views.explanation.trials import Trials, trials
from whyso.views.explanation.weights import entries, top_indices
from whyso.views.passage import Passage, TextRun

TOP_LABELS = 5
_STOPS = {
    "stable": ", until stable",
    "seconds": ", until time ran out",
    "interrupted": ", until interrupted",
}


@dataclass(frozen=True)
class LabelScore:
    label: str
    text: str
    share: float | None  # The length of its bar, where scores are probabilities.
    is_target: bool


@dataclass(frozen=True)
class Summary:
    """All text here is inert, though not yet escaped for any one format."""

    question: str
    answer: str
    scores: list[LabelScore]
    other_labels: int
    passages: list[Passage]
    output: OutputView | None
    regions: Regions | None
    outline: Outline | None
    sizes: Sizes | None
    links: Links | None
    statement: str  # What a search found, in place of a chart.
    edits: list[TextRun]  # One of each kind that the diff has, named.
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
    trials: list[Trials]
    warnings: list[str]
    footer: str

    @property
    def texts(self) -> list[Passage]:
        """The input, and any output, for a view in which nothing can be chosen."""
        return self.passages + (
            [Passage(self.output.title, self.output.runs)] if self.output else []
        )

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
    scores = [] if why.output else _scores(why)
    every = entries(why)
    top, zero = bars([every[index] for index in top_indices(why)])
    trust, chosen = why.trust, found(why)
    checks: dict[str, Check] = {
        "Stable": trust.stable,
        "Fits": trust.fits,
        "Matters": trust.matters,
    }
    if regression:
        question = f"What drives {target}" + (f" minus {rival}?" if rival else "?")
    else:
        question = f"Why {target}" + (f" rather than {rival}?" if rival else "?")
    if why.span:
        named = f"“{feature_name(why.span.text)}”"
        question = f"Why the answer {named}?" if regression else f"Why is {named} {question[4:]}"
    supports = f"raises {target}" if regression else f"supports {target}"
    opposes = "lowers it" if regression else f"supports {rival}" if rival else "opposes it"
    if why.output:
        supports, opposes = "makes the output likelier", opposes if rival else "less likely"
    if not is_signed(why):
        supports, opposes = inside.legend(why)
    if chosen:
        question, supports, opposes = chosen.question, chosen.key, ""
    texts = passages(why)
    kinds = dict.fromkeys(run.edit for text in texts for run in text.runs if run.edit)
    return Summary(
        question=question,
        answer=answer(why),
        scores=scores,
        other_labels=0 if why.output else len(why.labels) - len(scores),
        passages=texts,
        output=output_view(why),
        regions=regions(why),
        outline=outline(why),
        sizes=sizes(why),
        links=links(why),
        statement=chosen.statement if chosen else "",
        edits=[TextRun(kind, edit=kind) for kind in kinds],
        supports=supports,
        opposes=opposes,
        signed=is_signed(why),
        has_unread=any(field.unread for field in why.fields),
        chart_title=chosen.title if chosen else f"Top {noun(why)}s",
        bars=top,
        zero=zero,
        meaning=chosen.meaning if chosen else _meaning(why, target, rival),
        level=trust.level,
        verdict=one_line(trust.verdict, 1_000),
        checks=[(name, each.status, one_line(each.detail)) for name, each in checks.items()],
        trials=sources(why) + trials(why),
        warnings=messages(why.warnings),
        footer=_footer(why),
    )


def _scores(why: Explanation) -> list[LabelScore]:
    prediction = why.prediction
    ranked = sorted(prediction, key=prediction.__getitem__, reverse=True)
    chance = why.model.output == "probability" and not gives_only_decisions(why)
    return [
        LabelScore(
            label_name(why, label),
            score_text(why, prediction[label]),
            min(max(prediction[label], 0), 1) if chance else None,
            label == why.target,
        )
        for rank, label in enumerate(ranked)
        if rank < TOP_LABELS or label in (why.target, why.versus)
    ]


def _meaning(why: Explanation, target: str, rival: str | None) -> str:
    if why.inside:
        return inside.meaning(why, why.inside, target, rival)
    one, whole = noun(why), subject(why)
    shared = " In the text, a phrase's weight is shared among its words."
    shared *= any(feature.parts for feature in why.features)
    if isinstance(why.surrogate, Tree | RuleList):
        kind = "tree" if isinstance(why.surrogate, Tree) else "rule list"
        return f"A weight is how far the {kind}'s value falls without that {one} alone.{shared}"
    if why.account:
        lead = f" The margin is the score of {target}, less the mean of the other labels'."
        return f"A weight is a {one}'s share of the steps above.{lead * (why.scale == 'margin')}"
    if why.scale == "log-odds":
        odds = f"{target} against {rival}" if rival else target
        effect = f"Weights are in log-odds: a {one} at +1 multiplies the odds of {odds} by 2.7"
    else:
        what = target if why.model.task == "regression" else f"the {why.scale} of {target}"
        if gives_only_decisions(why):
            what = f"the decision for {target} (1 for yes, 0 for no)"
        lead = f", less that of {rival}" if rival else ""
        what, lead = (f"the {quantity(why)}", "") if why.output else (what, lead)
        effect = f"A weight is what a {one} adds to {what}{lead}"
    if why.stderr is None:
        where = f"in this very {whole}."
    else:
        where = f"on average over edits of the {whole}."
        if why.run.method == "shapley" and isinstance(base := why.surrogate, LinearSurrogate):
            ends = base.intercept, base.intercept + sum(base.weights)
            start, end = (number(each, max(map(abs, ends))) for each in ends)
            where = (
                f"on average over all orders of adding them. They add up to the change from "
                f"{start}, with every {one} left out, to {end}."
            )
        where += "" if is_exact(why) else " Error bars are 95% intervals."
        where += f" The strongest {one}s are coloured even where theirs hold zero." * is_ranking(
            why
        )
    return f"{effect}, {where}{' There is no sampling error.' * is_exact(why)}{shared}"


def _footer(why: Explanation) -> str:
    run = why.run
    parts = [
        one_line(why.model.name, 100),
        method_line(why),
        counted(why.calls, "call") + _STOPS.get(run.stopped, ""),
        *[f"edits in {one_line(str(run.precision))}"]
        * (run.precision not in (None, why.model.precision)),
        f"seed={run.seed}",
    ]
    return " · ".join(parts)
