"""One item as a participant sees it. It holds nothing that its step does not allow."""

from dataclasses import dataclass, replace

from whyso.core.explanation import Explanation
from whyso.formatting import one_line, sanitize
from whyso.studies.designs import StudyStep
from whyso.studies.material import StudyMaterial
from whyso.views.chart import Bar, BarSpec, place_bars
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.names import field_title, is_signed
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

    plain: InputDisplay | None  # None where each model's display shows the input.
    truth: str | None
    models: list[ModelDisplay]


def make_exhibit(material: StudyMaterial, step: StudyStep, at: int) -> Exhibit:
    """Return what a step shows of the item at this position."""
    item, labels = material.items[at], [*map(one_line, material.labels)]
    models = []
    for model in step.models:
        answer = labels[item.answers[model]]
        if step.method:
            why = item.explanations[step.method][model]
            models.append(_with_explanation(answer, why, material.plan.words))
        else:
            models.append(ModelDisplay(answer))
    why = next(iter(item.explanations.values()))[0]
    plain = _plain_input(why) if why.image or not step.method else None
    return Exhibit(plain, labels[item.truth] if step.shows_truth else None, models)


def _plain_input(why: Explanation) -> InputDisplay:
    view = body_view(why)
    if picture := view.overlay(view.strengths()):
        return InputDisplay([], image_sources(picture)[0])
    titles = (None if why.form == "text" else field_title(field.name) for field in why.fields)
    runs = ([TextRun(sanitize(str(field.value)))] for field in why.fields)
    return InputDisplay([*map(Passage, titles, runs)], None)


def _with_explanation(answer: str, why: Explanation, words: int) -> ModelDisplay:
    view = body_view(why)
    every, signed = view.strengths(), is_signed(why)
    top = sorted((at for at, x in enumerate(every) if x), key=lambda at: -abs(every[at]))[:words]
    shares = [x if at in top else 0.0 for at, x in enumerate(every)]
    if picture := view.overlay(shares):
        marked = InputDisplay([], image_sources(picture)[1])
        return ModelDisplay(answer, marked, signed=signed)
    specs = [BarSpec(why.features[at].text, every[at], signed=signed) for at in top]
    bars, zero = place_bars(specs)
    marked = InputDisplay(view.passages(shares), None)
    return ModelDisplay(answer, marked, [replace(bar, weight="") for bar in bars], zero, signed)
