"""Validating a stored explanation, whose parts must agree with each other."""

import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise

from whyso.core.bodies import AnchorBody, CounterfactualBody, PairsBody, Selection, Weights
from whyso.core.chat import Chat
from whyso.core.decision import DecisionRule
from whyso.core.explanation import Explanation
from whyso.core.labels import same_label
from whyso.core.surrogates import RuleList, Tree


def validate_explanation(why: Explanation) -> Iterator[str]:
    """Yield what is inconsistent. Take only the first: each test assumes those before it."""
    names = [field.name for field in why.fields]
    if not names or len(set(names)) < len(names) or (why.form == "text" and len(names) > 1):
        yield "its fields are missing or repeated"
    if why.request and not (why.form == "chat" and _fields_in(why.request) == names):
        yield "its request does not match its fields"
    if not why.features:
        yield "it has no features"
    if len(why.scores) != len(why.labels) or len(set(why.labels)) < len(why.labels):
        yield "its scores do not match its labels"
    if not (why.output or any(same_label(why.target, each) for each in why.targets)):
        yield "its target is not among its targets"
    rival = why.target if why.versus is None or why.output else why.versus
    if not {*why.targets, why.target, rival} <= set(why.labels):
        yield "a target is not among its labels"
    if (
        why.model.threshold is not None
        and why.model.task == "single-label"
        and len(why.labels) != 2
    ):
        yield "its threshold does not match its labels"
    yield from (
        _validate_selection(why, why.body)
        if isinstance(why.body, Selection)
        else _validate_weights(why, why.body)
    )
    for test in why.poor_reasons.tests if why.poor_reasons else ():
        sizes = len(test.scores), len(test.values), len(test.replacements or test.found)
        if not test.found or sizes != (len(why.labels), len(names), len(test.found)):
            yield "a test of its poor reasons does not match its fields and labels"
    words = sum(not feature.parts for feature in why.features)
    for index, feature in enumerate(why.features):
        if (feature.parts and index < words) or not _within(feature.parts, words):
            yield "a phrase does not match its words"
    if not all(_within(each.named_by, len(each.spans)) for each in why.features):
        yield "a group does not match its words"
    for edit in why.evidence:
        sizes_agree = len(edit.scores) == len(why.labels) and len(edit.values) == len(names)
        if not sizes_agree or not _within(edit.removed, words):
            yield "its evidence does not match its features and labels"
    if any(feature.field not in names for feature in why.features):
        yield "a feature belongs to no field"
    for field in why.fields:
        text = str(field.value) if isinstance(field.value, str) or field.unread else ""
        own = [feature for feature in why.features[:words] if feature.field == field.name]
        spans = sorted([*field.unread, *(span for feature in own for span in feature.spans)])
        bounds = [0, *(bound for span in spans for bound in span), len(text)]
        if any(a > b for a, b in pairwise(bounds)):
            yield "its spans overlap or lie outside the text"
        if any(f.spans and not f.text.startswith(text[slice(*f.spans[0])]) for f in own):
            yield "a feature's text is not what its span holds"
    if not _has_valid_output_and_span(why):
        yield "its output or its span does not match its text"
    if not _has_valid_contrast(why):
        yield "its contrast does not match its scale and its evidence"
    if not _has_valid_swap(why):
        yield "its swap does not match its fields and labels"
    if why.ranking and (len(why.labels) != 2 or why.model.output != "margin"):
        yield "its ranking does not match its labels"
    if not _has_valid_surrogate(why):
        yield "its surrogate is not whole, or uses features that it does not have"
    if not _has_valid_probabilities(why):
        yield "its surrogate's values are not probabilities"
    if why.tradeoff and sum(each.chosen for each in why.tradeoff) != 1:
        yield "its trade-off does not name one size as chosen"
    if not _has_valid_image(why):
        yield "its image does not match its regions"


def _validate_weights(why: Explanation, body: Weights) -> Iterator[str]:
    rows = len(why.targets) + (why.target not in why.targets)
    for table in (body.values, body.stderr):
        if table is not None and [*map(len, table)] != [len(why.features)] * rows:
            yield "its weights do not match its targets and features"
    if body.intercepts is not None and len(body.intercepts) != rows:
        yield "its intercepts do not match its targets"
    if not _within(body.blamed or (), len(why.features)):
        yield "a pair does not match its features"
    for step in why.account.steps if why.account else ():
        if not _within(step.features, len(why.features)):
            yield "a step does not match its features"
    terms = body.single_terms if isinstance(body, PairsBody) else None
    if terms and len(terms.weights) != len(why.features):
        yield "its surrogate does not match its features"
    for pair in body.pairs if isinstance(body, PairsBody) else ():
        if not 0 <= pair.first < pair.second < len(why.features) or why.features[pair.second].parts:
            yield "a pair does not match its features"


def _validate_selection(why: Explanation, body: Selection) -> Iterator[str]:
    chosen = body.chosen or ()
    phrases = any(feature.parts for feature in why.features)
    if phrases or not _within(chosen, len(why.features)) or list(chosen) != sorted(set(chosen)):
        yield "what it chose does not match its features"
    if isinstance(body, CounterfactualBody) and len(body.replacements) != len(chosen):
        yield "its replacements do not match what it chose"
    shown = any(edit.kind == "found" for edit in why.evidence)
    if (body.chosen is not None) != (shown or isinstance(body, AnchorBody)):
        yield "its evidence does not match what it chose"
    if DecisionRule.of(why.model) is None:
        yield "its model has no decision to explain"


def _has_valid_output_and_span(why: Explanation) -> bool:
    if (output := why.output) is not None:
        bounds = [0, *(bound for span in output.spans for bound in span), len(output.text)]
        if bounds != sorted(bounds) or isinstance(why.body, Selection) or not output.spans:
            return False
    if (span := why.span) is not None:
        text = next((field.value for field in why.fields if field.name == span.field), None)
        if not isinstance(text, str) or [text[a:b] for a, b in span.spans] != [span.text]:
            return False
    return (why.model.task == "generation") == (output is not None)


def _has_valid_contrast(why: Explanation) -> bool:
    is_contrast = isinstance(why.body, Weights) and why.scale == "contrast"
    if why.contrast is None:
        return not is_contrast
    return is_contrast and bool(why.output) and len(why.contrast.evidence) == len(why.evidence)


def _has_valid_swap(why: Explanation) -> bool:
    return (swap := why.swap) is None or (
        {*swap.fields} <= {field.name for field in why.fields}
        and {swap.before, swap.after} <= {*why.labels}
        and len(swap.scores) == len(why.labels)
    )


def _has_valid_surrogate(why: Explanation) -> bool:
    surrogate = why.surrogate
    if isinstance(surrogate, Tree | RuleList) and surrogate.features != len(why.features):
        return False
    if isinstance(surrogate, Tree):
        tests = [(at, n) for at, n in enumerate(surrogate.nodes) if n.feature is not None]
        children = sorted(child for _, node in tests for child in (node.kept, node.removed))
        downward = all(at < min(node.kept, node.removed) for at, node in tests)
        if not (surrogate.nodes and downward and children == [*range(1, len(surrogate.nodes))]):
            return False
        if surrogate.size > surrogate.features:  # No path tests a feature twice.
            return False
    if isinstance(surrogate, RuleList):
        rules = surrogate.rules
        rises = any(one.value < following.value for one, following in pairwise(rules))
        if not rules or rules[-1].kept or rules[-1].removed or rises:
            return False
    return surrogate is None or _within(surrogate.used, len(why.features))


def _has_valid_probabilities(why: Explanation) -> bool:
    """Tell whether a tree's or a rule list's values can be probabilities, or their differences."""
    surrogate = why.surrogate
    if not isinstance(surrogate, Tree | RuleList) or why.scale != "probability":
        return True
    parts = surrogate.nodes if isinstance(surrogate, Tree) else surrogate.rules
    return all(abs(part.value) < 2 for part in parts)


def _has_valid_image(why: Explanation) -> bool:
    is_image = why.form == "image"
    if any((feature.region is not None) != is_image for feature in why.features):
        return False
    if why.image is None or not is_image:
        return why.image is None and not is_image
    try:
        regions = why.image.regions
    except (zlib.error, ValueError, OverflowError):
        return False
    return bool(regions.min() >= -1 and regions.max() == len(why.features) - 1)


def _fields_in(request: str) -> list[str] | None:
    try:
        return [*Chat.of(json.loads(request))]
    except (ValueError, RecursionError):
        return None


def _within(positions: Iterable[int], count: int) -> bool:
    return all(0 <= position < count for position in positions)
