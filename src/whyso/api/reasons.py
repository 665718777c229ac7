"""Testing whether a decision survives the removal of its poor reasons, or their swapping."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from whyso.core.document import stored_values
from whyso.core.errors import InputError, quote_all
from whyso.core.game import Game
from whyso.core.records import Feature, ReasonReport, ReasonTest, ResultWarning, value_feature
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.types import Input, Scores
from whyso.units.reasons import PoorReasons, find_pattern, find_reason, match_case

_Swaps: TypeAlias = dict[Feature, str]


class ReasonEdit(NamedTuple):
    """An edit that removes the `found` parts of an input, or swaps them for `replacements`."""

    found: tuple[Feature, ...]
    replacements: tuple[str, ...] | None = None


class ReasonEdits:
    """The edits that test some poor reasons on one input. Each costs one call.

    Every reason is removed alone, and all together. Every word of a group takes the place of each
    other, and then all groups move on together, so that "he ... his" becomes "she ... her". A
    field whose other values are known gets each of those.
    """

    def __init__(self, reasons: PoorReasons, segments: Segments) -> None:
        if segments.picture:
            raise InputError("Poor reasons are words, patterns or fields. An image has none.")
        self._segments = segments
        self.held: set[str] = set()  # The words and patterns that stand in the input,
        self.unread: list[str] = []  # and those of them that stand only past the model's limit.
        by_name = {word: self._find(word) for word in map(str, reasons.words)}
        by_name |= {word: found for word in reasons.as_typed if (found := self._find(word))}
        for pattern in (re.compile(each) for each in reasons.patterns):
            by_name[pattern.pattern] = by_name.get(pattern.pattern, []) + self._find(pattern)
        by_name |= {f"the field {name}": self._field(name) for name in reasons.fields}
        rounds: dict[int, _Swaps] = {}
        swaps: list[_Swaps] = []
        for group in ([*map(str, each)] for each in reasons.groups):
            places = {f: at for at, word in enumerate(group) for f in self._find(word)}
            by_name[" / ".join(group)] = [*places]
            for step in range(1, len(group)):
                swaps.append(
                    {
                        f: match_case(group[(at + step) % len(group)], f.text, group[at])
                        for f, at in places.items()
                    }
                )
                rounds[step] = swaps[-1] | rounds.get(step, {})
        everything = [feature for found in by_name.values() for feature in found]
        removals = [ReasonEdit(self._merged(found)) for found in (*by_name.values(), everything)]
        edits = (*removals, *map(self._swap, (*swaps, *rounds.values())))
        built = {edit: self._input(edit) for edit in dict.fromkeys(edits) if edit.found}
        built |= dict(pair for name in reasons.fields for pair in self._other_values(name))
        intact = segments.document.input
        self.inputs = {edit: item for edit, item in built.items() if item != intact}
        swapped = {edit.found for edit in self.inputs if not edit.found[0].spans}
        self.untested = tuple(
            name
            for name, edit in zip(by_name, removals, strict=False)
            if edit.found
            and edit not in self.inputs
            and edit.found not in swapped
            and name not in map(" / ".join, reasons.groups)
        )
        self.absent = tuple(name for name, found in by_name.items() if not found)
        self.is_held = any(by_name.values())

    def __len__(self) -> int:
        return len(self.inputs)

    def score(self, runner: Runner) -> Scores:
        """Run the edits, and return a row of scores for each."""
        inputs = [*self.inputs.values()]
        return runner.score(inputs) if inputs else np.empty((0, len(runner.outputs.labels)))

    def judge(self, game: Game, scores: Scores) -> ReasonReport:
        """Tell for each edit, from its scores, whether the decision survived it."""
        survived: list[bool | None] = [None] * len(scores)
        if rule := game.decision_rule:
            survived = (rule.decision(game.intact, game.target).margins(scores) > 0).tolist()
        rows = zip(self.inputs.items(), scores.tolist(), survived, strict=True)
        tests = (
            ReasonTest(*edit, stored_values(item), tuple(row), ok) for (edit, item), row, ok in rows
        )
        return ReasonReport(tuple(tests), self.absent, self.untested)

    def _find(self, reason: str | re.Pattern[str]) -> list[Feature]:
        """Return the matches of a reason in the text that the model reads."""
        found, listed = [], reason if isinstance(reason, str) else reason.pattern
        for name, text in self._segments.document.texts.items():
            low, high = self._segments.windows.get(name, (0, len(text)))
            every = (
                find_reason(reason, name, text)
                if isinstance(reason, str)
                else [*find_pattern(reason, text)]
            )
            self.held.update([listed] * bool(every))
            spans = [(max(start, low), min(end, high)) for start, end in every]
            found += [Feature(text[a:b], name, ((a, b),)) for a, b in spans if a < b]
        if listed in self.held and not found:
            self.unread.append(listed)
        return found

    def _field(self, given: str | int) -> list[Feature]:
        """Return the feature of a whole field, unless that is empty and has no other values."""
        document = self._segments.document
        name = next((own for own in document.names if str(own) == str(given)), None)
        name = document.find(given) if name is None else name
        value = document.by_name[name]
        if value in ("", None) and name not in self._segments.removal.columns:
            return []
        return [
            Feature(str(value), name, ()) if isinstance(name, int) else value_feature(name, value)
        ]

    def _other_values(self, given: str | int) -> Iterator[tuple[ReasonEdit, Input]]:
        """Yield the edit to each value that a field has in other rows, but for its stand-in."""
        document, removal, name = self._segments.document, self._segments.removal, str(given)
        row = document.by_name
        for value in (
            removal.columns[name].alternatives(row[name]) if name in removal.columns else ()
        ):
            if value != removal.stand_ins[name]:
                edit = ReasonEdit((*self._field(name),), (str(value),))
                yield edit, document.assemble([*(row | {name: value}).values()])

    def _in_order(self, found: Iterable[Feature]) -> list[Feature]:
        names = self._segments.document.names
        return sorted(
            found, key=lambda f: (names.index(f.field), f.spans and (f.spans[0][0], -f.spans[0][1]))
        )

    def _merged(self, found: Iterable[Feature]) -> tuple[Feature, ...]:
        """Merge matches that overlap. A whole field takes in those inside it."""
        merged: list[Feature] = []
        for feature in self._in_order(found):
            last = merged[-1] if merged and merged[-1].field == feature.field else None
            if last is None or (last.spans and last.spans[0][1] <= feature.spans[0][0]):
                merged.append(feature)
            elif last.spans:
                start, end = last.spans[0][0], max(last.spans[0][1], feature.spans[0][1])
                text = self._segments.document.texts[last.field]
                merged[-1] = Feature(text[start:end], last.field, ((start, end),))
        return tuple(merged)

    def _swap(self, swaps: _Swaps) -> ReasonEdit:
        """Make the edit of some swaps. Of matches that overlap, the first and longest counts."""
        apart: list[Feature] = []
        for f in self._in_order(swaps):
            if not apart or apart[-1].field != f.field or apart[-1].spans[0][1] <= f.spans[0][0]:
                apart.append(f)
        return ReasonEdit(tuple(apart), tuple(swaps[feature] for feature in apart))

    def _input(self, edit: ReasonEdit) -> Input:
        segments, texts = self._segments, self._segments.document.texts
        whole = [feature.field for feature in edit.found if not feature.spans]
        # A field with a stand-in is one value: it can be swapped in part, but is removed whole.
        own = segments.removal.stand_ins if edit.replacements is None else {}
        stand_ins = {str(name): "" for name in whole if name in texts} | dict(own)
        cut = replace(
            segments,
            features=edit.found,
            keep_apart=True,
            removal=replace(segments.removal, stand_ins=stand_ins),
        )
        if edit.replacements is not None:
            cut = cut.replacing(dict(enumerate(edit.replacements)))
        return cut.build(np.zeros((1, len(cut)), dtype=bool))[0]


def warnings_of(report: ReasonReport) -> Iterator[ResultWarning]:
    """Yield a warning if any test changed the decision."""
    if failed := [test for test in report.tests if test.survived is False]:
        fewest = min(failed, key=lambda test: len(test.found))
        names = quote_all(dict.fromkeys(feature.text for feature in fewest.found), 5)
        verb = "removed" if fewest.replacements is None else "swapped"
        verb = verb if all(feature.spans for feature in fewest.found) else "replaced"
        yield ResultWarning(
            "poor-reason",
            f"The decision rests on a poor reason: it changes with {names} {verb}. Do not take "
            "the model's advice here without checking it.",
        )
