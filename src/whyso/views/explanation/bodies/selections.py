"""What an anchor, a counterfactual or a sufficient set says, to an analyst and in plain words."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from whyso.core.bodies import AnchorBody, CounterfactualBody, Selection, SufficientBody
from whyso.core.explanation import Explanation
from whyso.core.records import Evidence
from whyso.formatting import feature_name, joined, rounded_down, sentences
from whyso.views.blocks import Block, Paragraph, Subheading
from whyso.views.explanation.bodies.base import DOUBTS, BodyView, feature_row
from whyso.views.explanation.decisions import name_decision
from whyso.views.explanation.names import (
    MAX_PLAIN_NAMES,
    field_title,
    left_out,
    plain_list,
    plain_names,
    plain_noun,
    removal_name,
    stand_in_text,
)

_VERBS = {"mask": "Masking", "mean": "Averaging out"}


class SelectionView(BodyView):
    """The base of the views of a set of features that a search found."""

    body: Selection
    title: str

    def __init__(self, why: Explanation) -> None:
        super().__init__(why)
        self._chosen = self.body.chosen or ()
        self._is_single_label = why.model.task == "single-label"
        self._besides = ", besides the fixed text" if why.run.fixed else ""
        made = name_decision(why, why.scores)
        assert made  # A search runs only for a model that has a decision.
        self._decision = made.name
        self._held = f"{self.target} over {self.rival}" if self.rival else made.name

    @abstractmethod
    def meaning(self) -> str:
        """Return how to read `in_brief`."""

    @abstractmethod
    def _plain_finding(self) -> str:
        """Return the reasons, for a search that found a set and is not unreliable."""

    @abstractmethod
    def _plain_proof(self) -> str:
        """Return how sure the result is, for a search that failed no check."""

    def strengths(self) -> list[float]:
        chosen = set(self._chosen)
        return [float(index in chosen) for index in range(len(self.why.features))]

    def named_features(self) -> list[int]:
        return [*self._chosen]

    def main_blocks(self) -> Iterator[Block]:
        yield Subheading(self.title)
        yield Paragraph(self.in_brief(), "large")
        yield Paragraph(self.meaning(), "muted")

    def rows(self) -> list[dict[str, Any]]:
        return [feature_row(f, chosen=at in self._chosen) for at, f in enumerate(self.why.features)]

    def meaning_of_rows(self) -> str:
        return sentences(self.in_brief(), self.meaning())

    def named_reasons(self) -> list[int]:
        return [] if self.why.trust.level == "unreliable" else [*self._chosen]

    def changed_features(self) -> list[int]:
        return [*self.replacements]

    def plain_reasons(self) -> str:
        if self.body.chosen is None or self.why.trust.level == "unreliable":
            return ""
        return self._plain_finding()

    def plain_change(self) -> str:
        return "This explanation did not look for a change that would lead to another answer."

    def plain_sureness(self) -> str:
        level = self.why.trust.level
        return f"{DOUBTS[level]}." if level in DOUBTS else self._plain_proof()

    def _listed(self) -> str:
        return joined([self.quoted_names[index] for index in self._chosen])

    def _plain_same_answer(self) -> str:
        if self.rival:
            return f"put “{self.target}” above “{self.rival}”"
        return "gave the same answer"

    def _plain_all_chosen(self) -> str:
        """Return a sentence if every feature was chosen, and else nothing."""
        if len(self._chosen) < len(self.why.features):
            return ""
        return f"No shorter selection was found than all of the {plain_noun(self.why)}s."

    def _plain_minimality(self, thing: str, effect: str) -> str:
        """Return whether a smaller `thing` could have the same `effect`."""
        trust = self.why.trust
        if self.body.chosen is None and trust.stable.passed:
            return "It tried every change of its kind."
        if self.body.chosen is None:
            return "It may have missed one."
        if not self._chosen:
            return "This explanation failed no check."
        if trust.stable.passed:
            return f"No smaller {thing} of this kind would {effect}."
        needed = f"Every part of this {thing} was needed." if trust.matters.passed else ""
        return sentences(needed, f"There may be a smaller {thing} that would {effect}.")


class AnchorView(SelectionView):
    """The view of an anchor."""

    body: AnchorBody
    title = "The anchor"

    def question(self) -> str:
        return f"What holds {self._held if self._is_single_label else 'the decision'} in place?"

    def legend(self) -> tuple[str, str]:
        return "held in place" if self._chosen else "", ""

    def in_brief(self) -> str:
        held = f"{self._listed()} held" if self._chosen else f"no {self.noun} held at all"
        rate = f"{rounded_down(self.body.precision)} of edits"
        if not self.body.exact:
            rate += f" (at least {rounded_down(self.body.lower_bound)}, with 95% confidence)"
        return f"With {held}{self._besides}, the decision stays {self._held} in {rate}."

    def meaning(self) -> str:
        return f"In an edit, each other {self.noun} is {left_out(self.why)} half of the time."

    def _plain_finding(self) -> str:
        why, precision = self.why, self.body.precision
        rate = "every time" if precision == 1 else f"{_out_of_100(precision)} times out of 100"
        others = f"{plain_noun(why)}s {left_out(why)} at random"
        if self._chosen:
            tests = f"{plain_list(why, self._chosen)} kept{self._besides}, and other {others}"
        else:
            tests = f"any {others}{self._besides}"
        finding = f"In tests with {tests}, the system {self._plain_same_answer()} {rate}."
        return self._plain_all_chosen() or finding

    def _plain_proof(self) -> str:
        if self.body.exact:
            return "Every test of this kind was run."
        return (
            f"There were {self.body.samples:,} tests, so the true count is very likely at least "
            f"{_out_of_100(self.body.lower_bound)} out of 100."
        )


class SufficientView(SelectionView):
    """The view of a sufficient set."""

    body: SufficientBody
    title = "The fewest that are enough"

    def question(self) -> str:
        return f"What is enough for {self._held if self._is_single_label else 'the decision'}?"

    def legend(self) -> tuple[str, str]:
        return "enough without the rest" if self._chosen else "", ""

    def in_brief(self) -> str:
        if self.body.chosen is None:
            return "None found."
        nothing = f"every {self.noun} {left_out(self.why)}"
        kept = f"only {self._listed()} kept" if self._chosen else nothing
        return f"With {kept}{self._besides}, the decision is still {self._held}."

    def meaning(self) -> str:
        others = f"Other {self.noun}s may be enough too."
        if not (share := self.body.confidence):
            return others
        kept = "probability" if self.why.model.output == "probability" else "lead"
        return f"The decision must keep {share:.0%} of its {kept} or more. {others}"

    def names_kept_features(self, edit: Evidence, kept: int) -> bool:
        return True

    def _plain_finding(self) -> str:
        why, share = self.why, self.body.confidence
        nothing = f"every {plain_noun(why)} {left_out(why)}"
        kept = f"only {plain_list(why, self._chosen)} kept" if self._chosen else nothing
        answer = self._plain_same_answer()
        if share:
            answer += f", and was at least {share:.0%} as sure"
        finding = f"In a test with {kept}{self._besides}, the system still {answer}."
        return self._plain_all_chosen() or finding

    def _plain_proof(self) -> str:
        effect = "make the system as sure" if self.body.confidence else "be enough"
        return self._plain_minimality("selection", effect)


class CounterfactualView(SelectionView):
    """The view of a counterfactual."""

    body: CounterfactualBody
    title = "The least change"

    def __init__(self, why: Explanation) -> None:
        super().__init__(why)
        self.replacements = dict(zip(self._chosen, self.body.replacements, strict=True))

    def question(self) -> str:
        return f"What would {self._aim()}?"

    def legend(self) -> tuple[str, str]:
        return "left out" if self.why.image and self._chosen else "", ""

    def in_brief(self) -> str:
        if self.body.chosen is None:
            return f"None found: no edit that was tried would {self._aim()}."
        made = self._new_decision()
        effect = f"flips the decision to {made}" if made else f"would {self._aim()}"
        return f"{self._change(self.quoted_names, 8)} {effect}."

    def meaning(self) -> str:
        body, parts = self.body, []
        if self._chosen:
            parts.append("Other changes may flip it too.")
            parts.append("Check whether this one changes the meaning for a reader.")
        size = len(self.why.features) + 1 if body.chosen is None else len(body.chosen)
        if 1 < body.at_least < size:
            parts.append(f"It would take at least {body.at_least} {self.noun}s.")
        return sentences(*parts)

    def names_kept_features(self, edit: Evidence, kept: int) -> bool:
        return False

    def rows(self) -> list[dict[str, Any]]:
        new, features = self.replacements, enumerate(self.why.features)
        return [feature_row(f, chosen=at in new, replacement=new.get(at)) for at, f in features]

    def plain_change(self) -> str:
        if self.body.chosen is None:
            return f"A search for a change that would {self._aim(plain=True)} found none."
        made = self._new_decision(quote=True)
        effect = f"changed the answer to {made}" if made else self._aim(plain=True)
        change = self._change(plain_names(self.why), MAX_PLAIN_NAMES)
        return f"{change} {effect} when this was tried."

    def _plain_finding(self) -> str:
        if not self._new_decision():
            return ""
        return f"The answer hinges on {plain_list(self.why, self._chosen)}."

    def _plain_proof(self) -> str:
        return self._plain_minimality("change", self._aim(plain=True))

    def _aim(self, *, plain: bool = False) -> str:
        """Return what the change was to do, as in "give B"."""
        why = self.why
        target, rival = (f"“{name}”" if plain else name for name in (self.target, self.rival))
        if self._is_single_label and len(why.labels) > 2:
            if self._decision != self.target:
                return f"give {target}"
            if self.rival:
                return f"give {rival}"
        elif not self._is_single_label and why.versus is not None:
            is_ahead = why.prediction[why.target] >= why.prediction[why.versus]
            return f"put {rival} above {target}" if is_ahead else f"put {target} above {rival}"
        return "lead to another answer" if plain else "flip the decision"

    def _new_decision(self, *, quote: bool = False) -> str:
        """Return the decision after the change, or "" where that only reorders two labels."""
        if self.rival and not self._is_single_label:
            return ""
        scores = next(edit.scores for edit in self.why.evidence if edit.kind == "found")
        made = name_decision(self.why, scores, quote=quote)
        return made.name if made else ""

    def _change(self, names: list[str], limit: int) -> str:
        """Return the change, as in "Removing “a” and “b”"."""
        way = removal_name(self.why)
        has_fields = any(stand_in_text(self.why, self.why.features[at]) for at in self._chosen)
        if (way in _VERBS and not has_fields) or not any(self.replacements.values()):
            listed = joined([names[index] for index in self._chosen], limit)
            return f"{_VERBS.get(way, 'Removing')} {listed}"
        features = self.why.features
        names = [
            field_title(each.field) if stand_in_text(self.why, each) else name
            for each, name in zip(features, names, strict=True)
        ]
        swaps = [
            f"{names[index]} with {f'“{feature_name(new, 24)}”' if new else 'nothing'}"
            for index, new in self.replacements.items()
        ]
        return f"Replacing {joined(swaps, limit)}"


def _out_of_100(share: float) -> str:
    return rounded_down(share).removesuffix("%")
