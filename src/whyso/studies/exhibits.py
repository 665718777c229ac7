"""One item as a participant sees it. It holds nothing that its step does not allow."""

from dataclasses import dataclass, replace

from whyso.core.explanation import Explanation
from whyso.formatting import one_line, sanitize
from whyso.studies.designs import Step
from whyso.studies.material import Material
from whyso.views.chart import Bar, BarSpec, bars
from whyso.views.explanation.highlights import passages
from whyso.views.explanation.names import field_title, is_signed
from whyso.views.explanation.page import image_sources
from whyso.views.explanation.regions import regions
from whyso.views.explanation.weights import strengths
from whyso.views.passage import Passage, TextRun


@dataclass(frozen=True)
class Display:
    passages: list[Passage]
    image: str | None


@dataclass(frozen=True)
class Opinion:
    """One model's. Its weights have no figures, whose scale could tell models or methods apart."""

    answer: str
    marked: Display | None = None
    bars: list[Bar] | None = None
    zero: float = 0.0
    signed: bool = True


@dataclass(frozen=True)
class Exhibit:
    plain: Display | None  # None where each opinion shows the input.
    truth: str | None
    opinions: list[Opinion]


def exhibit(material: Material, step: Step, at: int) -> Exhibit:
    item, labels = material.items[at], [*map(one_line, material.labels)]
    opinions = [
        _explained(
            labels[item.answers[model]], item.explanations[step.method][model], material.plan.words
        )
        if step.method
        else Opinion(labels[item.answers[model]])
        for model in step.models
    ]
    why = next(iter(item.explanations.values()))[0]
    plain = _plain(why) if why.image or not step.method else None
    return Exhibit(plain, labels[item.truth] if step.shows_truth else None, opinions)


def _plain(why: Explanation) -> Display:
    if picture := regions(why):
        return Display([], image_sources(picture)[0])
    titles = (None if why.form == "text" else field_title(field.name) for field in why.fields)
    runs = ([TextRun(sanitize(str(field.value)))] for field in why.fields)
    return Display([*map(Passage, titles, runs)], None)


def _explained(answer: str, why: Explanation, most: int) -> Opinion:
    every, signed = strengths(why), is_signed(why)
    top = sorted((at for at, x in enumerate(every) if x), key=lambda at: -abs(every[at]))[:most]
    shares = [x * (at in top) for at, x in enumerate(every)]
    if picture := regions(why):
        marked = Display([], image_sources(replace(picture, strengths=shares))[1])
        return Opinion(answer, marked, signed=signed)
    drawn, zero = bars([BarSpec(why.features[at].text, every[at], signed=signed) for at in top])
    drawn = [replace(bar, weight="") for bar in drawn]
    return Opinion(answer, Display(passages(why, shares), None), drawn, zero, signed)
