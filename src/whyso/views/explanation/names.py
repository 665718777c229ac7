"""What a reader calls the labels, the features and the method of an explanation."""

from collections import Counter, defaultdict

from whyso.core.bodies import Weights
from whyso.core.explanation import Explanation
from whyso.core.settings import split_name
from whyso.core.types import Label
from whyso.formatting import abridged, feature_name, in_prose, label_text, number, one_line, percent

_NOUNS = {"bag": "word", "lime-bag": "word", "char": "character", "phrase": "word"}
_METHODS = {
    "lime": "LIME",
    "lime-paper": "LIME as in the paper",
    "lime-package": "LIME as in the lime package",
    "occlusion": "Leave-one-out",
    "gradient-x-input": "Gradient × input",
    "exact": "The model's own working",
    "alti": "ALTI",
    "shapley": "Shapley values",
    "sufficient": "Sufficient set",
}
_USUAL = {"proximity": ("cosine",), "fidelity": ("squared-error", "blended-loss")}
_REMOVALS = {"delete": "deleting", "erase": "deleting", "fill": "filling in", "mean": "averaging"}


def label_name(why: Explanation, label: Label) -> str:
    """A label as a reader would say it. A bare number would read as a quantity."""
    if why.output:
        return f"“{in_prose(label, 60)}”"
    if isinstance(label, str) or why.model.task != "regression":
        return label_text(label) or '""'
    return "the output" if len(why.labels) == 1 else f"output {label}"


def gives_only_decisions(why: Explanation) -> bool:
    """Whether every score is 0 or 1, as for a model that returns a label and no probability."""
    if why.model.task not in ("single-label", "multi-label") or why.model.output == "margin":
        return False
    tests = why.poor_reasons.tests if why.poor_reasons else ()
    rows = [why.scores, *(edit.scores for edit in why.evidence), *(test.scores for test in tests)]
    return all({*scores} <= {0, 1} for scores in rows)


def quantity(why: Explanation) -> str:
    """What the target's score is."""
    target = label_name(why, why.target)
    if why.model.task == "regression":
        return target
    if gives_only_decisions(why):
        return f"decision for {target}"
    if not why.output:
        return f"{why.model.output} of {target}"
    if why.model.output == "score":
        return "agreement of the reply with the output"
    return "log-probability of the output" + ", less its rival's" * (why.versus is not None)


def score_text(why: Explanation, value: float) -> str:
    """One of the model's scores."""
    if value in (0, 1) and gives_only_decisions(why):
        return "yes" if value else "no"
    if why.model.output == "probability":
        return percent(value)
    every = [*why.scores, *(score for edit in why.evidence for score in edit.scores)]
    return number(value, max(map(abs, every)))


def field_title(name: str | int) -> str:
    """What a reader calls a field."""
    return f"text {name + 1}" if isinstance(name, int) else in_prose(name, 30)


def noun(why: Explanation) -> str:
    """What one feature is."""
    if why.image:
        return "region"
    if not all(feature.spans and not feature.parts for feature in why.features):
        return "feature"
    unit = split_name(why.run.unit)[0] or ""
    return _NOUNS.get(unit) or one_line(unit)


def removal(why: Explanation) -> str:
    """How an edit leaves a feature out, without the options of that way."""
    return split_name(why.run.removal)[0] or ""


def is_signed(why: Explanation) -> bool:
    """Whether a positive weight supports the target."""
    return why.inside is None or why.inside.signed


def is_exact(why: Explanation) -> bool:
    """Whether it has weights without sampling error."""
    return isinstance(why.body, Weights) and why.body.exact


def is_ranking(why: Explanation) -> bool:
    """Whether its order tells more than its intervals: few edits cannot pin a long text's down."""
    return why.run.estimator == "excerpts" and why.stderr is not None and bool(why.stderr.any())


def subject(why: Explanation) -> str:
    """What the whole input is."""
    return "image" if why.image else "text"


def whereabouts(why: Explanation) -> list[str]:
    """For each feature, what tells it from others that read the same."""
    totals = Counter((feature.field, feature.text) for feature in why.features)
    seen: Counter[object] = Counter()
    found = []
    for feature in why.features:
        key = feature.field, feature.text
        seen[key] += 1
        notes = [field_title(feature.field)] if len(why.fields) > 1 and feature.spans else []
        if totals[key] > 1:
            notes.append(f"{seen[key]} of {totals[key]}")
        elif why.run.unit.endswith("bag") and len(feature.spans) > 1:
            notes.append(f"×{len(feature.spans)}")
        found.append(", ".join(notes))
    return found


def distinct_texts(why: Explanation, most: int) -> list[str]:
    """Each feature's text. Those that would read alike at this length show where they differ."""
    texts, alike = [feature.text for feature in why.features], defaultdict[str, set[str]](set)
    cut = {text: one_line(text, most) for text in texts if len(text) > most}
    for text, short in cut.items():
        alike[short].add(text)
    shown = {}
    for group in map(sorted, alike.values()):
        # In sorted order, a text shares its longest start with a neighbour.
        for at, text in enumerate(group if len(group) > 1 else ()):
            shown[text] = abridged(text, group[max(at - 1, 0) : at + 2], most)
    return [shown.get(text, text) for text in texts]


def quoted(why: Explanation) -> list[str]:
    """Each feature, as it is named inside a sentence."""
    if why.image:
        return [f"region {index}" for index in range(len(why.features))]
    return [
        f"“{feature_name(text, 24)}”" + f" ({note})" * bool(note)
        for text, note in zip(distinct_texts(why, 24), whereabouts(why), strict=True)
    ]


def method_line(why: Explanation) -> str:
    """The method, each choice that differs from the usual, and how the input was edited."""
    run = why.run
    parts = [_METHODS.get(run.method) or run.method.replace("-", " ").capitalize()]
    for role, usual in _USUAL.items():
        if role in run.settings and run.settings[role] not in usual:
            parts.append(f"{role} {run.settings[role]}")
    way = _REMOVALS.get(removal(why), "masking")
    return one_line(
        ", ".join(
            [*parts, f"{'checked by ' * bool(why.inside or why.account)}{way} by {run.unit}"]
        ),
        300,
    )
