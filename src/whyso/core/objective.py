"""What is explained: which label, against which other, on which scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whyso.core.decision import Decider
from whyso.core.errors import InputError, ModelError, SettingError, brief, unknown
from whyso.core.game import Game
from whyso.core.records import ModelRecord, same_label
from whyso.core.types import Floats, Label, Scale, Scores

SCALES = ("auto", "log-odds", "probability")
_MANY_LABELS = 100
_LEADING_LABELS = 10


def check_scale(scale: str) -> None:
    """Refuse a scale that cannot be asked for."""
    if scale not in SCALES:
        raise unknown("scale", scale, SCALES)


def find_label(labels: Sequence[Label], wanted: object) -> int:
    """The column of a label. A number is a label too, never a position."""
    if isinstance(wanted, np.generic):
        wanted = wanted.item()
    if isinstance(wanted, str | int | float):
        # A command line can only give the label 1 as "1".
        for matches in (same_label, lambda one, other: str(one) == str(other)):
            for column, label in enumerate(labels):
                if matches(label, wanted):
                    return column
    raise unknown("label", wanted, labels)


@dataclass(frozen=True)
class Objective:
    """Turns a game's scores into the values that a method explains."""

    game: Game
    target: int
    versus: int | None
    wanted_scale: str
    pinned: Scale | None = None

    @classmethod
    def of(cls, game: Game, target: object, versus: object, scale: str) -> "Objective":
        """By default the target is what the model predicted."""
        labels = game.runner.answers.labels
        _check_threshold(game.runner.record, len(labels))
        rival = None if versus is None else find_label(labels, versus)
        column = _predicted(game) if target is None else find_label(labels, target)
        if column == rival and target is None:
            raise InputError(
                f"The model scores {brief(labels[column])} highest, and that is also `versus`. "
                "Name the other label as `target`."
            )
        if column == rival:
            raise SettingError(
                f"{brief(labels[column])} is both the target and `versus`. Name two labels."
            )
        return cls(game, column, rival, scale)

    def pin(self, scale: Scale) -> "Objective":
        """The same, on a scale that later answers cannot change."""
        return replace(self, pinned=scale)

    @property
    def decider(self) -> Decider | None:
        return Decider.of(self.game.runner.record)

    @property
    def targets(self) -> tuple[int, ...]:
        """The labels to explain: all of them, or of very many, the leading ones."""
        scores = self.game.intact
        if len(scores) <= _MANY_LABELS or self.game.runner.answers.task == "generation":
            return tuple(range(len(scores)))
        leading = np.argsort(-scores, kind="stable")[:_LEADING_LABELS].tolist()
        return tuple(sorted({*leading, self.target}))

    @property
    def scale(self) -> Scale:
        """The scale for the answers so far: log-odds wherever the model has them."""
        if self.pinned:
            return self.pinned
        runner = self.game.runner
        output = runner.answers.output
        if output != "probability":
            if self.wanted_scale != "auto":
                raise ModelError(
                    f"The scale {self.wanted_scale!r} needs probabilities, and this model gives a "
                    f'{output}. Use scale="auto", or declare its task if these are probabilities.'
                )
            return output
        if self.wanted_scale == "probability":
            return "probability"
        finite = np.isfinite(self._log_odds(self.game.seen)).all()
        if self.wanted_scale == "auto":
            return "log-odds" if finite and not runner.model.info.votes else "probability"
        if not finite:
            raise ModelError(
                "The model gave a probability of exactly 0 or 1, which has no log-odds. "
                'Use scale="probability".'
            )
        return "log-odds"

    def values(self, scores: Scores) -> Floats:
        """Scores on the scale, for every label: (inputs, labels)."""
        if self.scale == "log-odds":
            return self._log_odds(np.clip(scores, 1e-300, 1 - 1e-16))
        return scores if self.versus is None else scores - scores[:, [self.versus]]

    def focus(self, scores: Scores) -> Floats:
        """Scores on the scale, for the target: (inputs,)."""
        return self.values(scores)[:, self.target]

    def chances(self, scores: Scores) -> Floats:
        """The target's probability; with `versus`, its probability between the two."""
        if self.versus is None:
            return scores[:, self.target]
        return np.asarray(0.5 + 0.5 * np.tanh(self.pin("log-odds").focus(scores) / 2))

    @property
    def resolution(self) -> float:
        """The smallest change in the target's value that is more than rounding."""
        if self.scale == "log-odds":
            return 1e-5
        return 3e-7 * float(np.abs(self.game.seen[:, self.target]).max())

    @property
    def moved(self) -> bool:
        """Whether any edit so far has changed the target's value."""
        return bool(np.ptp(self.focus(self.game.seen)) > self.resolution)

    def _log_odds(self, scores: Scores) -> Floats:
        exclusive = self.game.runner.answers.task == "single-label"
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.log(scores)
            if not exclusive:
                values -= np.log1p(-scores)
            elif self.versus is None:
                two = scores.shape[1] == 2
                values = values - (values[:, ::-1] if two else np.log(_sum_of_others(scores)))
            return values if self.versus is None else values - values[:, [self.versus]]


def _predicted(game: Game) -> int:
    decider, scores = Decider.of(game.runner.record), game.intact[None]
    return int((decider.leads(scores) if decider and decider.exclusive else scores).argmax())


def _check_threshold(model: ModelRecord, labels: int) -> None:
    if model.threshold is None:
        return
    if model.task == "single-label" and labels != 2:
        raise SettingError(
            f"A threshold cannot choose among {labels} labels that exclude each other. Leave it "
            'out, or declare task="multi-label".'
        )
    if model.output == "probability" and not 0 < model.threshold < 1:
        raise SettingError(
            f"This model gives probabilities, so its threshold cannot be {model.threshold:g}. "
            "Give one between 0 and 1."
        )


def _sum_of_others(scores: Scores) -> Floats:
    # 1 - p would round to nothing for a confident model, so the other columns are added up.
    others = np.zeros_like(scores)
    others[:, 1:] += np.cumsum(scores[:, :-1], axis=1)
    others[:, :-1] += np.cumsum(scores[:, :0:-1], axis=1)[:, ::-1]
    return others
