"""One item as a participant sees it. It holds nothing that its step does not allow."""

from dataclasses import dataclass, replace

from whyso.core.explanation import Explanation
from whyso.formatting import one_line, sanitize
from whyso.studies.designs import StudyStep
from whyso.studies.material import StudyMaterial
from whyso.views.chart import Bar, BarSpec, place_bars
from whyso.views.explanation.bodies.table import feature_strengths
from whyso.views.explanation.highlights import input_passages
from whyso.views.explanation.names import field_title, is_signed
from whyso.views.explanation.regions import image_overlay
from whyso.views.overlay import image_sources
from whyso.views.passage import Passage, TextRun


@dataclass(frozen=True)
class InputDisplay:
    """An input as passages of text, or as the address of an image."""

    passages: list[Passage]
    image: str | None


@dataclass(frozen=True)
class ModelDisplay:
    """One model's answer. Its weights have no figures, whose scale could tell models apart."""

    answer: str
    marked: InputDisplay | None = None
    bars: list[Bar] | None = None
    zero: float = 0.0
    signed: bool = True


@dataclass(frozen=True)
class Exhibit:
    """An item's input, its true label where that is shown, and what each model says."""

    plain: InputDisplay | None  # None where each opinion shows the input.
    truth: str | None
    opinions: list[ModelDisplay]


def make_exhibit(material: StudyMaterial, step: StudyStep, at: int) -> Exhibit:
    """Return what a step shows of the item at this position."""
    item, labels = material.items[at], [*map(one_line, material.labels)]
    opinions = []
    for model in step.models:
        shown = ModelDisplay(labels[item.answers[model]])
        if step.method:
            why = item.explanations[step.method][model]
            shown = _with_explanation(shown.answer, why, material.plan.words)
        opinions.append(shown)
    why = next(iter(item.explanations.values()))[0]
    plain = _plain_input(why) if why.image or not step.method else None
    return Exhibit(plain, labels[item.truth] if step.shows_truth else None, opinions)


def _plain_input(why: Explanation) -> InputDisplay:
    if picture := image_overlay(why):
        return InputDisplay([], image_sources(picture)[0])
    titles = (None if why.form == "text" else field_title(field.name) for field in why.fields)
    runs = ([TextRun(sanitize(str(field.value)))] for field in why.fields)
    return InputDisplay([*map(Passage, titles, runs)], None)


def _with_explanation(answer: str, why: Explanation, words: int) -> ModelDisplay:
    every, signed = feature_strengths(why), is_signed(why)
    top = sorted((at for at, x in enumerate(every) if x), key=lambda at: -abs(every[at]))[:words]
    shares = [x if at in top else 0.0 for at, x in enumerate(every)]
    if picture := image_overlay(why):
        marked = InputDisplay([], image_sources(replace(picture, strengths=shares))[1])
        return ModelDisplay(answer, marked, signed=signed)
    drawn, zero = place_bars(
        [BarSpec(why.features[at].text, every[at], signed=signed) for at in top]
    )
    drawn = [replace(bar, weight="") for bar in drawn]
    return ModelDisplay(
        answer, InputDisplay(input_passages(why, shares), None), drawn, zero, signed
    )
