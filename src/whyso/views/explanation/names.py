"""What a reader calls the labels, the scores and the features of an explanation."""

from collections import Counter, defaultdict

from whyso.core.explanation import Explanation
from whyso.core.settings import split_name
from whyso.core.types import Label
from whyso.formatting import (
    abridged,
    feature_name,
    inline_text,
    label_text,
    number,
    one_line,
    percent,
)

_NOUNS = {"bag": "word", "lime-bag": "word", "char": "character", "phrase": "word"}


def label_name(why: Explanation, label: Label) -> str:
    """Return a label as a reader would say it. A bare number would read as a quantity."""
    if why.output:
        return f"“{inline_text(label, 60)}”"
    if isinstance(label, str) or why.model.task != "regression":
        return label_text(label) or '""'
    return "the output" if len(why.labels) == 1 else f"output {label}"


def target_name(why: Explanation) -> str:
    """Return the name of the label that is explained."""
    return label_name(why, why.target)


def rival_name(why: Explanation) -> str:
    """Return the name of the label that the target is compared with, or "" if there is none."""
    return "" if why.versus is None else label_name(why, why.versus)


def gives_only_decisions(why: Explanation) -> bool:
    """Return whether every score is 0 or 1, as for a model that gives no probability."""
    if why.model.task not in ("single-label", "multi-label") or why.model.output == "margin":
        return False
    tests = why.poor_reasons.tests if why.poor_reasons else ()
    rows = [why.scores, *(edit.scores for edit in why.evidence), *(test.scores for test in tests)]
    return all({*scores} <= {0, 1} for scores in rows)


def score_name(why: Explanation) -> str:
    """Return what the target's score is, as in "probability of good"."""
    target = target_name(why)
    if why.model.task == "regression":
        return target
    if gives_only_decisions(why):
        return f"decision for {target}"
    if not why.output:
        return f"{why.model.output} of {target}"
    if why.model.output == "score":
        return "agreement of the reply with the output"
    if why.versus is None:
        return "log-probability of the output"
    return "log-probability of the output, less its rival's"


def score_text(why: Explanation, value: float) -> str:
    """Return one of the model's scores as text."""
    if value in (0, 1) and gives_only_decisions(why):
        return "yes" if value else "no"
    if why.model.output == "probability":
        return percent(value)
    every = [*why.scores, *(score for edit in why.evidence for score in edit.scores)]
    return number(value, max(map(abs, every)))


def field_title(name: str | int) -> str:
    """Return what a reader calls a field."""
    return f"text {name + 1}" if isinstance(name, int) else inline_text(name, 30)


def feature_noun(why: Explanation) -> str:
    """Return what one feature is, such as "word"."""
    if why.image:
        return "region"
    if not all(feature.spans and not feature.parts for feature in why.features):
        return "feature"
    unit = split_name(why.run.unit)[0] or ""
    return _NOUNS.get(unit) or one_line(unit)


def input_noun(why: Explanation) -> str:
    """Return what the whole input is."""
    return "image" if why.image else "text"


def removal_name(why: Explanation) -> str:
    """Return the way in which an edit leaves a feature out, without its options."""
    return split_name(why.run.removal)[0] or ""


def is_signed(why: Explanation) -> bool:
    """Return whether a positive weight supports the target."""
    return why.inside is None or why.inside.signed


def occurrences(why: Explanation) -> list[tuple[int, int]]:
    """Return, for each feature, its place among those of its field and text, and their number."""
    keys = [(feature.field, feature.text) for feature in why.features]
    totals, seen = Counter(keys), Counter[object]()
    found = []
    for key in keys:
        seen[key] += 1
        found.append((seen[key], totals[key]))
    return found


def location_notes(why: Explanation) -> list[str]:
    """Return, for each feature, what tells it from others that read the same."""
    found = []
    for feature, (place, total) in zip(why.features, occurrences(why), strict=True):
        notes = [field_title(feature.field)] if len(why.fields) > 1 and feature.spans else []
        if total > 1:
            notes.append(f"{place} of {total}")
        elif why.run.unit.endswith("bag") and len(feature.spans) > 1:
            notes.append(f"×{len(feature.spans)}")
        found.append(", ".join(notes))
    return found


def distinct_texts(why: Explanation, limit: int) -> list[str]:
    """Return each feature's text. Those that would read alike when cut show where they differ."""
    texts = [feature.text for feature in why.features]
    alike = defaultdict[str, set[str]](set)
    for text in texts:
        if len(text) > limit:
            alike[one_line(text, limit)].add(text)
    shown = {}
    for group in (sorted(each) for each in alike.values() if len(each) > 1):
        # In sorted order, a text shares its longest start with a neighbour.
        for at, text in enumerate(group):
            shown[text] = abridged(text, group[max(at - 1, 0) : at + 2], limit)
    return [shown.get(text, text) for text in texts]


def quoted_names(why: Explanation) -> list[str]:
    """Return each feature as it is named inside a sentence."""
    if why.image:
        return [f"region {index}" for index in range(len(why.features))]
    names = (f"“{feature_name(text, 24)}”" for text in distinct_texts(why, 24))
    notes = location_notes(why)
    return [f"{name} ({note})" if note else name for name, note in zip(names, notes, strict=True)]
