"""Attention from the position that a classifier pools, as an explanation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.attention import kinds
from whyso.attention.kinds import ALL_HEADS, THROUGH_LAYERS, HeadSelection
from whyso.core.bodies import Internals
from whyso.core.context import RunContext
from whyso.core.errors import SettingError
from whyso.core.game import Game
from whyso.core.internals import AttentionCapture, SupportsAttention
from whyso.core.records import ResultWarning, Value
from whyso.core.runner import Runner
from whyso.core.types import Floats, Scale
from whyso.methods.base import Cost, Estimate
from whyso.methods.tokenwise import TokenToFeatureMap, capable

_MEASURES: dict[str, Scale] = {
    "raw": "attention",
    "effective": "attention",
    "norm": "norm",
    "residual-norm": "norm",
}


@dataclass(frozen=True, kw_only=True)
class PooledAttention:
    """Where the position that the classifier pools looks. It is the same for every label.

    Args:
        kind: As `read_attention` takes it.
        layers: Those to average. By default the last, and all for "rollout" and "alti".
        heads: Those to merge. By default all.
    """

    scale: ClassVar[str] = "auto"

    kind: str = "raw"
    layers: int | str | Iterable[int] | None = None
    heads: int | str | Iterable[int] | None = None

    def __post_init__(self) -> None:
        kinds.check_kind(self.kind)
        if self.heads is not None and self.kind in ALL_HEADS:
            raise SettingError(f"The kind {self.kind!r} merges all heads. Leave `heads` out.")
        for noun in ("layer", "head"):
            given = getattr(self, f"{noun}s")
            object.__setattr__(self, f"{noun}s", kinds.numbers(noun, given, None))

    @property
    def name(self) -> str:
        return self.kind if self.kind in THROUGH_LAYERS else f"{self.kind}-attention"

    def settings(self) -> dict[str, Value]:
        def written(numbers: object) -> str | None:
            return ",".join(map(str, numbers)) if isinstance(numbers, tuple) else None

        return {"kind": self.kind, "layers": written(self.layers), "heads": written(self.heads)}

    def cost(self, features: int) -> Cost:
        return Cost(2, 2, 2, by_masks=False)

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        kind = self.kind
        model = capable(runner.model, SupportsAttention, self.name)  # type: ignore[type-abstract]
        with runner.charging(1):
            subject = model.subject(game.segments.document, game.target)
            layers = self.layers or (None if kind in THROUGH_LAYERS else -1)
            part = "cross" if "cross" in subject.shapes else "self"
            selection = HeadSelection.of(subject.shapes, part, layers, self.heads, merge=True)  # type: ignore[arg-type]
            capture = subject.capture(selection.wanted(kind), kinds.depth_for([kind]))
            pooled = subject.pooled()
        row, notices = self._row(capture, selection, pooled)
        shares = TokenToFeatureMap(capture.tokens, game.segments)
        return Estimate(
            game.scale,
            (game.target,),
            shares(row)[None],
            None,
            "complete",
            measure=_MEASURES.get(kind, "share"),
            inside=Internals(
                signed=False,
                class_specific=False,
                elsewhere=shares.elsewhere(row),
                layers=selection.layers,
                pooled="all" if pooled.all() else "first" if pooled[0] else "last",
            ),
            warnings=notices,
        )

    def _row(
        self, capture: AttentionCapture, selection: HeadSelection, pooled: Floats
    ) -> tuple[Floats, tuple[ResultWarning, ...]]:
        if self.kind in THROUGH_LAYERS:
            row, late = np.split(
                pooled @ kinds.shares_of(self.kind, capture, selection), [len(capture.tokens)]
            )
            # A classifier's decoder reads the input too, one step late, after a special token.
            return row + np.roll(late, -1) if len(late) else row, ()
        found = kinds.read(self.kind, capture, selection)
        same = found.null_size is not None and not found.null_size[:, :, pooled > 0].any()
        notices = (kinds.equals_raw(capture),) if same else ()
        return pooled @ found.weights[:, 0].mean(axis=0), notices
