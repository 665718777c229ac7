"""What a reader calls the labels, the scores, the features and the edits of an explanation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from unicodedata import category

from whyso.core.explanation import Explanation
from whyso.core.records import Feature, Field, ReasonTest, value_text
from whyso.core.settings import split_name
from whyso.core.types import Label, Span
from whyso.formatting import (
    abridged,
    feature_name,
    inline_text,
    joined,
    label_text,
    number,
    one_line,
    ordinal,
    percent,
)

_NOUNS = {"bag": "word", "lime-bag": "word", "char": "character", "phrase": "word"}
MAX_EDIT_NAMES = 12
_PARTICIPLES = {"mask": "masked", "fill": "replaced", "mean": "averaged out"}
MAX_PLAIN_NAMES = 6
_NAMES_OF_MANY = _WORDS_OF_GROUP = 3
_MAX_NAME_LENGTH = 56
_EVERYDAY_NOUNS = ("word", "character", "sentence", "line", "paragraph", "region")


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


def other_passage(why: Explanation) -> str:
    """Return the name of the passage of a ranking that is not the target."""
    return label_name(why, why.labels[why.target == why.labels[0]])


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
    less = "" if why.versus is None else ", less its rival's"
    if why.model.output != "score":
        return f"log-probability of the {output_noun(why)}{less}"
    if why.output.is_call:
        return f"number of the call's parts in the reply{less}"
    return "agreement of the reply with the output"


def output_noun(why: Explanation) -> str:
    """Return what a model wrote: a "call" of a tool, or any other "output"."""
    return "call" if why.output and why.output.is_call else "output"


def rivals_note(why: Explanation) -> str:
    """Return what the rivals of a generated text are, where its weights are of a contrast."""
    if why.contrast is None:
        return ""
    first = next((each for each in why.contrast.rivals if "".join(each).strip()), ())
    named = [f"“{inline_text(text, 24)}”" for text in first if text.strip()][:3]
    where = " at its start" * (len(why.contrast.rivals) > 1)
    examples = f", such as {joined(named)}{where}" if named else ""
    return f"Rivals are tokens that the model might have written instead{examples}."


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
    if has_groups(why):
        return "group"
    if not all(feature.spans and not feature.parts for feature in why.features):
        return "feature"
    unit = split_name(why.run.unit)[0] or ""
    return _NOUNS.get(unit) or one_line(unit)


def has_groups(why: Explanation) -> bool:
    """Return whether the features are groups of words."""
    return any(feature.group for feature in why.features)


def short_texts(why: Explanation) -> list[str]:
    """Return each feature's text, or for a large group, a few of its words and their number."""
    texts = {field.name: field.value for field in why.fields}
    return [
        _group_name(feature, str(texts[feature.field])) if _is_abridged(feature) else feature.text
        for feature in why.features
    ]


def _is_abridged(feature: Feature) -> bool:
    return feature.group is not None and len(feature.spans) > _WORDS_OF_GROUP


def _distinct_words(spans: Sequence[Span], text: str) -> list[str]:
    return [*dict.fromkeys(text[start:end] for start, end in spans)]


def _group_name(feature: Feature, text: str) -> str:
    named = _distinct_words([feature.spans[at] for at in feature.named_by], text)
    count, first = len(feature.spans), text[slice(*feature.spans[0])]
    if feature.group == "pool":
        return f"{count:,} weaker words ({(*named, first)[0]}, …)"
    if not named:
        return f"{count:,} words: {feature.text}"
    return f"{', '.join(named)} + {count - len(named):,} more"


def _plain_group_name(feature: Feature, text: str) -> str:
    def quoted(spans: Sequence[Span]) -> str:
        return joined([f"“{feature_name(word, 24)}”" for word in _distinct_words(spans, text)])

    spans, kind = feature.spans, "scattered words" if feature.group == "pool" else "words"
    if len(_distinct_words(spans, text)) == 1:
        return f"{quoted(spans)} ({len(spans):,} times)"
    if not _is_abridged(feature):
        return f"the words {quoted(spans)}"
    if not feature.named_by:
        return f"a group of {len(spans):,} {kind} (“{feature_name(feature.text, 40)}”)"
    named = quoted([spans[at] for at in feature.named_by])
    return f"a group of {len(spans):,} {kind} (such as {named})"


def input_noun(why: Explanation) -> str:
    """Return what the whole input is."""
    return "image" if why.image else "entry" if value_fields(why) else "text"


def value_fields(why: Explanation) -> list[Field]:
    """Return the fields that are one value each, such as a category, and not a text."""
    return [
        field
        for field in why.fields
        if field.name in why.run.stand_ins or not isinstance(field.value, str)
    ]


def stand_in_text(why: Explanation, feature: Feature) -> str:
    """Return what a feature becomes in an edit, in quotes, or "" where it is simply left out."""
    stand_in = (
        None if feature.spans or feature.region else why.run.stand_ins.get(str(feature.field))
    )
    return "" if stand_in is None else f"“{feature_name(value_text(stand_in), 30)}”"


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
    found, has_several = [], _has_several_texts(why)
    for feature, (place, total) in zip(why.features, occurrences(why), strict=True):
        notes = [field_title(feature.field)] if has_several and feature.spans else []
        if total > 1:
            notes.append(f"{place} of {total}")
        elif why.run.unit.endswith("bag") and len(feature.spans) > 1:
            notes.append(f"×{len(feature.spans)}")
        found.append(", ".join(notes))
    return found


def _has_several_texts(why: Explanation) -> bool:
    is_ignored = [each.unread == ((0, len(str(each.value))),) for each in why.fields]
    values = value_fields(why)
    return (
        sum(x not in values and not off for x, off in zip(why.fields, is_ignored, strict=True)) > 1
    )


def distinct_texts(why: Explanation, limit: int) -> list[str]:
    """Return each feature's text. Those that would read alike when cut show where they differ."""
    texts = short_texts(why)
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
    limit = _MAX_NAME_LENGTH if has_groups(why) else 24
    names = (f"“{feature_name(text, limit)}”" for text in distinct_texts(why, limit))
    notes = location_notes(why)
    return [f"{name} ({note})" if note else name for name, note in zip(names, notes, strict=True)]


def left_out(why: Explanation) -> str:
    """Return what became of a feature that an edit did not keep, such as "masked"."""
    way = _PARTICIPLES.get(removal_name(why), "left out")
    changed = [bool(stand_in_text(why, feature)) for feature in why.features]
    return "changed" if all(changed) else f"{way} or changed" if any(changed) else way


def without(why: Explanation, listed: str) -> str:
    """Return "without “a”", or "with “a” masked" and so on for another way of removal."""
    way = _PARTICIPLES.get(removal_name(why))
    return f"with {listed} {way}" if way else f"without {listed}"


def describe_removal(
    why: Explanation, features: Sequence[int], list_of: Callable[[Sequence[int]], str]
) -> str:
    """Return an edit, as in "without “a”, and with place changed to “Rome”"."""
    changed = [
        f"{field_title(why.features[at].field)} changed to {new}"
        for at in features
        if (new := stand_in_text(why, why.features[at]))
    ]
    if not changed:
        return without(why, list_of(features))
    gone = [at for at in features if not stand_in_text(why, why.features[at])]
    fields = f"with {joined(changed, MAX_PLAIN_NAMES)}"
    return f"{without(why, list_of(gone))}, and {fields}" if gone else fields


def list_features(why: Explanation, features: Sequence[int], names: Sequence[str]) -> str:
    """Return some features as a list in a sentence."""
    if why.image and len(features) > 1:
        return f"regions {joined([*map(str, features)], MAX_EDIT_NAMES)}"
    return joined([names[index] for index in features], MAX_EDIT_NAMES) or "nothing"


def describe_reason_test(why: Explanation, test: ReasonTest, limit: int = 6) -> str:
    """Return the edit of a test of poor reasons, as in "“he” changed to “she”"."""
    gone, changed = [], []
    values = {field.name: value for field, value in zip(why.fields, test.values, strict=True)}
    for at, feature in enumerate(test.found):
        new = values[feature.field] if feature.field in why.run.stand_ins else None
        new = test.replacements[at] if test.replacements and feature.spans else new
        name = f"“{feature_name(feature.text, 30)}”"
        if new is None:
            gone.append(name)
        else:
            changed.append(f"{name} changed to “{feature_name(value_text(new), 30)}”")
    if gone:
        way = _PARTICIPLES.get(removal_name(why), "left out")
        changed.insert(0, f"{joined([*dict.fromkeys(gone)], limit)} {way}")
    return joined([*dict.fromkeys(changed)], limit)


def plain_names(why: Explanation) -> list[str]:
    """Return each feature, named so that a reader can find it in the input."""
    if why.image:
        return quoted_names(why)
    names, texts, has_several = [], distinct_texts(why, _MAX_NAME_LENGTH), _has_several_texts(why)
    values = {field.name: value_text(field.value) for field in why.fields}
    for feature, text, (place, total) in zip(why.features, texts, occurrences(why), strict=True):
        words = [ordinal(place)] if total > 1 else []
        # A lone comma in quotes is easily misread.
        if feature.spans and all(category(character)[0] == "P" for character in feature.text):
            words.append("punctuation mark" if words else "punctuation")
        if why.run.unit.endswith("bag") and len(feature.spans) > 1:
            words.insert(0, "every")
        elif words:
            words.insert(0, "the")
        words.append(f"“{feature_name(text, _MAX_NAME_LENGTH)}”")
        if not feature.spans:
            value = feature_name(values[feature.field], _MAX_NAME_LENGTH)
            words = [f"{field_title(feature.field)} being “{value}”"]
        elif feature.group and len(feature.spans) > 1:
            whole = next(str(field.value) for field in why.fields if field.name == feature.field)
            words = [_plain_group_name(feature, whole)]
        if has_several and feature.spans:
            kind = "the field " if isinstance(feature.field, str) else ""
            words.append(f"(in {kind}{field_title(feature.field)})")
        names.append(" ".join(words))
    return names


def plain_list(why: Explanation, features: Sequence[int]) -> str:
    """Return some features in the order given. Of many, their number and the first few."""
    names = plain_names(why)
    if len(features) <= MAX_PLAIN_NAMES:
        return joined([names[at] for at in features])
    total = sum(not feature.parts for feature in why.features)
    some = joined([names[at] for at in features[:_NAMES_OF_MANY]])
    return f"{len(features):,} of the {total:,} {plain_noun(why)}s (among them {some})"


def plain_noun(why: Explanation) -> str:
    """Return what one feature is, to someone who has not met tokens or spans."""
    noun = feature_noun(why)
    return noun if noun in _EVERYDAY_NOUNS else "part"
